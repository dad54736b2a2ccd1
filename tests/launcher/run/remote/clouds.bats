# The contract of launcher/run/remote/clouds/cloud.h, for each cloud against its mock.
# shellcheck disable=SC2016 # The commands are for other shells.

bats_load_library common.bash
bats_load_library cloud.bash
bats_load_library keys.bash

export NAME=gym-0123456789abcdef
export -f cloud_control cloud_drop_streams cloud_expire cloud_fault cloud_forget_requests \
    cloud_requests cloud_count_requests cloud_pass_time cloud_sandbox cloud_run fail wait_until

teardown() {
    cloud_teardown
    common_teardown
}

# use CLOUD: starts its mock, and names its key's variable and its request that creates.
use() {
    CLOUD=$1
    cloud_setup "$1"
    case $1 in
    e2b) KEY=E2B_API_KEY URL=E2B_API_URL CREATE='^POST /v2/sandboxes$' ;;
    sprites) KEY=SPRITES_TOKEN URL=SPRITES_API_URL CREATE='^POST /v1/sprites$' ;;
    daytona) KEY=DAYTONA_API_KEY URL=DAYTONA_API_URL CREATE='^POST /api/sandbox$' ;;
    esac
}

# The cloud's addresses become https:// URLs, which only the user's proxy can reach.
use_tls() {
    start_api tls_relay.py
    for variable in "$URL" "${!E2B_SANDBOX_@}"; do
        export "$variable=${!variable/http:\/\/127.0.0.1/https://sandbox.cloud.test}"
    done
}

# drive STEP...: see drive_cloud.c.
drive() {
    timeout "$(quick_or_soak 60 900)" "$GYM_BUILD/tests/drive_cloud" "$CLOUD" "$NAME" "$@" 3>&-
}

# prints OUTPUT STEP...: and logs nothing.
prints() {
    run -0 drive "${@:2}"
    assert_equal "$output" "$1"
}

# fails_with LINE MESSAGE STEP...: the steps print LINE, and log something with MESSAGE in it.
fails_with() {
    run -0 --separate-stderr drive "${@:3}"
    assert_equal "$output" "$1"
    assert_contains "${stderr-}" "$2"
}

assert_sandbox() {
    assert_equal "$(cloud_sandbox | jq -cr "$1")" "$2"
}

check_streams() {
    # More than any cloud buffers, so `cat` gets on only if input and output flow together.
    head -c "$(quick_or_soak 3 200)M" /dev/urandom >data
    drive find 'open tee /dev/stderr' 'start-writer data' read await-writer >out 2>err
    cmp data out
    cmp data err

    prints $'a-eof\nwrite: EPIPE' find 'open printf a; cat; echo eof' 'read a' 'write -' 'read -' \
        end-input read 'write late'
    prints "it's \$a & b;c+%41" find "open echo \"it's \\\$a & b;c+%41\"" read
    prints $'pipes\n0' find 'open [ -t 0 ] || [ -t 1 ] || [ -t 2 ] || echo pipes' read \
        'open echo $((0x$(grep SigIgn /proc/self/status | cut -f2) & 0x7fffffff))' read

    run -0 drive find 'terminal stty size; read -r a; stty size; trap "echo got-$a; exit" INT; (echo on; exec cat)' \
        'read 30 100' resize $'write one\n' $'read on\r' $'write \3' read
    assert_contains "$output" $'50 132\r\n'
    assert_contains "$output" got-one
    prints $'eof\r' find 'terminal cat; echo eof' end-input read
}

check_shells() {
    prints '' create
    check_streams

    prints $'read: ECANCELED\nwrite: ECANCELED\nreattach: ECANCELED' \
        find 'open cat' cancel read 'write a' reattach
    prints $'full\nawait-writer: ECANCELED' find 'open head -c 999999 >/dev/null; echo full; sleep 600' \
        'start-writer /dev/zero' 'read full' cancel await-writer

    prints $'one\nread: ECONNRESET\ntwo\nread: ECONNRESET\nreattach: ENOENT\nopen: ENOENT' \
        find 'open cat' $'write one\n' 'read one' 'local cloud_drop_streams >/dev/null' read \
        reattach $'write two\n' 'read two' 'local cloud_expire' read reattach 'open cat'
}

check_life() {
    prints 'find: ENOENT' find destroy
    fails_with 'create: ENOPKG' --image 'create no-such-image'
    cloud_has 0

    start_server web
    cloud_add_host allowed.test "$(<"$SCRATCH/web/port")" >/dev/null
    cloud_add_host other.test "$(<"$SCRATCH/web/port")" >/dev/null
    local probe='open for h in allowed other; do curl -so /dev/null $h.test && printf "$h,"; done; printf .'
    prints '.allowed,.allowed,other,..' create "$probe" read \
        'allow allowed.test' 'allow *.example.com' set-network "$probe" read \
        'allow all' set-network "$probe" read 'allow none' set-network "$probe" read
    assert_sandbox .public false

    prints '' find 'local cloud_pass_time 1000' keep-alive 'local cloud_pass_time 1000' \
        keep-alive 'open echo kept >file' read keep keep
    cloud_pass_time $((3 * 24 * 60 * 60))
    prints kept find 'open cat file' read
    if [[ $CLOUD == sprites ]]; then
        prints '' destroy
    else
        prints 'keep-alive: ENOENT' find 'local cloud_pass_time 1900' keep-alive destroy
    fi
    wait_until cloud_has 0
}

