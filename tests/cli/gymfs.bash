# What the gymfs*.bats files add to helpers.bash: $VIEW, a mount point that does not exist yet, and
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
