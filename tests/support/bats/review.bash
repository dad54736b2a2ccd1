# What the tests of the reviewing commands share: a session to make changes in.

# shellcheck shell=bash

# start_session [NAME [MOUNT OPTIONS...]]: mounts a session of the current folder at $VIEW.
start_session() {
    need_fuse
    local name=${1-work}
    VIEW=$SCRATCH/view-$name
    # Time stamps are coarse: what was written just now must not seem newer than the session.
    sleep 0.02
    gymfs mount . "$VIEW" -n "$name" "${@:2}" >/dev/null 2>&1 3>&-
    sleep 0.02
}

stop_session() {
    gymfs unmount "$VIEW" >/dev/null
}

# agent SCRIPT: runs it in the view.
agent() {
    (cd "$VIEW" && bash -euc "$1")
}

# session SCRIPT: a stopped session, named "work", in which the script has run.
session() {
    start_session work
    agent "$1"
    stop_session
}

export -f put # for the scripts of agent()

# start_with_every_step [git]: a running session whose merge takes each kind of step. With git, it
# also has changes that a merge must hold back.
start_with_every_step() {
    local name
    for name in edited script moved old/deep/a dir-file/a file-dir; do put $name; done
    printf '\0old' >binary
    if [[ ${1-} ]]; then
        echo out/ >.gitignore
        GIT_TEMPLATE_DIR='' git_init
    fi
    start_session
    agent 'put edited new; printf "\0new" >binary; chmod +x script; mv moved there; rm -r old
           rm -r dir-file; put dir-file; rm file-dir; put file-dir/a; put new/a; chmod 555 new'
    [[ -z ${1-} ]] || agent 'put out/built; put .envrc'
}

# numbers PATH: a file with the lines 1 to 10.
numbers() {
    put "$1" {1..10}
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
