# What the tests of the reviewing commands share: a session to make changes in.

# shellcheck shell=bash

# start [NAME [MOUNT OPTIONS...]]: mounts a session of the current folder at $VIEW.
start() {
    need_fuse
    local name=${1-work}
    VIEW=$SCRATCH/view-$name
    # Time stamps are coarse: what was written just now must not seem newer than the session.
    sleep 0.02
    gymfs mount . "$VIEW" -n "$name" "${@:2}" >/dev/null 2>&1 3>&-
    sleep 0.02
}

stop() {
    gymfs unmount "$VIEW" >/dev/null
}

# agent SCRIPT: runs it in the view.
agent() {
    (cd "$VIEW" && bash -euc "$1")
}

# session SCRIPT: a stopped session, named "work", in which the script has run.
session() {
    start work
    agent "$1"
    stop
}

# put PATH [CONTENT]: a file, and the folders above it. By default it holds its own name.
put() {
    mkdir -p -- "$(dirname -- "$1")"
    printf '%s\n' "${2-$1}" >"$1"
}
export -f put

# numbers PATH: a file with the lines 1 to 10.
numbers() {
    put "$1" "$(seq 10)"
}

# assert_lines PATH LINE...
assert_lines() {
    assert_equal "$(<"$1")" "$(printf '%s\n' "${@:2}")"
}

# assert_changes [LINE...]: `gym status`, each change as "KIND [FROM>]PATH[ GROUP][ conflict]".
assert_changes() {
    local actual
    actual=$(gym status --json | jq -r '.changes[] | [
        .kind, (if .from then .from + ">" else "" end) + .path,
        (.group | select(. != "source")), (select(.conflict) | "conflict")] | join(" ")')
    assert_equal "$actual" "$(printf '%s\n' "$@")"
}

# assert_spent true|false
assert_spent() {
    assert_equal "$(gym status --json | jq .spent)" "$1"
}

# assert_tree DIR STATE: STATE is what tree_state said earlier, or of another folder.
assert_tree() {
    diff <(printf '%s\n' "$2") <(tree_state "$1") >&2
}

# assert_merges [MERGE OPTIONS...]: the project becomes the view, which stays as it is.
assert_merges() {
    local expected
    expected=$(tree_state "$VIEW")
    gym merge "$@" >/dev/null
    assert_tree . "$expected"
    assert_tree "$VIEW" "$expected"
    assert_equal "$(gym status --json | jq -c .changes)" '[]'
}

# assert_refuses [MERGE OPTIONS...]: exit status 1, and the project is as it was.
assert_refuses() {
    local before
    before=$(tree_state .)
    run -1 gym merge "$@"
    assert_tree . "$before"
}

# on_terminal 'COMMAND LINE': its output, as a terminal gets it. Standard input is what is typed.
on_terminal() {
    TERM=xterm script -qec "$1" /dev/null
}
