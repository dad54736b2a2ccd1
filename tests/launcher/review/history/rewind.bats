#!/usr/bin/env bats
# gym rewind and gym fork.

bats_load_library run.bash
bats_load_library review.bash

# The files and the git state that a command sees.
state_of() {
    inside 'find . -name .git -prune -o -type f -print | sort | xargs -r sha256sum
            git log --oneline; git status --short' -n "$1"
}

@test "a rewind brings back files, ignored ones and commits, and can be taken back" {
    put tests/a.py
    put .venv/lib
    put .gitignore .venv
    git_init
    inside 'echo good >good; echo x >.venv/new; git add -A; git commit -qm Good' -n work
    good=$(state_of work)
    gym checkpoint -m good
    inside 'rm -rf tests .venv good; git commit -qam Bad' -n work
    bad=$(state_of work)
    project=$(tree_state .)
    run -0 gym rewind good
    back=${output##* }
    assert_equal "$(state_of work)" "$good"
    gym rewind "$back"
    assert_equal "$(state_of work)" "$bad"
    assert_tree . "$project"
}

@test "a rewind and a fork take the git state of a linked work tree along" {
    put a
    git_init
    git worktree add -q "$SCRATCH/linked"
    cd "$SCRATCH/linked"
    inside 'echo 1 >a; git commit -qam One' -n work
    one=$(state_of work)
    number=$(gym checkpoint)
    inside 'git commit -q --allow-empty -m Two' -n work
    two=$(state_of work)
    gym fork --at "$number" other
    assert_equal "$(state_of other)" "$one"
    run -0 gym rewind -n work "$number"
    assert_equal "$(state_of work)" "$one"
    gym rewind -n work "${output##* }"
    assert_equal "$(state_of work)" "$two"
}

@test "a rewind leaves the user's edits, and what it brings back still merges with them" {
    numbers shared
    put own
    start_session
    agent 'sed -i 1s/1/agent/ shared'
    gym checkpoint
    gym rewind 0
    sed -i 10s/10/user/ shared
    put own edited
    put added
    gym rewind 1
    assert_file "$VIEW/own" edited
    assert_file "$VIEW/added" added
    gym merge
    assert_lines shared agent {2..9} user
}

@test "with paths, only those are rewound" {
    put tests/a.py
    put tests/b.py
    put moved
    start_session
    agent 'put new/c.py one; put kept one'
    gym checkpoint
    agent 'rm -r tests new; put kept two; mv moved there; put later.py'
    gym rewind 1 '*.py' ':!tests/b.py' moved
    assert_equal "$(cd "$VIEW" && grep -r . | sort | xargs)" \
        'kept:two moved:moved new/c.py:one tests/a.py:tests/a.py there:moved'
    run -1 gym rewind 1 nothing
    assert_merges
}

@test "a path brings back the repository in it, and no part of one alone" {
    git_init
    inside 'git init -q lib; cd lib; echo 1 >a; git add a; git commit -qm Inner' -n work
    inside 'rm -rf lib; git commit -q --allow-empty -m Outer' -n work
    run -1 gym rewind 1 lib/.git/index
    assert_contains "$output" "only whole"
    gym rewind 1 lib
    assert_equal "$(inside 'git -C lib fsck; for d in lib .; do git -C $d log -1 --format=%s; done' -n work)" \
        $'Inner\nOuter'
    gym rewind 1 .git
    assert_equal "$(inside 'git log --format=%s' -n work)" "First commit"
}

@test "builds see what a rewind has changed, and nothing else" {
    put Makefile 'all: a.out b.out' '%.out: %.in' $'\tcp $< $@'
    put .gitignore '*.out'
    put a.in
    put b.in
    touch -d '1 hour ago' ./*.in
    git_init
    start_session
    agent 'make -s; sleep 0.02; put b.in unbuilt'
    gym checkpoint
    agent 'sleep 0.02; put a.in new; make -s; sleep 0.02'
    gym rewind 1 a.in
    assert_equal "$(agent make)" 'cp a.in a.out'
    gym rewind 1
    agent 'make -s'
    assert_equal "$(cat "$VIEW"/*.out)" $'a.in\nunbuilt'
}

@test "a program that was out of date is so again, though nothing ignores it" {
    put Makefile 'out: in' $'\tcat in >out; head -c 1 /dev/zero >>out'
    put in old
    make -s
    touch -d '1 hour ago' in out
    start_session
    agent 'put in new'
    gym checkpoint
    agent 'make -s; sleep 0.02'
    gym rewind 1
    agent 'make -s'
    assert_equal "$(head -n 1 "$VIEW/out")" new
}

@test "in a running session, watchers notice, and the working directory stays" {
    need_command inotifywait
    put src/a old
    start_run 'cd src; echo new >a; echo x >b
        inotifywait -m --format "%e %f" . 2>&1 | while read -r line; do
            [ "$line" != "Watches established." ] || echo ready
            [ "$line" != "DELETE b" ] || gone=1
            [[ $line != *WRITE*" a" ]] || written=1
            [ -z "$gone" ] || [ -z "$written" ] || { echo "$(ls) $(cat a) $(pwd -P)"; kill 0; }
        done' -n work
    gym rewind 0
    wait_until said "a old $PROJECT/src"
    wait "$GYM_PID" || true
}

@test "the agent is told of a rewind before its next command, once" {
    inside 'echo 1 >a' -n work
    gym rewind 0
    run -0 as_opencode '/.gym/gymsh -c "echo first"; /.gym/gymsh -c "echo second"' -n work
    assert_contains "${lines[0]}" "The user has rewound all files"
    assert_equal "${lines[*]:1}" "first second"
}

@test "what was merged stays, until the merge is undone" {
    put a old
    start_session
    agent 'put a one; put b one'
    gym checkpoint
    agent 'put a two; put b two'
    gym merge a
    run -0 gym rewind 1
    assert_contains "$output" "gym undo"
    assert_equal "$(cat "$VIEW/a" "$VIEW/b")" $'two\none'
    assert_changes "added b"
    gym undo
    gym rewind 1
    assert_equal "$(cat a "$VIEW/a")" $'old\none'
    assert_merges
}

@test "after an undo, the checkpoints since the merge still have what was merged" {
    numbers f
    put gone
    start_session
    agent 'sed -i 1s/1/first/ f; put new/a; put moved; rm gone'
    gym merge
    agent 'sed -i 4s/4/second/ f; put new/b'
    gym merge
    merged=$(gym checkpoint)
    at_merged=$(tree_state "$VIEW")
    agent 'sed -i 7s/7/third/ f; put new/c; mv moved there'
    later=$(gym checkpoint)
    at_later=$(tree_state "$VIEW")
    agent 'put new/a changed; put last'
    for _ in 1 2; do
        gym undo
        gym rewind "$merged"
        assert_tree "$VIEW" "$at_merged"
        gym rewind "$later"
        assert_tree "$VIEW" "$at_later"
    done
    assert_equal "$(gym cat --at "$merged" new/a)" new/a
    gym merge
    assert_tree . "$at_later"
}

@test "a rewind keeps the lines that a merge has left in the session" {
    seq 30 | tee a >b
    start_session
    agent 'sed -i "1s/^/x/; 30s/^/y/" a b'
    gym checkpoint
    agent 'sed -i 15s/^/z/ b'
    printf '%s\n' y n y n n | gym merge -p
    agent 'sed -i 20s/^/later/ a b'
    gym rewind 1
    gym merge
    for file in a b; do assert_lines $file x1 {2..29} y30; done
}

@test "an undo leaves an earlier merge in place for a rewind" {
    put a old
    start_session
    agent 'put a one'
    gym checkpoint
    agent 'put a two'
    gym merge
    agent 'put a three'
    gym merge
    gym undo
    gym rewind 1
    assert_file "$VIEW/a" two
}

@test "a run that removes all that it has written leaves its history in the trash" {
    run -0 as_opencode '/.gym/gymsh -c "echo work >a"; /.gym/gymsh -c "rm a"'
    gym restore
    gym rewind 1
    assert_equal "$(gym cat a)" work
}

@test "the agent hears of each rewind since its last command" {
    inside 'echo 1 >one; echo 2 >two' -n work
    gym rewind 0 one
    gym rewind 0 two
    run -0 as_opencode '/.gym/gymsh -c true' -n work
    assert_contains "$output" "rewound one"
    assert_contains "$output" "rewound two"
}

@test "a session that was rewound to its start keeps its history, in the trash too" {
    inside 'echo work >a'
    name=$(ls "$SESSIONS")
    gym rewind 0
    gym discard -y
    gym restore
    gym rewind -n "$name" 1
    assert_equal "$(gym cat a)" work
}

@test "a lock that git held at the checkpoint does not come back" {
    git_init
    session 'put a; touch .git/index.lock'
    inside 'rm .git/index.lock a' -n work
    gym rewind 1
    inside 'git add a' -n work
}

@test "a fork has the files, HOME and options of its session, and then goes its own way" {
    put .env SECRET=1
    numbers shared
    git_init
    inside 'echo 11 >>shared; echo home >~/.note; git commit -qam One' -n work --show .env
    inside 'echo 12 >>shared' -n work
    gym fork --at 1 early
    gym fork -n work late
    assert_equal "$(state_of late)" "$(state_of work)"
    assert_equal "$(inside 'tail -n 1 shared; cat ~/.note .env; echo 13 >>shared' -n early | xargs)" \
        '11 home SECRET=1'
    assert_equal "$(gym cat -n work shared | tail -n 2 | xargs)" '11 12'
    gym discard -n work -y --now
    sed -i 1s/1/user/ shared
    gym merge -n early
    assert_lines shared user {2..11} 13
    run -1 gym fork -n late early
    assert_contains "$output" "there is a session early already"
    run -1 gym fork -n late ../out
}
