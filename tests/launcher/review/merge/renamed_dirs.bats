#!/usr/bin/env bats
# A directory that the session has renamed is merged with one rename.

bats_load_library common.bash
bats_load_library review.bash

# The folder old/, with tracked files, an untracked, an ignored and a hidden one.
make_project() {
    numbers old/edited
    put old/same
    put old/gone
    put old/sub/same
    ln -s same old/link
    put .gitignore out/ .env
    git_init
    put old/untracked
    put old/out/built
    put old/.env secret
    BEFORE=$(tree_state .)
    INODES=$(stat -c %i old old/same old/untracked old/out/built old/.env)
}

# assert_moved DIR: it is old/ itself, with the very files.
assert_moved() {
    assert_equal "$(stat -c %i "$1"/{,same,untracked,out/built,.env})" "$INODES"
}

# assert_stays FILE [MERGE OPTIONS...]: the merge goes file by file, and leaves that one in old/.
assert_stays() {
    run -0 gym merge "${@:2}"
    assert_contains "$output" "Left in place"
    [[ -e old/$1 ]]
}

merge_undo_merge() {
    local changes
    changes=$(gym status --json | jq .changes)
    run -0 gym merge
    [[ $output != *"Left in place"* && $output != *"Held back"* && ! -e old ]]
    assert_moved to/new
    assert_changes
    assert_lines to/new/edited 0 {2..10} host
    [[ -e to/new/added/a && ! -e to/new/gone ]]
    gym undo
    assert_tree . "$BEFORE"
    assert_moved old
    assert_equal "$(gym status --json | jq .changes)" "$changes"
    gym merge
    assert_moved to/new
}

start_with_changes_inside() {
    make_project
    start_session
    agent 'mkdir to; mv old to/new; cd to/new; { echo 0; seq 2 10; } >edited; rm gone; put added/a'
    echo host | tee -a old/edited >>old/same
    put old/later
    BEFORE=$(tree_state .)
}

@test "a renamed folder takes ignored and hidden files and both sides' changes along, and back" {
    start_with_changes_inside
    stop_session
    merge_undo_merge
    start_session
    assert_lines "$VIEW/to/new/same" old/same host
    [[ ! -e $VIEW/to/new/.env && ! -e $VIEW/old ]]
}

@test "so it does in a running session, whose view stays the same" {
    start_with_changes_inside
    local file
    exec {file}<"$VIEW/to/new/sub/same"
    merge_undo_merge
    assert_equal "$(cat <&"$file")" old/sub/same
    exec {file}<&-
    assert_equal "$(ls -A "$VIEW/to/new")" "$(find to/new/* -maxdepth 0 -printf '%f\n')"
}

@test "the session's edit of an ignored file that went along stays a change" {
    make_project
    session 'mv old new; echo again >>new/out/built; put new/out/more'
    gym merge
    assert_moved new
    assert_changes "modified new/out/built ignored" "added new/out/more ignored"
    gym undo
    assert_tree . "$BEFORE"
    gym merge --ignored
    assert_lines new/out/built old/out/built again
    assert_changes
}

@test "a merge of some of its paths goes file by file, and the rest can follow" {
    make_project
    session 'mv old new'
    gym merge new/same
    [[ -e new/same && -e old/edited && -e old/.env ]]
    assert_stays .env --ignored
}

@test "a merge of other paths first does not prevent the one rename" {
    make_project
    session 'mv old new; put other'
    gym merge other
    gym merge new
    assert_moved new
}

@test "a hidden file stays if its new name would not be hidden" {
    put old/a
    put old/private
    start_session work --hide /old/private
    agent 'mv old new'
    assert_stays private
}

@test "a file that is hidden for its contents stays out of a folder of packages" {
    put old/a
    put old/notes "token = ghp_$(printf 'aB3%.0s' {1..12})"
    session 'test ! -e old/notes; mv old node_modules'
    assert_stays notes --ignored
}

@test "a hidden file stays if git has its new name, or would not ignore that" {
    put old/a
    put new/.env example
    put .gitignore /old/.env
    git_init
    rm -r new
    put old/.env secret
    session 'mv old other'
    assert_stays .env
    gym undo
    gym discard -y
    : >.gitignore
    session 'mv old new'
    assert_stays .env
}

