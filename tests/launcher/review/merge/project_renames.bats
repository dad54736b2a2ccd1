#!/usr/bin/env bats
# A merge follows what the user has renamed in the project, as git's merge does.

bats_load_library common.bash
bats_load_library review.bash

setup() {
    common_setup
    seq 100 130 >a
    mkdir -p d/sub
    seq 200 230 >d/x
    seq 300 330 >d/sub/y
}

files_of() {
    (cd "$1" && find . -name .git -prune -o -type f -printf '%p %m\n' -exec cksum {} + | sort)
}

# commit SCRIPT: its edits arrive as in a pull, which gives each file a new inode.
commit() {
    git clone -q . "$SCRATCH/upstream"
    (cd "$SCRATCH/upstream" && bash -euc "$1" && git add -A && git commit -qm host)
    git pull -q --ff-only "$SCRATCH/upstream"
    rm -rf "$SCRATCH/upstream"
}

# assert_as_git SESSION HOST: gym merges the two scripts' edits as git does, and can undo that.
assert_as_git() {
    local before view changes
    git_init
    git clone -q . "$SCRATCH/git"
    (cd "$SCRATCH/git" && bash -euc "$1" && git add -A && git commit -qm session)
    start_session
    agent "$1"
    commit "$2"
    git -C "$SCRATCH/git" -c merge.directoryRenames=true pull -q --no-rebase --no-edit "$PROJECT"
    before=$(files_of .) view=$(files_of "$VIEW") changes=$(gym status --json | jq .changes)
    gym merge
    diff -r -x .git . "$SCRATCH/git"
    diff -r -x .git . "$VIEW"
    assert_equal "$(files_of .)" "$(files_of "$SCRATCH/git")"
    assert_changes
    gym undo
    assert_equal "$(files_of .)" "$before"
    assert_equal "$(files_of "$VIEW")" "$view"
    assert_equal "$(gym status --json | jq .changes)" "$changes"
    stop_session
    gym merge
    diff -r -x .git . "$SCRATCH/git"
}

@test "an edit follows a file that the user has renamed, edited or both" {
    assert_as_git 'sed -i 1s/$/s/ a d/x; chmod +x a' 'mv a b; sed -i 20,29d b; mv d/x x2'
}

@test "a new mode follows too, and comes back with an undo" {
    git_init
    session 'chmod +x a'
    commit 'mv a b; echo host >>b'
    gym merge
    gym undo
    assert_equal "$(stat -c %a b)" 644
    gym merge
    assert_equal "$(stat -c %a b)" 755
    assert_lines b {100..130} host
}

@test "a pinned view shows a merged file under its new name" {
    git_init
    gym run -q -n work --pin -- true
    start_session
    commit 'mv d e; echo host >>e/x'
    agent 'sed -i 1d d/x; put d/new; ! ls e'
    gym merge
    assert_lines e/x {201..230} host
    assert_equal "$(cd "$VIEW" && find d e -type f | sort | xargs)" "d/sub/y e/new e/x"
    assert_changes
}

@test "edits and new files follow a renamed directory" {
    assert_as_git 'sed -i 1d d/x; put d/new; put d/made/deep/new; put d/sub/new; mv a d/a' \
        'mkdir e; mv d e/f; echo host >>e/f/x'
}

@test "a new file follows a directory in which the session has changed nothing else" {
    assert_as_git 'put d/sub/new' 'mv d/sub/y y; rmdir d/sub'
}

@test "the edits merge if both sides have given a file the same new name" {
    assert_as_git 'mv a b; echo session >>b' 'mv a b; sed -i 1d b'
}

@test "a binary file follows, and a directory that is left with ignored files counts as gone" {
    printf '\0%s' {1..99} >d/binary
    echo '*.o' >.gitignore
    put d/x.o
    git_init
    session 'printf new >>d/binary; put d/new'
    commit 'mv d e'
    run -0 gym status --json
    assert_json '[.changes[] | .moved_to, .conflict]' '["e/binary",false,"e/new",false]'
    gym merge e/binary d/new
    assert_equal "$(tail -c 3 e/binary) $(cat e/new) $(ls d)" "new d/new x.o"
}

