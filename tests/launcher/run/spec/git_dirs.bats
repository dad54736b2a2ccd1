#!/usr/bin/env bats
# git in the sandbox, wherever its directory lies.
# shellcheck disable=SC2016 # The sandbox expands the scripts.

bats_load_library run.bash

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
        run -0 inside 'git log --format=%s -1' -n "$mode" --mode process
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

@test "git commit works in a linked work tree that is named through a symlink" {
    make_worktree
    ln -s main "$SCRATCH/alias"
    echo "gitdir: $SCRATCH/alias/.git/worktrees/project" >.git
    commits_safely "$MAIN"
}

@test "git commit works in a linked work tree that lies inside its bare repository" {
    make_worktree
    git clone -q --bare "$MAIN" "$SCRATCH/bare.git"
    git -C "$SCRATCH/bare.git" worktree add -q topic
    cd "$SCRATCH/bare.git/topic"
    commits_safely "$SCRATCH/bare.git"
}

@test "git commit works in a submodule" {
    mkdir "$SCRATCH/library"
    (cd "$SCRATCH/library" && echo old >file && git_init)
    git_init
    git -c protocol.file.allow=always submodule -q add "$SCRATCH/library" lib
    cd lib
    commits_safely "$PROJECT"
}

@test "git commit works in a subdirectory" {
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
        inside 'touch file; git status; git pack-refs --all' --mode "$mode"
        assert_no_session
    done
    inside "$ASIDE" -n work
    assert_equal "$(waiting_refs)" refs/heads/aside
}

