#!/usr/bin/env bats
# The gateway, through gym run. Every server is the test's own, on a loopback with nothing beyond.
# shellcheck disable=SC2016,SC2154 # The sandbox expands the dollars; bats sets $stderr.

bats_load_library network.bash

use_own_proxy() {
    start_server proxy
    HTTP_PROXY=http://me:p%40ss@127.0.0.1:$(<"$SCRATCH/proxy/port")
    export HTTP_PROXY HTTPS_PROXY=$HTTP_PROXY
}

# requests_to SERVER: its log.
requests_to() {
    cat "$SCRATCH/$1/log"
}

# events KIND: those of the session "s".
events() {
    jq -r --arg kind "$1" 'select(.event == $kind) | "\(.host):\(.port)"' "$SESSIONS/s/log"
}

@test "with nothing allowed a host is refused, and the summary names it and the flag" {
    run -0 --separate-stderr gym run -- sh -c "curl -si http://$WEB/; curl -s https://b.test/; :"
    assert_contains "$output" "HTTP/1.1 403 Forbidden"
    assert_contains "$output" "--allow-host $WEB allows it"
    assert_contains "$stderr" "Refused a connection to $WEB; \`gym allow -n "
    assert_contains "$stderr" " b.test\` or --allow-host b.test allows it."
    assert_equal "$(requests_to web)" ""
}

@test "an allowed host answers plain requests and tunnels, and is logged once" {
    run -0 inside "curl -s http://$WEB/a; curl -sp http://$WEB/b; curl -s -d x=1 http://$WEB/c
        echo up | curl -s -H Expect: -T - http://$WEB/d" --allow-host "${WEB^^}" -n s --persist
    assert_equal "$output" "hello /ahello /bhello /c x=1hello /d up"
    refute_contains "$(requests_to web)" Proxy-
    assert_equal "$(events host)" "$WEB"
}

@test "[network] allow works, but not in a project's file" {
    printf '[network]\nallow = %s\n' "$WEB" >.gym.ini
    run -22 inside "curl -sf http://$WEB/"
    run -0 inside "curl -sf http://$WEB/" --config .gym.ini
    assert_contains "$output" "hello /"
}

@test "--no-network closes what the settings allow, and its refusals say so" {
    printf '[network]\nallow = %s\n' "$WEB" >"$SCRATCH/mine.ini"
    run -22 gym run --config "$SCRATCH/mine.ini" --no-network -- curl -sf "http://$WEB/"
    assert_contains "$output" "in place of --no-network"
}

@test "an allowed host opens no other name, no other port and no way round the proxy" {
    run -0 inside "curl -s http://other.example.test:$PORT/ http://web.example.test/
        curl -s http://127.0.0.1:$PORT/ || echo closed" --allow-host "$WEB"
    assert_contains "$output" "refused a connection to other.example.test:$PORT"
    assert_contains "$output" "refused a connection to web.example.test:80"
    assert_equal "${lines[-1]}" closed
    assert_equal "$(requests_to web)" ""
}

@test "a name that a wildcard allows does not lead to this machine" {
    run -22 gym run --allow-host "*.example.test:$PORT" -- curl -sf "http://$WEB/"
    assert_contains "$output" "$WEB, which has a local or private address; "
    assert_contains "$output" " $WEB\` or --allow-host $WEB allows it"
    assert_equal "$(requests_to web)" ""
}

@test "malformed and oversized requests are answered and go nowhere" {
    run -0 gym run --allow-host "$WEB" -- python3 net_client.py send "CONNECT a..b:443 HTTP/1.1||" \
        "GET / HTTP/1.1||" "GET http://$WEB/ HTTP/1.1|A: $(printf %070000d 0)||"
    assert_equal "$(grep -o '^HTTP/1.1 ...' <<<"$output" | cut -d' ' -f2 | xargs)" "403 400 431"
    assert_contains "$output" "Refused a connection to a malformed host name."
    assert_equal "$(requests_to web)" ""
}

