#!/usr/bin/env bats
# gym diff on a terminal.
# shellcheck disable=SC2016 # The pagers' own shells expand these.

bats_load_library common.bash
bats_load_library review.bash
bats_load_library terminal.bash

setup() {
    common_setup
    need_command script
    unset GIT_PAGER PAGER LESS
}

teardown() {
    terminal_teardown
    common_teardown
}

# pager NAME: a command line that puts NAME before each line.
pager() {
    echo "sed 's/^/$1: /'"
}

assert_paged_by() {
    run -0 on_terminal "gym diff ${2-}" </dev/null
    assert_contains "${lines[0]}" "$1: "
}

@test "the pager is GIT_PAGER, the user's core.pager, PAGER or less, and never the repository's" {
    git_init
    git config core.pager "$(pager repository)"
    session 'put file'
    put "$SCRATCH/bin/less" $'#!/bin/sh\nexec sed "s/^/less $LESS: /"'
    chmod +x "$SCRATCH/bin/less"
    PATH=$SCRATCH/bin:$PATH
    assert_paged_by 'less FRX'
    LESS=S assert_paged_by 'less S'
    PAGER=$(pager PAGER)
    export PAGER
    assert_paged_by PAGER
    git config --global core.pager "$(pager config)"
    assert_paged_by config
    GIT_PAGER=$(pager GIT_PAGER)
    export GIT_PAGER
    assert_paged_by GIT_PAGER --stat
    assert_paged_by GIT_PAGER --name-status
    assert_paged_by GIT_PAGER
    assert_contains "$output" $'\e[32m+file'

    run -0 gym diff
    refute_contains "$output" GIT_PAGER
    run -0 on_terminal 'GIT_PAGER= gym diff' </dev/null
    refute_contains "$output" ': '
}

@test "a pager that cannot run is named, and an empty diff starts none" {
    start_session
    export GIT_PAGER=no-such-pager
    run -0 on_terminal 'gym diff' </dev/null
    assert_equal "$output" ''
    agent 'put file'
    run -1 on_terminal 'gym diff' </dev/null
    assert_contains "$output" "cannot run the pager 'no-such-pager'"
}

@test "less gets Ctrl-C for itself, and leaving it early is clean" {
    need_command less
    session 'seq 200000 >file'
    terminal_setup
    enter 'gym diff; echo "status $?"'
    see '^\+10$'
    assert_equal "$(ls -A "$TMPDIR")" ''
    terminal send-keys C-c
    wait_until eval 'terminal send-keys Space; shows "^\+[0-9]{3}"'
    refute shows '^status'
    terminal send-keys q
    see '^status 0'
    refute shows gym:
}

@test "C1 and bidi controls in names, targets and contents reach neither terminal nor pager" {
    local bad=$'\u009b\u0085\u061c\u200e\u200f\u2028\u202e\u2066\e\b\x9b'
    start_session
    put "$VIEW/a$bad" "b${bad}c"$'\rd'
    ln -s "e$bad" "$VIEW/link"
    for command in status diff 'diff --stat' 'diff --name-status' 'merge --dry-run'; do
        NO_COLOR=1 GIT_PAGER='cat -' on_terminal "gym $command" </dev/null >"$SCRATCH/screen"
        grep -qF '\342\200\256' "$SCRATCH/screen"
        assert_equal "$(sed 's/\r$//' "$SCRATCH/screen" | tr -d '\t\n -~')" ''
    done
}

@test "a CRLF file reads like any other, unless its endings are what changed" {
    printf 'a\r\nb\r\nc' >same
    printf 'd\n' >turned
    session 'printf "a\r\nB\r\nc" >same; printf "d\r\n" >turned'
    run -0 on_terminal 'NO_COLOR=1 GIT_PAGER=cat gym diff' </dev/null
    assert_contains "$output" $'\n a\r\n-b\r\n+B\r\n c\r\n'
    assert_contains "$output" $'\n-d\r\n+d\\015'
    assert_contains "$(gym diff)" $'\n-b\r\n+B\r\n'
}
