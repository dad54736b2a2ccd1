#!/usr/bin/env bats

bats_load_library common.bash
bats_load_library review.bash

@test "a stopped session is removed, and the project is untouched" {
    put file
    session 'put file new; mkdir -m 555 closed'
    gym discard -y
    assert_missing "$XDG_STATE_HOME/gym/sessions/work"
    assert_file file file
}

@test "a running session is emptied, and goes on" {
    put file
    put dir/a
    start_session
    agent 'put file new; mv dir moved; put added'
    gym discard -y
    assert_tree "$VIEW" "$(tree_state .)"
    agent 'put later'
    assert_changes "added later"
}

@test "without a terminal, gym discard needs -y" {
    session 'put file'
    run -1 gym discard <<<y
    assert_contains "$output" "add -y"
    run -1 gym discard file <<<y
    assert_changes "added file"
}

@test "on a terminal, gym discard shows what would go, and asks" {
    need_command script
    session 'put file'
    for answer in n ""; do
        run -1 on_terminal 'gym discard' <<<"$answer"
        assert_contains "$output" "added     file"
        assert_changes "added file"
    done
    run -0 on_terminal 'gym discard' <<<y
    assert_missing "$XDG_STATE_HOME/gym/sessions/work"
}

@test "the question is short, but 300 additions do not bury a deletion" {
    put z
    session 'for n in {1..300}; do put $n; done; rm z'
    run -1 gym discard </dev/null
    assert_contains "$output" "deleted   z"
    assert_contains "$output" "295 more"
    ((${#lines[@]} < 12))
}

@test "a path discards only its changes, in a running and in a stopped session" {
    for name in a b dir/c dir/d; do put $name; done
    start_session
    agent 'put a new; put b new; rm -r dir; put added'
    gym discard -y a dir/c
    assert_file "$VIEW/a" a
    assert_file "$VIEW/dir/c" dir/c
    stop_session
    gym discard -y added
    assert_changes "modified b" "deleted dir/d"
    run -1 gym discard -y b typo
    assert_changes "modified b" "deleted dir/d"
}

@test "discarding either end of a rename discards the other" {
    for name in a b lib/x/1 src/x/2; do put $name; done
    start_session
    agent 'mv a a2; mv b b2; mv lib lib2; mv src src2'
    gym discard -y a b2 lib src2
    assert_changes
    assert_tree "$VIEW" "$(tree_state .)"
}

@test "discarding a rename keeps other work at its old and new names" {
    put a
    put lib/x
    session 'mv a b; put a new; mv lib lib2; put lib2/new'
    gym discard -y b lib
    assert_changes "modified a" "added lib2/new"
}

@test "a file that went into .git keeps its bytes when its old name comes back" {
    put a
    put b
    git_init
    start_session
    agent 'mv a b .git'
    gym discard -y a
    stop_session
    gym discard -y b
    echo host | tee a >b
    start_session
    assert_equal "$(cd "$VIEW" && cat a b .git/a .git/b | xargs)" "host host a b"
}

@test "a discard by path never drops commits" {
    put file
    git_init
    session 'put file new; git commit -qam Work; put added'
    gym discard -y .
    assert_changes
    run -0 gym status --json
    assert_json '[.commits[].ref]' '["refs/heads/main"]'
}

@test "a session whose project is gone can be discarded" {
    session 'put file'
    start_session other
    stop_session
    rmdir "$PROJECT"
    gym discard -y -n work
    put "$PROJECT"
    gym discard -y -n other
    assert_equal "$(ls "$XDG_STATE_HOME/gym/sessions")" ""
}

@test "gym discard does not choose between a session with commits and one with files" {
    git_init
    start_session commits
    agent 'git commit -q --allow-empty -m Work'
    session 'put file'
    run -1 gym discard -y
    assert_contains "$output" $'-n work\n  -n commits'
    gym merge
    assert_file file file
}

@test "a file that was rewritten with its old bytes follows the project again" {
    for name in a dir/b; do put $name; done
    git_init
    start_session
    agent 'put a; put dir/b; git commit -q --allow-empty -m Work'
    for name in a dir/b; do put $name host; done
    run -0 gym discard -y a
    assert_contains "$output" "1 unchanged file"
    assert_equal "$(cat "$VIEW"/{a,dir/b})" $'host\ndir/b'
    gym discard -y .
    assert_file "$VIEW/dir/b" host
}

@test "a discard by path keeps a commit that was made while it waited for the answer" {
    need_command script
    put file
    git_init
    start_session
    agent 'put file new'
    commit_then_confirm() {
        wait_until grep -q 'y/N' "$SCRATCH/asked"
        agent 'git commit -qam Work'
        echo y
    }
    commit_then_confirm | on_terminal 'gym discard .' >"$SCRATCH/asked"
    assert_file "$VIEW/file" file
    assert_equal "$(agent 'git log -1 --format=%s')" Work
}

@test "in a linked or a nested work tree, no discard leads git back to the real repository" {
    need_fuse
    mkdir "$SCRATCH/main"
    (cd "$SCRATCH/main" && put file && git_init && git worktree add -q "$PROJECT")
    git worktree add -q nested
    before=$(tree_state "$SCRATCH/main")
    # shellcheck disable=SC2016 # The sandbox expands it.
    gym run -q --session-dir "$SCRATCH/work" --mode directory -- bash -ec '
        for path in . nested ""; do
            touch nested/made
            "$0" discard -y --session-dir "$1" -C / $path
            test ! -e nested/made
            git branch -f later
            git -C nested branch -f later
        done' "$GYM" "$SCRATCH/work"
    assert_tree "$SCRATCH/main" "$before"
}

@test "a read that fails does not make one of two sessions the only one" {
    local at name
    for name in one two; do
        start_session $name
        agent "put $name"
        stop_session
    done
    touch "$SCRATCH/injected"
    for ((at = 1; $(wc -l <"$SCRATCH/injected") == at - 1; at++)); do
        refute "$GYM_BUILD/tests/fault" --log "$SCRATCH/injected" read $at gym discard -y
    done
    assert_contains "$(<"$SCRATCH/injected")" session.json
    assert_equal "$(ls "$XDG_STATE_HOME/gym/sessions")" $'one\ntwo'
}
