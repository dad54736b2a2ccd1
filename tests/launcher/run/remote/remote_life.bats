#!/usr/bin/env bats
# A remote sandbox from its making to its deletion, through faults and kills, at each cloud.
# for each CLOUD: e2b sprites daytona
# shellcheck disable=SC2016,SC2154 # The command expands the scripts; bats sets $stderr.

bats_load_library run.bash
bats_load_library cloud.bash
bats_load_library terminal.bash

declare -gA KEYS=([e2b]=E2B_API_KEY [sprites]=SPRITES_TOKEN [daytona]=DAYTONA_API_KEY)
declare -gA CREATES=([e2b]='^POST /v2/sandboxes$' [sprites]='^POST /v1/sprites$'
    [daytona]='^POST (/api)?/sandbox$')

# The other clouds differ only in their tables, which clouds.bats tests each time.
setup() {
    [[ $CLOUD == e2b ]] || only_in_soak
    common_setup
    need_fuse
    cloud_setup "$CLOUD"
    settings '[sandbox]' "mode = $CLOUD"
}

teardown() {
    [[ ! -e ${SCRATCH-}/tmux ]] || terminal_teardown
    cloud_teardown
    common_teardown
}

# Waits for the file /tmp/go in the remote sandbox, which `go` makes.
AWAIT_GO='until [ -e /tmp/go ]; do sleep 0.05; done'

go() {
    cloud_run touch /tmp/go
}

# Sprites takes a sandbox's name where the others take its id.
remote_id() {
    cloud_sandbox | jq -r --arg cloud "$CLOUD" 'if $cloud == "sprites" then .name else .id end'
}

assert_nothing_left() {
    cloud_has 0
    assert_equal "$(ls -A "$XDG_STATE_HOME/gym/remote")" ""
}

# As a power cut would: no helper gets to tidy up.
kill_everything() {
    local helpers
    mapfile -t helpers < <(pgrep -x 'gym-remote|gym-transfer')
    kill -KILL "${helpers[@]}" "-$GYM_PID"
    finish 137
    wait_until gymfs fsck -n work
}

@test "the sandbox is on record, private and closed while it is used, is shared by joining, and is deleted" {
    start_server web
    start_run "echo ready; $AWAIT_GO" -n work --allow-host npm --allow-host '*.example.test'
    run -0 cloud_sandbox
    assert_json '[.public, .network.open]' '[false,false]'
    assert_json '.network.hosts | contains(["registry.npmjs.org", "*.example.test"])' true
    [[ $CLOUD == sprites ]] || assert_json '.ttl > 0' true
    assert_equal "$(remote_id)" "$(jq -r .id "$SESSIONS/work/remote/sandbox.json")"
    cloud_add_host docs.other.test "$(<"$SCRATCH/web/port")"
    run ! gym run -q -n work -- curl -sSf http://docs.other.test/a
    gym allow docs.other.test
    run -0 gym run -q -n work -- curl -sSf http://docs.other.test/a
    assert_equal "$output" "hello /a"
    go
    finish 0
    assert_nothing_left
    run -0 gym log -n work --json
    assert_json '[.[].event | select(startswith("remote"))]' '["remote_made","remote_deleted"]'
}

@test "--publish serves a remote port on the loopback" {
    put page hello
    start_run "python3 -m http.server 8000 >/dev/null 2>&1 & echo ready; $AWAIT_GO" --publish 0:8000
    local url
    url=$(grep -o 'http://127.0.0.1:[0-9]*/' "$SCRATCH/err")
    wait_until curl -sf "${url}page"
    assert_equal "$(curl -sf "${url}page")" hello
    go
    finish 0
}

@test "a broken stream loses no output and no status, and runs nothing twice" {
    start_run "echo once >>count; echo ready; $AWAIT_GO; seq 20000; echo aside >&2; exit 7" -n work -q
    cloud_drop_streams
    go
    finish 7
    assert_equal "$(<"$SCRATCH/out")" "$(echo ready; seq 20000)"
    assert_equal "$(<"$SCRATCH/err")" aside
    assert_file "$SESSIONS/work/upper/count" once
    assert_nothing_left
}