@test "a tunnel streams both ways, passes a half-close on, and a reset too" {
    run -0 inside "python3 net_client.py echo $WEB; python3 net_client.py reset $WEB" \
        --allow-host "$WEB"
    assert_equal "$output" reset
}

@test "a client that does not read holds its server back" {
    start_run "exec python3 net_client.py stall $WEB" --allow-host "$WEB"
    wait_until test -f "$SCRATCH/web/sent"
    kill "$GYM_PID"
    finish 143
    (($(<"$SCRATCH/web/sent") < 128 << 20))
}

@test "hundreds of connections are served at once, up to a bound" {
    (($(ulimit -Hn) >= 4096)) || cannot_run "the hard limit on open files is under 4096"
    ulimit -Sn 1024
    run -0 inside "python3 net_client.py crowd $WEB 600" --allow-host "$WEB"
    assert_equal "$output" "600 served beside 50 silent"
    run -0 inside "python3 net_client.py overfill"
    assert_contains "$output" "503 Service Unavailable"
}

@test "refusals are bounded in the log and the summary, which holds this run's alone" {
    run -0 gym run -n s --persist -- sh -c 'curl -s "http://h[1-300].test/" >/dev/null'
    assert_equal "$(events host_refused | wc -l)" 256
    assert_equal "$(grep -c '^Refused' <<<"$output")" 9
    run -0 gym run -n s -- curl -so /dev/null http://new.test/
    assert_contains "$(grep '^Refused' <<<"$output")" new.test
    refute_contains "$output" h1.test
}

@test "the user's proxy gets the allowed requests and the password, and the sandbox does not" {
    use_own_proxy
    run -0 inside 'curl -s http://a.far.test/x; curl -sp http://b.far.test:443/y; echo
        python3 net_client.py send "CONNECT denied.far.test:443 HTTP/1.1||" \
            "TRACE http://a.far.test/ HTTP/1.1||" "GET http://far.test/ HTTP/1.1||"
        env' --allow-host '*.far.test'
    assert_equal "${lines[0]}" "hello http://a.far.test/xhello /y"
    assert_contains "$output" "the user's own proxy answered 407"
    refute_contains "$output" p%40ss
    refute_contains "$output" "$(printf me:p@ss | base64)"
    assert_contains "$(requests_to proxy)" "Proxy-Authorization: Basic $(printf me:p@ss | base64)"
    assert_equal "$(requests_to proxy | grep -c HTTP/1.1)" 4
}

@test "a plain connection carries one request, whatever follows it" {
    use_own_proxy
    local second='GET http://second.test/ HTTP/1.1||' first='POST http://far.test/ HTTP/1.1'
    run -0 gym run --allow-host far.test -- python3 net_client.py send \
        "$first|Host: second.test||$second" "$first|Content-Length: 2||ab$second" \
        "$first|Transfer-Encoding: chunked||2|cd|0||$second"
    assert_contains "$output" "hello http://far.test/ ab"
    assert_contains "$output" "hello http://far.test/ cd"
    refute_contains "$(requests_to proxy)" second.test
}

@test "NO_PROXY goes round the user's proxy, and a proxy of another kind is never passed over" {
    use_own_proxy
    NO_PROXY=.example.test run -0 inside "curl -s http://$WEB/" --allow-host "$WEB"
    assert_equal "$output$(requests_to proxy)" "hello /"
    HTTPS_PROXY=socks5://${HTTP_PROXY#*//} run -56 inside "curl -sp http://$WEB/b" --allow-host "$WEB"
    assert_contains "$output" "HTTPS_PROXY is no http:// proxy"
    refute_contains "$(requests_to web)" /b
}