@test "gym discard of a running session drops its commits, and the real repository stays safe" {
    make_worktree
    before=$(tree_state "$MAIN")
    start_run "touch made; $ASIDE; echo ready; until test -e $SCRATCH/go; do sleep 0.05; done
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

@test "gym limit reaches the git directory of a running session" {
    make_worktree
    start_run "echo ready; until test -e go; do sleep 0.05; done
        head -c 2M /dev/zero >'$MAIN/.git/big'" -n work --max-disk 1M
    gym limit -n work --max-disk 3M --max-file-size 1K
    touch go
    finish 0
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

@test "a .git file that names a git directory with the home folder in it is not followed" {
    make_worktree
    export HOME=$MAIN/.git/home
    mkdir "$HOME"
    touch "$HOME/private"
    run -0 inside "test ! -e '$MAIN/.git/HEAD'; test ! -e '$HOME/private'"
    assert_contains "$output" "holds your home directory"
}

# The user commits `theirs` between two of the agent's commits.
commit_meanwhile() {
    start_run 'set -e; echo 1 >>file; git commit -qam First; echo ready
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

@test "the agent's commits do not revert one that the user makes on the host meanwhile" {
    echo old >file
    git_init
    commit_meanwhile
}

@test "in a linked work tree, the agent's commits do not revert one that the user makes meanwhile" {
    make_worktree
    commit_meanwhile
}

@test "a commit that HEAD has left behind keeps the session" {
    git_init
    inside 'git switch -q --detach; git commit -q --allow-empty -m Left; git switch -q -' -n work
    assert_equal "$(waiting_refs)" logs/HEAD
}

@test "a commit that HEAD has left behind keeps the session, whichever command left it" {
    git_init
    git branch start
    for leave in 'checkout -qB topic start' 'update-ref HEAD start' 'switch -q --orphan new' \
        'switch -q --orphan new; git switch -q start'; do
        inside "git switch -q --detach; [[ '$leave' != checkout* ]] || git switch -qc topic
                git commit -q --allow-empty -m '$leave'; git $leave" -n work
        assert_equal "$(waiting_refs | grep -vx refs/heads/topic)" logs/HEAD
        gym branch -n work
        left=$(git branch --list --format='%(refname:short)' 'gym/work-left-*')
        assert_equal "$(git log --format=%s -1 "$left")" "$leave"
        refute_contains "$(waiting_refs)" logs/HEAD
        gym discard -y -n work
        git for-each-ref --format='delete %(refname)' refs/heads/gym | git update-ref --stdin
    done
}

@test "without a log of HEAD, new objects keep the session until the project has them" {
    echo old >file
    git_init
    inside "$COMMIT; git reset -q --hard HEAD~; git reflog expire --expire=now --all" -n work
    assert_equal "$(waiting_refs | uniq)" objects
    gym discard -y -n work
    git config core.logAllRefUpdates false
    rm -r .git/logs
    inside 'git status; git log; git switch -q --detach'
    assert_no_session
    inside "$COMMIT; git reset -q --hard HEAD~" -n work
    assert_equal "$(waiting_refs | uniq)" objects
    gym discard -y -n work
    inside "$COMMIT" -n work
    gym branch -n work
    gym merge -n work
    assert_equal "$(gym status -n work --json | jq .spent)" true
}

@test "a submodule or a work tree may be named logs" {
    mkdir "$SCRATCH/library"
    (cd "$SCRATCH/library" && git_init)
    git_init
    git -c protocol.file.allow=always submodule -q add "$SCRATCH/library" logs
    inside "cd logs; $ASIDE" -n work
    assert_equal "$(waiting_refs)" refs/heads/aside
    gym branch -n work
    assert_equal "$(waiting_refs)" ""
    inside 'git worktree add -q --detach /tmp/logs
            git -C /tmp/logs commit --allow-empty -m New' -n work
    assert_equal "$(waiting_refs)" worktrees/logs/HEAD
}

@test "contents that only the index has keep the session" {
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

@test "what was staged and then merged does not keep the session" {
    git_init
    inside 'echo new >file; git add file' -n work
    assert_equal "$(waiting_refs)" ""
    gym merge -n work
    assert_equal "$(gym status -n work --json | jq .spent)" true
}

@test "the mere intent to add a file does not keep the session" {
    for format in sha1 sha256; do
        mkdir "$SCRATCH/$format"
        cd "$SCRATCH/$format"
        git init -q --object-format="$format"
        inside 'echo new >file; git add -N file' -n work
        assert_equal "$(waiting_refs)" ""
        gym discard -y -n work
    done
}

# Gives the project a submodule at lib whose name is not its path, and a nested repository.
make_inner_repositories() {
    mkdir "$SCRATCH/library"
    (cd "$SCRATCH/library" && echo old >file && git_init)
    git -c protocol.file.allow=always submodule -q add --name other "$SCRATCH/library" lib
    git clone -q "$SCRATCH/library" nested
}

staged_in_inner_repositories() {
    local dir
    for dir in lib nested; do
        inside "cd $dir; echo new >file; git add file; echo old >file" -n work
        assert_equal "$(waiting_refs)" index:file
        inside "cd $dir; echo new >file; git add file" -n work
        assert_equal "$(waiting_refs)" ""
        gym merge -n work
        assert_equal "$(gym status -n work --json | jq .spent)" true
        gym discard -y -n work
    done
}

@test "the index of a submodule or a nested repository keeps the session while only it has some contents" {
    git_init
    make_inner_repositories
    staged_in_inner_repositories
}

@test "in a linked work tree, the index of a submodule or a nested repository keeps the session" {
    make_worktree
    make_inner_repositories
    staged_in_inner_repositories
}

# staged_in_work_tree NAME: checks the index of the linked work tree in .worktrees/NAME.
staged_in_work_tree() {
    local mode
    for mode in process directory; do
        inside "cd .worktrees/$1; echo $mode >file; git add file; git show HEAD:file >file" \
            -n work --mode "$mode"
        assert_equal "$(waiting_refs)" "worktrees/$1/index:file"
        inside "cd .worktrees/$1; echo $mode >file; git add file" -n work --mode "$mode"
        assert_equal "$(waiting_refs)" ""
        gym merge -n work
        assert_equal "$(gym status -n work --json | jq .spent)" true
        gym discard -y -n work
        git -C ".worktrees/$1" checkout -q -- file
    done
}

@test "the index of a linked work tree inside the project keeps the session" {
    echo old >file
    git_init
    git worktree add -q .worktrees/x
    staged_in_work_tree x
}

@test "the index of a linked work tree keeps the session when the project is a linked work tree too" {
    make_worktree
    git worktree add -q .worktrees/x
    staged_in_work_tree x
    for mode in process directory; do
        inside 'echo newer >file; git add file' -n work --mode "$mode"
        assert_equal "$(waiting_refs)" ""
        inside 'echo old >file' -n work --mode "$mode"
        assert_equal "$(waiting_refs)" index:file
    done
}

@test "the index of a work tree that went with the sandbox keeps the session" {
    git_init
    inside 'git worktree add -q --detach /tmp/x; cd /tmp/x; echo new >file; git add file' -n work
    assert_equal "$(waiting_refs)" worktrees/x/index:file
    run -0 gym branch -n work
    assert_contains "$output" "stay in the session"
}

@test "staged contents keep the session when they are packed, or in a shared index" {
    git_init
    for step in 'git gc -q' 'git update-index --split-index'; do
        inside "git status -s; echo new >file; git add file; $step" -n work
        assert_equal "$(waiting_refs | grep file)" ""
        inside 'rm file' -n work
        assert_contains "$(waiting_refs)" index:file
        gym discard -y -n work
    done
}

@test "contents that were staged with an old time, or with none, keep the session" {
    echo old >file
    git_init
    for stage in 'touch -d 2001-01-01 file; git add file' 'git diff | git apply --cached'; do
        inside "echo new >file; $stage; echo old >file; git gc -q" -n work
        assert_equal "$(waiting_refs)" index:file
        gym discard -y -n work
    done
}

@test "what a sparse checkout has never fetched is not staged work" {
    git_init
    git update-index --add --cacheinfo "100644,$(echo far | git hash-object --stdin),far"
    git update-index --skip-worktree far
    inside 'git update-index --index-version 4
            git rev-parse HEAD | git pack-objects .git/objects/pack/pack' -n work
    assert_equal "$(gym status -n work --json | jq .spent)" true
}

@test "an edit of the same size in the project does not pass for what is staged" {
    echo old >file
    git_init
    inside 'git status -s; echo new >file; git add file; echo old >file' -n work
    echo you >file
    assert_equal "$(waiting_refs)" index:file
}

@test "status does not say that gym branch takes what is staged" {
    git_init
    inside 'echo new >file; git add file; rm file' -n work
    run -0 gym status -n work
    assert_contains "$output" "Other work that only the session's version control has"
    [[ $output != *"gym branch"* ]]
}

@test "the autostash of an unfinished rebase or merge waits until gym branch has brought it" {
    echo old >file
    git_init
    git commit -q --allow-empty -m Other
    git branch other
    git reset -q --hard HEAD~
    for command in 'git rebase -i --autostash HEAD' 'git merge --autostash --no-ff --no-commit other'; do
        inside "echo '$command' >file; GIT_SEQUENCE_EDITOR='echo break >' $command" -n work
        assert_contains "$(waiting_refs | tr '[:upper:]' '[:lower:]')" autostash
        gym branch -n work
        assert_equal "$(waiting_refs)" ""
        stash=$(git branch --list --format='%(refname:short)' 'gym/work-stash-*')
        assert_equal "$(git show "$stash:file")" "$command"
        git branch -qD "$stash"
        gym discard -y -n work
    done
}

@test "the commits that a rebase on no branch has yet to copy wait until gym branch has brought them" {
    git_init
    inside 'git switch -q --detach; echo new >file; git add file; git commit -qm Left
            GIT_SEQUENCE_EDITOR="sed -i 1ibreak" git rebase -i HEAD~' -n work
    assert_equal "$(waiting_refs)" rebase-merge/orig-head
    gym branch -n work
    assert_equal "$(git log --format=%s --branches=gym --not HEAD)" Left
    run -0 gym status -n work --json
    assert_json '[.commits[], .store_files[].path]' '[".git/rebase-merge"]'
}

@test "commits in a linked work tree's submodule wait until gym branch has brought them" {
    make_worktree
    make_inner_repositories
    inside "cd lib; git switch -q --detach; git commit -q --allow-empty -m Left; git switch -q -
            $ASIDE" -n work
    assert_equal "$(waiting_refs)" refs/heads/aside
    gym branch -n work
    assert_equal "$(git -C lib log --format=%s --branches=gym --not HEAD | sort)" $'Aside\nLeft'
    assert_equal "$(waiting_refs)" ""
}

@test "git commit in a nested work tree leaves the real repository alone" {
    echo old >file
    git_init
    git worktree add -q .worktrees/f -b f
    before=$(tree_state .)
    inside true --mode directory
    assert_no_session
    for mode in directory process; do
        run -0 --separate-stderr inside "cd .worktrees/f; $COMMIT" --mode "$mode" -n work
        assert_equal "$output" Inside
        assert_equal "$(tree_state .)" "$before"
    done
    assert_equal "$(waiting_refs)" refs/heads/f
    gym merge -n work
    assert_file .worktrees/f/.git "gitdir: $PROJECT/.git/worktrees/f"
}

@test "git commit in a work tree that is nested in a linked one leaves the real repository alone" {
    make_worktree
    git worktree add -q nested
    before=$(tree_state "$MAIN")
    inside "cd nested; $COMMIT" --mode directory
    assert_equal "$(tree_state "$MAIN")" "$before"
}

@test "git commit in a submodule whose .git file is absolute leaves the real repository alone" {
    mkdir "$SCRATCH/library"
    (cd "$SCRATCH/library" && echo old >file && git_init)
    git_init
    git -c protocol.file.allow=always submodule -q add "$SCRATCH/library" lib
    echo "gitdir: $PROJECT/.git/modules/lib" >lib/.git
    before=$(tree_state .)
    inside "cd lib; $COMMIT" --mode directory
    assert_equal "$(tree_state .)" "$before"
}

@test "directory mode warns of a nested work tree of another repository" {
    git init -q "$SCRATCH/other"
    (cd "$SCRATCH/other" && git_init && git worktree add -q "$PROJECT/nested")
    run -0 inside true --mode directory
    assert_contains "$output" "git in $PROJECT/nested changes that real repository"
}

@test "git ignores what the user's global file does" {
    git_init
    touch a.default b.named
    mkdir -p "$XDG_CONFIG_HOME/git"
    echo '*.default' >"$XDG_CONFIG_HOME/git/ignore"
    echo '*.named' >"$HOME/patterns"
    printf '[read]\nallow_outside_sandbox = true\n' >"$SCRATCH/gym.ini"
    for untracked in b.named a.default; do
        for option in --mode=process --mode=directory "--config=$SCRATCH/gym.ini"; do
            run -0 --separate-stderr inside 'git status --short' "$option"
            assert_equal "$output" "?? $untracked"
        done
        # shellcheck disable=SC2088 # git expands it.
        git config --global core.excludesFile '~/patterns'
    done
}

@test "the repository's own config cannot bring in a file as its ignore patterns" {
    git_init
    echo private >"$HOME/notes"
    git config core.excludesFile "$HOME/notes"
    inside 'test ! -e /etc/gitignore; test ! -e ~/notes'
}

@test "git stores files as it does on the host" {
    git config --global core.autocrlf true
    git config --global core.eol crlf
    git config --global init.defaultBranch trunk
    printf 'line\r\n' >file
    git_init
    for mode in process directory; do
        run -0 --separate-stderr inside 'touch file; git status --short; rm file
            git checkout -q file; wc -c <file; git config core.eol
            git init -q ~/new; git -C ~/new branch --show-current' --mode "$mode"
        assert_equal "${lines[*]}" "6 crlf trunk"
    done
}

@test "Git LFS's filter comes in, and no other command" {
    git config --global filter.lfs.clean 'git-lfs clean -- %f'
    git config --global filter.lfs.smudge 'TOKEN=secret git-lfs smudge -- %f'
    git config --global filter.lfs.process 'git-lfs filter-process'
    git config --global filter.lfs.required true
    git config --global filter.other.clean cat
    run -0 inside 'git config --get-regexp ^filter | sort'
    assert_equal "$output" "filter.lfs.clean git-lfs clean -- %f
filter.lfs.process git-lfs filter-process
filter.lfs.required true"
}

@test "gym names the binds that borrowed objects need" {
    git init -q "$SCRATCH/first"
    (cd "$SCRATCH/first" && git_init)
    git clone -q --shared "$SCRATCH/first" "$SCRATCH/second"
    git clone -q --shared "$SCRATCH/second" .
    run -128 inside 'git status'
    assert_contains "$output" "--bind-ro $SCRATCH/first/.git/objects"
    assert_contains "$output" "--bind-ro $SCRATCH/second/.git/objects"
    run -0 inside 'git log --format=%s' --bind-ro "$SCRATCH/first/.git/objects" \
        --bind-ro "$SCRATCH/second/.git/objects"
    assert_equal "$output" "First commit"
}
