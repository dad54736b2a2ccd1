#!/usr/bin/env bats
# The real Claude Code, Codex and Gemini CLI in a container whose image has no Node.

bats_load_library podman.bash
bats_load_library real_agents.bash

setup_file() {
    OPENCODE_BIN=$(compgen -G "${AGENTS-}/node_modules/@anthropic-ai/claude-code-linux-*/claude" |
        grep -v musl) engine_setup
}

teardown_file() {
    engine_teardown
}

setup() {
    container_setup
    start_agents_api
}

@test "each agent runs a command and gets a preview in a container, and its key stays outside" {
    for agent in claude codex gemini; do
        use_agent "$agent"
        model_calls 'sh("cat /etc/issue >issue; env >variables"), preview(8000)'
        ask --image "$IMAGE" -n "$agent" 'go RUN'
        assert_contains "$output" "All done"
        assert_equal "$(logged "$agent" '.[] | select(.event == "command").status')" 0
        assert_contains "$(model_heard)" "$(logged "$agent" 'map(select(.event == "preview"))[0].url')"
        assert_contains "$(gym diff -n "$agent")" "+test image"
        refute_contains "$(gym diff -n "$agent")" "$KEY"
    done
    assert_equal "$(api_saw 'map(.key | values | ltrimstr("Bearer ")) | unique[]')" "$KEY"
}
