#!/usr/bin/env bats
# An editor's agent and another command in one session.

bats_load_library acp.bash

@test "gym acp joins a running session, under its settings, and leaves it running" {
    start_run 'echo first >/tmp/note; echo ready; sleep 600' -n work --hide a.txt
    local first=$GYM_PID
    connect -n work
    new_chat
    prompt 'Path("b").write_text(Path("/tmp/note").read_text()); result = {"seen": os.listdir()}'
    assert_json .result.seen '["b"]'
    assert_contains "$(chat)" "gym diff -n work"
    disconnect 0
    assert_contains "$(<"$SCRATCH/err")" "Session work goes on"
    kill "$first"
    wait "$first" || true
    assert_file "$SESSIONS/work/upper/b" first
}

@test "a command joins the session of gym acp, and outlasts the editor" {
    connect -n work
    new_chat
    prompt 'Path("b").write_text("editor\n")'
    gym run -n work -- sh -c 'cp b c; until test -e go; do sleep 0.05; done; cp b d' \
        2>"$SCRATCH/joined" {TO_GYM}>&- 3>&- &
    local joined=$!
    wait_until test -e "$SESSIONS/work/upper/c"
    disconnect 0
    touch go
    wait "$joined"
    assert_contains "$(<"$SCRATCH/joined")" "gym resume work"
    assert_file "$SESSIONS/work/upper/d" editor
}
