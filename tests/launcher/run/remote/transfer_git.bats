#!/usr/bin/env bats
# git in a remote sandbox, and what it does to the view's repository.
# shellcheck disable=SC2016 # The commands expand the scripts.

bats_load_library transfer.bash

# It writes nothing, since after a write the view's repository no longer follows the project's.
GIT_STATE='git for-each-ref refs/heads refs/tags; git rev-parse HEAD
    git --no-optional-locks status -s; git branch --show-current; git stash list; git ls-files -s'

assert_repositories_alike() {
    run -0 in_view "cd ${1-.}; $GIT_STATE"
    remotely_says "cd ${1-.}; $GIT_STATE" "$output"
}

commit_file() {
    put "$@"
    git add -f "$1"
    git commit -qm "$1"
}

@test "a shallow history goes up with the index, and the agent's work comes back" {
    git_init
    for i in $(seq 24); do commit_file file "$i"; done
    git tag -am release v1; git branch other HEAD~2
    git remote add origin https://user:hunter22@example.test/repo.git
    put staged; git add staged; put file unstaged
    start_agent -q
    remotely_says 'git status -s; git describe; git config user.name; git remote; git rev-list --count HEAD' \
        $' M file\nA  staged\nv1\n'"$(git config user.name)"$'\n22'
    assert_repositories_alike

    remotely 'git stash -q; git checkout -qb topic other; echo t >t; git add t; git commit -qm topic
        git rebase -q main; git tag -am mine v2; git branch -qD other; echo u >u; git stash -qu'
    assert_repositories_alike
    remotely 'git commit -q --amend -m amended; git stash pop -q "stash@{1}"; git checkout -q --detach'
    assert_repositories_alike
    view_says 'git fsck --no-dangling; git rev-parse --is-shallow-repository; git rev-list --count HEAD
        git log -g -1 --format=%gs topic' $'false\n26\ncommit (amend): amended'
    in_view 'git checkout -q topic'
    remotely 'git checkout -q --detach'
    view_says 'git branch --show-current' ""
    in_view 'git checkout -q topic; git commit -qam local'
    assert_repositories_alike
    stop_agent
    gym branch -n work
    run -0 git log --all --format=%s
    assert_contains "$output" amended
}

@test "no secret goes up in the history or a stash" {
    git_init
    commit_file .env SECRET=marker-one
    commit_file notes "token ghp_$(printf 'a1B2%.0s' {1..9})" marker-two
    commit_file local.cfg marker-three
    git rm -q .env notes; git rm -q --cached local.cfg
    commit_file test.p12 committed
    commit_file .gitignore local.cfg '*.bak'
    put old.bak marker-four; git stash -qa -- old.bak
    start_agent -q
    run -0 remotely 'git log -p --all; git cat-file --batch-all-objects --batch | tr -d "\0"; git show HEAD:test.p12'
    refute_contains "$output" marker-
    assert_contains "$output" "gym has not uploaded this version"
    assert_equal "${lines[-1]}" committed
    run -0 remotely 'git checkout -qb old HEAD~3; echo >new; git add new; git commit -qm new'
    assert_contains "$output" "notes keeps its local version"
    view_says 'git log -1 --format=%s; git stash list | wc -l; ls notes 2>/dev/null || :' $'new\n1'
}

@test "the user's commits go up, and survive one that the agent makes meanwhile" {
    put a; git_init
    start_agent -q
    remotely true
    commit_file first
    wait_until in_view 'git log -1 --format=%s | grep -q first'
    assert_repositories_alike

    begin_command slow 'echo >agents; git add agents; git commit -qm agents'
    commit_file second
    wait_until in_view 'git log -1 --format=%s | grep -q second'
    run -0 end_command slow
    assert_contains "$output" "the remote commits are on refs/heads/main.remote"
    view_says 'git log -1 --format=%s main; git log -1 --format=%s main.remote; git status -s' \
        $'second\nagents\n?? agents'
    assert_repositories_alike

    begin_command staging 'git add agents; git commit -qm again'
    in_view 'echo >tools; git add tools'
    end_command staging
    view_says 'git log -1 --format=%s; git status -s' $'again\nA  tools'
}

@test "the user's merge is concluded remotely, and the agent's in a later run" {
    only_in_soak
    put a 1; git_init
    git checkout -qb side; commit_file a 2
    git checkout -q main; commit_file a 3
    run -1 git merge side
    start_agent -q
    local conclude='echo 4 >a; git commit -qa --no-edit' merged=$'Merge branch \'side\'\n2'
    local show='git log -1 --format=%s; git log -1 --format=%p | wc -w; test ! -e .git/MERGE_HEAD'
    remotely "$conclude"
    view_says "$show" "$merged"
    remotely 'git reset -q --hard HEAD~; ! git merge side'
    stop_agent
    start_agent -q
    remotely "$conclude"
    view_says "$show" "$merged"
}

