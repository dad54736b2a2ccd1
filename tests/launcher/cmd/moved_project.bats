#!/usr/bin/env bats
# A project that is moved, or is put on another branch, under its sessions.

# shellcheck disable=SC2154 # bats's `run` sets $stderr.

bats_load_library common.bash
bats_load_library review.bash

setup() {
    common_setup
    need_fuse
    numbers a.txt
    put lib/b.txt
}

move_project() {
    cd "$SCRATCH" || return
    mv "$PROJECT" "$SCRATCH/moved"
    cd "$SCRATCH/moved" || return
}

@test "a renamed project finds its session from any directory in it, and can merge and undo" {
    gym run -q -- sh -c 'echo 11 >>a.txt; mv lib src'
    move_project
    run -0 --separate-stderr gym status -C lib --json
    assert_json .project "$SCRATCH/moved"
    assert_contains "$stderr" "follows its project"
    gym merge
    assert_lines a.txt {1..11}
    assert_file src/b.txt lib/b.txt
    mv "$SCRATCH/moved" "$SCRATCH/again"
    cd "$SCRATCH/again"
    gym undo
    assert_lines a.txt {1..10}
}

@test "a run goes on in the session, and list has it" {
    gym run -q -n work -- sh -c 'echo new >new; echo note >~/note'
    gym run -q -n other -- touch other
    move_project
    run -0 --separate-stderr gym run -q -n work -- sh -c 'cat new ~/note'
    assert_equal "$output" $'new\nnote'
    run -0 --separate-stderr gym list --json
    assert_json '[.[].available]' '[true,true]'
}

@test "a session follows its project, and not the new one at the old path" {
    gym run -q -n work -- sh -c 'echo work >new'
    move_project
    mkdir "$PROJECT"
    gym merge -n work
    assert_file new work
    assert_missing "$PROJECT/new"
}

@test "gymfs mount comes to the same session" {
    gymfs mount . "$SCRATCH/view" 3>&-
    put "$SCRATCH/view/new" kept
    gymfs unmount "$SCRATCH/view"
    move_project
    gymfs mount . "$SCRATCH/view" 3>&-
    assert_file "$SCRATCH/view/new" kept
}

@test "a repository that is moved to another disk is found, but a copy or a clone is not" {
    git_init
    gym run -q -- sh -c 'echo 11 >>a.txt'
    cp -a "$PROJECT" "$SCRATCH/copy"
    git clone -q "$PROJECT" "$SCRATCH/clone"
    run -1 gym status -C "$SCRATCH/copy"
    mv "$PROJECT" "$SCRATCH/gone"
    run -1 gym status -C "$SCRATCH/clone"
    cd "$SCRATCH/copy"
    gym merge
    assert_lines a.txt {1..11}
}

@test "a linked work tree that moves along with its repository keeps its commits" {
    git_init
    git worktree add -q linked
    gym run -q -n work -C linked -- sh -c 'echo 11 >>a.txt; git commit -qam Fix'
    move_project
    git worktree repair linked
    gym branch -C linked
    assert_equal "$(git log -1 --format=%s gym/work)" Fix
}

@test "status, merge and the summary say that the project's branch has changed" {
    git_init
    git branch -M main
    git pack-refs --all
    run -0 gym run -n work -- touch new
    refute_contains "$output" "branch has changed"
    first=$(git rev-parse HEAD)
    git switch -qc other
    note="branch has changed since the session began: from main (${first::9}) to other (${first::9})."
    run -0 gym status
    assert_contains "$output" "$note"
    run -0 gym run -n work -- true
    assert_contains "$output" "$note"
    run -0 gym merge --dry-run
    assert_contains "$output" "$note"

    git switch -q main
    run -0 gym status --json
    assert_json .branch_changed null
    git commit -q --allow-empty -m More
    run -0 gym status --json
    assert_json '.branch_changed | [.from.id, .to.ref]' "[\"$first\",\"refs/heads/main\"]"
}
