#!/usr/bin/env bats
# A rewind, a fork or a checkpoint that is killed, or fails, at each of its calls in turn.

bats_load_library common.bash
bats_load_library review.bash

# In memory where that can be had, since the disk takes long to sync and to delete.
setup() {
    [[ -z ${TEST_ISOLATED-} ]] || TMPDIR=/mnt
    common_setup
    start_with_every_step
    OLD=$(gym diff 2>/dev/null)
    gym checkpoint
    agent 'put edited newer; echo more >>new/a; mv there again; rm -r file-dir; put old/deep/a back
           ln again twin; chmod -x script; rm binary'
    stop_session
    NEW=$(gym diff 2>/dev/null)
    cp -a "$SESSIONS" "$SCRATCH/saved"
}

# at_each_call MODE EVERY CHECK ARGUMENT...: at every EVERYth call, and in the soak at each.
at_each_call() {
    local at status=0 step
    step=$(quick_or_soak "$2" 1)
    for ((at = 1; status != 77; at += step)); do
        chmod -R u+w "$SESSIONS"
        rm -r "$SESSIONS"
        cp -a "$SCRATCH/saved" "$SESSIONS"
        status=0
        "$GYM_BUILD/tests/fault" "$1" "$at" gym "${@:4}" &>"$SCRATCH/said" || status=$?
        "$3" "$status" || fail "after $1 at call $at: $(<"$SCRATCH/said")"
    done
    ((at > 2 * step))
}

diff_of() {
    gym diff -n "$@" 2>/dev/null
}

has_both_checkpoints() {
    gym rewind -n work 1 >/dev/null && assert_equal "$(diff_of work)" "$OLD" &&
        gym rewind -n work 2 >/dev/null && assert_equal "$(diff_of work)" "$NEW"
}

is_rewound_or_not() {
    local now
    now=$(diff_of work)
    [[ $now == "$OLD" || ($now == "$NEW" && $1 != 77) ]] && has_both_checkpoints
}

is_forked_or_not() {
    assert_equal "$(diff_of work)" "$NEW" || return
    [[ -e $SESSIONS/other ]] || gym fork -n work --at 1 other >/dev/null || return
    assert_equal "$(diff_of other)" "$OLD"
}

@test "a rewind that is killed leaves the old files or the new ones" {
    at_each_call kill 11 is_rewound_or_not rewind 1
}

@test "a rewind whose write fails loses neither state" {
    at_each_call fail 23 has_both_checkpoints rewind 1
}

@test "a fork that is killed, or fails, leaves a whole session or none" {
    at_each_call kill 29 is_forked_or_not fork --at 1 other
    at_each_call full 47 is_forked_or_not fork --at 1 other
}

@test "a checkpoint that is killed leaves the others as they were" {
    at_each_call kill 3 has_both_checkpoints checkpoint -m label
}
