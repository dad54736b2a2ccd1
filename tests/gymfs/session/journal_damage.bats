#!/usr/bin/env bats
# Whatever becomes of the journal, the written files stay, and the user learns the way on.

bats_load_library common.bash
bats_load_library review.bash
bats_load_library gymfs.bash

# work SCRIPT
work() {
    mount_view
    agent "$1"
}

@test "a journal that is cut or corrupted at any frame loses no written file" {
    need_isolation
    XDG_STATE_HOME=$(mktemp -d /mnt/XXXX) # where a sync costs nothing
    SESSION=$XDG_STATE_HOME/gym/sessions/work
    for name in a b c lib/{d,e,doomed} src/{f,g} doomed{1,2} doomed-dir/h; do
        put "$name" "the project's $name."
    done
    work 'echo more >>a; mv lib lib2; rm doomed1; put new/i; chmod 400 b'
    stop_session
    work 'echo more >>lib2/d; rm lib2/doomed; mv c new/c; put j; mv j doomed2; ln new/i k; ln -s a l
          rm -r doomed-dir; put doomed-dir; mv src new; echo more >>new/src/f; mv new newer
          put m; ln m n; put o; mv o n; mkdir p; rmdir p; mv b p; mv a q'
    kill_daemon
    "$BATS_TEST_DIRNAME/journal_damage.py" "$SESSION" "$VIEW" "$(quick_or_soak 20 0)" \
        2>"$SCRATCH/cases" >"$SCRATCH/count" || fail "$(tail -n 15 "$SCRATCH/cases")"
    echo "# $(<"$SCRATCH/count")" >&3
}

@test "after a repair, an edit that has lost its base is a conflict, and can be merged" {
    put edited
    put deleted
    work 'echo more >>edited; rm deleted; put dir/new'
    stop_session
    rm "$SESSION/journal"
    run -0 gymfs fsck -n work --repair
    assert_contains "$output" "all deletions, renames and changes of mode"
    assert_changes "added dir/new" "added edited conflict"
    gym merge --prefer session
    assert_equal "$(cat deleted dir/new edited)" $'deleted\ndir/new\nedited\nmore'
}

@test "a repair changes nothing in a clean session, and accepts a lost base" {
    put edited
    put deleted
    work 'echo more >>edited; rm deleted'
    stop_session
    run -0 gymfs fsck -n work --repair
    assert_equal "${#lines[@]}" 1
    rm -r "$SESSION/bases"
    run -1 gymfs fsck -n work
    gymfs fsck -n work --repair
    assert_changes "deleted deleted" "modified edited"
}

@test "each repair keeps its damaged journal, and all go with the session" {
    local own=$SCRATCH/own round
    gymfs mount . "$VIEW" --session-dir "$own" 3>&-
    gymfs unmount "$VIEW"
    for round in first second third; do
        echo "$round" >"$own/journal"
        gymfs fsck --session-dir "$own" --repair
    done
    assert_equal "$(cat "$own"/journal.damaged{,.2,.3})" $'first\nsecond\nthird'
    touch "$own"/journal.damaged.{4.new,mine}
    gym discard -y --session-dir "$own"
    assert_equal "$(ls -A "$own")" journal.damaged.mine
}

@test "hard links are as upper/ has them, whatever the journal says" {
    work 'put a; ln a b; put c'
    stop_session
    (cd "$SESSION/upper" && rm b && put b && ln c d)
    mount_view
    echo more >>"$VIEW/d"
    assert_equal "$(cd "$VIEW" && cat a b c)" $'a\nb\nc\nmore'
    assert_equal "$(view_status .usage.bytes)" 11
}
