#!/usr/bin/env bats
# git in the sandbox, wherever its directory lies.
# shellcheck disable=SC2016 # The sandbox expands the scripts.

load run_helpers

COMMIT='echo new >>file; git commit -qam Inside; git status --short; git log --format=%s -1'
ASIDE='git switch -qc aside; git commit -q --allow-empty -m Aside; git switch -q -'

# Makes $PROJECT a linked work tree of $MAIN.
make_worktree() {
    MAIN=$SCRATCH/main
    mkdir "$MAIN"
    (cd "$MAIN" && echo old >file && git_init && touch private && git worktree add -q "$PROJECT")
}

# commits_safely REAL: in both modes with a view, and REAL stays as it was.
commits_safely() {
    local before mode
    before=$(tree_state "$1")
    for mode in process directory; do
        run -0 --separate-stderr gym run --mode "$mode" -n "$mode" -- bash -ec "$COMMIT"
        assert_equal "$output" Inside
        # shellcheck disable=SC2154 # bats sets it.
        assert_contains "$stderr" "Commits that only the session has"
        assert_equal "$(tree_state "$1")" "$before"
        run -0 inside 'git log --format=%s -1' -n "$mode"
        assert_equal "$output" Inside
    done
}

waiting_refs() {
    gym status -n work --json | jq -r '.commits[].ref'
}

@test "git commit works in a linked work tree" {
    make_worktree
    commits_safely "$MAIN"
}

@test "and in one that is named through a symlink" {
    make_worktree
    ln -s main "$SCRATCH/alias"
    echo "gitdir: $SCRATCH/alias/.git/worktrees/project" >.git
    commits_safely "$MAIN"
}

@test "and in one that lies inside its bare repository" {
    make_worktree
    git clone -q --bare "$MAIN" "$SCRATCH/bare.git"
    git -C "$SCRATCH/bare.git" worktree add -q topic
    cd "$SCRATCH/bare.git/topic"
    commits_safely "$SCRATCH/bare.git"
}

@test "and in a submodule" {
    mkdir "$SCRATCH/library"
    (cd "$SCRATCH/library" && echo old >file && git_init)
    git_init
    git -c protocol.file.allow=always submodule -q add "$SCRATCH/library" lib
    cd lib
    commits_safely "$PROJECT"
}

@test "and in a subdirectory" {
    mkdir sub
    echo old >sub/file
    git_init
    cd sub
    commits_safely "$PROJECT"
}

@test "nothing else of the main work tree shows, nor a token in its config" {
    make_worktree
    git remote add origin https://ann:hunter2@example.org/app.git
    run -0 inside "ls -A '$MAIN'; git remote get-url origin"
    assert_equal "${lines[0]}" .git
    refute_contains "$output" hunter2
}

@test "git's housekeeping leaves the session spent, and a commit does not" {
    make_worktree
    for mode in process directory; do
        inside 'touch file; git status; git branch topic' --mode "$mode"
        assert_no_session
    done
    inside "$ASIDE" -n work
    assert_equal "$(waiting_refs)" refs/heads/aside
}

@test "gym discard of a running session drops its commits, and the real repository stays safe" {
    make_worktree
    before=$(tree_state "$MAIN")
    start "touch made; $ASIDE; echo ready; until test -e $SCRATCH/go; do sleep 0.05; done
        git branch later" -n work --mode directory --persist
    assert_equal "$(waiting_refs)" refs/heads/aside
    gym discard -y -n work
    assert_equal "$(gym status -n work --json | jq .spent)" true
    touch "$SCRATCH/go"
    finish 0
    assert_equal "$(tree_state "$MAIN")" "$before"
}

@test "the disk limit holds in the git directory, and the limit on a file does not" {
    make_worktree
    inside "head -c 2M /dev/zero >'$MAIN/.git/big'" --max-file-size 1M
    run -1 gym run --max-disk 1M -- bash -c "head -c 2M /dev/zero >'$MAIN/.git/big'"
    assert_contains "$output" "--max-disk"
}

@test "with writing switched off, git reads and the real repository stays safe" {
    make_worktree
    printf '[write]\nenabled = false\n' >"$SCRATCH/gym.ini"
    before=$(tree_state "$MAIN")
    for mode in process directory; do
        run -128 inside 'git log --format=%s; git branch topic' --mode "$mode" \
            --config "$SCRATCH/gym.ini"
        assert_contains "$output" "First commit"
    done
    assert_equal "$(tree_state "$MAIN")" "$before"
}

@test "no bind uncovers the real git directory" {
    make_worktree
    refused "real git directory" --bind-rw "$MAIN" -- true
    refused "real git directory" --bind-ro "$MAIN/.git/refs:/refs" -- true
    run -0 inside "ls -A /main/.git; ls /main; $ASIDE" --bind-ro "$MAIN:/main" --bind-ro "$MAIN"
    assert_equal "${lines[*]}" "file private"
}

@test "a .git file that is broken, or is another work tree's, is not followed" {
    make_worktree
    cp -r "$PROJECT" "$SCRATCH/copy"
    for place in "$HOME" "$MAIN/.git" "$MAIN/.git/worktrees/project" "$SCRATCH/missing"; do
        echo "gitdir: $place" >"$SCRATCH/copy/.git"
        run -0 inside "test ! -e '$MAIN'; test ! -e ~/.gitconfig" -C "$SCRATCH/copy"
        assert_contains "$output" ".git is not followed"
    done
    echo "gitdir: $MAIN/.git" >"$SCRATCH/copy/.git"
    refused "cannot protect" --mode directory -C "$SCRATCH/copy" -- true
}

# The user commits `theirs` between two of the agent's commits.
commit_meanwhile() {
    start 'set -e; echo 1 >>file; git commit -qam First; echo ready
        until test -e theirs; do sleep 0.05; done
        echo 2 >>file; git commit -qm Second file; git fsck --no-dangling
        git log --format=%s --name-status -2 >&2; git status --short' -q
    touch theirs
    git add theirs
    git commit -qm Theirs
    finish 0
    assert_equal "$(xargs <"$SCRATCH/err")" "Second M file First M file"
    said '?? theirs'
    assert_equal "$(git log --format=%s -1)" Theirs
}

@test "the user commits on the host meanwhile" {
    echo old >file
    git_init
    commit_meanwhile
}

@test "the same in a linked work tree" {
    make_worktree
    commit_meanwhile
}

@test "a commit that HEAD has left behind keeps the session" {
    git_init
    inside 'git switch -q --detach; git commit -q --allow-empty -m Left; git switch -q -' -n work
    assert_equal "$(waiting_refs)" logs/HEAD
}

@test "so do contents that only the index has" {
    mkdir dir
    echo old | tee dir/a dir/b >dir/file
    git_init
    for version in 2 4; do
        git update-index --index-version "$version"
        inside 'echo new >dir/file; git add dir/file; echo old >dir/file' -n work
        assert_equal "$(waiting_refs)" index:dir/file
        gym discard -y -n work
    done
}

@test "but not what was staged and then merged" {
    git_init
    inside 'echo new >file; git add file' -n work
    assert_equal "$(waiting_refs)" ""
    gym merge -n work
    assert_equal "$(gym status -n work --json | jq .spent)" true
}
