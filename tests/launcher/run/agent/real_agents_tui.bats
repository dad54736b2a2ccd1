#!/usr/bin/env bats
# The terminal interfaces of the real Claude Code, Codex and Gemini CLI, in tmux.

bats_load_library real_agents.bash
bats_load_library terminal.bash
bats_load_library cloud.bash

setup() {
    agents_setup
}

teardown() {
    terminal_teardown
    cloud_teardown
    common_teardown
}

# An interface drops keys while it is still drawing itself.
takes_text() {
    terminal send-keys C-u
    terminal send-keys -l -- "$1"
    sleep 1
    shows "$1"
}

# It drops Enter too, and an extra one on an empty line does nothing.
enter_has_led_to() {
    terminal send-keys Enter
    for _ in {1..10}; do
        ! "$@" || return 0
        sleep 0.2
    done
    return 1
}

# tell TEXT CONDITION...
tell() {
    wait_until takes_text "$1"
    wait_until enter_has_led_to "${@:2}"
}

has_heard() {
    model_heard 2>/dev/null | grep -q "$1"
}

has_title() {
    [[ $(gym list --json | jq -r '.[].title') == "$1" ]]
}

# talks_and_resumes AGENT READY QUIT [TITLE]: no dialog may come before the screen shows READY.
talks_and_resumes() {
    use_agent "$1"
    terminal_setup
    model_runs 'echo made >>out.txt'
    answer 'host>' "gym $1 -m $MODEL"
    see "$2"
    tell 'apples RUN' has_heard apples
    see 'All done'
    [[ -z ${4-} ]] || tell "/rename $4" has_title "$4"
    wait_until has_title "${4-apples RUN}"
    wait_until takes_text "$3"
    terminal send-keys Enter
    see 'added +out.txt'
    answer '[r/m/K/d]' k
    clear_screen

    answer 'host>' "gym resume -m $MODEL"
    see 'All done'
    tell pears has_heard pears
    has_heard apples
    assert_equal "$(api_saw 'map(.key | values | ltrimstr("Bearer ")) | unique[]')" "$KEY"
    local session
    session=$(gym list --json | jq -r '.[].name')
    assert_equal "$(logged "$session" 'map(select(.event == "prompt").text) | join(",")')" "apples RUN,pears"
    gym stop -n "$session"
}

@test "gym claude starts without a question, and gym resume returns to the conversation" {
    talks_and_resumes claude 'bypass permissions on' /exit 'Fruit salad'
}

@test "gym codex starts without a question, and gym resume returns to the conversation" {
    talks_and_resumes codex 'mock-model' /quit 'Fruit salad'
}

@test "gym gemini starts without a question, and gym resume returns to the conversation" {
    talks_and_resumes gemini 'Type your message' /quit
}

# There it runs commands on a terminal, which no one-shot run does.
@test "gym gemini and gym resume work in a cloud mode" {
    only_in_soak
    cloud_setup e2b
    export NO_PROXY=127.0.0.1,localhost
    settings '[sandbox]' 'mode = e2b'
    talks_and_resumes gemini 'Type your message' /quit
    (($(cloud_count_requests Process/Start) > 0))
}
