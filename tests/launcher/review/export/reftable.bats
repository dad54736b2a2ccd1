#!/usr/bin/env bats
# Repositories that keep their refs as reftable, with a git that can.
# shellcheck disable=SC2016 # The session expands the scripts.

bats_load_library common.bash
bats_load_library review.bash
bats_load_library export.bash

setup() {
    common_setup
    need_conda_tools
    mkdir "$SCRATCH/bin"
    ln -s "$CONDA_TOOLS/bin/git" "$SCRATCH/bin"
    PATH=$SCRATCH/bin:$PATH
    put a.txt old
    GIT_DEFAULT_REF_FORMAT=reftable git_init
    git branch -M main
    [[ -e .git/reftable/tables.list ]]
}

@test "a pin keeps the refs, however git rewrites its tables" {
    gym run -q -n work --pin -- true
    git switch -qc other
    put a.txt other
    git commit -qam Other
    git branch -qD main
    git reflog expire --expire=now --all
    git gc -q --prune=now
    run -0 session 'git branch; cat a.txt; put b.txt; git add b.txt; git commit -qm Mine; git fsck --no-dangling'
    assert_equal "$output" $'* main\nold'
    gym branch -n work
    assert_equal "$(git log -1 --format=%s gym/work) $(git show gym/work:a.txt)" "Mine old"
}

@test "commits, branches, tags, stashes and what a reset left behind all come" {
    session 'put a.txt 1; git commit -qam One
        git switch -qc side; put s; git add s; git commit -qm Side; git switch -q main
        git switch -q --detach; put t; git add t; git commit -qm Tagged; git tag -am v1 v1
        git switch -q main; put l; git add l; git commit -qm Left; git reset -q --hard HEAD^
        put a.txt 2; git stash -q; put a.txt 3; git stash -q; put new'
    assert_spent false
    gym branch
    assert_equal "$(git show gym/work:new)" new
    assert_subjects gym/work^ One
    assert_subjects gym/work-side Side One
    assert_subjects gym/work-tag-v1 Tagged One
    assert_subjects "$(branches 'gym/work-left-*')" Left One
    assert_equal "$(branches 'gym/work-stash-*' | wc -l)" 2
    git fsck --strict
}

@test "a session is spent once the project has its commits" {
    session 'put a.txt new; git commit -qam Fix'
    assert_waiting refs/heads/main
    gym branch
    git merge -q gym/work
    assert_spent true
}

@test "looking, and switching back and forth, is no work, whatever you do to your own branches" {
    git branch other
    git branch doomed
    session 'git status; git switch -q other; git switch -q main; git pack-refs'
    git branch -D doomed
    assert_spent true
}

@test "many refs in many blocks, with SHA-256" {
    rm -rf .git
    GIT_DEFAULT_HASH=sha256 GIT_DEFAULT_REF_FORMAT=reftable git_init
    printf 'create refs/heads/topic/%s HEAD\n' {1..600} | git update-ref --stdin
    session 'git switch -qc zzz; put a.txt new; git commit -qam Fix; git pack-refs
        git switch -q topic/1'
    assert_waiting refs/heads/zzz
    gym branch
    assert_subjects gym/work-zzz Fix
}

@test "a linked work tree has a HEAD of its own" {
    git worktree add -q ../linked -b linked
    cd ../linked
    gym run -q -n work -- sh -c 'echo new >a.txt; git commit -qam Fix'
    gym branch
    assert_subjects gym/work Fix
}

@test "tables that cannot be read keep the session, and move no branch" {
    session 'put a.txt new; git commit -qam Fix
        last=.git/reftable/$(tail -1 .git/reftable/tables.list); rm -f "$last"; put "$last"'
    gym merge
    assert_spent false
    run -1 gym branch
    assert_contains "$output" "gym merge"
    assert_branches
}

@test "a login that the log quotes stays out of the view, where git still works" {
    git update-ref -m 'pull https://me:marker@example.org/a.git: Fast-forward' refs/heads/pulled HEAD
    git reflog pulled | grep -q marker
    start_session
    refute_contains "$(git -C "$VIEW" reflog --all)" marker
    agent 'git rev-parse --verify pulled; put a.txt new; git commit -qam Fix; git pack-refs'
    refute_contains "$(git -C "$VIEW" reflog --all)" marker
    gym branch
    assert_subjects gym/work Fix
}

@test "status notices that the project is on another branch" {
    session 'put new'
    git switch -qc other
    run -0 gym status
    assert_contains "$output" "to other ("
}

@test "no repack runs after a commit in the view, even if the repository asks for one" {
    git config maintenance.auto true
    git config maintenance.autoDetach false
    git config maintenance.loose-objects.enabled true
    git config maintenance.loose-objects.auto 1
    start_session
    agent 'put a.txt new; git commit -qam Fix 2>&1' >"$SCRATCH/said"
    assert_file "$SCRATCH/said" ""
    assert_equal "$(ls "$VIEW/.git/objects/pack")" ""
    git commit -q --allow-empty -m Mine
    [[ $(ls .git/objects/pack) ]]
}