@test "a server or a proxy that is not there is explained, and the proxy is not passed over" {
    run -0 inside "curl -s http://web.example.test:1/ http://unknown.test/" \
        --allow-host web.example.test:1 --allow-host unknown.test
    assert_contains "$output" "cannot connect to web.example.test:1: Connection refused"
    assert_contains "$output" "cannot find unknown.test"
    HTTP_PROXY=http://127.0.0.1:1 run -0 inside "curl -s http://$WEB/" --allow-host "$WEB"
    assert_contains "$output" "cannot connect to the user's own proxy: Connection refused"
    assert_equal "$(requests_to web)" ""
}

@test "localhost:PORT is the host's server, on the same port" {
    run -0 inside "curl -s http://localhost:$PORT/a http://127.0.0.1:$PORT/b" \
        --allow-host "localhost:$PORT"
    assert_equal "$output" "hello /ahello /b"
}

@test "npm is the user's registry, without their password, and not the project's" {
    echo "registry = http://me:secret@$WEB/npm/" >"$HOME/.npmrc"
    echo "registry=http://other.example.test:$PORT/" >.npmrc
    run -0 inside "curl -s \$npm_config_registry; echo; env
        curl -s http://other.example.test:$PORT/" --allow-host npm
    assert_equal "${lines[0]}" "hello /npm/"
    refute_contains "$output" secret
    assert_contains "${lines[-1]}" "refused a connection to other.example.test"
}

@test "--publish serves a port of the sandbox on the host's loopback alone" {
    local url
    for network in --persist --network; do
        start_run 'python3 -m http.server -b 127.0.0.1 3000 &>/dev/null &
            until curl -so /dev/null localhost:3000; do sleep 0.05; done
            echo inside >page; echo ready; wait' --publish 0:3000 --publish 3000 "$network"
        assert_equal "$(grep -c 'Preview of port 3000: http://127.0.0.1:' "$SCRATCH/err")" 2
        while read -r url; do
            assert_equal "$(curl -s "${url}page")" inside
        done < <(grep -o 'http://.*' "$SCRATCH/err")
        assert_equal "$(ss -Htln | awk '$4 !~ /^127.0.0.1:/')" ""
        kill "$GYM_PID"
        finish 143
    done
}

@test "a taken port and bad values stop gym before anything runs" {
    refused "port $PORT of this machine is taken" --publish "$PORT:80" -- touch ran
    refused "which is forwarded" --publish "0:$PORT" --allow-host "localhost:$PORT" -- touch ran
    refused "--publish takes PORT or HOSTPORT:PORT" --publish 0.0.0.0:80:80 -- touch ran
    refused "not a URL: write a.test" --allow-host https://a.test/x -- touch ran
    refused "--network opens everything" --allow-host '*' -- touch ran
    refused "localhost needs a port" --allow-host localhost -- touch ran
    printf '[network]\nallow = a b\n' >"$SCRATCH/mine.ini"
    refused 'mine.ini:2: "a b" is no host' --config "$SCRATCH/mine.ini" -- touch ran
}

@test "the gateway outlives a signal to gym's group, and dies with gym" {
    start_run "trap 'curl -s http://$WEB/; echo' INT; echo ready; while :; do sleep 0.1; done" \
        --allow-host "$WEB" --publish 0:3000
    local gateway netns_helper
    gateway=$(pgrep -P "$GYM_PID" -x gym-gateway)
    netns_helper=$(pgrep -P "$gateway")
    kill -INT -- "-$GYM_PID"
    wait_until said "hello /"
    kill -KILL "$GYM_PID"
    wait_until is_gone "$gateway"
    wait_until is_gone "$netns_helper"
}