@test "an ignored file stays if only a .gitignore that is not merged ignores its new name" {
    put old/a
    put .gitignore /old/out
    git_init
    put old/out/built
    session 'mv old new; echo /new/out >.gitignore'
    gym merge old new
    [[ -e new/a && -e old/out/built && ! -e new/out ]]
    gym undo
    gym merge
    [[ -e new/out/built && ! -e old ]]
}

@test "a hidden file is not moved to where a nested repository would track it" {
    put inner/old/a
    (cd inner && git_init)
    put inner/.git/info/exclude /old/.env
    put inner/old/.env secret
    put old/a
    put old/.env secret
    put .gitignore /old/.env /inner/moved/.env
    session 'mv old inner/moved; mv inner/old inner/new'
    assert_stays .env
    [[ -e inner/old/.env && -e inner/new/a && -e inner/moved/a ]]
}

@test "the session keeps a committed file that looks like a secret, also after an undo" {
    put old/.npmrc
    put old/fixture "token = ghp_$(printf 'aB3%.0s' {1..12})"
    make_project
    session 'mv old new'
    gym merge
    assert_moved new
    session 'test -s new/.npmrc; test -s new/fixture'
    gym undo
    assert_tree . "$BEFORE"
    session 'test -s new/.npmrc; test -s new/fixture'
    gym merge
    assert_moved new
}

@test "an undo does not uncover a file that was hidden since the merge" {
    make_project
    session 'mv old new'
    gym merge
    cp -p new/same "$SCRATCH/same"
    put new/same "token = ghp_$(printf 'aB3%.0s' {1..12})"
    run -1 gym undo
    assert_contains "$output" new/same
    cp -p "$SCRATCH/same" new/same
    start_session work --hide /new/untracked
    run -1 gym undo
    assert_contains "$output" new/untracked
    [[ ! -e old ]]
}

@test "a file that the session never saw is not moved to a sensitive place" {
    put old/a
    put old/workflows/private.yml
    start_session work --hide private.yml
    agent 'mv old .github'
    assert_stays workflows/private.yml --sensitive
    [[ ! -e .github/workflows/private.yml ]]
}

@test "a hidden file is not overwritten by the session's file of that name" {
    make_project
    session 'mv old new; put new/.env agent'
    assert_stays .env --ignored --sensitive
    assert_lines old/.env secret
}

@test "a conflict in the folder stops the merge" {
    make_project
    session 'mv old new; put new/edited agent'
    put old/edited host
    assert_refuses
}

@test "an undo takes your later edits and files back along" {
    make_project
    session 'mv old new'
    gym merge
    echo host >>new/same
    put new/later
    rm new/gone
    gym undo
    [[ ! -e new && -e old/later && ! -e old/gone ]]
    assert_lines old/same old/same host
    gym merge
    assert_moved new
    assert_lines new/same old/same host
    assert_changes
}

@test "an undo after git checkout and git clean has all that git lacks" {
    make_project
    session 'mv old new; echo agent >>new/edited'
    gym merge
    git checkout -q .
    git clean -qfd
    gym undo
    assert_lines old/untracked old/untracked
    assert_lines old/out/built old/out/built
    assert_lines new/.env secret
    gym merge
    assert_lines new/edited {1..10} agent
    assert_lines new/same old/same
    assert_lines new/untracked old/untracked
}

@test "an undo names a moved file that is nowhere any more" {
    make_project
    session 'mv old new'
    echo host >>old/edited
    gym merge
    rm -r new
    run -0 gym undo
    assert_contains "$output" $'not back in the session:\n  new/gone'
    assert_lines old/edited {1..10} host
}

@test "the session goes on in the folder after the merge, also after a rewind" {
    make_project
    session 'mv old new'
    session 'put other'
    gym merge new
    gym rewind 1
    assert_changes
    session 'echo more >>new/same; rm new/gone; mv new newer'
    gym merge
    assert_lines newer/same old/same more
    gym undo
    gym undo
    assert_tree . "$BEFORE"
}
