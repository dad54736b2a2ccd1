#!/usr/bin/env bats
# Files on the standard streams of gym run.
# shellcheck disable=SC2016 # The sandbox expands the dollars.

bats_load_library run.bash

@test "two files that take much output are only added to, also through init's descriptors" {
    local log=$SCRATCH/log
    echo old | tee "$log" >"$log.err"
    inside 'seq 100000; echo new >/dev/stderr; (: >/proc/1/fd/1) 2>/dev/null || :' \
        >>"$log" 2>>"$log.err"
    cmp "$log" <(echo old && seq 100000)
    assert_file "$log.err" $'old\nnew'
}

@test "output that cannot be written fails the run" {
    : >"$SCRATCH/log"
    run -125 bash -c 'gym run -q -- echo lost 1<"$SCRATCH/log"'
    assert_contains "$output" "cannot pass on the command's standard output"
}

@test "an input that no mount can protect is read through a pipe, up to where the command stops" {
    seq 100000 >"$SCRATCH/list"
    {
        run -0 --separate-stderr inside 'read -r line; echo $line' --mode directory
        read -r next
    } <"$SCRATCH/list"
    assert_equal "$output $next" "1 2"
    run -0 inside 'wc -l; echo changed >/dev/stdin' 0<>"$SCRATCH/list"
    assert_equal "$output" 100000
    inside 'cat >/dev/null; : >/dev/stdin' --mode directory <"$SCRATCH/list"
    cmp "$SCRATCH/list" <(seq 100000)
}
