#!/usr/bin/env bats
# gym allow, and the refusals that name it.
# shellcheck disable=SC2016,SC2154 # The sandbox expands the dollars; bats sets $stderr.

bats_load_library network.bash

# ask URL [OPTION...]: starts the session "s", which asks for URL until it has the server's answer.
ask() {
    start_run "curl -s $1; echo; echo ready
        until curl -sf $1; do sleep 0.05; done" -n s "${@:2}"
}

@test "a running session that had no host reaches one at once, and in its later runs" {
    ask "http://$WEB/a"
    assert_contains "$(<"$SCRATCH/out")" "\`gym allow -n s $WEB\`"
    run -0 gym allow
    assert_contains "$output" "Refused $WEB; \`gym allow -n s $WEB\`"
    run -0 gym allow "$WEB"
    assert_contains "$output" "may reach $WEB now"
    finish 0
    refute_contains "$(<"$SCRATCH/err")" Refused
    run -0 gym allow
    assert_contains "$output" "refused no host"
    run -0 inside "curl -s http://$WEB/b" -n s
    assert_equal "$output" "hello /b"
    run -22 inside "curl -sf http://$WEB/b" -n other
}

@test "a closed port of the host's loopback is named, without a connection to it, and then opened" {
    ask "http://localhost:$PORT/a"
    wait_until grep -q host_refused "$SESSIONS/s/log"
    run -0 gym allow
    assert_contains "$output" "\`gym allow -n s localhost:$PORT\`"
    assert_file "$SCRATCH/web/log" ""
    gym allow "localhost:$PORT"
    finish 0
}

@test "the summary names a closed port only if the host alone has a server there" {
    run -0 --separate-stderr gym run -- sh -c "curl -s localhost:1 127.0.0.1:$PORT; :"
    assert_equal "$(grep -c Refused <<<"$stderr")" 1
    [[ $stderr =~ \`(gym allow -n [^ ]+ localhost:$PORT)\` ]]
    run -0 sh -c "${BASH_REMATCH[1]}"
    assert_contains "$output" "in its later runs"
    run -0 --separate-stderr gym run --discard -- sh -c "curl -s localhost:$PORT; :"
    assert_contains "$stderr" "localhost:$PORT; --allow-host localhost:$PORT allows it"
}

@test "a preset that is allowed late follows the mirror, which the tools know already" {
    echo "registry=http://me:secret@$WEB/npm/" >"$HOME/.npmrc"
    ask '"$(sed s/registry=// ~/.npmrc)"'
    assert_contains "$(<"$SCRATCH/out")" "and so does the preset npm"
    gym allow NPM
    finish 0
    assert_contains "$(<"$SCRATCH/out")" "hello /npm/"
}

@test "commands that have joined get the host, and joining names the command for it" {
    # The gym that knows the test's names has a user namespace, which no other can join.
    local PATH=${PATH#*:} WEB=localhost:$PORT
    start_run 'echo ready; sleep 600' -n s
    run -125 inside true -n s --allow-host "$WEB"
    assert_contains "$output" "\`gym allow -n s $WEB\` adds it"
    inside "touch joined; until curl -sf http://$WEB/; do sleep 0.05; done" -n s 3>&- &
    local joined=$!
    wait_until test -e "$SESSIONS/s/upper/joined"
    gym allow "$WEB"
    wait "$joined"
    inside "curl -sf http://$WEB/" -n s --allow-host "$WEB"
    gym stop
    finish 143
}

@test "--no-network ends the hosts before it, and a later one is the only one that opens" {
    settings '[network]' "allow = other.example.test:$PORT"
    inside "curl -sf http://$WEB/" -n s --allow-host "$WEB"
    ask "http://$WEB/" --no-network
    assert_contains "$(<"$SCRATCH/out")" refused
    gym allow "$WEB"
    finish 0
    run -22 inside "curl -sf http://$WEB/a http://other.example.test:$PORT/" -n s
    assert_equal "$output" "hello /a"
}

@test "a bad host, or a port that the sandbox serves itself, is refused and not remembered" {
    start_run "python3 -m http.server -b 127.0.0.1 $PORT &>/dev/null &
        until curl -so /dev/null localhost:$PORT; do sleep 0.05; done; echo ready; wait" -n s
    run -1 gym allow good.test https://a.test/x
    assert_contains "$output" "write a.test"
    run -1 gym allow "localhost:$PORT"
    assert_contains "$output" "a server in the sandbox has that port"
    run -0 gym options
    assert_contains "$output" "no options"
    gym stop
    finish 143
}

@test "the sandbox can allow nothing, with gym itself or through what is bound" {
    run -1 inside "$GYM allow -n s $WEB" -n s --bind-ro "$HOME" --bind-ro "$GYM_BUILD"
    run -22 inside "curl -sf http://$WEB/" -n s
    mkdir -p "$HOME/.config" "$HOME/.m2"
    run -125 inside true --bind-rw "$HOME/.config"
    assert_contains "$output" "would let the sandbox write gym's settings"
    inside "echo '<mirror><url>http://$WEB/</url></mirror>' >~/.m2/settings.xml" -n m \
        --bind-rw "$HOME/.m2" --allow-host maven
    run -22 inside "curl -sf http://$WEB/" -n m
}

@test "the sandbox's own addresses stay inside, also for a client that asks the proxy" {
    run -0 --separate-stderr gym run -- bash -ec '
        python3 -m http.server -b :: 3000 &>/dev/null &
        until curl -so /dev/null localhost:3000; do sleep 0.05; done
        for host in localhost 127.0.0.9 [::1] 0.0.0.0 "$(hostname)" app.localhost; do
            curl -gsfo /dev/null "http://$host:3000/"
            curl -gsfo /dev/null --noproxy "" "http://$host:3000/"
        done'
    assert_equal "$stderr" "No changes."
}

@test "Node's fetch uses the proxy, and says why it is refused" {
    need_command node
    put fetch.js \
        'fetch(process.argv[2]).then((r) => r.text(), (e) => e.cause.message).then(console.log)'
    run -0 inside "node fetch.js http://$WEB/a" -n s
    assert_contains "$output" 403
    gym allow "$WEB"
    run -0 inside "node fetch.js http://$WEB/a" -n s
    assert_equal "${lines[-1]}" "hello /a"
}

@test "a Node that reads the proxy variables itself gets no preload" {
    program "$SCRATCH/node/bin/node" :
    put "$SCRATCH/node/include/node/node_version.h" '#define NODE_MAJOR_VERSION 24'
    PATH=$SCRATCH/node/bin:$PATH run -0 inside 'echo "${NODE_OPTIONS-none}"'
    assert_equal "$output" none
}

@test "a command that uses Node's permission model gets no preload" {
    run -0 inside 'echo "${NODE_OPTIONS-none}" # node --experimental-permission'
    assert_equal "$output" none
    put package.json '{"scripts": {"test": "node --experimental-permission test.js"}}'
    run -0 inside 'echo "${NODE_OPTIONS-none}"'
    assert_equal "$output" none
}

@test "a JVM uses the proxy, and prints no more than on the host" {
    need_command java
    put Get.java 'class Get { public static void main(String[] a) throws Exception {' \
        'System.out.write(java.net.URI.create(a[0]).toURL().openStream().readAllBytes());' \
        'System.out.flush(); } }'
    run -0 inside "java Get.java http://$WEB/a" --allow-host "$WEB"
    assert_equal "$output" "hello /a"
}
