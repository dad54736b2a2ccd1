# The tests of the remote backend prove nothing unless a mock's sandboxes are apart from the host,
# and its faults happen. All three mocks share that code, so one stands for them.

bats_load_library common.bash
bats_load_library cloud.bash

setup() {
    common_setup
    cloud_setup sprites
}

teardown() {
    cloud_teardown
    common_teardown
}

# create NAME [IMAGE]: prints the status.
create() {
    curl -s --noproxy '*' -o /dev/null -w '%{http_code}' -H "Authorization: Bearer $SPRITES_TOKEN" \
        --json "{\"name\": \"$1\", \"runtime\": \"${2-default}\"}" "$SPRITES_API_URL/v1/sprites"
}

@test "a sandbox sees only the host's programs, needs sudo in /, and dies with the mock" {
    put "$PROJECT/file"
    start_server web
    create one
    create two

    refute cloud_run -s one test -e "$PROJECT" -o -e "$HOME" -o -e "$GYM_SOURCE"
    refute cloud_run -s one pgrep -f "net_serve[r]"
    refute -7 cloud_run -s one curl -s "http://127.0.0.1:$(<"$SCRATCH/web/port")"
    refute cloud_run -s one test -w /usr/bin
    refute cloud_run -s one mkdir /srv
    cloud_run -s one sudo -n mkdir /srv
    refute cloud_run -s one touch /srv/file
    cloud_run -s one sudo -n chown sprite /srv
    cloud_run -s one git init -q /srv/project
    [[ -d $(cloud_root one)/srv/project/.git ]]
    refute cloud_run -s two test -e /srv

    first_process=$(cloud_sandbox one | jq .pid)
    kill -KILL "$CLOUD_PID"
    wait_until test ! -e "/proc/$first_process/root"
}

@test "the image busybox has nothing else, and a disk fills and grows" {
    need_command busybox
    cloud_disk 1M
    create one busybox

    run -0 cloud_run sh -c 'command -v bash git sudo || id -u'
    assert_equal "$output" 0
    refute cloud_run dd if=/dev/zero of=/file bs=1M count=2
    cloud_disk 4M
    cloud_run dd if=/dev/zero of=/file bs=1M count=2
    [[ -s $(cloud_root)/file ]]
    cloud_disk full
    refute cloud_run sh -c 'echo more >/other'
}

@test "only a lost answer has an effect, also over a slow line, and all is in the log" {
    cloud_round_trip 10
    cloud_fault 503 '^POST /v1/sprites$' 2
    cloud_fault reset POST
    cloud_fault lost POST

    assert_equal "$(for name in a b c d-marker e; do create "$name" || true; done)" 503503000000201

    run -0 cloud_sandboxes
    assert_json 'map(.name)' '["d-marker","e"]'
    assert_equal "$(cloud_count_requests '^POST /v1/sprites$')" 5
    run -0 cloud_requests
    assert_json 'all(.received > 0) and last.sent > 0' true
    cloud_has_received d-marker
    refute cloud_has_received f-marker
    cloud_expire e
    cloud_has 1
}
