#!/usr/bin/env bats
# One of a run's processes is killed while the command and the host are both at work.
# shellcheck disable=SC2016 # The sandbox expands the scripts.

bats_load_library run.bash

MODES=(process directory)

teardown() {
    # Only this frees a daemon that a failed test has left stuck in the kernel.
    [[ -z ${ABORT-} ]] || echo 1 >&"$ABORT" || true
    rm -f "$SCRATCH/editing"
    common_teardown
}

# It counts in a file, and prints each number once that is written.
COUNTER='echo ready; for ((n = 1; ; n++)); do
    cat shared >/dev/null; echo $n >>count || exit; echo $n
done'

edit_on_host() {
    while [[ -e $SCRATCH/editing ]]; do
        echo edit >shared
        sleep 0.002
    done
}

# start_counting MODE: $SCRATCH is in the arguments of each process of gym's own.
start_counting() {
    touch shared "$SCRATCH/editing"
    edit_on_host 3>&- &
    EDITOR_PID=$!
    start_run "rm -f count; $COUNTER" --mode "$1" -n work --publish 0:3000 --env "MARK=$SCRATCH"
    wait_until said $((1 + RANDOM % 40))
}

nothing_is_left() {
    ! pgrep -f -r R,S,D,T,t "$SCRATCH|$COUNTER_MARK" >/dev/null &&
        ! grep -qF "$SCRATCH" /proc/self/mounts &&
        [[ -z $(ls -A "$TMPDIR/gym-$EUID" 2>/dev/null) ]]
}
COUNTER_MARK='^bash -c rm -f count;'

# assert_resumes MODE
assert_resumes() {
    rm "$SCRATCH/editing"
    wait "$EDITOR_PID"
    wait_until nothing_is_left
    gymfs fsck -n work
    local told
    told=$(tail -n 1 "$SCRATCH/out")
    assert_equal "$(inside "head -n $told count" --mode "$1" -n work)" "$(seq "$told")"
    assert_equal "$(ls -A)" shared
}

# in_each_mode FUNCTION
in_each_mode() {
    need_isolation
    local seed mode
    for seed in $(seeds 1 25); do
        RANDOM=$seed
        for mode in "${MODES[@]}"; do
            start_counting "$mode"
            "$1" "$mode"
            assert_resumes "$mode"
        done
    done
}

kill_gym() {
    kill -KILL "$GYM_PID"
    finish 137
}

kill_daemon_of_run() {
    kill -KILL "$(pgrep -P "$GYM_PID" -f "serve --session-dir $SESSIONS/work ")"
    finish 125
    assert_contains "$(<"$SCRATCH/err")" "gymfs, which serves the view, died: Killed"
}

is_refused() {
    ! (: <>"/dev/tcp/127.0.0.1/$1") 2>/dev/null
}

kill_gateway() {
    local port
    port=$(grep -oP '(localhost|127.0.0.1):\K\d+' "$SCRATCH/err" | head -n 1)
    refute is_refused "$port"
    kill -KILL "$(pgrep -P "$GYM_PID" -x gym-gateway)"
    wait_until is_refused "$port"
    wait_until said $(($(tail -n 1 "$SCRATCH/out") + 2))
    kill "$GYM_PID"
    finish 143
    assert_contains "$(<"$SCRATCH/err")" "network gateway died (Killed)"
}

@test "after a kill of gym nothing is left, and the session resumes" {
    in_each_mode kill_gym
}

@test "a kill of the daemon ends the command, leaves nothing, and the session resumes" {
    in_each_mode kill_daemon_of_run
}

@test "the command outlives a kill of the gateway, nothing is left, and the session resumes" {
    in_each_mode kill_gateway
}

@test "after a kill of the proxy, a connection is refused at once" {
    start_run 'connect() { : <>"/dev/tcp/127.0.0.1/${HTTP_PROXY##*:}"; }
           connect && echo ready; while connect; do sleep 0.02; done' --timeout 1m
    kill -KILL "$(pgrep -P "$GYM_PID" -x gym-gateway)"
    finish 0
    assert_contains "$(<"$SCRATCH/err")" "Connection refused"
}

is_held_up() {
    ps -Lo stat= -p "$1" | grep -q ^D
}

# keep_abort_switch INIT: opens the switch of the view that this process is in.
keep_abort_switch() {
    local connection
    assert_contains "$(stat -fc %T "/proc/$1/cwd/")" fuse
    connection=$(stat -Lc %Ld "/proc/$1/cwd")
    mkdir -p "$SCRATCH/fusectl"
    mount -t fusectl none "$SCRATCH/fusectl"
    exec {ABORT}>"$SCRATCH/fusectl/$connection/abort"
    umount --lazy "$SCRATCH/fusectl"
}

# As in test_kill_in_invalidate.c: the write holds a page while its copy-up stalls.
@test "the daemon can be killed while it waits to drop a page" {
    only_as_root
    need_isolation
    local mode init daemon
    for mode in "${MODES[@]}"; do
        rm -f go "$SCRATCH"/{on,injected,out}
        head -c 4M /dev/zero >file
        "$GYM_BUILD/tests/fault" --in gymfs --while "$SCRATCH/on" --log "$SCRATCH/injected" stall 2 \
            gym run --mode "$mode" -n work --env "MARK=$SCRATCH" -- bash -c '
                touch work; head -c 1 file >/dev/null; echo ready
                until [[ -e go ]]; do sleep 0.02; done
                echo | dd of=file bs=1 seek=4000000 conv=notrunc' \
            </dev/null >"$SCRATCH/out" 2>"$SCRATCH/err" 3>&- &
        GYM_PID=$!
        wait_until said ready
        init=$(pgrep -P "$(pgrep -P "$GYM_PID")" -x init)
        daemon=$(pgrep -f "serve --session-dir $SESSIONS/work " -P "$(pgrep -P "$GYM_PID")")
        keep_abort_switch "$init"
        touch "$SCRATCH/on" go
        wait_until test -e "$SCRATCH/injected"
        echo more >>file
        wait_until is_held_up "$daemon"
        kill -KILL "$daemon"
        wait_until is_gone "$GYM_PID"
        finish 125
        wait_until nothing_is_left
        inside "test -f work && test \$(stat -c %s file) = $(stat -c %s file)" -n work
    done
}
