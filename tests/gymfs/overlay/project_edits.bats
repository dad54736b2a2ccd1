# The host and the view at work on the same files, with no pause between them.

bats_load_library common.bash
bats_load_library gymfs.bash
bats_load_library strace.bash

barrier() {
    gymfs status "$VIEW" >/dev/null
}

has_stopped() {
    [[ $(gymfs fsck -n work 2>&1) != *"is running"* ]]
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

@test "what the host appends just as a copy begins survives the merge" {
    local daemon writer
    seq 10 >file
    # The daemon has looked at the file by then, and has yet to copy it.
    mount_traced -P "$PROJECT/file" -e inject=fcntl:signal=STOP:when=1
    daemon=$(in_own_namespaces gymfs status "$VIEW" --json | jq .pid)
    in_own_namespaces dd of="$VIEW/file" conv=notrunc status=none <<<x &
    writer=$!
    wait_until grep -q 'stopped by SIGSTOP' "$SCRATCH/trace"
    echo host >>file
    kill -CONT "$daemon"
    wait "$writer"
    gym merge
    assert_file file "$(echo x && seq 2 10 && echo host)"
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

@test "an entry that the session only passed through or touched goes when the host deletes it" {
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

@test "a directory that the host has replaced leaves the view when its last change is discarded" {
    mkdir discarded outvoted
    mount_view
    touch "$VIEW"/{discarded,outvoted}/new
    rmdir discarded outvoted
    echo text | tee discarded outvoted >/dev/null
    barrier
    ls -l "$VIEW"/*/new
    gym discard -y discarded/new
    gym merge --prefer host
    assert_equal "$(tree_state "$VIEW")" "$(tree_state .)"
}

@test "a kill just after the host has deleted an entry that the session only touched leaves it clean" {
    echo text >file
    mount_view
    mv "$VIEW/file" "$VIEW/away"
    mv "$VIEW/away" "$VIEW/file"
    rm file
    barrier
    assert_missing "$VIEW/file"
    kill -KILL "$(view_status .pid)"
    wait_until has_stopped
    gymfs fsck -n work
}

@test "a database that is open in the view goes on working after a merge" {
    mount_view
    sqlite3 -bail "$VIEW/data.db" 'create table t(x)' '.system gym merge' 'insert into t values(7)'
    assert_equal "$(sqlite3 "$VIEW/data.db" 'select x from t')" 7
    assert_equal "$(sqlite3 data.db 'select count(*) from t')" 0
}

@test "renamed directories use no quota after something else is merged" {
    mkdir -p tree/{a,b,c,d}/{a,b,c}
    mount_view --max-files 5
    mv "$VIEW/tree" "$VIEW/moved"
    echo new >"$VIEW/file"
    gym merge file
    wait_until sh -c "gymfs status '$VIEW' --json | jq -e '.usage.files == 0'"
}

@test "a merge that turns a directory into a file draws no complaint from the daemon" {
    mkdir dir
    echo text >dir/file
    mount_view
    rm -r "$VIEW/dir"
    echo text >"$VIEW/dir"
    gym merge
    barrier
    assert_file "$SESSION/daemon.log" ""
}

@test "the barrier can be passed as soon as a view is mounted" {
    mount_traced -e inject=listen:delay_enter=300ms
    grep -q 'listen.*DELAYED' "$SCRATCH/trace"
}

@test "a view is found whatever the kernel escapes in its paths" {
    gymfs mount . "$VIEW" --session-dir "$SCRATCH/c# \\101" 3>&-
    assert_equal "$(view_status .dir)" "$SCRATCH/c# \\101"
    gymfs unmount "$VIEW"
}

shows_the_same() {
    [[ $(tree_state "$1") == "$(tree_state "$2")" ]]
}

@test "on a file system that raises no events, the view still follows the host" {
    mkdir -p dir/inner
    echo old | tee edited grown gone dir/inner/file >/dev/null
    gymfs mount "$PROJECT" "$SCRATCH/remote" -n remote >/dev/null 3>&-
    gymfs mount "$SCRATCH/remote" "$VIEW" -n work >/dev/null 3>&-
    shows_the_same "$PROJECT" "$VIEW"
    assert_missing "$VIEW/added"
    echo new | tee edited added >/dev/null
    echo more >>grown
    rm gone
    mv dir moved
    mkdir -p dir/inner
    echo other >dir/inner/file
    wait_until shows_the_same "$PROJECT" "$VIEW"
}

@test "a project that is moved is noticed, and one that takes its place is shown" {
    mkdir dir
    echo old | tee file gone dir/file >/dev/null
    mount_view
    echo mine >"$VIEW/dir/mine"
    assert_equal "$(cat "$VIEW"/{file,gone,dir/file} | xargs)" "old old old"
    cd "$SCRATCH"
    mv project moved
    wait_until grep -q 'was moved or removed' "$SESSION/daemon.log"
    assert_file "$VIEW/file" old

    mkdir -p clone/dir
    echo new | tee clone/{file,added,dir/file} >/dev/null
    mv clone project
    wait_until grep -qx new "$VIEW/file"
    barrier
    assert_equal "$(cd "$VIEW" && grep -r . | sort | xargs)" \
        "added:new dir/file:new dir/mine:mine file:new"
    echo later >project/dir/file
    barrier
    assert_file "$VIEW/dir/file" later
    run -0 gym log -n work --json
    assert_json 'map(.event)' '["project_gone","project_replaced"]'

    rm -r project
    mv moved project
    barrier
    assert_equal "$(cd "$VIEW" && grep -r . | sort | xargs)" \
        "dir/file:old dir/mine:mine file:old gone:old"
}

@test "an edit through a hard link outside the project shows in the view" {
    echo old >file
    ln file "$SCRATCH/elsewhere"
    mount_view
    assert_file "$VIEW/file" old
    echo new >"$SCRATCH/elsewhere"
    wait_until grep -qx new "$VIEW/file"
}

@test "the view follows a project that is made anew, also with the folder above it" {
    PROJECT=$SCRATCH/above/app
    mkdir -p "$PROJECT"
    echo first >"$PROJECT/file"
    mount_view
    assert_file "$VIEW/file" first
    for step in "rm -r $PROJECT" "mv $SCRATCH/above $SCRATCH/one" "mv $SCRATCH/above $SCRATCH/two"; do
        $step
        mkdir -p "$PROJECT"
        echo "$step" >"$PROJECT/file"
        wait_until grep -qsxF "$step" "$VIEW/file"
    done
}
