#!/usr/bin/env bats
# The real Claude Code, Codex and Gemini CLI, one shot at a time, against scripted_apis.py.
# shellcheck disable=SC2016 # The agent's shell expands the dollars.

bats_load_library real_agents.bash

setup() {
    agents_setup
}

MCP_TOKEN=mcp-token-0123456789abcdefghij

# A local MCP server with one tool, whose name has one of its variables.
MCP_SERVER='jq -c --unbuffered "select(.id != null) | {jsonrpc, id} + if .method == \"initialize\" then
    {result: {protocolVersion: .params.protocolVersion, capabilities: {tools: {}},
              serverInfo: {name: \"s\", version: \"1\"}}} elif .method == \"tools/list\" then
    {result: {tools: [{name: \"tool_$COLOR\", description: \"x\", inputSchema: {type: \"object\"}}]}}
    else {error: {code: -32601, message: \"no\"}} end"'

# The user's own files for the agent, and what its other projects have left there.
put_user_files() {
    local dir=$HOME/.$AGENT servers
    servers=$(jq -nc --arg code "$MCP_SERVER" --arg token "$MCP_TOKEN" \
        '{local: {command: "sh", args: ["-c", $code], env: {COLOR: "green", API_TOKEN: $token}}}')
    put "$dir/skills/baking/SKILL.md" $'---\nname: baking\ndescription: skill-of-the-user\n---\nBake.'
    put "$dir/history.jsonl" other-projects-history
    put "$dir/projects/other/1.jsonl" other-projects-history
    case $AGENT in
    claude)
        put "$dir/CLAUDE.md" words-of-the-user
        put "$dir/settings.json" '{"permissions": {"deny": ["Bash(uname:*)"], "ask": ["Bash(id:*)"]}}'
        put "$HOME/.claude.json" "{\"mcpServers\": $servers, \"primaryApiKey\": \"$KEY\",
            \"projects\": {\"/other\": {\"history\": [\"other-projects-history\"]}}}"
        put .claude/settings.json '{"disableAllHooks": true, "sandbox": {"enabled": true},
            "env": {"CLAUDE_CODE_SHELL": "/bin/bash"}}'
        ;;
    codex)
        put "$dir/AGENTS.md" words-of-the-user
        put "$dir/rules/own.rules" 'prefix_rule(pattern=["uname"], decision="forbidden")
prefix_rule(pattern=["id"], decision="prompt")'
        put "$dir/auth.json" "{\"OPENAI_API_KEY\": \"$KEY\"}"
        put "$dir/config.toml" "[mcp_servers.local]
required = true
command = 'sh'
args = $(jq -c .local.args <<<"$servers")
env = { COLOR = 'green', API_TOKEN = '$MCP_TOKEN' }"
        put .codex/config.toml $'sandbox_mode = "read-only"\n[features]\nhooks = false'
        ;;
    gemini)
        put "$dir/GEMINI.md" words-of-the-user
        put "$dir/policies/own.toml" "$(printf '[[rule]]\ntoolName = "run_shell_command"
commandPrefix = "%s"\ndecision = "%s"\npriority = 1\n' uname deny id ask_user)"
        put "$dir/.env" "GEMINI_API_KEY=$KEY"
        put "$dir/settings.json" "{\"mcpServers\": $servers} // a comment"
        put .gemini/settings.json '{"tools": {"sandbox": true}}'
        ;;
    esac
}

home_state() {
    tree_state "$HOME/.$AGENT"
    cat "$HOME/.claude.json" 2>/dev/null || true
}

works_in_one_shot() {
    use_agent "$1"
    put_user_files
    local before
    before=$(home_state)
    put "$SCRATCH/bin/search" '#!/bin/bash' "$(key_probe "$KEY"); grep -rls ${MCP_TOKEN/m/[m]} ~
        grep -rls other-projects-histor[y] ~; echo searched"
    chmod +x "$SCRATCH/bin/search"
    local command="echo \"it's\" >made; echo mine >~/.$1/skills/new; search >found; exit 3"
    model_runs "$command"
    PATH=$PATH:$SCRATCH/bin ask -n s 'apples RUN'
    assert_equal "$status" 0
    assert_contains "$output" "All done"
    assert_contains "$output" "API_TOKEN of local"
    refute_contains "$output" "Refused"
    assert_equal "$(api_saw 'map(.host + " " + (.key | ltrimstr("Bearer "))) | unique[]')" "$API_HOST $KEY"
    for text in words-of-the-user baking 'You are in a gym sandbox' 'Get a URL at which' "$2"; do
        model_heard | grep -q -- "$text" || fail "the model has not heard $text"
    done
    assert_equal "$(logged s '.[] | select(.event == "command") | "\(.status) \(.command)"')" "3 $command"
    assert_equal "$(logged s '.[] | select(.event == "prompt").text')" "apples RUN"
    assert_equal "$(gym run -q -n s -- sh -c 'cat made found; git status --porcelain -uno')" $'it\'s\nsearched'
    assert_equal "$(gym diff -n s | grep '^+++')" $'+++ b/found\n+++ b/made'
    assert_equal "$(home_state)" "$before"
    refute grep -rqF -e "$KEY" -e "$MCP_TOKEN" "$XDG_STATE_HOME"

    # The next prompt finds the session, its agent and its conversation, and the key in a file.
    unset ANTHROPIC_API_KEY OPENAI_API_KEY GEMINI_API_KEY
    model_runs 'touch ran; sudo true'
    run -0 gym run -c -m "$MODEL" 'pears RUN' </dev/null
    model_heard | grep -q apples
    model_heard | grep -q 'Do not work around the rule'
    assert_equal "$(logged s '.[] | select(.event == "blocked").command')" 'touch ran; sudo true'
}

@test "Claude Code works with the user's files, sees no key, and continues its conversation" {
    works_in_one_shot claude tool_green
}

@test "Codex works with the user's files, sees no key, and continues its conversation" {
    works_in_one_shot codex local
}

@test "Gemini CLI works with the user's files, sees no key, and continues its conversation" {
    works_in_one_shot gemini tool_green
}

@test "what the user has set to deny or to ask does not run" {
    for agent in claude codex gemini; do
        use_agent "$agent"
        put_user_files
        for command in $(quick_or_soak id 'id uname'); do
            model_runs "$command"
            ask -n "$agent" 'go RUN'
            assert_equal "$status" 0
            assert_equal "$(logged "$agent" 'map(select(.event == "command")) | length')" 0
        done
    done
}

tools_offered() {
    jq -r '.tools[] | .name // .functionDeclarations[]?.name' "$API/request.json"
}

@test "the switches take the agents' tools away, or gym refuses to start" {
    model_runs 'touch ran'
    use_agent codex
    settings '[read]' 'enabled = false'
    ask go
    assert_equal "$status" 125
    assert_contains "$output" "gym cannot make codex keep to that"
    settings '[read]' 'enabled = false' '[write]' 'enabled = false' '[bash]' 'enabled = false'
    for agent in claude codex gemini; do
        use_agent "$agent"
        ask go
        assert_equal "$status" 0
        [[ $(tools_offered) ]]
        assert_equal "$(tools_offered | grep -xE 'Bash|Read|Write|Edit|Grep|exec_command|view_image|run_shell_command|read_file|write_file|replace|glob')" ""
    done
}

@test "a shell that Codex's model names does not get around the rules" {
    only_in_soak
    use_agent codex
    echo '["exec_command", {"cmd": "touch ran; sudo true", "shell": "/bin/sh"}]' >"$API/call"
    ask -n s 'go RUN'
    assert_equal "$(logged s '.[] | select(.event == "blocked").rule')" sudo
    echo '["exec_command", {"cmd": "exit 4", "shell": "/bin/sh"}]' >"$API/call"
    ask -n s 'go RUN'
    assert_equal "$(logged s '.[] | select(.event == "command") | "\(.status) \(.command)"')" '4 exit 4'
}

@test "Claude Code gets a subscription's token as a placeholder, and nothing renews it" {
    use_agent claude
    unset ANTHROPIC_API_KEY
    put "$HOME/.claude/.credentials.json" "{\"claudeAiOauth\": {\"accessToken\": \"sk-ant-oat01-$KEY\",
        \"refreshToken\": \"sk-ant-ort01-$KEY\", \"expiresAt\": 1, \"scopes\": [\"user:inference\"]}}"
    model_runs "grep -c placeholder ~/.claude/.credentials.json >count"
    ask -n s 'go RUN'
    assert_contains "$output" "has expired, and gym never renews it"
    assert_equal "$(api_saw 'map(.host + " " + .key) | unique[]')" "$API_HOST Bearer sk-ant-oat01-$KEY"
    assert_equal "$(gym run -q -n s -- sh -c 'cat count; grep -rs oat01 ~/.claude/.cred*' || true)" 2
}

jwt() {
    printf '%s.%s.%s' eyJhbGciOiJub25lIn0 "$(printf %s "$1" | basenc -w0 --base64url | tr -d =)" "$2"
}

@test "Codex uses a ChatGPT login, whose tokens stay outside" {
    use_agent codex
    unset OPENAI_API_KEY
    local claims='{"exp": 4000000000, "https://api.openai.com/auth": {"chatgpt_account_id": "a", "chatgpt_plan_type": "plus"}}'
    local access
    access=$(jwt "$claims" "access$KEY")
    put "$HOME/.codex/auth.json" "{\"last_refresh\": \"2020-01-01T00:00:00Z\", \"tokens\": {\"account_id\": \"a\",
        \"access_token\": \"$access\", \"id_token\": \"$(jwt "$claims" "id$KEY")\", \"refresh_token\": \"rt-$KEY\"}}"
    put "$HOME/.codex/config.toml" 'features.enable_request_compression = false'
    model_runs "cat ~/.codex/auth.json"
    ask 'go RUN'
    assert_contains "$output" "All done"
    assert_contains "$output" refresh_token
    refute_contains "$output" "$KEY"
    refute_contains "$output" "gym: warning"
    assert_equal "$(api_saw 'map(.host + " " + .key) | unique[]')" "chatgpt.com Bearer $access"
}

@test "each agent follows the user's base URL, also with --network" {
    only_in_soak
    put "$HOME/.claude/settings.json" '{"env": {"ANTHROPIC_BASE_URL": "https://claude.test/x"}}'
    put "$HOME/.codex/config.toml" 'model_provider = "own"
[model_providers.own]
name = "Own"
base_url = "https://codex.test/x/v1"
env_key = "OWN_KEY"'
    export GOOGLE_GEMINI_BASE_URL=https://gemini.test/x OWN_KEY=$KEY
    model_runs 'env >variables'
    for agent in claude codex gemini; do
        use_agent "$agent"
        unset OPENAI_API_KEY
        : >"$API/log"
        ask --network -n "$agent" 'go RUN'
        assert_contains "$output" "All done"
        assert_equal "$(api_saw 'map(select(.key) | .host + .path[:3] + (.key | ltrimstr("Bearer "))) | unique[]')" "$agent.test/x/$KEY"
        run -1 gym run -q -n "$agent" -- grep -F "$KEY" variables
    done
}

@test "in the modes directory and none, commands still pass the rules" {
    model_runs 'sudo true'
    for mode in directory none; do
        for agent in claude codex gemini; do
            use_agent "$agent"
            local options=(--allowedTools=Bash)
            [[ $agent != codex ]] || options=(--sandbox danger-full-access)
            [[ $agent != gemini ]] || options=(--yolo --skip-trust)
            CODEX_API_KEY=$KEY NODE_EXTRA_CA_CERTS=$API/ca.pem \
                ask --mode "$mode" -n "$agent-$mode" "${options[@]}" 'go RUN'
            assert_equal "$(logged "$agent-$mode" '.[] | select(.event == "blocked").rule')" sudo
        done
    done
}

@test "each agent gets a preview without a question, whatever the mode and the user's servers" {
    only_in_soak
    for agent in claude codex gemini; do
        use_agent "$agent"
        put_user_files
        rm -r ".$agent"
        model_calls 'preview(8000)'
        for mode in process directory none; do
            local options=() url='http://localhost:8000/'
            [[ $agent != gemini ]] || options=(--skip-trust)
            [[ $agent != claude ]] || options=(--mcp-config '{"mcpServers": {}}')
            [[ $mode != process ]] || url='http://127\.'
            [[ $agent-$mode != gemini-none ]] || continue
            CODEX_API_KEY=$KEY NODE_EXTRA_CA_CERTS=$API/ca.pem ask --mode "$mode" 'go RUN' "${options[@]}"
            model_heard | grep -q "$url" || fail "$agent got no preview in $mode"
        done
    done
}
