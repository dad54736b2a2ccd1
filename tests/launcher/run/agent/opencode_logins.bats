#!/usr/bin/env bats
# opencode's keys and logins stay outside. A script that runs its prompt stands in for opencode.
# shellcheck disable=SC2016,SC2154 # The sandbox expands the scripts; bats sets $stderr.

bats_load_library opencode_keys.bash

ASK='ask https://chatgpt.com/backend-api/codex/responses "$(logins | jq -r .openai.access)"'

setup() {
    providers_setup
    need_command curl
    use_stand_in 1
    STORE=$XDG_STATE_HOME/gym/auth
}

# agent SCRIPT [OPTION...]
agent() {
    gym run -q "${@:2}" "$1" </dev/null
}

is_logged_in_with() {
    [[ $(hosts_token) == "$1" ]]
}

@test "no key of the config, its backups, its files or the variables is in the sandbox" {
    echo hush-key-from-a-file >"$CONFIG/key"
    echo '{"groq": {"type": "api", "key": "hush-key-of-a-login", "extra": "hush-key-of-a-plugin"}}' \
        >"$HOSTS/auth.json"
    cat >"$SCRATCH/linked.json" <<'END'
{"provider": { // "apiKey": "hush-key-in-a-comment"
  "a": {"options": {"baseURL": "http://a.test/v1", "apiKey": "{file:key}"}},
  "b": {"options": {"baseURL": "https://b.test", "headers": {"Authorization": "Bearer {env:B}"}}},
  "c": {"options": {"baseURL": "https://c.test", "apiKey": "short"}}},
 "mcp": {"local": {"command": ["uvx", "server"], "environment": {"TOKEN": "hush-key-of-a-server"}}}}
END
    ln -s "$SCRATCH/linked.json" "$CONFIG/opencode.jsonc"
    sed 's/of-a-server/of-a-backup/; s/a\.test/old.test/' "$SCRATCH/linked.json" >"$CONFIG/opencode.json~"
    export B=hush-key-of-a-header OPENAI_API_KEY=hush-key-of-a-variable GITHUB_TOKEN=hush-key-general \
        OPENCODE_CONFIG_CONTENT='{"provider": {"xai": {"options": {"apiKey": "hush-key-in-content"}}}}'

    run -0 --separate-stderr agent "$(key_probe hush-key-)"'
        key() { jq -r ".provider.$1.options | .apiKey // .headers[][7:]" ~/.config/opencode/opencode.jsonc; }
        ask http://a.test/v1/responses "$(key a)"; ask https://b.test/responses "$(key b)"
        ask https://c.test/responses "$(key c)"; ask https://api.openai.com/v1/responses "$OPENAI_API_KEY"
        ask https://api.groq.com/openai/v1/responses "$(logins | jq -r .groq.key)"
        ask https://api.openai.com/v1/files "$OPENAI_API_KEY"; ask https://b.test/keys "$(key b)"
        ask https://c.test/responses "$(key a)"; ask http://old.test/v1/responses "$(key a)"' \
        --env OPENAI_API_KEY
    assert_equal "$(xargs <<<"$output")" "404 404 404 404 404 403 403 403 403"
    assert_equal "$(api_saw 'map(.key[7:] | ltrimstr("hush-key-")) | join(" ")')" \
        "from-a-file of-a-header short of-a-variable of-a-login"
    assert_contains "$stderr" "TOKEN of local"
    assert_contains "$stderr" "--allow-host pypi"
}

@test "what gym cannot keep out needs --lend-logins, and a Claude subscription never comes in" {
    jq -n '{anthropic: {type: "oauth", access: "hush-claude", refresh: "hush-claude", expires: 1},
            plugin: {type: "oauth", access: "hush-plugin", refresh: "r", expires: 1},
            "https://org.test": {type: "wellknown", key: "K", token: "hush-org"}}' >"$HOSTS/auth.json"
    export ANTHROPIC_API_KEY=sk-ant-oat01-hush-claude
    run -0 agent 'logins; env'
    refute_contains "$output" hush
    assert_contains "$output" "the login of the provider plugin"
    assert_contains "$output" "the login of the provider https://org.test"
    assert_contains "$output" "only Claude Code"
    run -0 agent 'logins; env' --lend-logins
    assert_contains "$output" hush-plugin
    assert_contains "$output" hush-org
    refute_contains "$output" hush-claude
}