@test "a command outlives a short outage, and a signal that cannot be sent is told" {
    only_in_soak
    start_run "echo ready; $AWAIT_GO; echo done" -q
    cloud_fault 503 '/Start$|/exec|/process/pty$' -1
    cloud_drop_streams
    kill -INT -- "-$GYM_PID"
    wait_until grep -q 'SIGINT has not reached the command' "$SCRATCH/err"
    cloud_clear_faults
    go
    wait_until said "done"
    wait "$GYM_PID"
    assert_nothing_left
}

@test "two outputs that are written at once both arrive" {
    only_in_soak
    run -0 --separate-stderr timeout -k 5 60 gym run -q -- \
        bash -c 'for i in {1..1000}; do echo "$i"; echo "$i" >&2; sleep 0.004; done' </dev/null
    assert_equal "$output" "$(seq 1000)"
    assert_equal "$stderr" "$(seq 1000)"
}

@test "a command whose reader has gone meets a broken pipe, and keeps its other output and its status" {
    local script='trap "" PIPE; while echo y; do sleep 0.01; done 2>/dev/null; echo after >&2; exit 4'
    run -4 --separate-stderr bash -o pipefail -c 'gym run -q -- sh -c "$1" | head -1' - "$script"
    assert_equal "$output $stderr" "y after"
    [[ ${SOAK-} ]] || return 0
    cloud_use_busybox
    run -141 bash -o pipefail -c 'gym run -q -- yes | head -1'
    run -141 bash -o pipefail -c 'gym run -q -- sh -c "yes >&2" 2>&1 >/dev/null | head -1'
}

@test "input around a broken stream arrives whole, or the command is stopped" {
    only_in_soak
    seq 100000 >"$SCRATCH/in"
    gym run -q -- sh -c "read -r _; echo ready; $AWAIT_GO; wc -l" <"$SCRATCH/in" \
        >"$SCRATCH/out" 2>"$SCRATCH/err" 3>&- &
    GYM_PID=$!
    wait_until said ready
    cloud_drop_streams
    if [[ $CLOUD == e2b ]]; then
        go
        finish 0
        said 99999
    else
        finish 125
        assert_contains "$(<"$SCRATCH/err")" "input may not have reached"
    fi
    assert_nothing_left
}

@test "a terminal that dies without a status is not asked for again" {
    only_in_soak
    run -125 script -qec "gym run -q -- sh -c 'kill -KILL \$PPID'" /dev/null </dev/null
    assert_contains "$output" "cut off"
    assert_equal "$(cloud_count_requests '/Connect$')" 0
}

@test "Ctrl-C does not wait for the first upload, and more of them do not wait for the cloud" {
    only_in_soak
    [[ $CLOUD == e2b ]] || skip "the faults name E2B's requests"
    need_isolation
    start_until_it_hangs 'POST .*/SendInput$'
    kill -INT -- "-$GYM_PID"
    finish 130
    assert_nothing_left
    start_until_it_hangs "${CREATES[$CLOUD]}"
    wait_until interrupt_ends_gym
    finish 130
    kill -KILL "$(pgrep -x gym-remote)"
}

start_until_it_hangs() {
    cloud_forget_requests
    cloud_fault hang "$1"
    set -m
    env --default-signal gym run -- true </dev/null 2>"$SCRATCH/err" 3>&- &
    GYM_PID=$!
    set +m
    wait_until was_requested "$1"
}

was_requested() {
    (($(cloud_count_requests "$1") > 0))
}

interrupt_ends_gym() {
    kill -INT -- "-$GYM_PID" 2>/dev/null || true
    is_gone "$GYM_PID"
}

