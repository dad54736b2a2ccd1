#!/usr/bin/env bats
# What a session writes in .git, or in the store of another version control system.

bats_load_library common.bash
bats_load_library review.bash

# assert_keeps SCRIPT WHAT: WHAT is all that waits after SCRIPT, with no change beside it.
assert_keeps() {
    gym run -q -n work -- bash -ec "$1" >/dev/null
    run -0 gym status -n work --json
    assert_json '[.commits[].ref, .store_files[].path, .changes[].path] | join(" ")' "$2"
    assert_json .spent false
    gym discard -y -n work
}

# stage_two: the host stages the files "packed" and "loose", whose blobs are so.
stage_two() {
    put packed
    git add packed
    git gc -q
    put loose
    git add loose
}

# prune_git_objects: the host forgets all that its branches and its index do not lead to.
prune_git_objects() {
    git reflog expire --expire=now --all
    git gc -q --prune=now
    gymfs status "$VIEW" >/dev/null
}

@test "any git object or ref that the project lacks keeps the session" {
    need_fuse
    put file
    git_init
    assert_keeps 'echo new >file; git stash -q; git stash drop -q' objects
    assert_keeps 'echo new | git hash-object -w --stdin' objects
    assert_keeps 'echo new >file; git add file; git reset -q --hard; git repack -q' objects
    assert_keeps 'git tag v1; git branch topic' 'refs/heads/topic refs/tags/v1'
    assert_keeps 'git update-index --chmod=+x file' index
    assert_keeps 'echo "*.o" >>.git/info/exclude; echo note >.git/notes' '.git/info .git/notes'
    assert_keeps 'echo note >.git/logs/notes' .git/logs
    assert_keeps 'git init -q --template= new; rm -r new/.git/config; mv new/.git .hg; rmdir new' .hg
}

@test "a commit that a rebase or an amend left behind keeps the session, also after gym branch" {
    git_init
    session 'put a; git add a; git commit -qm One; put a two; git commit -qam Two
        GIT_SEQUENCE_EDITOR="sed -i 2d" git rebase -qi HEAD~2'
    run -0 gym branch
    assert_contains "${output#*stay in the session}" objects
    gym merge
    assert_spent false
}

@test "a hook or config is named, and never merged" {
    git_init
    session 'put .git/hooks/pre-commit; git config core.pager evil; ln -s /x .git/hooks/post-merge'
    run -0 gym status --json
    assert_json '[.store_files[] | select(.hook_or_config) | .path]' \
        '[".git/config",".git/hooks/post-merge",".git/hooks/pre-commit"]'
    for command in status merge; do
        run -0 gym $command
        assert_contains "${output#*Hooks and config}" .git/hooks/pre-commit
    done
    assert_missing .git/hooks/pre-commit
    cp -a "$XDG_STATE_HOME"/gym/sessions/work/upper/.git/{config,hooks} .git
    assert_spent true
}

@test "a session that only read git leaves nothing, whatever the host does with its repository afterwards" {
    need_fuse
    put file
    git_init
    git remote add origin https://me:secret@example.org/x
    git branch old
    stage_two
    look='touch file; git status; git diff; git log; git show; git blame file; git describe --always'
    run -0 gym run -- sh -c "$look"
    assert_contains "$output" "No changes."
    session "$look"
    git reset -q --hard
    git commit -q --amend --allow-empty -m Other
    git branch -qD old
    git config user.name Other
    git reflog expire --expire=now --all
    git gc -q --prune=now
    assert_spent true
}

@test "no merge takes any of another system's store, and its work keeps the session" {
    put .jj/.gitignore '/*'
    put .jj/repo/op_heads/old
    put .svn/wc.db
    git_init
    session 'rm .jj/repo/op_heads/old; put .jj/repo/op_heads/new; put .svn/wc.db new
        put sub/.hg/hgrc; put sub/.hg/store/a; put _darcs/x; put .fslckout; put .fslckout-wal
        put repo.fossil; put .fossil-settings/ignore-glob; put .hgignore; put sub/a'
    assert_changes "added .fossil-settings/ignore-glob" "added .hgignore" "added sub/a"
    gym merge --ignored --sensitive
    assert_equal "$(ls .jj/repo/op_heads)" old
    assert_file .svn/wc.db .svn/wc.db
    run -0 gym status --json
    assert_json '[.spent, .store_files[].path] | join(" ")' \
        'false .fslckout .fslckout-wal .jj .svn _darcs repo.fossil sub/.hg/hgrc sub/.hg'
}

@test "the session holds the blobs that only the host's index led to" {
    git_init
    stage_two
    start_session
    agent 'git status -s'
    git rm -qf packed loose
    prune_git_objects
    agent 'git commit -qm Both; git fsck --connectivity-only'
    gym branch
    assert_equal "$(git show gym/work^:packed gym/work^:loose)" $'packed\nloose'
}

@test "the session holds the blobs that it wrote again, which the host had on no branch" {
    git_init
    stage_two
    git rm -qf packed loose
    start_session
    agent 'put packed; put loose; git add .; git commit -qm Both'
    prune_git_objects
    agent 'git fsck --connectivity-only'
    gym branch
    assert_equal "$(git show gym/work:packed gym/work:loose)" $'packed\nloose'
}

@test "the session's copies of the host's blobs leave half of the quota to the agent" {
    git_init
    head -c 600K /dev/urandom >big
    git add big
    start_session work --max-disk 1M
    agent 'git status -s; head -c 900K /dev/zero >own'
}

@test "the session's copies of the host's blobs include no secret that the host has staged" {
    git_init
    put .env.local TOKEN=1
    id=$(git hash-object .env.local)
    git add .env.local
    stage_two
    start_session
    agent 'git status -s'
    git reset -q
    prune_git_objects
    run -0 agent 'git cat-file --batch-all-objects --batch-check'
    assert_contains "$output" "$(git hash-object packed)"
    refute_contains "$output" "$id"
}
