#!/usr/bin/env bats
# Twenty sessions on one project.
# shellcheck disable=SC2016 # The sandbox expands the dollars.

bats_load_library run.bash

COUNT=20

all_wait() {
    [[ $(cat "$SCRATCH"/*.out | grep -cx ready) == "$COUNT" ]]
}

# Starts them all at once, with names of gym's choice. Each runs SCRIPT with its number as $0, and
# stays until the project has a file "go".
start_all() {
    local i
    for i in $(seq $COUNT); do
        gym run "${@:2}" -- sh -ec "$1"'; echo ready; until test -e go; do sleep 0.2; done' "$i" \
            </dev/null >"$SCRATCH/$i.out" 2>"$SCRATCH/$i.err" 3>&- &
        PIDS+=($!)
    done
    wait_until all_wait || fail "$(cat "$SCRATCH"/*.err)"
}

finish_all() {
    local pid
    touch go
    for pid in "${PIDS[@]}"; do
        wait "$pid" || fail "$(cat "$SCRATCH"/*.err)"
    done
    PIDS=()
}

teardown() {
    [[ -z ${PIDS[*]-} ]] || kill "${PIDS[@]}"
    common_teardown
}

@test "twenty sessions run side by side, and merge one after another" {
    local name
    seq $((COUNT * 10)) >shared
    git_init
    start_all 'echo $0 >own-$0; sed -i "s/^${0}0\$/&: edited/" shared; git commit -qam $0' \
        --publish 0:3000
    run -0 gym list --json
    assert_json '[.[] | select(.running) | .name] | unique | length' $COUNT
    assert_equal "$(grep -oh 'http://.*' "$SCRATCH"/*.err | sort -u | wc -l)" $COUNT

    # Half of them while all still run, and the rest once all have ended.
    mapfile -t names < <(json '.[].name')
    for name in "${names[@]:0:COUNT/2}"; do gym merge -n "$name"; done
    finish_all
    for name in "${names[@]:COUNT/2}"; do gym merge -n "$name"; done

    assert_equal "$(cat own-* | sort -n)" "$(seq $COUNT)"
    assert_file shared "$(seq $((COUNT * 10)) | sed 's/.*0$/&: edited/')"
    # How long the last of them waits for its turn depends on the machine.
    assert_equal "$(grep -h gym: "$SCRATCH"/*.err | grep -v 'waiting for another')" ""
}

@test "sessions that come and go never look damaged to gym list" {
    local pid
    for _ in $(seq 8); do
        bash -ec 'for _ in 1 2 3; do gym run -q -- true; done' 2>/dev/null 3>&- &
        PIDS+=($!)
    done
    for pid in "${PIDS[@]}"; do
        until is_gone "$pid"; do
            run -0 gym list --all --json
            assert_json 'all(.available)' true
        done
        wait "$pid"
    done
    PIDS=()
}