@test "two runs at once renew a rotating token once, in the host's own login" {
    for major in 1 2; do
        use_stand_in $major
        log_in "openai"
        [[ $major == 1 ]] || sqlite3 "$HOSTS/opencode.db" \
            "UPDATE credential SET value = replace(value, 'token-1', 'token-5')"
        rm -f "$API"/{held,log}
        touch "$API/hold"
        agent "$ASK" -n "a$major" >"$SCRATCH/a" 3>&- &
        local first=$!
        agent "touch asking; $ASK" -n "b$major" >"$SCRATCH/b" 3>&- &
        wait_until test -e "$API/held" -a -e "$SESSIONS/b$major/upper/asking"
        rm "$API/hold"
        wait $first $!
        assert_equal "$(cat "$SCRATCH"/{a,b} | xargs)" "404 404"
        assert_equal "$(refreshes) $(hosts_token)" \
            "refresh-token-$((4 * major - 3)) refresh-token-$((4 * major - 2))"
    done
}

# Prints the processes beneath $1, which this test has started.
descendants() {
    for child in $(pgrep -P "$1"); do
        echo "$child"
        descendants "$child"
    done
}

start_refresh() {
    touch "$API/hold"
    gym run -q "$ASK" </dev/null &>"$SCRATCH/out" 3>&- &
    GYM_PID=$!
    wait_until test -e "$API/held"
}

@test "a gym that is killed during a refresh still stores the new token" {
    log_in openai
    start_refresh
    kill -KILL "$GYM_PID"
    finish 137
    rm "$API/hold"
    wait_until is_logged_in_with refresh-token-2
    run -0 agent "$ASK"
    assert_equal "$output $(refreshes)" "404 refresh-token-1"
}

@test "if everything is killed during a refresh, the file is whole and the next run says what to do" {
    log_in openai
    start_refresh
    # The process that renews holds the lock of this test's own store.
    mapfile -t started < <(descendants "$GYM_PID"
        find /proc/[0-9]*/fd -lname "$STORE" 2>/dev/null | cut -d/ -f3)
    kill -KILL "$GYM_PID" "${started[@]}" || true
    finish 137
    rm "$API/hold"
    assert_equal "$(hosts_token)" refresh-token-1
    run -0 agent "$ASK; $ASK" -n next
    assert_equal "$(xargs <<<"$output") $(refreshes)" "401 401 refresh-token-1 refresh-token-1"
    assert_contains "$(<"$SESSIONS/next/log")" "log in again"
    assert_equal "$(ls "$HOSTS")" auth.json
}

@test "a 401 renews the token once, and a token server that errs costs no login" {
    log_in openai 9000000000000
    echo access-token-1 >"$API/revoked"
    echo 503 >"$API/token-status"
    run -0 agent "$ASK"
    assert_equal "$output $(hosts_token)" "401 refresh-token-1"
    rm "$API/token-status"
    run -0 agent "$ASK; $ASK; $(key_probe refresh-token-2)"
    assert_equal "$(xargs <<<"$output") $(hosts_token)" "404 404 refresh-token-2"
}

@test "gym auth makes a login that wins, and tokens that an older gym has kept move into it" {
    log_in openai
    mkdir -p "$STORE/opencode"
    sed 's/token-1/token-3/' "$HOSTS/auth.json" >"$STORE/opencode/auth.json"
    jq -n '{"auth.json": {openai: {access: "access-token-7", refresh: "refresh-token-7", expires: 1,
                                   lineage: "49550ed54dc6a119"}}}' >"$STORE/tokens.json"
    run -0 agent "$ASK"
    assert_equal "$(refreshes) $(hosts_token)" "refresh-token-7 refresh-token-1"
    assert_equal "$(jq -r .openai.refresh "$STORE/opencode/auth.json")" refresh-token-8
    assert_missing "$STORE/tokens.json"

    run -0 gym auth login 'echo "$PWD $XDG_DATA_HOME"'
    assert_equal "$output" "$STORE $STORE"
    run -125 gym auth
    assert_contains "$output" "login, list or logout"
}

@test "nothing may lead opencode 2 to another server, and an unknown version cannot turn read off" {
    use_stand_in 2
    refused "outside the sandbox" --server http://localhost:4096 hello
    refused "outside the sandbox" --standalone=false hello
    ANTHROPIC_API_KEY=made-up ANTHROPIC_BASE_URL=https://ignored.test \
        run -0 agent 'echo "$1 $2"; ask https://ignored.test/v1/messages "" 2>/dev/null || true'
    assert_equal "$output" $'run --standalone\n000'
    use_stand_in 3
    printf '[read]\nenabled = false\n' >.gym.ini
    refused "is 3.0.0" hello
}

@test "gym doctor names opencode's version and logins, and shows no secret" {
    use_stand_in 2
    log_in openai
    GROQ_API_KEY=hush run gym doctor
    assert_contains "$output" "opencode 2.0.0"
    assert_contains "$output" "opencode's login: GROQ_API_KEY, openai"
    refute_contains "$output" -token-
}
