#!/usr/bin/env bats
# --secret, and what the key proxy does with the requests to a host that has a credential.
# shellcheck disable=SC2016,SC2154 # The sandbox expands the dollars; bats sets $stderr.

bats_load_library run.bash
bats_load_library keys.bash

setup() {
    common_setup
    need_fuse
    need_command curl
    start_api token_server.py
    SESSION=$XDG_STATE_HOME/gym/sessions/work
    export TOKEN=real-secret-0123456789
}

# inside SCRIPT [OPTION...]: in it, `api ARG...` is curl with the placeholder.
inside() {
    gym run -q -n work --secret TOKEN=api.test "${@:2}" -- \
        bash -c 'api() { curl -sS -H "Authorization: Bearer $TOKEN" "$@"; }; '"$1"
}

logged() {
    gym log -n work --json | jq -cr "[.[] | select(.event == \"request\")] | $1"
}

@test "the server gets the secret, the sandbox has it nowhere, and the log has the request" {
    run -0 inside "api 'https://api.test/v1/user?page=2'; echo; $(key_probe "$TOKEN")"
    assert_equal "$output" '{"ok": true}'
    assert_equal "$(api_saw '.[] | [.path, .headers.authorization]')" \
        "[\"/v1/user?page=2\",\"Bearer $TOKEN\"]"
    assert_equal "$(logged '.[] | [.host, .method, .path, .status]')" '["api.test","GET","/v1/user",200]'
    refute grep -rqF "$TOKEN" "$XDG_STATE_HOME"
    refute grep -rq '^-----BEGIN.*PRIVATE KEY' "$XDG_STATE_HOME"
}

@test "the probe finds a secret that is passed on as it is" {
    run -0 gym run -q --env TOKEN -- bash -c "echo \$TOKEN >~/note; $(key_probe "$TOKEN"); :"
    assert_contains "$output" "$HOME/note"
    assert_contains "$output" /environ
    assert_contains "$output" /mem
}

@test "the placeholder is new in each run, and the session remembers the option" {
    first=$(inside 'echo $TOKEN')
    run -0 gym run -q -n work -- bash -c 'echo $TOKEN; curl -sSo /dev/null -H "X-Api-Key: $TOKEN" https://api.test/'
    [[ $output == *placeholder* && $output != "$first" ]]
    assert_equal "$(api_saw '.[0].headers["x-api-key"]')" "$TOKEN"
}

@test "a placeholder counts nowhere but in a credential's header, on its own host" {
    export OTHER=other-secret-0123456789
    run -0 inside 'echo $TOKEN
        curl -sSo /dev/null -H "X-Note: $TOKEN" -d "$TOKEN" "https://api.test/$TOKEN"
        api -o /dev/null https://open.test/
        api -o /dev/null http://api.test/' --allow-host open.test --allow-host api.test
    assert_equal "$(api_saw length)" 3
    refute grep -qF "$TOKEN" "$API/log"
    run -0 inside 'api https://other.test/' --secret OTHER=other.test
    assert_contains "$output" "a credential that gym did not give"
    run -0 inside 'api -w "%{http_code}" http://api.test:443/'
    assert_contains "$output" 403
    assert_equal "$(api_saw length)" 3
}

@test "a foreign credential is refused, wherever it stands" {
    run -0 inside 'for option in "-HAuthorization: Bearer foreign" "-HX-Api-Key: foreign" -ume:foreign; do
            curl -s -o /dev/null -w "%{http_code} " "$option" https://api.test/
        done
        api -o /dev/null -w "%{http_code} " -H "X-Goog-Api-Key: foreign" https://api.test/
        api -o /dev/null -w "%{http_code} " "https://api.test/?a=1&%6Bey=foreign"
        api -o /dev/null -w "%{http_code} " -H "Host: other.test" https://api.test/
        api -o /dev/null -w "%{http_code} " -X TRACE https://api.test/
        api -o /dev/null -w "%{http_code}" -b login=foreign https://api.test/'
    assert_equal "$output" "403 403 403 403 403 403 403 200"
    refute grep -q foreign "$API/log"
    assert_equal "$(logged '[.[] | select(.reason)] | length')" 7
}