@test "a hang-up during the last fetch keeps no sandbox" {
    only_in_soak
    need_isolation
    program "$SCRATCH/opencode" '[ "$1" != --version ] || exec echo 1.19.5
        /.gym/gymsh -c "echo 1 >a; sleep 601 >/dev/null 2>&1 &"
        echo ready; until [ -e next ]; do sleep 0.05; done'
    OPENCODE_BIN=$SCRATCH/opencode gym run -q -n work prompt </dev/null >"$SCRATCH/out" \
        2>"$SCRATCH/err" 3>&- &
    GYM_PID=$!
    wait_until said ready
    local transfer sleeper
    transfer=$(pgrep -x gym-transfer)
    sleeper=$(pgrep -fx 'sleep 601')
    kill -STOP "$transfer"
    touch next
    wait_until is_gone "$sleeper"
    kill -HUP "$GYM_PID"
    kill -CONT "$transfer"
    wait "$GYM_PID" || true
    assert_file "$SESSIONS/work/upper/a" 1
    assert_nothing_left
}

@test "a rate limit, a server's error and a lost answer make one sandbox; a bad key ends the run" {
    cloud_fault 429:0 "${CREATES[$CLOUD]}"
    cloud_fault 503 "${CREATES[$CLOUD]}"
    cloud_fault lost "${CREATES[$CLOUD]}"
    inside true
    assert_nothing_left
    export "${KEYS[$CLOUD]}=${!KEYS[$CLOUD]}x"
    run -125 as_opencode '/.gym/gymsh -c true; sleep 600'
    assert_contains "$output" "${KEYS[$CLOUD]}"
    assert_nothing_left
}

@test "an account that cannot close the network stops gym, which names --network" {
    [[ $CLOUD == daytona ]] || skip "every account of $CLOUD can"
    cloud_refuse_policies
    run -125 inside 'touch ran'
    assert_contains "$output" --network
    assert_nothing_left
    inside true --network
}

@test "an expired sandbox fails the command that ran in it, and is made again for the next" {
    program "$SCRATCH/opencode" '[ "$1" != --version ] || exec echo 1.19.5
        /.gym/gymsh -c "echo kept >a"; echo ready; until [ -e next ]; do sleep 0.05; done
        /.gym/gymsh -c "cat a; echo begun; sleep 600" || echo "status $?"
        /.gym/gymsh -c "cat a"'
    OPENCODE_BIN=$SCRATCH/opencode gym run -q -n work prompt </dev/null >"$SCRATCH/out" \
        2>"$SCRATCH/err" 3>&- &
    GYM_PID=$!
    wait_until said ready
    cloud_expire
    touch next
    wait_until said begun
    cloud_expire
    finish 0
    assert_equal "$(xargs <"$SCRATCH/out")" "ready kept begun status 125 kept"
    assert_contains "$(<"$SCRATCH/err")" "has expired while the command ran"
    assert_nothing_left
}

@test "after a kill of gym its helpers fetch and delete, and after theirs the next command does" {
    need_isolation
    start_run 'echo 1 >a; echo ready; sleep 600' -n work
    kill -KILL -- "-$GYM_PID"
    finish 137
    wait_until cloud_has 0
    wait_until gymfs fsck -n work
    assert_file "$SESSIONS/work/upper/a" 1
    start_run 'echo 2 >b; echo ready; sleep 600' -n work
    kill_everything
    cloud_has 1
    run -0 gym status -n work
    assert_file "$SESSIONS/work/upper/b" 2
    assert_nothing_left
}

@test "a failed last fetch keeps and names the sandbox, until a later run fetches or a discard deletes" {
    run -125 gym run -n work --discard --max-file-size 4K -- sh -c 'head -c 5000 /dev/zero >big'
    assert_contains "$output" "the sandbox $(remote_id) is kept"
    assert_contains "$output" "gym resume -n work"
    run -0 gym status -n work --json
    assert_json .spent false
    gym merge -n work
    gym gc
    cloud_has 1
    gym limit -n work --max-file-size 1M
    program "$SCRATCH/opencode" '[ "$1" != --version ] || exec echo 1.19.5; wc -c <big'
    OPENCODE_BIN=$SCRATCH/opencode run -0 gym resume -q -n work </dev/null
    assert_contains "$output" 5000
    assert_nothing_left
    run -125 gym run -n other --max-file-size 4K -- sh -c 'head -c 5000 /dev/zero >big'
    mv "$SESSIONS/other" "$SCRATCH"
    run -0 gym list
    assert_contains "$output" "may be billed"
    mv "$SCRATCH/other" "$SESSIONS"
    run -0 gym discard -y -n other
    assert_contains "$output" "cannot be restored"
    assert_nothing_left
    gym restore -n other
    inside 'test ! -e big' -n other
}

