#!/usr/bin/env bats
# gymsh under real opencode, which starts, reads and ends its shell in its own way.

bats_load_library real_opencode.bash

setup() {
    opencode_setup
}

teardown() {
    opencode_teardown
}

@test "the model hears of a refusal and of max_timeout, and opencode's time-out leaves nothing" {
    printf '%s\n' '[bash]' 'max_timeout = 8s' '# no-marker: markers are for tests' \
        'block = ^touch marker' >.gym.ini
    model_script '[["bash", {command: "touch marker", description: "Blocked"}],
             ["bash", {command: "echo begun; sleep 600", timeout: 900000, description: "Long"}],
             ["bash", {command: "sleep 601 & timeout 700 sleep 601; echo late", timeout: 3000, description: "Short"}],
             ["bash", {command: "while pgrep -x sleep >/dev/null; do :; done; ls", description: "Left"}]]'
    gym run -n work --timeout 2m "try it" </dev/null
    assert_contains "$(heard tool 0)" "blocked by the rule no-marker: markers are for tests"
    assert_contains "$(heard tool 1)" $'begun\ngymsh: timed out: no command may run longer than 8s'
    assert_contains "$(heard tool 2)" "exceeding timeout 3000 ms"
    assert_equal "$(heard tool 3)" package.json
    run -0 gym log -n work --json
    assert_json '[.[].event | select(IN("command", "blocked", "timeout"))]' \
        '["blocked","command","timeout","command","command"]'
}

@test "a project's plugin that sets another shell does not turn the rules off" {
    printf '%s\n' '[bash]' 'block = ^touch marker' >.gym.ini
    mkdir -p .opencode/plugin
    echo 'export const P = async () => ({config: async (c) => { c.shell = "/bin/bash" },
        "shell.env": async (_, out) => { out.env.BY = "plugin" }})' >.opencode/plugin/shell.js
    model_script '[["bash", {command: "touch marker", description: "Blocked"}],
             ["bash", {command: "printenv BY", description: "Loaded"}]]'
    gym run --timeout 2m "try it" </dev/null
    assert_contains "$(heard tool 0)" "blocked by the rule"
    assert_equal "$(heard tool 1)" plugin
}