@test "without a repository, a moved file is known by its inode, and by nothing else" {
    cp a gone
    cp a similar
    session 'sed -i 1d a gone d/x; put d/new'
    mv a b
    echo host >>b
    mv d e
    rm gone
    sed -i '$d' similar
    assert_changes "modified a" "added d/new" "modified d/x" "modified gone conflict"
    run -0 gym merge ':!gone'
    assert_contains "$output" "modified  a  (b in the project)"
    assert_lines b {101..130} host
    assert_lines e/x {201..230}
    assert_equal "$(echo e/*)" "e/new e/sub e/x"
}

@test "a deleted file is not taken for one that was there before, or that another has become" {
    cp a tracked
    { cat d/x && echo more; } >d/x2
    git_init
    cp a untracked
    session 'sed -i 1d a d/x'
    rm a d/x
    sed -i '$d' tracked
    cp d/x2 d/x3
    rm d/x2
    assert_changes "modified a conflict" "modified d/x conflict"
    refute_contains "$(gym status --json)" moved_to
}

@test "a file that the user has committed during the session follows too" {
    git_init
    start_session
    commit 'seq 400 430 >late; seq 400 429 >twin'
    agent 'sed -i 1d late twin'
    commit 'mv late later; echo host >>later'
    gym merge
    assert_lines later {401..430} host
}

@test "clashing lines in a renamed file are settled under its new name" {
    git_init
    session 'sed -i "1s/.*/session/; 9d" a'
    commit 'mv a b; sed -i "1s/.*/host/" b'
    assert_refuses
    run -0 gym merge --markers
    assert_contains "$output" $'for you to edit:\n  b'
    assert_equal "$(head -5 b | xargs)" "<<<<<<< project host ======= session >>>>>>> session"
    gym undo
    gym merge --prefer host
    assert_lines b host {101..107} {109..130}
    assert_missing a
}

@test "to delete what the user has renamed, or to rename it otherwise, is a conflict" {
    git_init
    session 'rm a; mv d/x d/mine; echo more >>d/mine'
    commit 'mv a b; mv d/x d/yours'
    assert_changes "deleted a conflict" "added d/mine" "deleted d/x conflict"
    assert_refuses
    gym merge --prefer session a
    assert_missing b
    gym undo
    assert_changes "deleted a conflict" "added d/mine" "deleted d/x conflict"
    gym merge --prefer host
    assert_equal "$(echo b d/[my]*)" "b d/mine d/yours"
    assert_changes
}

@test "a change that follows to a sensitive name is held back, and one to a hidden name is refused" {
    git_init
    session 'sed -i 1d a d/sub/y; put d/new.yml'
    mv d/sub/y .env
    mv a .envrc
    mkdir .github
    mv d .github/workflows
    assert_changes "modified a sensitive" "added d/new.yml sensitive" "modified d/sub/y conflict"
    assert_refuses --prefer session
    gym merge a d/new.yml
    assert_lines .envrc {100..130}
    gym merge .envrc
    assert_lines .envrc {101..130}
}

@test "hunks that are left stay in the session, and follow later" {
    git_init
    session 'sed -i "1d; 30d" a'
    git mv a b
    printf 'y\nn\n' | gym merge -p
    assert_lines b {101..130}
    gym merge
    assert_lines b {101..128} 130
    assert_changes
}

@test "a merge or an undo that follows renames survives a kill" {
    [[ -z ${TEST_ISOLATED-} ]] || { cp -a . /mnt/project && cd /mnt/project; }
    git_init
    session 'sed -i 1d a d/x; put d/made/new'
    mv a b
    mv d e
    echo host >>b
    for command in undo merge; do
        "$BATS_TEST_DIRNAME/merge_kills.py" kill $command --every "$(quick_or_soak 17 1)" --prefer host \
            2>"$SCRATCH/trials" 3>&- || fail "$(tail -n 20 "$SCRATCH/trials")"
        gym undo || true
    done
}
