# What the tests of gym-transfer share: a stand-in for an agent in --mode e2b, which stays running
# and does what a test tells it, either in the view, as a file tool would, or remotely.

# shellcheck shell=bash
# shellcheck disable=SC2016,SC2154 # The agent expands the scripts; bats's `run` sets $output.

bats_load_library run.bash
bats_load_library cloud.bash

setup() {
    common_setup
    need_fuse
    cloud_setup e2b
    settings '[sandbox]' 'mode = e2b'
}

teardown() {
    [[ -z ${TO_AGENT-} ]] || stop_agent || true
    cloud_teardown
    common_teardown
    chmod -R u+rwX "$SCRATCH" 2>/dev/null || true
}

# start_agent [OPTION...]: in the session `work`. gym's own messages go to $SCRATCH/err.
start_agent() {
    put "$SCRATCH/opencode" '#!/bin/bash' '[ "$1" != --version ] || exec echo 1.19.5
        while IFS= read -rd "" script; do
            bash -ec "$script" </dev/null 2>&1
            printf "\0%s\0" $?
        done'
    chmod +x "$SCRATCH/opencode"
    rm -f "$SCRATCH/to" "$SCRATCH/from"
    mkfifo "$SCRATCH/to" "$SCRATCH/from"
    OPENCODE_BIN=$SCRATCH/opencode gym run -n work --persist "$@" prompt \
        <"$SCRATCH/to" >"$SCRATCH/from" 2>"$SCRATCH/err" 3>&- &
    GYM_PID=$!
    exec {TO_AGENT}>"$SCRATCH/to" {FROM_AGENT}<"$SCRATCH/from"
    in_view true
}

# Ends the run, and returns gym's status.
stop_agent() {
    exec {TO_AGENT}>&-
    cat <&"$FROM_AGENT" >>"$SCRATCH/err"
    exec {FROM_AGENT}<&-
    TO_AGENT=
    wait "$GYM_PID"
}

# in_view SCRIPT: prints both of its outputs, and returns its status.
in_view() {
    local said status
    printf '%s\0' "$1" >&"$TO_AGENT"
    { IFS= read -rd '' said && read -rd '' status; } <&"$FROM_AGENT" ||
        fail "the agent is gone: $(<"$SCRATCH/err")" || return
    printf %s "$said"
    return "$status"
}

# remotely SCRIPT: likewise, as one of the agent's commands.
remotely() {
    in_view "/.gym/gymsh -c $(printf %q "set -e; $1")"
}

# remotely_says SCRIPT TEXT: it succeeds, and it and gym print just that.
remotely_says() {
    run -0 remotely "$1"
    assert_equal "$output" "$2"
}

view_says() {
    run -0 in_view "$1"
    assert_equal "$output" "$2"
}

# behind_gyms_back SCRIPT: as a process that an earlier command has left running.
behind_gyms_back() {
    cloud_run sh -ec "cd \"\$1\"; $1" - "$PROJECT"
}

# begin_command NAME SCRIPT: starts a command that waits for `end_command NAME` to run SCRIPT.
begin_command() {
    local script="touch /tmp/$1.began; until [ -e /tmp/$1.go ]; do sleep 0.05; done; $2"
    in_view "{ /.gym/gymsh -c $(printf %q "$script") || :; touch /tmp/$1.ended; } &>/tmp/$1.said &"
    wait_until cloud_run test -e "/tmp/$1.began"
}

end_command() {
    cloud_run touch "/tmp/$1.go"
    wait_until in_view "test -e /tmp/$1.ended"
    in_view "cat /tmp/$1.said"
}

# Prints the names, types, modes, targets and contents of the tree in the current folder.
TREE_STATE='export LC_ALL=C
    find . -mindepth 1 -name .git -prune -o -printf "%p %y %m %l\0" | sort -z | tr "\0" "\n"
    find . -name .git -prune -o -type f -perm -400 -print0 | sort -z | xargs -0r sha256sum'

assert_trees_alike() {
    in_view "$TREE_STATE" >"$SCRATCH/view-tree"
    (cd "$(cloud_root)$PROJECT" && bash -c "$TREE_STATE") >"$SCRATCH/remote-tree"
    diff -a "$SCRATCH/view-tree" "$SCRATCH/remote-tree"
}

# The bytes that went to the cloud and came from it since cloud_forget_requests.
traffic() {
    cloud_requests | jq 'map(.received + .sent) | add'
}
