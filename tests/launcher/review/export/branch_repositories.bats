#!/usr/bin/env bats
# gym branch, in each kind of repository.

bats_load_library run.bash
bats_load_library export.bash

WORK='echo 1 >>file; git commit -qam Inside; echo 2 >>file'
UNCOMMITTED='Uncommitted changes of gym session work'

# make_origin: a repository at $ORIGIN, with two commits.
make_origin() {
    ORIGIN=$SCRATCH/origin
    mkdir "$ORIGIN"
    (cd "$ORIGIN" && echo 0 >file && git_init && git commit -q --allow-empty -m Second)
}

assert_brings_work() {
    inside "$WORK" -n work
    gym branch
    assert_subjects gym/work "$UNCOMMITTED" Inside
    assert_equal "$(git show gym/work:file)" $'0\n1\n2'
    assert_waiting
    git fsck --strict
}

@test "gym branch works in a linked work tree" {
    make_origin
    git -C "$ORIGIN" worktree add -q "$PROJECT"
    assert_brings_work
}

@test "gym branch works in a SHA-256 repository" {
    echo 0 >file
    GIT_DEFAULT_HASH=sha256 git_init
    assert_brings_work
}

@test "gym branch works in a shallow clone" {
    make_origin
    git clone -q --depth 1 "file://$ORIGIN" .
    assert_brings_work
}

@test "gym branch works in a clone with alternates that have alternates of their own" {
    make_origin
    git clone -q --shared "$ORIGIN" "$SCRATCH/between"
    git clone -q --shared "$SCRATCH/between" .
    inside "$WORK" -n work --bind-ro "$ORIGIN" --bind-ro "$SCRATCH/between"
    gym branch
    assert_subjects gym/work "$UNCOMMITTED" Inside
}

@test "gym branch works in a partial clone" {
    make_origin
    git -C "$ORIGIN" config uploadpack.allowFilter true
    git clone -q --filter=blob:none "file://$ORIGIN" .
    assert_brings_work
}

@test "a sparse checkout keeps what it does not show" {
    mkdir far
    echo 0 | tee file >far/away
    git_init
    git sparse-checkout set near
    assert_brings_work
    assert_equal "$(git show gym/work:far/away)" 0
}

@test "a linked work tree inside the project has its commits brought, and its files named" {
    git_init
    git worktree add -q named
    git worktree add -q --detach loose
    inside 'for dir in named loose; do git -C $dir commit -q --allow-empty -m $dir; done
            touch named/new' -n work
    run -0 gym branch -n work
    assert_contains "$output" $'takes their files):\n  named'
    assert_subjects gym/work-named named
    assert_subjects "$(branches 'gym/work-left-*')" loose
    assert_waiting
}

@test "gym branch works in a project that is a subdirectory of the work tree" {
    mkdir app
    echo 0 | tee file app/file >app/gone
    echo '*.o' >.gitignore
    git_init
    echo outside >file
    inside 'echo 1 >file; rm gone; touch a.o' -n work -C app --only-dir
    gym branch -n work
    assert_equal "$(git diff --name-status HEAD gym/work)" $'M\tapp/file\nD\tapp/gone'
}

@test "gym branch works with an unborn HEAD and no user.name" {
    git init -q
    inside true -n work --persist
    rm "$HOME/.gitconfig"
    run -0 gym branch
    assert_contains "$output" "no commit and no file"
    inside 'echo 1 >file' -n work
    gym branch
    assert_equal "$(git log --format='%an: %s' gym/work)" "gym: $UNCOMMITTED"
    run -0 gym branch
    assert_contains "$output" "Up to date"
}

@test "gym branch is refused where there is no repository" {
    inside 'git init -q; git commit -q --allow-empty -m Inside' -n work
    run -1 gym branch
    assert_contains "$output" "is in no git repository"
    git init -q
    gym branch
    assert_equal "$(git log --format=%s gym/work)" Inside
}

@test "a submodule and a nested repository get branches, and one of the session's is named" {
    make_origin
    git_init
    git -c protocol.file.allow=always submodule add -q "$ORIGIN" deps/sub
    git commit -qm Submodule
    git clone -q "$ORIGIN" nested
    inside "(cd deps/sub; $WORK); git -C nested commit -q --allow-empty -m Nested
        git init -q fresh; cd fresh; touch file; git add .; git commit -qm Fresh" -n work
    run -0 gym branch
    assert_contains "$output" "Made gym/work in deps/sub"
    assert_contains "${output#*cannot be brought}" "(in fresh/.git)"
    (cd deps/sub && assert_subjects gym/work "$UNCOMMITTED" Inside)
    (cd nested && assert_subjects gym/work Nested)
    assert_equal "$(git rev-parse gym/work:deps/sub)" "$(git -C deps/sub rev-parse gym/work)"
    assert_equal "$(git diff --name-only HEAD gym/work)" $'deps/sub\nfresh/file'
    run -0 gym status --json
    assert_json '[.commits[].git_dir]' '["fresh/.git"]'
}
