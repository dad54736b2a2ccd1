#!/usr/bin/env bats
# What a careless caller leaves to gym and gymfs.

bats_load_library common.bash

@test "gymfs mounts with its standard streams closed" {
    need_fuse
    echo old >file
    gymfs mount . "$SCRATCH/view" -n quiet <&- >&- 2>&- 3>&-
    echo new >"$SCRATCH/view/file"
    gymfs unmount "$SCRATCH/view"
    gym merge <&- >&- 2>&-
    assert_file file new
    gymfs fsck -n quiet
}

@test "git runs although SIGCHLD is ignored" {
    need_fuse
    echo old >file
    git_init
    gymfs mount . "$SCRATCH/view" 3>&-
    echo new >"$SCRATCH/view/file"
    run -0 env --ignore-signal=CHLD gym diff
    assert_contains "$output" $'-old\n+new'
}
