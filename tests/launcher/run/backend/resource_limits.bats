#!/usr/bin/env bats
# --max-memory and --max-processes. Each runaway here is small, and ends by itself.
# for each MODE: process directory none docker
# shellcheck disable=SC2016,SC2154 # The command expands the scripts; bats sets $stderr.

bats_load_library podman.bash

setup_file() {
    [[ $MODE != docker ]] || engine_setup dd head seq sleep
}

teardown_file() {
    engine_teardown
}

setup() {
    if [[ $MODE == docker ]]; then container_setup; else common_setup; fi
    need_fuse
}

# limited SCRIPT OPTION...
limited() {
    run -0 --separate-stderr gym run --mode "$MODE" "${@:2}" -- bash -c "$1"
}

# dd fills its buffer, and then waits for a reader.
HOLD='hold() { dd if=/dev/zero bs=$1 count=1 status=none > >(sleep $2); }'

@test "the process that passes the limit on memory dies, and the rest goes on" {
    limited "$HOLD"'; hold 4M 600 & hold 150M 30; echo $?
        kill $! && echo alive >after && cat after' \
        --max-memory 80M
    assert_equal "$output" $'137\nalive'
    assert_contains "$stderr" "memory limit of 80 MiB"
    assert_contains "$stderr" "--max-memory"
}

@test "files in memory count" {
    [[ $MODE == process || $MODE == docker ]] || skip "its /tmp is on the host"
    limited "$HOLD"'; head -c 35M /dev/zero >/tmp/a; hold 55M 30; echo $?
        head -c 35M /dev/zero >/tmp/b || echo full' --max-memory 80M
    assert_equal "$output" $'137\nfull'
}

@test "the process that starts too many dies with them, and the rest goes on" {
    limited 'sleep 600 & bash -c "for i in {1..60}; do sleep 60 & done; wait" 2>/dev/null
        echo $?; kill $! && echo alive' --max-processes 20
    assert_equal "$output" $'137\nalive'
    assert_contains "$stderr" "limit of 20 processes"
}

@test "a command has all of its processes, and gym says so if it gives up at the limit" {
    limited 'sleep 0.2; for i in {1..9}; do sleep 60 & done; echo all' --max-processes 10
    assert_equal "$output" all
    refute_contains "$stderr" fork
    run gym run --mode "$MODE" --max-processes 10 -- sh -c \
        'sleep 0.2; for i in $(seq 20); do sleep 60 & done; wait'
    assert_contains "$output" "limit of 10 processes"
}

@test "within the limits, nothing is killed or said" {
    limited "$HOLD"'; x=$(seq 1000000); for i in {1..10}; do (sleep 0.5; :) & done; wait; echo ok' \
        --max-memory 80M --max-processes 30
    assert_equal "$output" ok
    [[ $stderr != *--max-* ]]
}

@test "a command that joins has limits of its own" {
    [[ $MODE == process ]] || skip "only this mode joins"
    mkfifo "$SCRATCH/hold"
    gym run -q -n work -- bash -c 'echo ready; cat' <"$SCRATCH/hold" >"$SCRATCH/out" 3>&- &
    exec 7>"$SCRATCH/hold"
    wait_until grep -q ready "$SCRATCH/out"
    limited "$HOLD"'; hold 150M 30; echo $?' -n work --max-memory 80M
    assert_equal "$output" 137
    assert_contains "$stderr" "memory limit of 80 MiB"
    exec 7>&-
    wait $!
}

@test "gym doctor names the method" {
    [[ $MODE != docker ]] || skip "the trial needs another image"
    run gym doctor --mode "$MODE"
    assert_contains "$output" "limits on memory and processes, by ${TEST_CGROUP:+a cgroup}"
}
