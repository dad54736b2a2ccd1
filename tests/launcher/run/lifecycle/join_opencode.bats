#!/usr/bin/env bats
# Real opencode, in a session that is running.
# shellcheck disable=SC2016,SC2154 # The sandbox expands the dollars; bats sets $stderr.

bats_load_library real_opencode.bash
bats_load_library terminal.bash

setup() {
    opencode_setup
}

teardown() {
    [[ ! -S $SCRATCH/tmux ]] || terminal_teardown
    opencode_teardown
}

@test "opencode joins a command that may not reach its model, and lends it nothing" {
    need_command curl
    model_script '[["bash", {command: "cp seen copy; touch go; until test -e tried; do sleep 0.1; done",
                       description: "Copy"}]]'
    configure_opencode '.provider.mock.options.apiKey = "hush-key-in-the-config"'
    # The two share HOME, and so opencode's directories, but not the files that are laid over those.
    start_run "echo first >seen; echo ready; until test -e go; do sleep 0.1; done
        curl -s 127.0.0.1:$(<"$MODEL/port")/ || echo unreachable
        search() { grep -rlE 'hush-key|the-login|placeholder' ~; }
        search; touch tried; until test -e left; do sleep 0.1; done; sleep 3; search; true" -n work
    run -0 --separate-stderr gym run -n work 'copy it' </dev/null
    touch left
    finish 0
    assert_file "$SCRATCH/out" $'ready\nunreachable'
    assert_contains "$stderr" "this command has a network of its own"
    assert_contains "$stderr" "Session work goes on"
    assert_file "$SESSIONS/work/upper/copy" first
}

@test "a second opencode shares the first one's history and network, and outlasts it" {
    only_in_soak
    model_script '[["bash", {description: "Meet", timeout: 120000,
        command: "if mkdir one; then until test -e two; do sleep 0.1; done; else touch two;
                  until test -e gone; do sleep 0.1; done; fi"}]]'
    gym run -n work apples </dev/null &>"$SCRATCH/first" 3>&- &
    local first=$!
    wait_until test -d "$SESSIONS/work/upper/one"
    gym run -n work bananas </dev/null &>"$SCRATCH/second" 3>&- &
    local second=$!
    wait "$first" || fail "$(<"$SCRATCH/first")"
    touch gone
    wait "$second" || fail "$(<"$SCRATCH/second")"
    assert_contains "$(<"$SCRATCH/first")" "Session work goes on"
    assert_contains "$(<"$SCRATCH/second")" "All done"
    refute_contains "$(<"$SCRATCH/second")" "network of its own"
    grep -qa apples "$SESSIONS"/work/opencode/opencode.db*
    grep -qa bananas "$SESSIONS"/work/opencode/opencode.db*
}

@test "the interface joins with gym -n and with gym resume, and outlasts the first command" {
    only_in_soak
    configure_opencode '.permission.external_directory = "allow"'
    model_script '[["bash", {command: "cp /tmp/note copy", description: "Copy"}]]'
    start_run 'echo first >/tmp/note; echo ready; until test -e go; do sleep 0.1; done' \
        -n work --hide unseen
    terminal_setup
    answer 'host>' 'gym -n work --prompt apples'
    see 'All done'
    terminal send-keys C-c
    see 'Session work goes on'
    answer 'host>' 'clear; gym resume'
    see apples
    touch go
    finish 0
    assert_contains "$(<"$SCRATCH/err")" "Session work goes on"
    terminal send-keys C-c
    answer '[r/m/K/d]' k
    see 'gym resume work$'
    assert_file "$SESSIONS/work/upper/copy" first
}
