#!/usr/bin/env bats
# Commands that wait for each other.

bats_load_library run.bash

teardown() {
    [[ -z ${HOLDER-} ]] || kill -KILL "$HOLDER" 2>/dev/null || true
    common_teardown
}

# suspend_holder PATH: $HOLDER is a suspended process that has that lock.
suspend_holder() {
    python3 -c 'import fcntl, os, signal, sys
fcntl.flock(os.open(sys.argv[1], os.O_RDONLY), fcntl.LOCK_EX)
os.kill(os.getpid(), signal.SIGSTOP)' "$1" 3>&- &
    HOLDER=$!
    wait_until is_stopped "$HOLDER"
}

@test "another program's lock on the project holds up nothing" {
    flock . gym run -q -n work -- touch a
    flock . gym merge
    flock . gym undo
    flock . gym discard -y
}

@test "a suspended merge holds up only other merges, and is named" {
    inside 'touch a' -n first
    gym merge
    suspend_holder "$XDG_STATE_HOME"/gym/locks/*
    inside true
    inside 'touch b' -n dropped
    gym discard -y -n dropped
    inside 'touch b' -n second
    gym merge -n second 2>"$SCRATCH/said" 3>&- &
    wait_until grep -q "waiting for another.*process $HOLDER (.*python3.*suspended" "$SCRATCH/said"
    assert_missing b
    kill -CONT "$HOLDER"
    wait $!
    test -f b
}

@test "the end of a run waits for a command that is at work on its session" {
    start_run 'echo ready; sleep 600' -n work --discard
    suspend_holder "$SESSIONS/work/work"
    kill "$GYM_PID"
    wait_until grep -q "waiting for another gym command in session work" "$SCRATCH/err"
    test -d "$SESSIONS/work"
    kill -CONT "$HOLDER"
    finish 143
    assert_no_session
}

@test "a signal ends a run's wait for another command, and the session stays" {
    start_run 'touch a; echo ready; sleep 600' -n work --discard
    suspend_holder "$SESSIONS/work/work"
    kill "$GYM_PID"
    wait_until grep -q "waiting for another" "$SCRATCH/err"
    kill "$GYM_PID"
    finish 143
    test -f "$SESSIONS/work/upper/a"
}

@test "a suspended daemon is named, and a signal ends a merge that waits for it" {
    start_run 'touch a; echo ready; sleep 600 & wait' -n work
    daemon=$(daemon_pid)
    kill -STOP "$daemon"
    gym merge 2>"$SCRATCH/said" 3>&- &
    wait_until grep -q "process $daemon, which is suspended" "$SCRATCH/said"
    kill $!
    wait $! || assert_equal $? 143
    assert_missing a
    kill -CONT "$daemon"
    gym merge
    test -f a
}

@test "the end of a run does not wait for ever for a suspended daemon" {
    start_run 'touch a; cd /; echo ready; exec sleep 600' -n work
    kill -STOP "$(daemon_pid)"
    kill "$GYM_PID"
    finish 143
    test -f "$SESSIONS/work/upper/a"
}
