#!/usr/bin/env bats
# The programs as `meson install` delivers them.

load helpers

@test "gym runs a command from any prefix, with the build folder gone" {
    need_fuse
    local prefix="$SCRATCH/my tools" build=$SCRATCH/build
    meson setup --prefix "$prefix" --buildtype plain "$build" "$GYM_SOURCE" >/dev/null
    meson compile -C "$build" gym gymfs >/dev/null
    meson install -C "$build" --no-rebuild
    rm -r "$build"
    PATH=/usr/bin:/bin

    echo old >a.txt
    run -0 --separate-stderr "$prefix/bin/gym" run -- sh -c 'echo new >a.txt; cat a.txt'
    assert_equal "$output" new
    assert_file a.txt old
    "$prefix/bin/gym" merge
    assert_file a.txt new

    "$prefix/bin/gymfs" mount . "$SCRATCH/view" 3>&-
    assert_file "$SCRATCH/view/a.txt" new
    "$prefix/bin/gymfs" unmount "$SCRATCH/view"
}