@test "a kept sandbox stays kept through a failed take-over, and gym says if it could not ask for that" {
    only_in_soak
    [[ $CLOUD == daytona ]] || skip "the faults name Daytona's requests"
    run -125 gym run -n work --max-file-size 4K -- sh -c 'head -c 5000 /dev/zero >big'
    cloud_fault 400 'network-settings$' -1
    run -125 gym run -n work -- true
    refute_contains "$output" "30 minutes"
    cloud_pass_time 3600
    cloud_has 1
    cloud_fault 400 '/ttl/10080$' -1
    run -125 gym run -n work -- true
    assert_contains "$output" "may delete it within 30 minutes"
}

@test "a sandbox that another key does not see stays on record" {
    only_in_soak
    run -125 gym run -n work --max-file-size 4K -- sh -c 'head -c 5000 /dev/zero >big'
    gym limit -n work --max-file-size 1M
    # A second mock stands for the other account.
    (
        cloud_setup "$CLOUD"
        trap cloud_teardown EXIT
        run -125 gym run -n work -- true
        assert_contains "$output" "was made with another key"
    )
    gym run -n work -- test -s big
    assert_nothing_left
}

@test "a sprite that appears after its create has failed is deleted by the next command" {
    only_in_soak
    [[ $CLOUD == sprites ]] || skip "$CLOUD deletes it by itself"
    cloud_fault reset "${CREATES[$CLOUD]}"
    run -125 inside true
    curl -sSf -H "Authorization: Bearer $SPRITES_TOKEN" "$SPRITES_API_URL/v1/sprites" \
        --json "{\"name\": \"$(ls "$XDG_STATE_HOME/gym/remote")\"}"
    gym list
    assert_nothing_left
}

@test "a sandbox that cannot be deleted at exit is deleted by the next command" {
    only_in_soak
    cloud_fault 500 '^DELETE .*(sandbox|sprite)[a-z]*/[^/]*$' -1
    run -0 inside true
    assert_contains "$output" "the next gym command deletes it"
    cloud_clear_faults
    gym list
    assert_nothing_left
}

@test "gym shell is a terminal, with Ctrl-C, its size, the user's edits and a broken connection" {
    terminal_setup
    enter 'gym shell -n work'
    see '^\(gym\) '
    enter 'sh -c "echo sleeping-$((1 + 1)); sleep 600"'
    see sleeping-2
    terminal send-keys C-c
    put edit "from the host"
    terminal resize-window -x 120 -y 40
    enter 'cat edit; until [ "$(stty size)" = "40 120" ]; do sleep 0.05; done; echo resized | tee made'
    see '^from the host'
    see '^resized'
    wait_until test -e "$SESSIONS/work/upper/made"
    cloud_drop_streams
    wait_until type_and_see 'echo back-$((1 + 1))' '^back-2'
    enter 'exit 3'
    see 'gym merge'
    assert_nothing_left
}

# Keys that are typed while the connection is down may be lost.
type_and_see() {
    enter "$1"
    shows "$2"
}

@test "gym doctor makes a sandbox, sends a file both ways, and deletes it" {
    put secret-of-the-project
    run -0 gym doctor --mode "$CLOUD"
    assert_contains "$output" "ok    a trial run in $CLOUD mode"
    assert_equal "$(cloud_count_requests "${CREATES[$CLOUD]}")" 1
    assert_nothing_left
    export "${KEYS[$CLOUD]}=${!KEYS[$CLOUD]}x"
    run -1 gym doctor --mode "$CLOUD"
    assert_contains "$output" "${KEYS[$CLOUD]}"
}
