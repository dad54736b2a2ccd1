#!/usr/bin/env bats
# opencode's logins and history. A script that runs its prompt as shell code stands in for opencode.
# shellcheck disable=SC2016,SC2154 # The sandbox expands the scripts; bats sets $stderr.

bats_load_library run.bash

setup() {
    common_setup
    need_fuse
    STORE=$XDG_STATE_HOME/gym/auth
    HOSTS=$XDG_DATA_HOME/opencode
    mkdir -p "$HOSTS" "$SCRATCH/bin"
    export OPENCODE_BIN=$SCRATCH/bin/opencode
    cat >"$OPENCODE_BIN" <<'END'
#!/bin/bash
mkdir -p "$XDG_DATA_HOME/opencode"
[[ $1 == auth ]] && echo "$PWD $*" && exec cat >"$XDG_DATA_HOME/opencode/auth.json"
cd "$XDG_DATA_HOME/opencode" || exit
change() { local new; new=$(jq "$1" "${2-auth.json}") && echo "$new" >"${2-auth.json}"; }
token() { jq -r .p.refresh auth.json; }
eval "$2"
END
    chmod +x "$OPENCODE_BIN"
}

# login REFRESH_TOKEN
login() {
    jq -n --arg token "$1" '{p: {type: "oauth", access: "a", refresh: $token, expires: 1},
                             k: {type: "api", key: "key"}}'
}

# run_opencode SCRIPT [OPTION...]
run_opencode() {
    gym run -q --network "$@" </dev/null
}

# start_opencode SCRIPT [OPTION...]: like start_run, for the script in opencode's place.
start_opencode() {
    : >"$SCRATCH/out"
    gym run -q --network "$@" </dev/null >"$SCRATCH/out" 2>"$SCRATCH/err" 3>&- &
    GYM_PID=$!
    wait_until said ready
}

@test "a refreshed token is kept in gym's store, until the host's login changes" {
    login first >"$HOSTS/auth.json"
    before=$(tree_state "$HOSTS")
    run -0 run_opencode 'change ".p += {refresh: \"second\", expires: 2}"'
    assert_contains "$output" 'the login to p was renewed'
    assert_contains "$output" '`gym auth login`'
    assert_equal "$(tree_state "$HOSTS")" "$before"
    assert_equal "$(stat -c %a "$STORE" "$STORE/tokens.json" | xargs)" "700 600"
    run -0 run_opencode 'jq -c .p auth.json'
    assert_equal "$output" '{"type":"oauth","access":"a","refresh":"second","expires":2}'

    : >"$HOSTS/auth.json"
    run -0 run_opencode 'cat auth.json'
    assert_contains "$output" "cannot be read"
    login first >"$HOSTS/auth.json"
    run -0 run_opencode token
    assert_equal "$output" second

    login anew >"$HOSTS/auth.json"
    run -0 run_opencode token
    assert_equal "$output" anew
    run -1 grep -r second "$XDG_STATE_HOME"
}

@test "only sound token fields of known logins leave the sandbox" {
    login first >"$HOSTS/auth.json"
    for filter in '.p.refresh = \"a\\nb\"' '.p.refresh = (\"x\" * 20000)' '.p.access = {}' \
        '.p.expires = \"soon\"' '.p.refresh = \"\"' '.p = 1' '[.]' 'del(.p)'; do
        run_opencode "change \"$filter\""
    done
    run_opencode 'echo "{" >auth.json'
    assert_missing "$STORE/tokens.json"

    run -0 run_opencode 'change ".p += {access: \"b\", type: \"wellknown\", enterpriseUrl: \"x.test\"} |
        .k.key = \"other\" | .new = {type: \"oauth\", access: \"a\", refresh: \"r\", expires: 1}"'
    assert_contains "$output" "is not kept"
    refute_contains "$output" renewed
    run -0 run_opencode 'jq -c . auth.json'
    assert_equal "$output" "$(login first | jq -c '.p.access = "b"')"
}

@test "the refreshed tokens of an MCP server are kept" {
    echo '{"s": {"serverUrl": "u", "tokens": {"accessToken": "a", "refreshToken": "r",
                                              "expiresAt": 1.5}}}' >"$HOSTS/mcp-auth.json"
    run_opencode 'change ".s.tokens.refreshToken = \"r2\" | .s.serverUrl = \"other\"" mcp-auth.json'
    run -0 run_opencode 'jq -r ".s | .serverUrl, .tokens.refreshToken" mcp-auth.json'
    assert_equal "$output" $'u\nr2'
}

@test "running sandboxes share a refresh, and a killed gym loses none" {
    login first >"$HOSTS/auth.json"
    start_opencode 'echo ready; until [[ $(token) == second ]]; do sleep 0.1; done
        change ".p.refresh = \"third\""; echo refreshed; sleep 600' -n waiting
    run_opencode 'change ".p.refresh = \"second\""'
    wait_until said refreshed
    kill -KILL "$GYM_PID"
    finish 137
    wait_until test ! -e "$SESSIONS/waiting/logins/auth.json"
    run -0 run_opencode token
    assert_equal "$output" third
}

