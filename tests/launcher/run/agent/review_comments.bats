#!/usr/bin/env bats
# The comments of gym review reach the model through each real agent.

bats_load_library real_agents.bash
bats_load_library real_opencode.bash
bats_load_library terminal.bash

setup() {
    only_in_soak
}

teardown() {
    [[ ${SCRATCH-} ]] || return 0
    terminal_teardown
    opencode_teardown
}

has_heard() {
    jq -r '.. | strings' "$REQUEST" 2>/dev/null | grep -q "$1"
}

# comment TEXT
comment() {
    answer 'host>' 'clear; gym review'
    see '\? help'
    terminal send-keys c "$1" Enter
    see '1 comment'
}

# gets_comments [OPTION...]: from a prompt of gym run, and then from S.
gets_comments() {
    terminal_setup
    gym run -q -n work -- touch a
    comment apples
    terminal send-keys q
    gym run -n work "$@" 'Be brief.' </dev/null
    has_heard apples
    comment pears
    terminal send-keys S y
    wait_until has_heard pears
    see 'Be brief'
    gym stop -n work
}

agent_gets_comments() {
    agents_setup
    use_agent "$1"
    REQUEST=$API/request.json gets_comments --agent "$1" -m "$MODEL"
}

@test "opencode gets them" {
    opencode_setup
    REQUEST=$MODEL/request.json gets_comments
}

@test "opencode 2 gets them" {
    opencode_setup
    OPENCODE_BIN=$OPENCODE2_BIN REQUEST=$MODEL/request.json gets_comments
}

@test "Claude Code gets them" {
    agent_gets_comments claude
}

@test "Codex gets them" {
    agent_gets_comments codex
}

@test "Gemini CLI gets them" {
    agent_gets_comments gemini
}
