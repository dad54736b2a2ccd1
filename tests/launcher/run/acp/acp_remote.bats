#!/usr/bin/env bats
# gym acp between real opencode and the protocol's own SDK, with the commands in E2B's mock.
# shellcheck disable=SC2016,SC2154 # jq expands the dollars; bats sets $stderr.

bats_load_library real_opencode.bash
bats_load_library cloud.bash

setup() {
    only_in_soak
    opencode_setup
    need_acp_sdk
    cloud_setup e2b
}

teardown() {
    cloud_teardown
    opencode_teardown
}

# serves_an_editor MAJOR
serves_an_editor() {
    use_opencode "$1"
    model_script '[["'"$SHELL_TOOL"'", {description: "Run", command: "test ! -e /.gym && echo there >made"}],
        ["getPreviewURL", {port: "eighty"}],
        ["write", {filePath: "\($project)/last", path: "\($project)/last", content: "the-last-edit"}]]'
    # The editor stays until the end of the turn has sent the last edit.
    export -f cloud_has_received cloud_control
    run -0 --separate-stderr node "$GYM_SOURCE/tests/support/mocks/acp_editor.mjs" "$PROJECT" new go \
        bash -c '{ cat; for _ in {1..600}; do cloud_has_received the-last-edit && break; sleep 0.1; done; } |
            gym acp --mode e2b -n s'
    assert_json '[.error, .answer.stopReason, .status, .asked]' '[null,"end_turn",0,[]]' || fail "$stderr"
    assert_contains "$(json .chat)" "2 changes wait"
    assert_contains "$(heard tool 1)" port
    assert_contains "$(gym diff -n s)" +there
    cloud_has_received the-last-edit
    cloud_has 0
}

@test "opencode 1 serves an editor, and transfers when its turn ends" {
    serves_an_editor 1
}

@test "opencode 2 does so too" {
    serves_an_editor 2
}
