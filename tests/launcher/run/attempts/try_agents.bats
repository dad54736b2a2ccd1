#!/usr/bin/env bats
# gym try with real agents, against the scripted models.
# shellcheck disable=SC2016 # The agent's shell expands the dollars.

bats_load_library real_agents.bash
bats_load_library real_opencode.bash

# Each test starts its own model.
setup() {
    :
}

teardown() {
    opencode_teardown
}

@test "two agents try one prompt, each with its own model" {
    agents_setup
    use_agent claude
    use_agent codex
    model_runs 'echo "$GYM_ATTEMPT" >made'
    run -0 --separate-stderr gym try -n t --agent claude -m claude-sonnet-4-5 --agent codex -m mock-model \
        --check 'grep -x 2 made' --json 'apples RUN'
    assert_json 'map([.agent, .model, .run.status, .passed, .files])' \
        '[["claude","claude-sonnet-4-5",0,false,1],["codex","mock-model",0,true,1]]'
    assert_contains "$(<"$SESSIONS/t-1/attempt.out")" "All done"
    assert_equal "$(gym status -n t-2 --json | jq -r .prompt)" "apples RUN"
}

@test "attempts from a session go on with its agent and its conversation" {
    only_in_soak
    agents_setup
    use_agent claude
    ask -n start apples
    model_runs 'touch made'
    run -0 gym try -n t --from start --count 2 -m "$MODEL" --check 'test -e made' -c 'pears RUN'
    assert_equal "$(grep -c ' passed ' <<<"$output")" 2
    assert_contains "$(model_heard)" apples
}

@test "without --agent, opencode makes the attempts" {
    only_in_soak
    opencode_setup
    model_script '[["bash", {command: "echo $GYM_ATTEMPT >made", description: "x"}]]'
    run -0 --separate-stderr gym try --count 2 --check 'grep -x 1 made' --json 'make it'
    assert_json 'map([.run.status, .passed, .files])' '[[0,true,1],[0,false,1]]'
}
