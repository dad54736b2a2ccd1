# A session has one daemon and one project, and one that cannot be trusted is left as it is.

bats_load_library common.bash
bats_load_library gymfs.bash

make_session() {
    mkdir dir
    touch dir/{1..20}
    mount_view
    rm "$VIEW"/dir/1*
    mv "$VIEW/dir" "$VIEW/moved"
    echo precious >"$VIEW/moved/work"
    gymfs unmount "$VIEW"
}

# assert_refused WORD: mount and fsck both fail with that word, and write nothing.
assert_refused() {
    local before
    before=$(exact_state "$SESSION")
    run -1 mount_view
    assert_contains "$output" "$1"
    run -1 gymfs fsck -n work
    assert_contains "$output" "$1"
    assert_equal "$(mounts_on "$VIEW")" 0
    assert_equal "$(exact_state "$SESSION")" "$before"
}

@test "a session has one daemon" {
    mount_view
    echo new >"$VIEW/file"

    run -1 gymfs mount . ../second -n work 3>&-
    [[ $output =~ running|in\ use ]]
    assert_equal "$(mounts_on "$SCRATCH/second")" 0
    run -1 mount_view
    assert_equal "$(mounts_on "$VIEW")" 1
    run -1 gymfs fsck -n work
    [[ $output =~ running|in\ use ]]
    assert_file "$VIEW/file" new
    assert_equal "$(view_status .name)" work
}

@test "of several daemons that start at once, one gets the session" {
    local i starters=() winners=0
    for i in 1 2 3 4; do
        gymfs mount . "../view$i" -n work 3>&- &
        starters+=($!)
    done
    for i in "${starters[@]}"; do
        if wait "$i"; then winners=$((winners + 1)); fi
    done
    assert_equal "$winners" 1
    assert_equal "$(grep -c " $SCRATCH/view" /proc/self/mounts)" 1
}

@test "two sessions on one project do not see each other" {
    echo old >file
    mount_view
    gymfs mount . ../second -n second 3>&-
    echo first >"$VIEW/file"
    assert_file ../second/file old
    rm ../second/file
    assert_file "$VIEW/file" first
}

@test "another project's session is refused" {
    make_session
    mkdir ../other
    run -1 gymfs mount ../other "$VIEW" -n work 3>&-
    assert_contains "$output" "$PROJECT"
}

@test "a folder that is no session is refused" {
    mkdir -p "$SESSION/work"
    echo precious >"$SESSION/work/notes"
    assert_refused session
}

@test "a session from a newer gymfs is refused" {
    make_session
    assert_equal "$(jq .format "$SESSION/session.json")" 2
    jq '.format = 99' "$SESSION/session.json" >../newer
    cp ../newer "$SESSION/session.json"
    assert_refused newer
}

@test "a session with a broken description is refused" {
    make_session
    truncate -s 20 "$SESSION/session.json"
    assert_refused damaged
}

@test "a session with a wrong byte in its journal is refused" {
    make_session
    cp "$SESSION/journal" ../journal
    for offset in 0 9 40 41 42 43 100 200; do
        cp ../journal "$SESSION/journal"
        local byte
        byte=$(od -An -tu1 -j "$offset" -N1 ../journal)
        printf %b "\\0$(printf %o $((byte ^ 0x55)))" |
            dd of="$SESSION/journal" bs=1 seek="$offset" conv=notrunc status=none
        assert_refused damaged
    done

    cp ../journal "$SESSION/journal"
    mount_view
    assert_file "$VIEW/moved/work" precious
}

@test "a journal record that a kill cut short is dropped" {
    make_session
    mount_view
    rm "$VIEW/moved/2"
    kill_daemon
    truncate -s -3 "$SESSION/journal"

    gymfs fsck -n work
    mount_view
    assert_file "$VIEW/moved/work" precious
    assert_file "$VIEW/moved/2" ""
    assert_missing "$VIEW/moved/1"
}

@test "a session without its journal is refused" {
    make_session
    rm "$SESSION/journal"
    assert_refused damaged
}

@test "a session with an emptied journal is refused" {
    make_session
    : >"$SESSION/journal"
    assert_refused damaged
}

@test "a session without upper/ is refused" {
    make_session
    mv "$SESSION/upper" ../upper
    assert_refused damaged
}

@test "fsck changes nothing, even after a kill" {
    make_session
    mount_view
    echo more >"$VIEW/more"
    kill_daemon
    local before
    before=$(exact_state "$SESSION")
    gymfs fsck -n work
    assert_equal "$(exact_state "$SESSION")" "$before"
}

@test "fsck names a written file that is gone" {
    make_session
    rm "$SESSION/upper/moved/work"
    run -1 gymfs fsck -n work
    assert_contains "$output" moved/work
}

@test "fsck names a damaged merge base, and no merge builds on it" {
    seq 20 >file
    mount_view
    sed -i 1d "$VIEW/file"
    gymfs unmount "$VIEW"
    sed -i 's/^10$/01/' "$SESSION"/bases/* "$SESSION/versions"
    run -1 gymfs fsck -n work
    assert_contains "$output" "file has lost its merge base"
    echo host >>file
    run -1 gym merge
    assert_contains "$output" conflict
    assert_file file "$(seq 20 && echo host)"
    gymfs fsck --repair -n work
    gymfs fsck -n work
    assert_file "$SESSION/upper/file" "$(seq 2 20)"
}

@test "removing a session leaves what the user put in its --session-dir" {
    gymfs mount . "$VIEW" --session-dir "$SCRATCH/mine" 3>&-
    echo new >"$VIEW/file"
    gymfs unmount "$VIEW"
    echo note >"$SCRATCH/mine/notes.txt"
    gym discard -y --session-dir "$SCRATCH/mine"
    assert_equal "$(ls -A "$SCRATCH/mine")" notes.txt
}

@test "when deletions have used up a full disk's reserve, a written file can still go" {
    only_as_root
    need_isolation
    mkdir many "$SCRATCH/disk"
    (cd many && seq -f '%0200g' 8000 | xargs touch)
    mount -t tmpfs -o size=4m tmpfs "$SCRATCH/disk"
    gymfs mount . "$VIEW" --session-dir "$SCRATCH/disk/session" 3>&-
    refute head -c 5M /dev/zero >"$VIEW/filler"
    run -1 rm -r "$VIEW/many"
    assert_contains "${lines[0]}" "No space left"

    rm "$VIEW/filler"
    wait_until rm -r "$VIEW/many"
    gymfs unmount "$VIEW"
    gymfs fsck --session-dir "$SCRATCH/disk/session"
    umount "$SCRATCH/disk"
}
