#!/usr/bin/env bats
# Real opencode 1 and 2: the recipes of gym-opencode(7), MCP servers, and providers that fail.
# The quick form tries each with one version, and the soak with both.
# shellcheck disable=SC2016,SC2154 # jq and the sandbox expand the dollars; bats sets $stderr.

bats_load_library opencode_keys.bash

setup() {
    providers_setup
    git_init
    export AWS_EC2_METADATA_DISABLED=true METADATA_SERVER_DETECTION=none
}

# in_each_version QUICK FUNCTION
in_each_version() {
    for major in $(quick_or_soak "$1" "1 2"); do
        use_opencode "$major"
        rm -f "$API/log" "$HOSTS"/*
        "$2"
    done
}

# The mock does not speak every API, so what counts is the request that reaches it.
try() {
    run gym run --timeout 60s --env METADATA_SERVER_DETECTION "$@" hello </dev/null
}

bedrock() {
    mkdir -p "$HOME/.aws"
    printf '[work]\naws_access_key_id = MADEUP\naws_secret_access_key = made-up\n' >"$HOME/.aws/credentials"
    export AWS_PROFILE=work AWS_REGION=eu-west-1
    try --lend-logins -m amazon-bedrock/global.anthropic.claude-fable-5
    assert_contains "$(api_saw '.[-1] | "\(.host) \(.key)"')" \
        "bedrock-runtime.eu-west-1.amazonaws.com AWS4-HMAC-SHA256 Credential=MADEUP/"
}

@test "a Bedrock profile is named, and works once it is lent" {
    in_each_version 2 bedrock
    use_stand_in 1
    run -0 gym run -m amazon-bedrock/m 'ls ~/.aws || env' </dev/null
    assert_contains "$output" "the login to amazon-bedrock in AWS_PROFILE, ~/.aws"
    refute_contains "$output" AWS_PROFILE=
}

vertex() {
    mkdir -p "$HOME/.config/gcloud"
    jq -n --arg token "refresh-token-${MAJOR}0" \
        '{type: "authorized_user", client_id: "c", client_secret: "s", refresh_token: $token}' \
        >"$HOME/.config/gcloud/application_default_credentials.json"
    export GOOGLE_CLOUD_PROJECT=mine GOOGLE_CLOUD_LOCATION=global
    try --lend-logins -m google-vertex/gemini-3.8-flash
    assert_equal "$(api_saw '.[-1] | "\(.host) \(.key)"')" \
        "aiplatform.googleapis.com Bearer access-token-${MAJOR}1"
}

@test "Vertex works once gcloud's login is lent" {
    only_in_soak
    in_each_version 2 vertex
}

entra() {
    mkdir -p "$HOME"/{.azure,.local/bin}
    echo from-az >"$HOME/.azure/token"
    printf '%s\n' '#!/bin/sh' 'touch ~/.azure/log || exit' \
        'echo "{\"accessToken\": \"$(cat ~/.azure/token)\", \"expires_on\": 9000000000}"' \
        >"$HOME/.local/bin/az"
    chmod +x "$HOME/.local/bin/az"
    if [[ $MAJOR == 2 ]]; then
        add_row azure '{"type": "external", "methodID": "azure-cli", "metadata": {"resourceName": "me"}}'
    else
        log_in azure 9000000000000
    fi
    PATH=$HOME/.local/bin:$PATH try --lend-logins -m azure/gpt-5.4
    assert_contains "$(api_saw 'map("\(.host) \(.key)")')" "me.openai.azure.com Bearer from-az"
    assert_missing "$HOME/.azure/log"
}

@test "an Entra login works once az's directory is lent" {
    only_in_soak
    in_each_version 1 entra
}

mcp() {
    local url=https://mcp.test/mcp token=refresh-token-${MAJOR}0
    jq -n --arg url $url '{mcp: {docs: {type: "remote", $url}}}' >"$CONFIG/opencode.json"
    if [[ $MAJOR == 2 ]]; then
        add_row "mcp_$(printf 'docs\0%s' $url | sha1sum | head -c 16)" "$(jq -nc --arg url $url \
            --arg refresh "$token" '{type: "oauth", methodID: "m", access: "access-token-1", $refresh,
                expires: 1, metadata: {serverUrl: $url, client: {client_id: "c"}}}')"
    else
        jq -n --arg url $url --arg token "$token" '{docs: {serverUrl: $url, clientInfo: {clientId: "c"},
            tokens: {accessToken: "access-token-1", refreshToken: $token, expiresAt: 1.5}}}' \
            >"$HOSTS/mcp-auth.json"
    fi
    model_runs "$(probe_for "$token")"
    ANTHROPIC_API_KEY=made-up try -m anthropic/claude-sonnet-4-6
    assert_equal "$(api_saw 'map(select(.body.method == "tools/list").key) | unique[]')" \
        "Bearer access-token-${MAJOR}1"
    assert_equal "$(api_saw 'map(select(.body.refresh_token) | "\(.host) \(.body.client_id)")[]')" \
        "login.test c"
    assert_equal "$(tool_results)" "found: ."
}

@test "an MCP server's login is renewed outside, at the server that it names" {
    in_each_version 2 mcp
}

has_logged() {
    grep -qs "$1" "$SESSIONS/$name/log"
}

# until_logged TEXT: opencode may retry for long, so the run is stopped once gym has logged the text.
until_logged() {
    local name=run$RANDOM
    gym run -n $name -m anthropic/claude-sonnet-4-6 hello </dev/null &>"$SCRATCH/out" 3>&- &
    wait_until has_logged "$1"
    kill $! 2>/dev/null || true
    wait $! || true
}

failures() {
    export ANTHROPIC_API_KEY=a-made-up-key-0123
    echo 529 >"$API/status"
    until_logged '"status": *529'
    rm "$API/log"
    OPENCODE_CONFIG_CONTENT='{"provider": {"anthropic": {"options": {"baseURL": "https://untrusted.test/v1"}}}}' \
        until_logged certificate
    assert_equal "$(api_saw length)" 0
    echo stall >"$API/status"
    gym run -m anthropic/claude-sonnet-4-6 hello </dev/null &>"$SCRATCH/out" 3>&- &
    GYM_PID=$!
    wait_until test -s "$API/log"
    kill "$GYM_PID"
    wait "$GYM_PID" || true
    assert_equal "$(api_saw '.[0].key')" "$ANTHROPIC_API_KEY"
}

@test "a provider that errs, has a bad certificate or stalls is logged, and the run can be ended" {
    only_in_soak
    in_each_version 2 failures
}
