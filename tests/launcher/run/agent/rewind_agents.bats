#!/usr/bin/env bats
# Each real agent gets its checkpoints, hears of a rewind, and goes on in a fork.

bats_load_library real_agents.bash
bats_load_library real_opencode.bash

setup() {
    only_in_soak
}

teardown() {
    [[ ${SCRATCH-} ]] || return 0
    opencode_teardown
}

has_heard() {
    jq -r '.. | strings' "$REQUEST" | grep -q "$1"
}

# will_run COMMAND
will_run() {
    if [[ ${SHELL_TOOL-} ]]; then
        model_script "[[\"$SHELL_TOOL\", {command: \"$1\", description: \"x\"}]]"
    else
        model_runs "$1"
    fi
}

# travels [OPTION...]
travels() {
    will_run 'echo 1 >a'
    gym run -n work "$@" apples-RUN </dev/null
    will_run 'rm a'
    gym run -n work -c "$@" pears-RUN </dev/null
    run -0 gym history --json
    assert_json 'map(select(.files > 0) | [.prompt, .command])' \
        '[["apples-RUN","echo 1 >a"],["pears-RUN","rm a"]]'

    gym rewind "$(json 'map(select(.files > 0))[0].number')"
    will_run 'cp a b; until [ -e go ]; do sleep 0.1; done'
    gym run -n work -c "$@" plums-RUN </dev/null 3>&- &
    wait_until gym cat -n work b
    gym fork -n work other
    touch go
    wait $!
    has_heard 'The user has rewound all files'

    will_run 'cp b c'
    gym run -n other -c "$@" figs-RUN </dev/null
    has_heard figs
    has_heard apples
    assert_equal "$(gym cat -n other c)" 1
    refute gym cat -n work c
}

agent_travels() {
    agents_setup
    use_agent "$1"
    REQUEST=$API/request.json travels --agent "$1" -m "$MODEL"
}

@test "opencode" {
    opencode_setup
    SHELL_TOOL=bash REQUEST=$MODEL/request.json travels
}

@test "opencode 2" {
    opencode_setup
    SHELL_TOOL=shell OPENCODE_BIN=$OPENCODE2_BIN REQUEST=$MODEL/request.json travels
}

@test "Claude Code" {
    agent_travels claude
}

@test "Codex" {
    agent_travels codex
}

@test "Gemini CLI" {
    agent_travels gemini
}
