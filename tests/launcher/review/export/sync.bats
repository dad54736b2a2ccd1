#!/usr/bin/env bats
# --sync: snapshots while the command runs, and at its exit.
# shellcheck disable=SC2016 # The sandbox expands the scripts.

bats_load_library run.bash
bats_load_library export.bash

SNAPSHOT='Snapshot of gym session work'
# The view follows the project, so an ignored file there can tell the command to go on.
AWAIT='echo ready; until [[ -e go ]]; do sleep 0.05; done'

make_sync_project() {
    echo 0 >file
    echo go >.gitignore
    git_init
}

branch_has() {
    [[ $(git show gym/work:file 2>/dev/null) == "$1" ]]
}

log_has_failure() {
    gym log -n work | grep -q "sync_failed.*$1"
}

@test "a snapshot follows the writes, and stays in the history when the agent commits" {
    make_sync_project
    start_run "echo 1 >file; echo x >.env; $AWAIT; git commit -qam Own; echo 2 >file; touch .envrc" \
        -n work --sync
    wait_until branch_has 1
    first=$(git rev-parse gym/work)
    watcher=$(pgrep -P "$GYM_PID" -x gym-sync)
    assert_equal "$(<"$SCRATCH/err")" ""
    touch go
    finish 0
    is_gone "$watcher"
    branch_has 2
    git merge-base --is-ancestor "$first" gym/work
    assert_equal "$(git log --format=%s -1 gym/work^2)" Own
    assert_equal "$(git ls-tree --name-only gym/work)" $'.envrc\n.gitignore\nfile'
    assert_contains "$(<"$SCRATCH/err")" $'check anything out):\n  .envrc'
    assert_waiting
    run -0 gym branch
    assert_contains "$output" "Up to date"
}

@test "an idle session makes no commit, even in a project with uncommitted files" {
    make_sync_project
    echo mine >file
    inside 'git status -s; touch file' --sync
    assert_branches
    assert_no_session
}

@test "--sync works in directory mode and gym shell, and a later session of the name goes on from the branch" {
    make_sync_project
    inside 'echo 1 >file' -n work --sync --discard --mode directory
    assert_no_session
    gym shell -q -n work --sync <<<'echo 2 >file'
    inside true -n work --sync
    assert_subjects gym/work "$SNAPSHOT" "$SNAPSHOT"
    branch_has 2
}

@test "a failure is in the log and told at exit, and --discard then keeps the session" {
    make_sync_project
    start_run "$AWAIT; echo 1 >file; until [[ -s go ]]; do sleep 0.05; done" -n work --sync --discard -q
    git worktree add -qb gym/work "$SCRATCH/look"
    touch go
    wait_until log_has_failure "checked out"
    assert_equal "$(<"$SCRATCH/err")" ""
    echo on >go
    finish 0
    assert_contains "$(<"$SCRATCH/err")" "--sync failed: gym/work is checked out"
    branch_has 0
    git worktree remove "$SCRATCH/look"
    gym branch
    branch_has 1
}

@test "--discard keeps a session whose work no branch can take" {
    echo '*.big filter=big' >.gitattributes
    make_sync_project
    git config filter.big.clean cat
    echo mine >users.big
    inside 'echo 1 >file' -n work --sync --discard
    assert_no_session
    run -0 inside 'echo work >x.big' -n filtered --sync --discard
    assert_contains "$output" "session filtered is kept in spite of --discard"
    gym merge -n filtered
    assert_file x.big work
    inside 'git init -q own; git -C own -c user.name=a -c user.email=a@b commit --allow-empty -qm Own' \
        -n work --sync --discard
    assert_equal "$(gym status -n work --json | jq -r '.commits[0].git_dir')" own/.git
}

@test "--discard keeps the changes in a work tree that gets no branch" {
    mkdir "$SCRATCH/library"
    (cd "$SCRATCH/library" && git_init)
    make_sync_project
    git -c protocol.file.allow=always submodule -q add "$SCRATCH/library" lib
    git commit -qm Library
    inside 'echo work >lib/first' -n first --sync --discard
    assert_no_session
    git submodule -q deinit lib
    git worktree add -q linked
    for dir in lib linked; do
        run -0 gym run -n "$dir" --sync --discard -- sh -c "echo work >$dir/new"
        assert_contains "$output" "get no branch of their own"
        assert_contains "$output" "session $dir is kept in spite of --discard"
        assert_equal "$(git log --branches=gym -- new)" ""
        gym merge -n "$dir"
        assert_file "$dir/new" work
    done
}

@test "a deleted branch is made again, and the command's commits with it" {
    make_sync_project
    start_run "echo 1 >file; git commit -qam Own; $AWAIT" -n work --sync
    wait_until branch_has 1
    git branch -qD gym/work
    assert_waiting "$(git symbolic-ref HEAD)"
    touch go
    finish 0
    assert_subjects gym/work Own
}

@test "--sync is refused where it cannot work" {
    refused "is in no git repository" --sync -- true
    make_sync_project
    refused "no view for --sync" --sync --mode none -- true
    git branch gym/work "$(git commit-tree -p HEAD -m Mine 'HEAD^{tree}')"
    refused "git branch -m gym/work" --sync -n work -- true
    git switch -q gym/work
    refused "is checked out" --sync -n work -- true
}

@test "nothing of --sync outlives a killed gym" {
    make_sync_project
    start_run "$AWAIT" --sync
    watcher=$(pgrep -P "$GYM_PID" -x gym-sync)
    kill -KILL "$GYM_PID"
    wait_until is_gone "$watcher"
}
