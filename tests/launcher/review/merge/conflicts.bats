#!/usr/bin/env bats
# gym merge: what the host did meanwhile is never lost.

bats_load_library common.bash
bats_load_library review.bash

@test "both edit, both add, one edits what the other deletes: nothing is written" {
    for name in both host-deletes session-deletes; do put $name; done
    session 'put both agent; put added agent; put host-deletes agent; rm session-deletes; put clean'
    for name in both added session-deletes; do put $name host; done
    rm host-deletes
    assert_changes "added added conflict" "modified both conflict" "added clean" \
        "modified host-deletes conflict" "deleted session-deletes conflict"
    assert_refuses --dry-run
    assert_refuses
    assert_contains "$output" "4 conflicts, so nothing was merged"
    assert_contains "$output" "both  CONFLICT: changed in the project too"
    assert_contains "$output" "gym discard -n work added both host-deletes session-deletes"

    gym merge clean
    gym discard -y added both host-deletes session-deletes
    assert_spent true
    assert_file both host
}

@test "an edit that keeps the size and the time is seen" {
    put text aaa
    printf '\0a' >binary
    cp -p text binary "$SCRATCH/run"
    session 'put text agent; printf "\0agent" >binary'
    put text bbb
    printf '\0b' >binary
    for name in text binary; do touch -r "$SCRATCH/run/$name" $name; done
    assert_changes "modified binary conflict" "modified text conflict"
}

@test "a file that the host only touched is no conflict" {
    put file
    session 'put file agent'
    touch file
    gym merge
    assert_file file agent
}

@test "the host's edit survives a chmod and a rename" {
    put script
    put moved
    session 'chmod +x script; mv moved there'
    put script host
    put moved host
    gym merge
    assert_equal "$(cat script there)" $'host\nhost'
    [[ -x script && ! -e moved ]]
}

@test "a file that the host adds to a deleted directory survives" {
    put dir/sub/old
    put dir/other/old
    session 'rm -r dir'
    put dir/sub/new
    run -0 gym merge
    assert_contains "$output" $'to delete or move:\n  dir/sub/new'
    assert_equal "$(find dir)" $'dir\ndir/sub\ndir/sub/new'
    assert_spent true
    gym merge
    assert_file dir/sub/new dir/sub/new
}

@test "a file that the host adds to a deleted directory is a conflict if a file is to take its place" {
    put dir/old
    session 'rm -r dir; put dir'
    put dir/new
    assert_refuses
    assert_contains "$output" "holds other files"
}

@test "a deleted directory keeps the repository in it" {
    put sub/file
    (cd sub && git_init)
    session 'rm -rf sub'
    gym merge
    assert_equal "$(ls -A sub)" .git
}

@test "a directory that the host removed is made again for a new file" {
    put dir/deep/old
    session 'put dir/deep/new'
    rm -r dir
    gym merge
    assert_equal "$(find dir -type f)" dir/deep/new
    assert_spent true
}

@test "nothing is written through a directory that the host swapped for a symlink" {
    put dir/edited
    put dir/gone
    session 'put dir/edited agent; put dir/new; put dir/sub/new; rm dir/gone'
    mv dir "$SCRATCH/outside"
    ln -s "$SCRATCH/outside" dir
    local before
    before=$(tree_state "$SCRATCH/outside")
    for path in . dir/edited dir/new dir/sub/new; do assert_refuses $path; done
    assert_tree "$SCRATCH/outside" "$before"
}

@test "a renamed directory whose source the host has moved is a conflict, and keeps its edits" {
    put lib/a
    put lib/b
    session 'mv lib lib2; put lib2/a written'
    mv lib elsewhere
    assert_refuses
    assert_contains "$output" "its original is gone"
    run -0 gym diff
    assert_contains "$output" +written
}

@test "a rename or a chmod whose source the host has removed is a conflict" {
    put moved
    put script
    session 'mv moved there; chmod +x script'
    rm moved script
    assert_changes "mode script conflict" "added there conflict"
    assert_refuses
    gym discard -y script there
    assert_spent true
}

@test "a merge of other paths keeps a rename whose source may come back" {
    put moved
    put lib/a
    session 'mv moved there; mv lib lib2; put other'
    mv moved lib "$SCRATCH"
    gym merge other
    assert_changes "added lib2 conflict" "added lib2/a conflict" "added there conflict"
    mv "$SCRATCH/moved" "$SCRATCH/lib" .
    gym merge
    assert_equal "$(grep -r . | sort)" $'lib2/a:lib/a\nother:other\nthere:moved'
}

