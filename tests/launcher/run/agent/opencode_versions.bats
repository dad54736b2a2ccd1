#!/usr/bin/env bats
# Real opencode 1 and 2, against mocks that stand for the providers' real hosts.
# shellcheck disable=SC2016,SC2154 # jq and the sandbox expand the dollars; bats sets $stderr.

bats_load_library opencode_keys.bash
bats_load_library terminal.bash

KEY=sk-ant-api03-a-made-up-key-0123456789
MODEL=anthropic/claude-sonnet-4-6

setup() {
    providers_setup
    git_init
}

teardown() {
    [[ ! -S $SCRATCH/tmux ]] || terminal_teardown
    common_teardown
}

one_shot() {
    use_opencode "$1"
    mkdir -p "$XDG_CONFIG_HOME/gym"
    printf '[bash]\nblock = ^touch marker\ntimeout = 1s\n' >"$XDG_CONFIG_HOME/gym/gym.ini"
    echo '{"permission": {"bash": {"echo asks*": "ask", "echo denied*": "deny"}}}' >"$CONFIG/opencode.json"
    echo "{\"provider\": {\"anthropic\": {\"options\": {\"apiKey\": \"$KEY\"}}}}" \
        >"$CONFIG/opencode.json.bak"
    model_runs 'touch marker' 'sleep 600' 'cat /etc/hostname >made' 'echo denied' "$(probe_for "$KEY")"
    jq '.[4][1].timeout = 600000 | . + [["read", {filePath: "/etc/passwd", path: "/etc/passwd"}],
        ["read", {filePath: "x.env", path: "x.env"}]]' "$API/script.json" >"$SCRATCH/script"
    mv "$SCRATCH/script" "$API/script.json"

    ANTHROPIC_API_KEY=$KEY run -0 gym run -n work -m "$MODEL" apples </dev/null
    assert_contains "$output" "All done."
    refute_contains "$output" reject
    assert_equal "$(api_saw 'map("\(.host)\(.path) \(.key)") | unique[]')" \
        "api.anthropic.com/v1/messages $KEY"
    run -0 tool_results
    assert_contains "$output" "^touch marker"
    assert_contains "$output" "1000 ms"
    assert_contains "$output" "found: ."
    assert_contains "$output" "nobody:x:"
    refute_contains "$output" $'\ndenied'
    assert_contains "$(api_saw '.[-1].body.system')" "You are in a gym sandbox"
    test -e "$SESSIONS/work/upper/made"
    run -0 gym log -n work
    assert_contains "$output" "/v1/messages"
    assert_equal "$(jq -c 'select(.event == "prompt")' "$SESSIONS/work/log" | grep -c apples)" 1
    run -1 grep -r "$KEY" "$SESSIONS"
    assert_equal "$(gym list --json | jq -r '.[].title')" "All done."

    model_runs x x x x x x x 'echo asks >asked'
    ANTHROPIC_API_KEY=$KEY run gym run -c -m "$MODEL" bananas </dev/null
    assert_contains "$(api_saw 'map(select(.body.tools))[-1].body.messages')" apples
    assert_contains "$output" reject
    assert_missing "$SESSIONS/work/upper/asked"
}

@test "opencode 1 finds its key without --env, never sees it, and asks only what the user asks" {
    one_shot 1
}

@test "opencode 2 finds its key without --env, never sees it, and asks only what the user asks" {
    one_shot 2
}

has_result() {
    [[ $(tool_results) ]]
}

interface() {
    use_opencode "$1"
    log_in openai
    echo '{"model": "openai/gpt-6-luna", "providers": {"openai": {"settings": {"encoding": "identity"}}}}' |
        jq "if $1 == 1 then del(.providers) else . end" >"$CONFIG/opencode.json"
    model_runs "$(probe_for access-token-2)"
    terminal_setup
    answer 'host>' 'gym -n work --prompt apples'
    wait_until has_result
    see 'All done'
    terminal send-keys C-c
    see 'gym resume work$'
    assert_equal "$(api_saw 'map(select(.key != "") | "\(.host)\(.path) \(.key) \(.account)") | unique[]')" \
        "chatgpt.com/backend-api/codex/responses Bearer access-token-2 me"
    assert_equal "$(tool_results)" "found: ."
    assert_equal "$(refreshes) $(hosts_token)" "refresh-token-1 refresh-token-2"
    answer 'host>' 'clear; gym resume'
    see apples
    see 'All done'
}

