#!/usr/bin/env bats
# The benchmark, at a size where its times mean nothing.
# shellcheck disable=SC2154 # bats sets $stderr.

bats_load_library common.bash

setup() {
    common_setup
    need_fuse
    need_command fuse-overlayfs
    need_command bwrap
}

bench() {
    python3 -B "$GYM_SOURCE/tests/bench" --files 40 --rounds 1 --keep "$SCRATCH/kept" "$@"
}

verdicts() {
    grep -cE '\| (met|\*\*missed\*\*) \|' <<<"$output"
}

@test "every row is measured and judged, and only the projects are left" {
    only_as_user
    run -0 --separate-stderr bench table startup scale daemon review history
    assert_contains "$output" "| Work | Time on "
    assert_contains "$output" "geometric mean"
    assert_equal "$(verdicts)" 42
    assert_equal "$(find "$SCRATCH/kept" -maxdepth 1 -name 'gym-bench-*')" ""

    run -0 --separate-stderr bench untar
    refute_contains "$stderr" generating
    assert_equal "$(verdicts)" 3
}

@test "opencode does the same task with and without the sandbox" {
    only_as_user
    only_in_soak
    need_opencode
    run -0 --separate-stderr bench agent
    assert_equal "$(verdicts)" 2
}

@test "each cloud's round trips and bytes are measured" {
    only_as_user
    only_in_soak
    run -0 --separate-stderr bench remote
    assert_equal "$(verdicts)" 6
}

@test "output that differs between file systems fails the run" {
    mkdir "$SCRATCH/bin"
    printf '#!/bin/sh\nstat --file-system --format %%T .\n' >"$SCRATCH/bin/rg"
    chmod +x "$SCRATCH/bin/rg"
    PATH=$SCRATCH/bin:$PATH run -1 --separate-stderr bench rg
    assert_contains "$stderr" "prints something else on overlayfs than on the disk"
    assert_equal "$(verdicts)" 0
}

@test "an unknown job is refused with the known ones" {
    run -2 bench untra
    assert_contains "$output" "no group or job 'untra' among: table git-status"
}