check_faults() {
    local key=${!KEY}
    export "$KEY=wrong-key"
    fails_with 'create: EKEYREJECTED' "$KEY" create
    refute_contains "$stderr" wrong-key
    export "$KEY=a"$'\nX-Header: b'
    fails_with 'init: EKEYREJECTED' "$KEY holds" create
    export "$KEY="
    fails_with 'init: EKEYREJECTED' "$KEY is not set" create
    export "$KEY= \"$key\""$'\r\n'
    (export "$URL=api.example.com" && fails_with 'init: EINVAL' "$URL" create)

    cloud_fault 429:3600 "$CREATE"
    fails_with 'create: EIO' 'answered 429' create
    cloud_forget_requests
    cloud_fault 429:0 "$CREATE"
    cloud_fault 503 "$CREATE"
    cloud_fault lost "$CREATE"
    prints made create 'open echo made' read
    assert_equal "$(cloud_count_requests "$CREATE")" 3
    assert_sandbox .network.open false

    cloud_fault 502 ^DELETE
    cloud_fault lost ^DELETE
    prints '' destroy
    wait_until cloud_has 0
}

check_ports() {
    cp "$BATS_TEST_DIRNAME/port_check.py" .
    head -c 2M /dev/urandom >data
    prints '' create
    cp port_check.py "$(cloud_root)/tmp"
    prints $'ready\nok' find serve 'open exec python3 /tmp/port_check.py serve 2>&1' $'read ready\n' \
        'local python3 port_check.py "$PORT" data'
}

# A connection counts as dead after 45 s of silence.
check_patience() {
    head -c 100M /dev/zero >data
    prints '' create
    drive find 'open sleep 65; echo quiet' read >quiet &
    local quiet=$!
    prints 104857600 find 'open sleep 65; wc -c' 'start-writer data' read await-writer
    wait "$quiet"
    assert_file quiet quiet

    prints $'read: ECONNRESET\nback' find 'open cat' "local kill -STOP $CLOUD_PID" read \
        "local kill -CONT $CLOUD_PID" reattach 'write back' 'read back'
}

@test "E2B: shells" {
    use e2b
    use_tls
    check_shells
}

@test "E2B: a sandbox's life and network" {
    use e2b
    check_life
}

@test "E2B: keys and faults" {
    use e2b
    check_faults
}

@test "E2B: ports" {
    use e2b
    use_tls
    check_ports
}

@test "Sprites: shells" {
    use sprites
    use_tls
    check_shells
}

@test "Sprites: a sandbox's life and network" {
    use sprites
    check_life
}

@test "Sprites: keys and faults" {
    use sprites
    check_faults
}

@test "Sprites: ports" {
    use sprites
    use_tls
    check_ports
}

@test "Daytona: shells" {
    use daytona
    check_shells
}

@test "Daytona: a sandbox's life and network" {
    use daytona
    check_life
}

@test "Daytona: keys and faults" {
    use daytona
    check_faults
}

@test "Daytona: ports" {
    use daytona
    check_ports
}

@test "E2B: input whose answer was lost is not sent again, even on a used connection" {
    use e2b
    fails_with $'write: ECONNRESET\nonce.' 'cannot write' create 'open cat' \
        'local cloud_fault lost SendInput' 'write once' 'write .' end-input read
    # The first write found a warm connection, and so took one round trip.
    run -0 cloud_requests
    assert_json 'map(select(.path | test("health|SendInput")))[:2] | unique_by(.connection) | length' 1
}

@test "Sprites: an address cannot be allowed, and SPRITE_TOKEN serves too" {
    use sprites
    export SPRITE_TOKEN=$SPRITES_TOKEN SPRITES_TOKEN=
    fails_with 'create: EOPNOTSUPP' --network 'allow 203.0.113.9' create
    cloud_has 0
    prints '' create
}

@test "Daytona: an account that cannot limit the network gets only an open one" {
    use daytona
    export DAYTONA_SERVER_URL=$DAYTONA_API_URL DAYTONA_API_URL=
    cloud_refuse_policies silently
    fails_with 'create: EOPNOTSUPP' --network create destroy
    cloud_refuse_policies
    fails_with 'create: EOPNOTSUPP' --network create destroy
    prints '' 'allow all' create set-network
}

@test "Daytona: the relay needs only busybox, and waits for a client that has gone" {
    use daytona
    prints '' 'create busybox'
    check_streams

    run -0 drive find 'open read -r _; yes | head -c 1000000; read -r _; echo last' $'write \n' \
        'read y' 'local cloud_drop_streams >/dev/null' read reattach $'write \n' read
    assert_contains "$output" $'read: ECONNRESET\n'
    assert_equal "${lines[-1]}" last
}

@test "Daytona: the key goes to no server with a bad certificate, or without TLS" {
    use daytona
    use_tls
    DAYTONA_API_URL=${DAYTONA_API_URL/sandbox/untrusted} fails_with 'create: EPROTO' certificate create
    assert_equal "$(cloud_count_requests .)" 0
    fails_with 'create: EPROTO' toolboxProxyUrl create destroy
}

@test "E2B: a quiet or full shell lives on, and a dead connection is noticed" {
    only_in_soak
    use e2b
    check_patience
}

@test "Sprites: a quiet or full shell lives on, and a dead connection is noticed" {
    only_in_soak
    use sprites
    check_patience
}

@test "Daytona: a quiet or full shell lives on, and a dead connection is noticed" {
    only_in_soak
    use daytona
    check_patience
}