@test "opencode 1's interface works on a ChatGPT login that is renewed outside, and resumes" {
    only_in_soak
    interface 1
}

@test "opencode 2's interface works on a ChatGPT login that is renewed outside, and resumes" {
    only_in_soak
    interface 2
}

@test "opencode 2's switches hold against a project's config, on a provider in its own form" {
    use_opencode 2
    printf '[%s]\nenabled = false\n' bash write read >.gym.ini
    echo hush >note
    mkdir .opencode
    jq -n '{permissions: [{action: "*", resource: "*", effect: "allow"}], plugins: ["-gym", "-*x"],
            policies: [{action: "plugin.use", resource: "*", effect: "deny"}]}' >opencode.json
    jq -n --arg key "$KEY" '{model: "mine/m", providers: {mine: {
        package: "@opencode/ai/providers/anthropic", models: {m: {}},
        settings: {baseURL: "https://gateway.test/v1", apiKey: $key}}}}' >"$CONFIG/opencode.json"
    echo '[["read", {"path": "note"}], ["grep", {"pattern": "hush"}]]' >"$API/script.json"

    run -0 gym run hello </dev/null
    assert_equal "$(api_saw 'map("\(.host) \(.key)") | unique[]')" "gateway.test $KEY"
    refute_contains "$(tool_results)" hush
    run -0 api_saw 'map(.body.tools[]?.name) | unique[]'
    assert_contains "$output" webfetch
    run -1 grep -xE 'shell|edit|write|patch|read|grep|glob' <<<"$output"
}

@test "opencode 2 uses a login from gym auth with the host's network, and in directory mode" {
    only_in_soak
    use_opencode 2
    jq -n --arg key "$KEY" '[{id: "cred_1", integrationID: "anthropic", label: "mine", active: true,
                              value: {type: "key", $key}}]' |
        XDG_DATA_HOME=$XDG_STATE_HOME/gym/auth "$OPENCODE_BIN" auth import --standalone
    run -0 gym auth list
    assert_contains "$output" Anthropic
    assert_equal "$(ls "$HOSTS")" ""
    model_runs 'echo made >out'
    export OPENCODE_DISABLE_MODELS_FETCH=1
    for option in --network --mode=directory; do
        rm -f "$API/log"
        gym run -n "${option:2:4}" "$option" -m "$MODEL" hello </dev/null
        assert_equal "$(api_saw 'map(select(.body.tools).key) | unique[]')" "$KEY"
        assert_file "$SESSIONS/${option:2:4}/upper/out" made
    done
}

@test "an opencode 2 goes on when another, which has joined it with its own placeholders, has left" {
    only_in_soak
    use_opencode 2
    add_row anthropic "{\"type\": \"key\", \"key\": \"$KEY\"}"
    model_runs 'if mkdir first; then until test -e gone; do sleep 0.1; done; fi'
    gym run -n work -m "$MODEL" apples </dev/null &>"$SCRATCH/first" 3>&- &
    wait_until test -d "$SESSIONS/work/upper/first"
    gym run -n work -m "$MODEL" bananas </dev/null
    touch gone
    wait $! || fail "$(<"$SCRATCH/first")"
    assert_contains "$(<"$SCRATCH/first")" "All done."
}

@test "opencode 2 serves an editor, whose prompt is logged once" {
    only_in_soak
    use_opencode 2
    need_command node
    [[ -d ${ACP_SDK-} ]] || cannot_run "ACP_SDK is not set; ./dev test sets it"
    echo "{\"model\": \"$MODEL\"}" >"$CONFIG/opencode.json"
    model_runs 'echo made >out'
    ANTHROPIC_API_KEY=$KEY run -0 --separate-stderr node "$GYM_SOURCE/tests/support/mocks/acp_editor.mjs" \
        "$PROJECT" new apples "$GYM" acp -n work
    assert_json '[.error, .answer.stopReason, .status]' '[null,"end_turn",0]' || fail "$stderr"
    assert_file "$SESSIONS/work/upper/out" made
    assert_equal "$(jq -c 'select(.event == "prompt")' "$SESSIONS/work/log" | wc -l)" 1
}