@test "git checkout and git clean in the view do not undo the user's edits" {
    for name in reverted built-on; do put $name; done
    git_init
    start_session
    for name in reverted built-on untracked; do put $name user; done
    wait_until grep -q user "$VIEW/reverted" "$VIEW/untracked"
    agent 'git checkout -- reverted; git clean -qf; echo agent >>built-on'
    assert_changes "modified built-on" "modified reverted conflict" "deleted untracked conflict"
    assert_refuses
    git commit -qam "The user's edits"
    gym merge reverted
    assert_lines reverted user
}

@test "git checkout and git clean in the view may undo the session's own merges" {
    put merged
    git_init
    start_session
    agent 'put merged agent; put added'
    gym merge
    agent 'git checkout -- .; rm added'
    assert_changes "deleted added" "modified merged"
    gym merge
    assert_equal "$(git status --short)" ""
}

@test "a merge that moves one hard link is no edit of the others" {
    printf '\0' >a
    ln a b
    ln a c
    start_session
    agent 'rm a b'
    gym merge a
    agent 'rm c'
    assert_changes "deleted b" "deleted c"
    assert_merges
}

@test "of two sessions that edit one file, the second is in conflict" {
    put file
    start_session one
    agent 'put file one'
    start_session two
    agent 'put file two'
    gym merge -n one
    assert_refuses -n two
}

@test "a merge lets go of a file that was rewritten with its old bytes, once the session stops" {
    for name in edited removed dir/same dir/old; do put $name; done
    start_session
    agent 'put edited; put removed; rm -r dir; put dir/same; put new'
    put edited host
    put dir/same host
    rm removed
    gym merge new
    assert_file "$VIEW/edited" edited
    stop_session
    put "$SCRATCH/expected" "$(tree_state .)"
    gym merge edited
    assert_tree . "$(<"$SCRATCH/expected")"
    assert_changes "deleted dir/old"
    start_session
    assert_equal "$(cat "$VIEW"/{edited,dir/*})" $'host\nhost'
    assert_missing "$VIEW/removed"
    agent 'echo agent >>edited'
    assert_merges
}

@test "a merge names the hidden files that it leaves behind, but takes those of a renamed folder along" {
    for name in moved/a gone/b kept/c; do put $name; done
    git_init
    for dir in moved gone gone/deep only kept; do put $dir/.env marker; done
    session 'mv moved there; rm -r gone only kept'
    run -0 gym merge there gone
    assert_contains "$output" $'move:\n  gone/.env\n  gone/deep/.env'
    assert_lines there/.env marker
    refute_contains "$output" kept
    run -0 gym merge
    assert_contains "$output" $'  kept/.env\n'
    assert_contains "$output" "  only/.env"
    assert_equal "$(grep -rl marker . | wc -l)" 5
}

@test "no command shows or replaces a hidden file" {
    for name in {file,link,dir,move,swap,type}/code other/code source; do put "$name"; done
    git_init
    for dir in file link dir move swap type; do put $dir/.env marker; done
    session 'put file/.env; ln -s code link/.env; put dir/.env/x; mv source move/.env
             rm -r swap type; put other/.env; mv other swap; put type'
    for command in status "status --json" diff "diff --stat" "diff --ignored" "merge --dry-run" \
        discard; do
        # shellcheck disable=SC2086
        run gym $command </dev/null
        assert_contains "$output" file/.env
        refute_contains "$output" marker
    done
    for dir in file link dir move swap type; do assert_refuses --ignored --sensitive $dir; done
}

@test "a deleted directory that stays for the host's file is in the view again after the merge" {
    put dir/deep/old
    mkdir empty
    start_session
    agent 'rm -r dir empty'
    put dir/deep/mine
    put empty/mine
    gym merge
    assert_missing dir/deep/old
    assert_tree "$VIEW" "$(tree_state .)"
    assert_spent true
    gym undo
    assert_missing "$VIEW/dir"
    assert_changes "deleted dir/deep/old"
    stop_session
    gym merge
    start_session
    assert_tree "$VIEW" "$(tree_state .)"
}
