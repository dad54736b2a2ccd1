#!/usr/bin/env bats
# gym acp between real opencode and the protocol's own SDK.
# shellcheck disable=SC2016 # jq expands the dollars.

bats_load_library real_opencode.bash

setup() {
    opencode_setup
    need_acp_sdk
    echo old >a.txt
    configure_opencode '.permission.edit = "ask"'
}

teardown() {
    opencode_teardown
}

# run_editor CONVERSATION PROMPT [OPTION...]: starts gym as a desktop would, far from the project.
run_editor() {
    run -0 --separate-stderr node "$GYM_SOURCE/tests/support/mocks/acp_editor.mjs" "$PROJECT" "$1" "$2" \
        env -i -C / HOME="$HOME" TMPDIR="$TMPDIR" OPENCODE_BIN="$OPENCODE_BIN" "$GYM" acp "${@:3}"
    # shellcheck disable=SC2154 # bats sets it.
    assert_json '[.error, .answer.stopReason, .status, .written]' '[null,"end_turn",0,[]]' ||
        fail "$stderr"
}

@test "an approved edit stays in the session, and the conversation goes on after a restart" {
    model_script '[["edit", {filePath: "\($project)/a.txt", oldString: "old", newString: "new"}]]'
    run_editor new 'Change it'
    assert_json '.asked | map(.locations[0].path)' "[\"$PROJECT/a.txt\"]"
    name=$(ls "$SESSIONS")
    assert_json .chat $'All done.\n\n'"gym: 1 change waits in the sandbox. Review: \`gym diff -n $name\`"
    assert_file a.txt old
    assert_contains "$(gym diff -n "$name")" +new
    conversation=$(json .conversation)
    assert_contains "$(gym log -n "$name")" "acp_refused   fs/write_text_file"

    model_script '[["bash", {description: "Look", command: "cat a.txt"}]]'
    run_editor "$conversation" 'Show it' -C "$PROJECT"
    assert_json .introduction.agentInfo.name OpenCode
    assert_json '.listed | map([.sessionId, .title])' "[[\"$conversation\",\"Change it\"]]"
    assert_json .chat 'Change itAll done.All done.'
    assert_equal "$(heard tool -1)" new
    assert_equal "$(ls "$SESSIONS")" "$name"
    gym merge
    assert_file a.txt new
}

@test "directory mode: opencode works in the view, and the editor sees the project's paths" {
    model_script '[["write", {filePath: "b.txt", content: "new"}]]'
    run_editor new 'Write it' --mode directory -n work --env npm_config_offline=true
    assert_json '.asked | map(.locations[0].path)' "[\"$PROJECT/b.txt\"]"
    assert_contains "$(json .chat)" "gym diff -n work"
    assert_missing b.txt
    assert_file "$SESSIONS/work/upper/b.txt" new
}
