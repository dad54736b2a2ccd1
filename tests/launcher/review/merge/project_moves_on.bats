#!/usr/bin/env bats
# The session's work outlives what the host does to the project.

bats_load_library common.bash
bats_load_library review.bash

@test "an undo brings the work back after the host has reset the project" {
    for name in edited deleted script moved dir/deleted file-to-dir dir-to-file/a; do numbers $name; done
    printf 'old\0' >binary
    ln -s edited link
    git_init
    local view changes
    start_session
    agent 'sed -i 1d edited; rm -r deleted dir file-to-dir dir-to-file; chmod +x script
        mv moved there; put new/file; put file-to-dir/a; put dir-to-file; printf "new\0" >binary
        ln -sf script link; ln -s edited new-link'
    view=$(tree_state "$VIEW" | grep -v /.git/)
    changes=$(gym status --json | jq -c .changes)
    for run in running stopped; do
        gym merge
        git checkout -q -- . && git clean -qfd
        [[ $run == stopped ]] || cat "$VIEW/moved"
        gym undo
        assert_equal "$(git status --short)" ""
        assert_equal "$(gym status --json | jq -c .changes)" "$changes"
        [[ $run == running ]] || start_session
        assert_equal "$(tree_state "$VIEW" | grep -v /.git/)" "$view"
        stop_session
    done
}

@test "two sessions that made the same change each have it after both merges are undone" {
    put old
    git_init
    for name in first second; do
        start_session $name
        agent 'put pkg/util.py; rm old'
        stop_session
    done
    gym merge -n first
    gym merge -n second
    gym undo
    gym undo
    gym discard -y -n first
    assert_changes "deleted old" "added pkg/util.py"
    gym merge
    assert_lines pkg/util.py pkg/util.py
}

@test "a renamed file that git lacks stays when the host deletes the original" {
    put dir/tracked
    git_init
    for name in notes dir/sub/notes other/deleted other/stays; do put $name; done
    start_session
    agent 'mv notes kept; mv dir moved; mv other folder'
    rm -r notes dir other/deleted
    gymfs status "$VIEW"
    assert_equal "$(cd "$VIEW" && cat kept moved/sub/notes)" $'notes\ndir/sub/notes'
    assert_missing "$VIEW/folder/deleted"
    stop_session
    run -1 gym merge kept
    assert_contains "$output" "its original is gone"
    assert_contains "$(gym diff kept)" +notes
    gym merge --prefer session kept moved/sub
    assert_equal "$(cat kept moved/sub/notes)" $'notes\ndir/sub/notes'
}