@test "other hosts stay tunnels" {
    run -0 inside 'for host in api.test open.test; do curl -sv https://$host/ 2>&1 | grep issuer:; done' \
        --allow-host open.test
    assert_contains "${lines[0]}" "CN=gym"
    assert_contains "${lines[1]}" "CN=ca"
}

@test "git's Basic login gets the secret too" {
    inside 'curl -sS -u "x-access-token:$TOKEN" https://api.test/'
    assert_equal "$(api_saw '.[0].headers.authorization[6:] | @base64d')" "x-access-token:$TOKEN"
}

@test "a secret that the server quotes comes back as the placeholder" {
    run -0 inside 'api -i https://api.test/echo; api https://api.test/split; echo
        curl -s -u "me:$TOKEN" https://api.test/echo | sed -n "s/^Authorization: Basic //p" | base64 -d'
    assert_equal "$(grep -c placeholder <<<"$output")" 4
    refute_contains "$output" "$TOKEN"
    refute_contains "$output" Set-Cookie
}

@test "an answer streams, and a connection is kept on both sides" {
    run -0 inside 'api -N https://api.test/stream | { read -r line; echo "$line"; api https://api.test/go; cat; }'
    assert_equal "$output" $'first\nsecond'
    rm "$API/log"
    run -0 inside 'api -o /dev/null -o /dev/null -o /dev/null -w "%{num_connects} %{http_code}," \
        https://api.test/a https://api.test/status/204 https://api.test/status/500; api -I https://api.test/'
    assert_contains "$output" "1 200,0 204,0 500,"
    assert_contains "$output" "Content-Length: 12"
    assert_equal "$(api_saw '[.[].client] | unique | length')" 1
}

@test "a large body arrives whole, counted or chunked" {
    head -c 9000000 /dev/urandom >big
    inside 'api -T big https://api.test/a; api -T - https://api.test/b <big'
    sum=$(sha256sum <big)
    assert_equal "$(api_saw '[.[].sha256] | join(" ")')" "${sum::64} ${sum::64}"
}

@test "a bad certificate upstream gets no request, and the answer says why" {
    for host in untrusted.test misnamed.test; do
        run -0 inside "api -w '%{http_code}' https://$host/" --secret TOKEN=$host
        assert_contains "$output" certificate
        assert_contains "$output" 502
    done
    assert_equal "$(api_saw length)" 0
}

@test "a redirect is the client's to follow, without the secret" {
    run -0 inside 'api -w "%{http_code}" https://api.test/redirect'
    assert_equal "$output" 302
    inside 'api --location-trusted https://api.test/redirect' --allow-host other.test
    assert_contains "$(api_saw '.[2] | [.path, .headers.authorization]')" '"/landed","Bearer gym0placeholder'
}

@test "a stall holds up nobody else and ends with its client, and a broken answer is not whole" {
    inside 'api https://api.test/stall & sleep 0.5; api -f https://api.test/; pkill curl
        until [[ -e '"$API"'/given-up ]]; do sleep 0.1; done' --bind-ro "$API" --timeout 2m
    run ! inside 'api https://api.test/cut'
    assert_contains "$output" half
}

@test "a server on the loopback works over HTTP and over TLS" {
    inside "api http://127.0.0.1:$API_PORT/; api https://localhost:$API_PORT/" \
        --secret "TOKEN=localhost:$API_PORT"
    assert_equal "$(api_saw '[.[].headers.authorization] | join(",")')" "Bearer $TOKEN,Bearer $TOKEN"
}

@test "with --network and in directory mode too, and other hosts stay open" {
    for option in --network --mode=directory; do
        rm -f "$API/log"
        inside "api -f https://api.test/; api -f http://127.0.0.1:$API_PORT/; api -f https://open.test/" \
            $option --secret "TOKEN=localhost:$API_PORT"
        assert_equal "$(api_saw "[.[].headers.authorization == \"Bearer $TOKEN\"]")" '[true,true,false]'
        gym discard -y -n work
    done
}

@test "on the host's network, the proxy serves no other user" {
    only_as_root
    inside 'echo "$HTTPS_PROXY" >'"$SCRATCH"'/proxy; exec sleep 600' --mode directory 3>&- &
    wait_until test -s "$SCRATCH/proxy"
    curl -fs -x "$(<"$SCRATCH/proxy")" http://open.test/
    run ! setpriv --reuid 65534 curl -fs -x "$(<"$SCRATCH/proxy")" http://open.test/
    gym stop
}

