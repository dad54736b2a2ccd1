# Real tools at work in the view.

bats_load_library common.bash
bats_load_library gymfs.bash

# third_run_requests COMMAND...: what the daemon is asked, as JSON, when COMMAND runs a third time.
third_run_requests() {
    local second third
    await_warm_up
    # A kernel may drop cached pages at any time. If one was read again, the count starts over.
    for _ in 1 2 3 4; do
        requests_for "$@" >/dev/null
        second=$(requests_for "$@")
        third=$(requests_for "$@")
        [[ $second$third == *'"read'* ]] || break
    done
    echo "$third"
}

@test "edit, build and commit in a clone of this repository, and find it all after a remount" {
    need_command meson
    local point=$SCRATCH/gym
    [[ -z ${TEST_ISOLATED-} ]] || point=/mnt/gym
    cd "$SCRATCH"
    clone_source project
    local before
    before=$(exact_state project)

    gymfs mount ./project "$point" 3>&-
    cd "$point"
    sed -i "s/^  version: '.*'/  version: '9.8.7'/" meson.build
    echo notes >NOTES
    git rm -q .flake8
    meson setup build -Dbuildtype=plain
    ninja -C build gymfs/gymfs
    git add -A
    git commit -q -m "Made in the view"
    cd "$SCRATCH"
    gymfs unmount "$point"
    assert_equal "$(exact_state project)" "$before"

    gymfs mount ./project "$point" 3>&-
    cd "$point"
    assert_equal "$(git show --format=%s --name-status)" \
        $'Made in the view\n\nD\t.flake8\nA\tNOTES\nM\tmeson.build'
    assert_equal "$(git status --porcelain)" ""
    git fsck --strict
    assert_contains "$(ninja -C build gymfs/gymfs)" "no work to do"
    assert_contains "$(build/gymfs/gymfs --version)" 9.8.7
    cd "$SCRATCH"
    gymfs unmount "$point"
    assert_equal "$(exact_state project)" "$before"
}

@test "the third rg sends the daemon no request" {
    need_command rg
    make_repository 30
    mount_view
    assert_equal "$(third_run_requests rg needle)" '{}'
    assert_equal "$(wc -l <"$SCRATCH/output")" 300
}

@test "the third git status sends the daemon no request, if it takes no lock" {
    make_repository 30
    touch untracked
    mount_view
    assert_equal "$(third_run_requests git --no-optional-locks status --short)" '{}'
    assert_file "$SCRATCH/output" '?? untracked'
}

# Unless told not to, git status creates and removes .git/index.lock, which no cache can answer.
@test "the third git status asks only about its lock, whatever the size of the project" {
    local size counts=()
    for size in 1 100; do
        mkdir "$SCRATCH/$size"
        cd "$SCRATCH/$size"
        make_repository "$size"
        gymfs mount . "$VIEW" 3>&-
        run -0 third_run_requests git status
        echo "$size folders: $output"
        assert_json '[.create, .unlink, .read, .readdir, .readdirplus]' '[1,1,null,null,null]'
        # The kernel sends these two requests when it likes.
        counts+=("$(json '.total - (.forget // 0) - (.release // 0)')")
        gymfs unmount "$VIEW"
    done
    assert_equal "${counts[1]}" "${counts[0]}"
    ((counts[0] <= 10))
}

@test "git moves a folder with no copy, and branches, stashes and packs" {
    make_repository 3
    mount_view
    cd "$VIEW"

    git switch -q -c moved
    git mv src lib
    git commit -q -m "Move the sources"
    assert_equal "$(find "$SESSION/upper" -name '*.c')" ""
    echo edit >>lib/1/file1.c
    git stash -q
    git gc -q
    git switch -q main
    diff -r --no-dereference -x .git "$PROJECT" .
    git switch -q moved
    git stash pop -q
    assert_equal "$(git status --porcelain)" " M lib/1/file1.c"
    git fsck --strict
}

@test "three processes share an SQLite database in WAL mode" {
    need_command sqlite3
    sqlite3 app.db 'pragma journal_mode = wal; create table rows(writer); insert into rows values(0)'
    local writer writers=()
    mount_view

    for writer in 1 2 3; do
        yes "insert into rows values($writer);" | head -n 100 |
            sqlite3 -bail -cmd '.timeout 60000' "$VIEW/app.db" 3>&- &
        writers+=($!)
    done
    for writer in "${writers[@]}"; do
        wait "$writer"
    done

    gymfs unmount "$VIEW"
    mount_view
    run -0 sqlite3 "$VIEW/app.db" 'pragma journal_mode; pragma integrity_check;
        select count(*), sum(writer) from rows'
    assert_equal "$output" $'wal\nok\n301|600'
    assert_equal "$(sqlite3 app.db 'select count(*) from rows')" 1
}

@test "tar and cp -a make faithful copies" {
    make_repository 3
    ln src/0/file0.c hard
    chmod 555 src/1
    mount_view
    mkdir "$VIEW/untarred"

    tar -c . | tar -x -p -C "$VIEW/untarred"
    cp -a . "$VIEW/copied"
    for copy in untarred copied; do
        assert_equal "$(tree_state "$VIEW/$copy")" "$(tree_state .)"
        [[ $VIEW/$copy/hard -ef $VIEW/$copy/src/0/file0.c ]]
        assert_equal "$(stat -c %Y "$VIEW/$copy/src/1")" "$(stat -c %Y src/1)"
    done
}