@test "gym auth login makes a login of gym's own, outside the project, and that one wins" {
    login hosts >"$HOSTS/auth.json"
    before=$(tree_state "$HOSTS")
    run -0 gym auth login -p p < <(login own | jq 'del(.k)')
    assert_equal "$output" "$STORE auth login -p p"
    assert_equal "$(tree_state "$HOSTS")" "$before"
    run -0 run_opencode 'token; jq -r .k.key auth.json; change ".p.refresh = \"own2\""'
    assert_equal "$output" $'own\nkey'
    run -0 run_opencode token
    assert_equal "$output" own2
    run -125 gym auth
    assert_contains "$output" "login, list or logout"
}

@test "gym names the flag that passes on the only credential" {
    ANTHROPIC_API_KEY=made-up run -0 run_opencode 'echo "key: $ANTHROPIC_API_KEY"'
    assert_contains "$output" "add --env ANTHROPIC_API_KEY"
    refute_contains "$output" made-up
    ANTHROPIC_API_KEY=made-up run -0 run_opencode 'echo "key: $ANTHROPIC_API_KEY"' --env ANTHROPIC_API_KEY
    assert_equal "$output" "key: made-up"
}

@test "-c continues the conversation that was used last" {
    run_opencode 'echo ses_1 >opencode.db' -n older
    run_opencode 'echo ses_2 >opencode.db' -n newer
    run_opencode 'echo more >>opencode.db' -n older
    run -0 run_opencode 'head -1 opencode.db' -c
    assert_equal "$output" ses_1
}

@test "linked skills and the config's instructions are there, and nothing beside them" {
    cd "$HOME"
    mkdir -p .claude/skills .agents/skills .config/opencode/skills/c kept/{a,b} rules
    for file in kept/{a/SKILL.md,b/SKILL.md,c.md,private} rules/{style.md,private}; do
        echo "$file" >"$file"
    done
    ln -s ../../kept/a .claude/skills
    ln -s "$HOME/kept/b" .agents/skills
    ln -s "$HOME" .agents/skills/home
    ln -s "$HOME/kept/c.md" .config/opencode/skills/c/SKILL.md
    echo '{"instructions": ["~/rules/*.md"]}' >.config/opencode/opencode.json
    cd "$PROJECT"
    run -0 run_opencode 'cd; cat {.claude,.agents,.config/opencode}/skills/?/SKILL.md {rules,kept}/p* \
        rules/style.md 2>/dev/null | xargs'
    assert_equal "$output" "kept/a/SKILL.md kept/b/SKILL.md kept/c.md rules/style.md"
}

@test "what OPENCODE_CONFIG and OPENCODE_CONFIG_DIR name is there, and stays as it is" {
    local own=$SCRATCH/own before
    mkdir -p "$own/dir"
    echo "{\"instructions\": [\"$own/style.md\"]}" >"$own/config.json"
    for file in style.md private dir/agent.md; do echo "$file" >"$own/$file"; done
    before=$(tree_state "$own")
    export OPENCODE_CONFIG=$own/config.json OPENCODE_CONFIG_DIR=$own/dir
    run -0 run_opencode 'set -e; cd "${OPENCODE_CONFIG%/*}"; test -s "$OPENCODE_CONFIG"
        test ! -w "$OPENCODE_CONFIG"; test ! -e private
        cat style.md "$OPENCODE_CONFIG_DIR/agent.md"; echo lost >"$OPENCODE_CONFIG_DIR/agent.md"'
    assert_equal "$output" $'style.md\ndir/agent.md'
    assert_equal "$(tree_state "$own")" "$before"
}

@test "a history that outgrows its bound ends the run, and is kept" {
    run -125 run_opencode 'echo ses_1 >opencode.db; mkdir more; head -c 65M /dev/zero >more/big
        chmod 0 more; exec sleep 600' -n work --max-disk 1M
    assert_contains "$output" "history has grown past 64 MiB"
    assert_contains "$output" "gym limit -n work --max-disk"
    run -125 run_opencode 'echo ran' -n work
    refute_contains "$output" $'\nran'
    inside true -n work
    gym limit -n work --max-disk 100M
    run -0 run_opencode 'cat opencode.db; stat -c %s more/big' -n work
    assert_equal "$output" $'ses_1\n68157440'
}

@test "an opencode that ignores TERM is killed once its history is too large" {
    run -137 run_opencode 'trap "" TERM; head -c 65M /dev/zero >big; sleep 600' -n work --max-disk 1M
    assert_contains "$output" "gym limit -n work --max-disk"
    test -s "$SESSIONS/work/opencode/big"
}

@test "opencode does not start without gymsh, or with a malformed OPENCODE_CONFIG_CONTENT" {
    OPENCODE_CONFIG_CONTENT='{"a"' refused "OPENCODE_CONFIG_CONTENT is not JSON" hello
    refused "not a JSON object" --env 'OPENCODE_CONFIG_CONTENT=[]' hello
    cp "$GYM" "$GYMFS" "$SCRATCH/bin"
    PATH=$SCRATCH/bin:/usr/bin:/bin refused gymsh hello
}
