#!/usr/bin/env bats
# The previews that an agent asks for, in the local modes. A script stands in for the agent.
# shellcheck disable=SC2016,SC2154 # The sandbox expands the dollars; bats sets $stderr.

bats_load_library run.bash

SERVE='python3 -m http.server -b 127.0.0.1 8000 >/dev/null 2>&1 &
    until curl -s localhost:8000 >/dev/null; do sleep 0.05; done'
AWAIT_GO='echo ready; until [ -e go ]; do sleep 0.05; done'

# as_agent SCRIPT [OPTION...]: $gymsh is its shell.
as_agent() {
    as_opencode 'gymsh=$(printf %s "$OPENCODE_CONFIG_CONTENT" | jq -r .shell); '"$1" "${@:2}"
}

previews() {
    gym log -n s --json | jq -r ".[] | select(.event == \"preview\") | $1"
}

@test "an agent that joins gets URLs that last for the session's run, apart from 127.0.0.1" {
    put page hello
    # An agent shares the session's network only if that has its model's host.
    start_run "$SERVE; $AWAIT_GO" -n s --publish 0:3000 --allow-host opencode.ai:443
    run -0 as_agent 'for port in 8000 8000 8001 3000; do $gymsh --preview $port; done' -n s
    local url=${lines[0]}
    assert_equal "$(previews '"\(.port) \(.url)"')" "8000 $url"$'\n'"8001 ${lines[4]}"
    [[ $url == http://127.[1-9]* && ${lines[2]} == "$url" && ${lines[4]%:*} == "${url%:*}" ]]
    refute_contains "${lines[1]}" "Nothing listens"
    assert_contains "${lines[5]}" "Nothing listens on that port yet"
    assert_contains "$(<"$SCRATCH/err")" "Preview of port 3000: ${lines[6]}"
    assert_equal "$(curl -s --noproxy '*' "${url}page")" hello
    run -7 curl -s --noproxy '*' "http://127.0.0.1:${url##*:}"

    # A port that is forwarded later must not lead from the host to the host.
    gym allow -n s localhost:8001
    python3 -m http.server -b 127.0.0.1 8001 &>/dev/null 3>&- &
    SERVERS+=($!)
    wait_until curl -sf --noproxy '*' localhost:8001/page
    run ! curl -s --noproxy '*' "$(previews 'select(.port == 8001).url')"
    touch go
    finish 0
    run -7 curl -s --noproxy '*' "$url"
}

@test "previews are few, and none is of a port that leads out of the sandbox" {
    run -0 --separate-stderr as_agent 'for port in 5432 "${HTTP_PROXY##*:}" 0 65536 1x $(seq 17) 16; do
        $gymsh --preview "$port" >/dev/null || echo "$port"; done' -n s --allow-host localhost:5432
    assert_equal "${lines[*]}" "5432 28128 0 65536 1x 17"
    assert_contains "$stderr" "port 5432 leads out of the sandbox"
    assert_contains "$stderr" "a number from 1 to 65535, not '1x'"
    assert_contains "$stderr" "16 ports have a preview"
    assert_equal "$(previews .port)" "$(seq 16)"
}

@test "on the host's network the answer is the port itself" {
    for option in --network --mode=directory --mode=none; do
        run -0 --separate-stderr as_agent '$gymsh --preview 8000' "$option"
        assert_equal "${lines[0]}" http://localhost:8000/
    done
}

@test "the MCP server answers each request, even a bad one, and no notification" {
    local call='"method": "tools/call", "params": {"name": "getPreviewURL"'
    put requests '{"id": 1, "method": "initialize", "params": {"protocolVersion": "2024-11-05"}}' \
        '{"method": "notifications/initialized"}' '{"id": "a", "method": "tools/list"}' \
        "{\"id\": 3, $call, \"arguments\": {\"port\": \"80\"}}}" "{\"id\": 4, $call}}" \
        '{"id": 5, "method": "tools/call"}' '{"id": 6, "method": "prompts/list"}' '{"id": 7'
    run -0 as_agent '$gymsh --mcp <requests | jq -s .'
    assert_json 'map([.id, .error.code // .result.isError])' \
        '[[1,null],["a",null],[3,false],[4,true],[5,-32602],[6,-32601],[null,-32700]]'
    assert_json '[.[0].result.protocolVersion, .[1].result.tools[].name, .[2].result.content[0].text[:11]]' \
        '["2024-11-05","getPreviewURL","http://127."]'
}
