#!/usr/bin/env bats
# gym branch and --sync: the user's own uncommitted work stays off the branches.
# shellcheck disable=SC2016 # The session expands the scripts.

bats_load_library common.bash
bats_load_library review.bash
bats_load_library export.bash

setup() {
    common_setup
    seq 30 | tee shared near mine moved >gone
    put a.txt old
    printf 'old\0' >binary
    git_init
    git branch -M main
}

make_dirty() {
    sed -i '5s/$/ private/' shared near mine moved
    put notes private
    put draft private
    rm gone
}

# Checks every commit on gym's branches.
assert_nothing_private() {
    refute_contains "$(git log -p --text -m --branches=gym | tr -d "\\0")" private
}

changed() {
    git diff --name-status --no-renames main "$1" | xargs
}

@test "gym's commit has only what the session changed, and names what cannot be told apart" {
    make_dirty
    printf 'private\0' >binary
    chmod +x shared
    session 'sed -i "25s/$/ agent/" shared; sed -i "6s/$/ agent/" near; echo more >>draft
        echo more >>binary; mv moved there; put a.txt new; put added'
    run -0 gym branch
    assert_equal "$(changed gym/work)" "M a.txt A added D moved M shared A there"
    assert_equal "$(git show gym/work:shared)" "$(seq 30 | sed '25s/$/ agent/')"
    assert_equal "$(git diff --summary main gym/work -- shared)" ""
    assert_nothing_private
    assert_equal "${output#*cannot be told*:}" $'\n  binary\n  draft\n  near'
}

@test "gym's commit lacks what the user commits or edits later" {
    start_session
    agent 'git status -s; put a.txt new'
    put mine later
    git commit -qam Later
    put notes private
    gym branch
    assert_equal "$(git diff --name-only gym/work^ gym/work)" a.txt
}

@test "a commit that swept the user's files up comes as a copy without them" {
    make_dirty
    start_session
    agent 'put first; git add first; git commit -qm First
        sed -i "25s/$/ agent/" shared; git add -A; git commit -qm Sweep --author "Ann <ann@example.org>"
        git switch -qc side; put side; git add -A; git commit -qm Side; git tag v1; git switch -q main
        put a.txt new; git commit -qam Last; put open'
    run -0 gym branch
    assert_contains "$output" $'taken out of the agent\'s commits:\n  draft\n  gone\n  mine'
    assert_branches gym/work gym/work-side
    assert_subjects gym/work "Uncommitted changes of gym session work" Last Sweep First
    assert_equal "$(git rev-parse gym/work~3)" "$(git -C "$VIEW" rev-parse HEAD~2)"
    assert_equal "$(git log -1 --format=%an gym/work~2)" Ann
    assert_equal "$(changed gym/work)" "M a.txt A first A open M shared"
    assert_equal "$(git rev-parse gym/work-side^)" "$(git rev-parse gym/work~2)"
    assert_nothing_private
    git fsck --strict

    # The copies stay the same, although what told them apart is gone.
    last=$(git rev-parse gym/work^)
    rm notes
    git checkout -q mine
    agent 'git add open; git commit -qm Open'
    gym branch
    assert_equal "$(git rev-parse gym/work^)" "$last"
    assert_nothing_private
    assert_waiting
}

@test "a commit that swept the user's files up comes without them after the user has put them away" {
    make_dirty
    session 'put a.txt new; git add -A; git commit -qm Sweep'
    mv notes elsewhere
    git stash -qu
    gym branch
    assert_nothing_private
    assert_equal "$(git show gym/work:a.txt)" new
}

@test "a line of the user's stays theirs when the session reformats it" {
    make_dirty
    session 'sed -i "s/private/  private;/" shared notes; git commit -qm Format shared; put a.txt new'
    run -0 gym branch
    assert_nothing_private
    assert_equal "$(changed gym/work)" "M a.txt"
    assert_contains "$output" $'takes them):\n  notes\n  shared'
}

@test "a stash that swept the user's files up comes as a copy without them" {
    make_dirty
    session 'put a.txt new; git stash -qu'
    gym branch
    assert_equal "$(git show "$(branches 'gym/work-stash-*'):a.txt")" new
    assert_nothing_private
}

@test "what the session has merged is not taken for the user's" {
    session 'put a.txt new; put added; git add -A; git commit -qm Work'
    gym merge
    gym branch
    assert_equal "$(changed gym/work)" "M a.txt A added"
    assert_equal "$(git for-each-ref refs/gym)" ""
}

@test "a merge does not make the user's lines the session's" {
    make_dirty
    session 'sed -i "25s/$/ agent/" shared; git commit -qm Work shared'
    gym merge
    run -0 gym branch
    assert_contains "$output" $'takes them):\n  shared'
    assert_nothing_private
}

@test "a file that was committed and then restored or deleted is so on the branch" {
    session 'put a.txt new; put added; git add -A; git commit -qm Work; put a.txt old; rm added'
    gym branch
    assert_equal "$(changed gym/work^)" "M a.txt A added"
    assert_equal "$(changed gym/work)" ""
}

@test "a clean file with converted line endings is no work of the user's" {
    put .gitattributes 'dos text eol=crlf'
    seq 3 | sed 's/$/\r/' >dos
    git add -A
    git commit -qm Dos
    session 'sed -i s/2/two/ dos'
    gym branch
    assert_equal "$(git show gym/work:dos)" $'1\ntwo\n3'
}

@test "--sync takes none of the user's work, and --discard keeps a session whose file was left out" {
    make_dirty
    run -0 gym run -n work --sync --discard -- sh -c \
        'echo new >a.txt; git add -A; git commit -qm Sweep; echo more >>draft'
    assert_equal "$(changed gym/work)" "M a.txt"
    assert_nothing_private
    assert_contains "$output" "session work is kept in spite of --discard"
}

@test "-m gives the message, which stays until the changes or the message do" {
    start_session
    run -0 gym branch -m Unused
    assert_contains "$output" "the message was not used"
    agent 'put added'
    gym branch
    gym branch -m $'Add a file\n\nIt says "why".'
    assert_subjects gym/work "Add a file"
    assert_equal "$(git log -1 --format=%b gym/work)" 'It says "why".'
    run -0 gym branch --message $'Add a file\n\nIt says "why".'
    assert_contains "$output" "Up to date"
    gym branch
    assert_subjects gym/work "Add a file"
    run -2 gym branch -m ''
}

@test "a file written out from an earlier copy is told apart by that copy" {
    sed -i '5s/$/ private/' shared
    start_session
    agent 'cp shared "$SCRATCH/copy"'
    git checkout -q shared
    gymfs status "$VIEW" >/dev/null
    agent 'sed "25s/$/ agent/" "$SCRATCH/copy" >shared'
    gym branch
    assert_equal "$(git show gym/work:shared)" "$(seq 30 | sed '25s/$/ agent/')"
}

@test "the agent's file stays its own when the user makes one of that name" {
    session 'git switch -qc side; put util agent; git add util; git commit -qm Side; git switch -q main'
    put util private
    gym branch
    assert_equal "$(git show gym/work-side:util)" agent
}
