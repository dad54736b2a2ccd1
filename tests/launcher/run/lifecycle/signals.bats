#!/usr/bin/env bats
# Signals, the time limit, and what is left when one of the processes dies.
# shellcheck disable=SC2016 # The sandbox expands the scripts.

bats_load_library run.bash

# Prints each signal that arrives, and exits at ALRM.
LISTENER='exec python3 -uc "
import signal
heard = {signal.Signals[\"SIG\" + n] for n in \"INT TERM HUP QUIT WINCH USR1 USR2 ALRM\".split()}
signal.pthread_sigmask(signal.SIG_BLOCK, heard)
print(\"ready\")
while (got := signal.sigwait(heard)) != signal.SIGALRM:
    print(got.name[3:])
"'

@test "a signal to gym's process group reaches the command once, and not the daemon" {
    start_run "$LISTENER"
    local signals=(INT TERM HUP QUIT WINCH USR1 USR2) signal
    for signal in "${signals[@]}"; do
        kill -"$signal" -- "-$GYM_PID"
        wait_until said "$signal"
    done
    kill -ALRM "$GYM_PID"
    finish 0
    assert_file "$SCRATCH/out" "$(printf '%s\n' ready "${signals[@]}")"
}

@test "the command inherits ignored signals, and no blocked ones" {
    run -0 env --ignore-signal=HUP gym run -q -- grep -E '^Sig(Blk|Ign)' /proc/self/status
    assert_equal "$output" "$(env --ignore-signal=HUP grep -E '^Sig(Blk|Ign)' /proc/self/status)"
}

@test "a signal to the command's own process group stays in the sandbox" {
    run -0 setsid -w bash -c 'gym run -q -- sh -c "kill -TERM 0"; echo "survived $?"'
    assert_equal "$output" "survived 143"
}

@test "the time limit kills a command that ignores TERM" {
    outlasts 'trap "" TERM' -n work
    assert_equal "$(ls "$SESSIONS")" work
}

@test "a command cannot outlast the time limit by stopping itself" {
    run -124 setsid -w gym run --timeout 1s -- sh -c 'kill -STOP $$'
}

@test "orphans are reaped" {
    inside 'pid=$(sh -c "true & echo \$!"); while [ -e /proc/$pid ]; do sleep 0.01; done' \
        --timeout 30s
}

@test "a kill of gym alone ends each of its processes, and the session can be continued" {
    start_run 'touch a; setsid sleep 600 & echo ready; sleep 600' -n work
    init=$(pgrep -P "$GYM_PID" -x init)
    pids=$(pgrep -P "$GYM_PID,$init")
    kill -KILL "$GYM_PID"
    finish 137
    for pid in $pids; do
        wait_until is_gone "$pid"
    done
    inside 'test -f a' -n work
}

@test "TERM for the daemon ends the command, and its work is kept" {
    start_run 'touch a; echo ready; sleep 600' -n work
    kill -TERM "$(daemon_pid)"
    finish 125
    assert_contains "$(<"$SCRATCH/err")" "gymfs, which serves the view"
    inside 'test -f a' -n work
}

@test "gym ends even if a process of the host holds the view open" {
    touch a
    start_run 'echo ready; exec sleep 600'
    command=$(pgrep -P "$(pgrep -P "$GYM_PID" -x init)")
    exec 8<"/proc/$command/cwd/a"
    kill "$GYM_PID"
    finish 143
    exec 8<&-
}

@test "a time limit warns a minute ahead" {
    start_run 'echo ready; sleep 600 & wait' --timeout 60100
    wait_until grep -q 'ends the command in one minute' "$SCRATCH/err"
    kill "$GYM_PID"
    finish 143
}
