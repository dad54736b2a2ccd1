#!/usr/bin/env bats
# opencode's terminal interface and gym shell, under an interactive shell in tmux.
# shellcheck disable=SC2016 # The shell in tmux expands what is typed.

bats_load_library real_opencode.bash
bats_load_library terminal.bash

setup() {
    opencode_setup
    PROMPT_SIGN='$'
    ((EUID != 0)) || PROMPT_SIGN='#'
    terminal_setup
}

teardown() {
    terminal_teardown
    opencode_teardown
}

# The interface drops keys while it is still drawing itself.
takes_text() {
    terminal send-keys C-u
    terminal send-keys -l -- "$1"
    sleep 1
    shows "$1"
}

# tell TEXT: sends a prompt to the interface.
tell() {
    wait_until takes_text "$1"
    terminal send-keys Enter
}

was_told() {
    [[ $(heard user | xargs) == "$1" ]]
}

is_idle() {
    [[ $(gym list --all --json | jq '.[0].running') == false ]]
}

@test "opencode's interface handles a prompt, a resize, Ctrl-Z, Ctrl-C, gym resume and a closed terminal" {
    model_script '[["bash", {command: "echo made >>out.txt", description: "Make"}]]'
    answer 'host>' gym
    see 'Ask anything'
    tell apples
    see 'All done'
    terminal resize-window -x 200 -y 40
    see '^.{160,}[[:alnum:]]'

    suspend_and_resume
    see 'All done'
    terminal send-keys C-c
    answer '[r/m/K/d]' k
    see 'gym resume project-[0-9a-f]{5}$'
    answer 'host>' 'clear; gym resume'
    see 'apples'
    tell bananas
    wait_until was_told "apples bananas"
    wait_until assert_file "$SESSIONS"/project-*/upper/out.txt $'made\nmade'

    terminal kill-server
    wait_until is_idle
    assert_missing out.txt
    gym merge
    assert_file out.txt $'made\nmade'
}

@test "gym shell offers to review, merge, keep or discard" {
    answer 'host>' 'gym shell -n work'
    answer "(gym) $PROJECT ${PROMPT_SIGN}" 'echo one >a; exit 7'
    answer '[r/m/K/d]' ''
    answer 'host>' 'echo status $?; gym shell -n work'
    see '^status 7'
    answer " $PROMPT_SIGN" 'clear; exit'
    answer '[r/m/K/d]' r
    see '\+ one'
    terminal send-keys q
    assert_missing a
    answer '[r/m/K/d]' merge
    answer 'host>' 'gym shell -n other'
    assert_file a one

    answer " $PROMPT_SIGN" 'touch b; exit'
    answer '[r/m/K/d]' wipe
    see 'wipe$'
    wait_until ends_with '[r/m/K/d]'
    terminal send-keys C-d
    answer 'host>' 'gym shell -n other'
    answer " $PROMPT_SIGN" 'clear; exit'
    answer '[r/m/K/d]' d
    answer '[y/N]' n
    answer '[r/m/K/d]' d
    answer '[y/N]' y
    answer 'host>' 'gym shell -n last'
    assert_missing "$SESSIONS/other"

    answer " $PROMPT_SIGN" 'touch c; exit'
    wait_until ends_with '[r/m/K/d]'
    terminal send-keys C-c
    answer 'host>' 'clear; gym run -- touch d; echo no question'
    see '^no question'
    test -f "$SESSIONS/last/upper/c"
}