@test "opencode reaches the user's provider through the proxy, and not one that the project adds" {
    need_opencode
    local model=$SCRATCH/model provider='{npm: "@ai-sdk/openai-compatible", models: {m: {}},
        options: {baseURL: $url, apiKey: "x"}}'
    mkdir -p "$model" "$XDG_CONFIG_HOME/opencode"
    python3 "$GYM_SOURCE/tests/support/mocks/scripted_model.py" "$model" &>"$model/log" 3>&- &
    SERVERS+=($!)
    wait_until test -f "$model/port"
    jq -n --arg command "curl -s http://$WEB/" \
        '[["bash", {command: $command, description: "Fetch"}]]' >"$model/script.json"
    jq -n --arg url "http://other.example.test:$(<"$model/port")/v1" \
        "{model: \"mock/m\", provider: {mock: $provider}}" >"$XDG_CONFIG_HOME/opencode/opencode.json"
    jq -n --arg url "http://$WEB/v1" "{provider: {theirs: $provider}}" >opencode.json

    run -0 gym run --timeout 3m "Go" </dev/null
    assert_contains "$output" "All done."
    assert_contains "$output" "Refused a connection to $WEB"
    assert_contains "$(<"$model/request.json")" "--allow-host $WEB allows it"
    assert_equal "$(requests_to web)" ""
}

@test "-m and --model allow that model's provider" {
    mkdir -p "$XDG_CACHE_HOME/opencode"
    jq -n --arg url "http://127.0.0.1:$PORT/v1" '{free: {env: [], api: $url}}' \
        >"$XDG_CACHE_HOME/opencode/models.json"
    printf '#!/bin/sh\ncurl -s http://127.0.0.1:%s/v1\n' "$PORT" >"$SCRATCH/bin/opencode"
    chmod +x "$SCRATCH/bin/opencode"
    local -x OPENCODE_BIN=$SCRATCH/bin/opencode

    run -7 gym run hi </dev/null
    run -0 gym run hi -m free/m </dev/null
    run -0 gym run --model free/a/b hi </dev/null
    run -0 gym run hi --model=free/m </dev/null
    assert_contains "$output" "hello /v1"
}

@test "Node is told to use the proxy, unless --env says otherwise" {
    run -0 inside 'echo "$NODE_USE_ENV_PROXY"'
    assert_equal "$output" 1
    run -0 inside 'echo "$NODE_USE_ENV_PROXY"' --env NODE_USE_ENV_PROXY=0
    assert_equal "$output" 0
}

@test "a client that reuses connections is told to open another" {
    run -0 gym run -q --allow-host "$WEB" -- python3 -c '
import http.client, os, sys
proxy = http.client.HTTPConnection(os.environ["http_proxy"].removeprefix("http://"))
for body in "a", "b":
    proxy.request("POST", sys.argv[1], body)
    print(proxy.getresponse().read().decode())' "http://$WEB/"
    assert_equal "${lines[*]}" "hello / a hello / b"
}

@test "the user's certificates come in as copies, and a private key stays out" {
    local certificate='-----BEGIN CERTIFICATE-----'
    mkdir "$HOME/certs"
    echo "$certificate" >"$HOME/ca.pem"
    printf '%s\n' "$certificate" '-----BEGIN EC PRIVATE KEY-----' >"$HOME/certs/both.pem"
    ln -s ../ca.pem "$HOME/certs/0123abcd.0"
    ln -s both.pem "$HOME/certs/4567abcd.0"
    local -x NODE_EXTRA_CA_CERTS=$HOME/ca.pem SSL_CERT_FILE=$HOME/certs/both.pem \
        SSL_CERT_DIR=$HOME/missing:$HOME/certs

    run -0 --separate-stderr inside 'cat "$NODE_EXTRA_CA_CERTS" "$SSL_CERT_DIR"/*
        echo "${SSL_CERT_FILE-unset}"; test ! -e ~/certs; test ! -w "$NODE_EXTRA_CA_CERTS"'
    assert_equal "${lines[*]}" "$certificate $certificate unset"
    assert_contains "$stderr" "both.pem stays out of the sandbox: it holds a private key"
    run -0 --separate-stderr "$GYM" run --mode directory -- sh -c 'cat "$NODE_EXTRA_CA_CERTS"'
    assert_equal "$output" "$certificate"
}
