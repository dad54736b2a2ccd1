# The host and the view at work on the same files, with no pause between them.

load helpers
load gymfs

barrier() {
    gymfs status "$VIEW" >/dev/null
}

@test "an append in the view lands after the host's" {
    echo first >log
    mount_view
    exec 7>>"$VIEW/log"
    echo host >>log
    echo view >&7
    echo again >&7
    exec 7>&-
    barrier
    assert_file "$VIEW/log" $'first\nhost\nview\nagain'
}

@test "a write to a file that the host has replaced fails rather than vanishes" {
    echo old >file
    mount_view
    cat "$VIEW/file"
    exec 7>>"$VIEW/file"
    sed -i s/old/new/ file
    barrier
    refute echo view >&7
    exec 7>&-
    assert_file "$VIEW/file" new
}

@test "an edit through one hard link shows through the other" {
    echo old >a
    ln a b
    mount_view
    cat "$VIEW/b" "$VIEW/b"
    echo new >a
    barrier
    assert_file "$VIEW/b" new
}

@test "what the session only passed through, or touched, does not outlast the host's" {
    mkdir dir
    echo kept | tee dir/file touched >/dev/null
    mount_view
    touch "$VIEW/dir/temporary" "$VIEW/touched"
    rm "$VIEW/dir/temporary"
    mv dir lib
    ln -s lib dir
    ln -sf lib/file touched
    barrier
    assert_equal "$(tree_state "$VIEW")" "$(tree_state .)"
    gymfs unmount "$VIEW"
    gymfs fsck -n work
}

@test "a database that is open in the view goes on working after a merge" {
    mount_view
    sqlite3 -bail "$VIEW/data.db" 'create table t(x)' '.system gym merge' 'insert into t values(7)'
    assert_equal "$(sqlite3 "$VIEW/data.db" 'select x from t')" 7
    assert_equal "$(sqlite3 data.db 'select count(*) from t')" 0
}

@test "renamed directories stay free of charge when something else is merged" {
    mkdir -p tree/{a,b,c,d}/{a,b,c}
    mount_view --max-files 5
    mv "$VIEW/tree" "$VIEW/moved"
    echo new >"$VIEW/file"
    gym merge file
    wait_until sh -c "gymfs status '$VIEW' --json | jq -e '.usage.files == 0'"
}

@test "a view is found whatever the kernel escapes in its paths" {
    gymfs mount . "$VIEW" --session-dir "$SCRATCH/c# \\101" 3>&-
    assert_equal "$(view_status .dir)" "$SCRATCH/c# \\101"
    gymfs unmount "$VIEW"
}