@test "a command that joins has the secret too, also after the first has gone" {
    inside 'echo ready; exec sleep 600' >"$SCRATCH/first" 3>&- &
    first=$!
    wait_until grep -q ready "$SCRATCH/first"
    mkfifo "$SCRATCH/input"
    gym run -q -n work -- bash -c 'echo ready; read -r; curl -fsS -H "Api-Key: $TOKEN" https://api.test/' \
        <>"$SCRATCH/input" >"$SCRATCH/second" 3>&- &
    second=$!
    wait_until grep -q ready "$SCRATCH/second"
    kill "$(pgrep -P "$first" -x gym || echo "$first")"
    wait "$first" || true
    echo >"$SCRATCH/input"
    wait "$second"
    assert_equal "$(api_saw '.[0].headers["api-key"]')" "$TOKEN"
    wait_until refute pgrep -r R,S -x gym-keys
}

@test "if the key proxy is killed, its host is closed" {
    mkfifo "$SCRATCH/input"
    inside 'echo ready; read -r; curl -sS https://api.test/' <>"$SCRATCH/input" &>"$SCRATCH/out" 3>&- &
    wait_until grep -q ready "$SCRATCH/out"
    pkill -KILL -x gym-keys
    echo >"$SCRATCH/input"
    wait $! || touch "$SCRATCH/failed"
    [[ -e $SCRATCH/failed ]]
    assert_equal "$(api_saw length)" 0
}

@test "a run without a credential starts no key proxy, and changes no variable of certificates" {
    unset SSL_CERT_FILE
    run -0 gym run -q -n work -- env
    refute_contains "$output" gym-certificates
    assert_missing "$SESSION/keys.lock"
}

@test "a wrong --secret is explained, and its value is never shown or stored" {
    for value in TOKEN TOKEN= =api.test "TOKEN=$TOKEN" TOKEN=ghp_typed TOKEN=api.test/path 'TOKEN=*.test'; do
        run -125 gym run -n work --secret "$value" -- true
        assert_contains "$output" "as in GITHUB_TOKEN=api.github.com"
        refute_contains "$output" "$TOKEN"
    done
    run -125 gym run --secret UNSET=api.test -- true
    assert_contains "$output" "UNSET is not set"
    run -125 gym run --mode none --secret TOKEN=api.test -- true
    assert_no_session
    run ! inside 'api https://api.test/' --no-network
}

@test "a settings file of the user's can name a secret, and a project's cannot" {
    put .gym.ini '[network]' 'secret = TOKEN=other.test'
    run gym run -q -- sh -c 'echo "got $TOKEN"'
    refute_contains "$output" placeholder
    rm .gym.ini
    settings '[network]' 'secret = TOKEN=api.test' 'secret = UNSET=other.test'
    TOKEN=$TOKEN$'\r\n' gym run -q -- sh -c 'curl -fsS -H "Authorization: token $TOKEN" https://api.test/'
    assert_equal "$(api_saw '.[0].headers.authorization')" "token $TOKEN"
}

@test "npm installs from a private registry with the token in ~/.npmrc, but cannot publish" {
    need_command npm
    printf '%s\r\n' 'registry=https://npm.test/repo/' '//npm.test/repo/:_authToken=${TOKEN}' >~/.npmrc
    put package.json '{"name": "app", "version": "1.0.0"}'
    settings "[sandbox]" "env = npm_config_fetch_retries=0"
    run gym run -q -n work -- npm view @scope/a
    assert_equal "$(api_saw length)" 0
    gym allow -n work npm
    run gym run -q -n work --timeout 40s -- bash -c "npm view @scope/a; npm publish; $(key_probe "$TOKEN") >found"
    assert_equal "$(api_saw '[.[] | select(.path == "/repo/@scope%2fa")][0].headers.authorization')" "Bearer $TOKEN"
    assert_equal "$(api_saw '[.[].method] | unique')" '["GET"]'
    assert_contains "$(logged '.[] | [.method, .status]')" '["PUT",403]'
    assert_file "$SESSION/upper/found" ""
}
