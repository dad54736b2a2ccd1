# What the tests of gymfs add to common.bash: $VIEW, a mount point that does not exist yet, and
# $SESSION, the folder of the session that mount_view starts.

# shellcheck shell=bash

setup() {
    common_setup
    need_fuse
    VIEW=$SCRATCH/view
    export SESSION=$XDG_STATE_HOME/gym/sessions/work
}

# mount_view [OPTION...]
mount_view() {
    gymfs mount "$PROJECT" "$VIEW" -n work "$@" >/dev/null 3>&-
}

# view_status FILTER
view_status() {
    gymfs status "$VIEW" --json | jq -cr "$1"
}

# mounts_on DIR: how many, dead ones included.
mounts_on() {
    awk -v dir="$1" '$2 == dir { count++ } END { print count + 0 }' /proc/self/mounts
}

session_is_free() {
    gymfs fsck -n work >/dev/null 2>&1
}

kill_daemon() {
    kill -KILL "$(view_status .pid)"
    wait_until session_is_free
}

# exact_state DIR: tree_state, and the times that any write would change.
exact_state() {
    tree_state "$1"
    find "$1" -printf '%p %i %T@ %C@\n' | sort
}

# make_repository COUNT: that many folders of ten files, older than the index so that git trusts it.
make_repository() {
    local i
    for ((i = 0; i < $1; i++)); do
        mkdir -p "src/$i"
        echo "needle $i" | tee "src/$i"/file{0..9}.c >/dev/null
    done
    ln -s src/0 link
    echo '*.o' >.gitignore
    find . -exec touch -h -d '1 hour ago' {} +
    git_init
}

is_warm() {
    ! pgrep -x -r R,S,D,t -u "$EUID" gym-warm-up >/dev/null
}

await_warm_up() {
    wait_until is_warm
}

# requests_for COMMAND...: what the daemon is asked, as JSON, while COMMAND runs in the view. The
# output goes to $SCRATCH/output.
requests_for() {
    local before
    before=$(view_status .requests)
    (cd "$VIEW" && "$@" >"$SCRATCH/output" </dev/null)
    view_status .requests | jq -cS --argjson before "$before" \
        'with_entries(.value -= ($before[.key] // 0) | select(.value > 0))'
}