@test "an unfinished rebase is told of, and its autostash outlives the sandbox" {
    only_in_soak
    put a 1; put work 1; git_init
    git checkout -qb side; commit_file a 2
    git checkout -q main; commit_file a 3
    run -1 git rebase side
    run -0 gym run -q -n users -- true
    assert_contains "$output" "commands cannot continue"
    git rebase --abort
    start_agent -q
    remotely 'echo precious >work; ! git rebase --autostash side'
    remotely 'git rebase --abort'
    view_says 'git stash list; cat work' precious
    remotely '! git rebase --autostash side'
    stop_agent
    assert_contains "$(<"$SCRATCH/err")" "has an unfinished rebase"
    start_agent -q
    remotely_says 'git checkout -qf main; git stash pop -q; cat work' precious
}

@test "a branch that has left main long ago can be rebased" {
    only_in_soak
    put dropped; git_init; git branch topic
    git rm -q dropped
    for i in $(seq 25); do commit_file trunk "$i"; done
    git checkout -q topic; commit_file early; git merge -q --no-edit main~23
    for i in $(seq 25); do commit_file feature "$i"; done
    start_agent -q
    remotely_says 'git rev-list --count main..; git rebase -q main; ls | xargs' $'27\nearly feature trunk'
    view_says 'git rev-list --count main..' 26
}

@test "a checkout keeps the user's modes, and a commit leaves out what is assumed unchanged" {
    only_in_soak
    put private; put opened; put local; chmod 600 private opened; git_init
    git update-index --assume-unchanged local; put local mine
    start_agent -q
    remotely 'echo >private; git checkout -q private; echo >>private; chmod 644 opened; git commit -qam edit'
    view_says 'stat -c %a private opened; git show --name-only --format=' $'600\n644\nprivate'
    remotely true
    assert_trees_alike
}

@test "refs in reftable go up and come back" {
    only_in_soak
    need_conda_tools
    mkdir "$SCRATCH/bin"; ln -s "$CONDA_TOOLS/bin/git" "$SCRATCH/bin"; PATH=$SCRATCH/bin:$PATH
    put a; GIT_DEFAULT_REF_FORMAT=reftable git_init
    start_agent -q
    remotely 'git checkout -qb topic; echo 2 >a; git commit -qam two; echo 3 >a; git stash -q'
    in_view 'git commit -q --allow-empty -m local'
    assert_repositories_alike
}

@test "a remote repository that is removed or replaced takes no ref along" {
    only_in_soak
    put a; git_init; git branch other
    start_agent -q
    remotely 'rm -rf .git'
    assert_repositories_alike
    remotely 'rm -rf .git; git init -q -b main; git add a; git commit -qm unrelated'
    view_says 'git branch --format="%(refname:short) %(subject)"' \
        $'main First commit\nmain.remote unrelated\nother First commit'
    assert_repositories_alike
}

@test "repositories that the agent makes come back, and a merge that is under way" {
    only_in_soak
    put a
    start_agent -q
    remotely 'git init -q -b trunk; git add a'
    view_says 'git status -sb' $'## No commits yet on trunk\nA  a'
    remotely 'git commit -qm one; echo 2 >a; git commit -qam two
        git clone -q --depth 1 "file://$PWD" clone; git clone -q . node_modules/dependency
        git checkout -qb side HEAD~; echo 3 >a; git commit -qam three; ! git merge trunk'
    view_says 'git -C clone log --format=%s; git -C clone status -s; git status -s a' $'two\nUU a'
    remotely 'echo 4 >a; git commit -qam merged'
    view_says 'git rev-list --count HEAD; git status -s a' 4
}

@test "a linked work tree with SHA-256, a submodule, a nested repository and no commit" {
    only_in_soak
    export GIT_DEFAULT_HASH=sha256
    mkdir "$SCRATCH/library" "$SCRATCH/main"
    (cd "$SCRATCH/library" && put code && git_init)
    (cd "$SCRATCH/main" && git_init && git worktree add -q -b linked "$PROJECT")
    git -c protocol.file.allow=always submodule -q add "$SCRATCH/library" library
    git commit -qm submodule
    git init -q nested; put nested/f; git -C nested add f
    start_agent -q
    remotely_says 'git status -s; git -C nested status -s' $'?? nested/\nA  f'
    remotely_says 'git submodule status | cut -c1' " "
    remotely 'echo more >>library/code; git -C library commit -qam more; git commit -qam bump
        git -C nested commit -qm first'
    for dir in library nested; do
        assert_repositories_alike "$dir"
    done
    view_says 'git status -s; git log -1 --format=%s' $'?? nested/\nbump'
}

@test "a sparse checkout and Git LFS leave the remote work tree clean" {
    only_in_soak
    put in/a; put out/b; put .gitattributes '*.bin filter=lfs'; put model.bin contents
    git init -q
    git config filter.lfs.clean 'sed s/contents/pointer/'
    git config filter.lfs.smudge 'sed s/pointer/contents/'
    git_init
    git sparse-checkout set in
    start_agent -q
    remotely_says 'git status -s; cat model.bin; echo >in/a; git commit -qam edit' contents
    view_says 'git show --name-only --format=; git status -s' in/a
}
