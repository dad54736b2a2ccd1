#!/usr/bin/env bats
# What a full quota leaves of a file is not merged unasked.

bats_load_library common.bash
bats_load_library review.bash

cut_short() {
    gym status --json | jq -r '.changes[] | select(.cut_short).path'
}

@test "a file that a quota emptied or cut short is held back, until it is rewritten or named" {
    for name in dir/{emptied,cut,rewritten} fine; do put "$name"; done
    start_session work --max-disk 8K
    agent 'put fine new; head -c 20000 /dev/zero | dd of=dir/cut bs=4092 iflag=fullblock || true
        head -c 4 /dev/zero >filler; ! echo new >dir/emptied; ! echo new >dir/rewritten; rm filler'
    stop_session
    assert_equal "$(cut_short)" $'dir/cut\ndir/emptied\ndir/rewritten'
    assert_contains "$(gym status)" "dir/emptied  (cut short"
    run -0 gym merge . dir
    assert_contains "$output" "Held back as cut short"
    assert_equal "$(cat fine dir/*)" $'new\ndir/cut\ndir/emptied\ndir/rewritten'

    start_session
    agent 'put dir/rewritten new'
    gym merge
    gym merge dir/emptied
    assert_equal "$(cat dir/*)" $'dir/cut\nnew'
    gym undo
    assert_equal "$(cut_short)" $'dir/cut\ndir/emptied'
}

@test "a file that a quota cut short does not go on a branch" {
    put file
    git_init
    start_session work --max-file-size 1K
    agent 'put other; ! seq 1000 >file'
    run -0 gym branch
    assert_contains "$output" $'cut them short:\n  file'
    assert_equal "$(git diff --name-only HEAD gym/work)" other
}

@test "a file that was deleted to be made anew, which a quota refused, is held back" {
    put file
    start_session work --max-files 1
    agent 'put other; rm file; ! put file new'
    assert_equal "$(cut_short)" file
    gym merge
    assert_lines file file
    agent 'put file new'
    assert_merges
}
