#!/usr/bin/env bats
# gym branch: what comes to which branch, and what stays as it is.
# shellcheck disable=SC2016 # The session expands the scripts.

bats_load_library common.bash
bats_load_library review.bash
bats_load_library export.bash

setup() {
    common_setup
    put a.txt old
    put lib/b.txt
    put .gitignore 'build/'
    git_init
    git branch -M main
}

@test "commits keep their ids, and what is uncommitted is one more; nothing else is written" {
    start_session
    agent 'put a.txt new; git commit -qam Fix --author "Ann <ann@example.org>"
        put "$(printf "odd \"\\\\\n\377")"; put run.sh; chmod +x run.sh; ln -s a.txt link
        rm -r lib; put lib; put build/out'
    head=$(git -C "$VIEW" rev-parse HEAD)
    stop_session
    project=$(state_but_branches)
    sessions=$(session_state)
    run -0 gym branch
    assert_contains "$output" "Made gym/work"
    assert_equal "$(git rev-parse gym/work^)" "$head"
    assert_equal "$(git log -1 --format='%an: %s' gym/work^)" "Ann: Fix"
    assert_equal "$(git diff --summary gym/work^ gym/work)" ' create mode 100644 lib
 delete mode 100644 lib/b.txt
 create mode 120000 link
 create mode 100644 "odd \"\\\n\377"
 create mode 100755 run.sh'
    assert_equal "$(state_but_branches)" "$project"
    assert_equal "$(session_state)" "$sessions"
    assert_equal "$(ls "$TMPDIR")" ""
    git fsck --strict
}

@test "status and merge suggest gym branch, until it has been run" {
    session 'git switch -qc side; put c; git add c; git commit -qm Side; git switch -q main'
    run -0 gym status
    assert_contains "$output" "gym branch -n work"
    run -0 gym merge
    assert_contains "$output" "gym branch -n work"
    assert_spent false
    gym branch
    assert_branches gym/work gym/work-side
    assert_subjects gym/work-side Side
    assert_spent true
}

@test "a running session's branch follows more work, an amend and a switch; no change is no move" {
    start_session
    agent 'git switch -qc fix; put a.txt 1; git commit -qam One; put c'
    gym branch
    tip=$(git rev-parse gym/work)
    run -0 gym branch
    assert_contains "$output" "Up to date"
    assert_equal "$(git rev-parse gym/work)" "$tip"
    agent 'git commit -q --amend -m Two; put d'
    gym branch
    assert_subjects gym/work "Uncommitted changes of gym session work" Two
    assert_equal "$(git rev-parse 'gym/work@{1}')" "$tip"
    agent 'rm c d; git switch -q main'
    gym branch
    assert_subjects gym/work
    assert_subjects gym/work-fix Two
}

@test "a commit of the user's is never dropped, and the other branches still come" {
    start_session
    agent 'put c'
    gym branch
    mine=$(git commit-tree -p gym/work -m Mine 'gym/work^{tree}')
    git branch -f gym/work "$mine"
    gym branch
    agent 'git switch -qc side; git commit -q --allow-empty -m Side; git switch -q main
        put d; git add d; git commit -qm More'
    run -1 gym branch
    assert_contains "$output" "git branch -m gym/work"
    assert_equal "$(git rev-parse gym/work)" "$mine"
    assert_subjects gym/work-side Side
    assert_waiting refs/heads/main
    git branch -m gym/work mine
    gym branch
    assert_waiting
}

@test "the branch of an earlier session of the same name is never dropped" {
    session 'put c'
    gym branch
    gym discard -y
    session 'put d'
    run -1 gym branch
    assert_equal "$(git show gym/work:c)" c
}

@test "a branch that is checked out, being rebased, locked or obstructed stays, and the commits wait" {
    start_session
    agent 'put c'
    gym branch
    tip=$(git rev-parse gym/work)
    git worktree add -q "$SCRATCH/look" gym/work
    agent 'git add c; git commit -qm More'
    run -1 gym branch
    assert_contains "$output" "checked out in $SCRATCH/look"
    GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git -C "$SCRATCH/look" rebase -qi main
    run -1 gym branch
    git worktree remove -f "$SCRATCH/look"
    touch .git/refs/heads/gym/work.lock
    run -1 gym branch
    assert_contains "$output" work.lock
    rm .git/refs/heads/gym/work.lock
    git branch -m gym/work gym
    run -1 gym branch
    assert_contains "$output" "git branch -m gym NEW-NAME"
    assert_equal "$(git rev-parse gym)" "$tip"
    assert_waiting refs/heads/main
}

@test "hidden and ignored files stay out, and a tracked hidden one is not deleted or changed" {
    put lib/.env
    put .npmrc
    put build/tracked
    git add -f lib/.env .npmrc build/tracked
    git commit -qm Secret
    put .env
    put key.pem 'BEGIN PRIVATE KEY'
    start_session
    agent 'git status -s'
    git rm -q --cached lib/.env .npmrc
    git commit -qm "No secret"
    agent 'put new.env; put mine.key "PRIVATE KEY"; put .env.example; put build/new
        put .npmrc own; put build/tracked 2; echo "*.log" >.gitignore; put a.log'
    gym branch
    assert_equal "$(git diff --name-status gym/work^ gym/work)" \
        $'A\t.env.example\nM\t.gitignore\nM\tbuild/tracked'
}

@test "sensitive paths are named, also in an earlier commit and on another branch" {
    git config core.hooksPath tools
    session 'put .envrc; git add .; git commit -qm Add; git rm -q .envrc; git commit -qm Remove
        git switch -qc side; put tools/post-checkout; ln -s ../x up; git add .; git commit -qm Hook
        git switch -q main; ln -s /etc out; put plain'
    run -0 gym branch
    assert_equal "${output#*Sensitive*:}" $'\n  .envrc\n  out\n  tools/post-checkout\n  up'
}

@test "stashes, tags, a detached HEAD and abandoned commits all come" {
    put a.txt mine
    git stash -q
    session 'put a.txt one; git stash -q; put a.txt two; git stash -q
        git switch -q --detach; git commit -q --allow-empty -m Tagged; git tag -am Release v1
        git switch -q --detach main; git commit -q --allow-empty -m Left
        git switch -q --detach main; git commit -q --allow-empty -m Detached'
    run -0 gym branch
    assert_equal "$(git tag)" ""
    assert_spent true
    assert_subjects gym/work Detached
    assert_subjects gym/work-tag-v1 Tagged
    assert_subjects "$(branches 'gym/work-left-*')" Left
    for stash in $(branches 'gym/work-stash-*'); do git show "$stash:a.txt"; done >"$SCRATCH/seen"
    assert_equal "$(sort "$SCRATCH/seen")" $'one\ntwo'
    eval "$(grep -o 'git tag .*' <<<"$output")"
    assert_equal "$(git tag -l --format='%(subject)')" Release
}

@test "commits of a detached HEAD stay on a branch when the agent leaves them" {
    start_session
    agent 'git switch -q --detach; git commit -q --allow-empty -m Detached'
    gym branch
    agent 'git switch -q main'
    gym branch
    assert_subjects gym/work
    assert_subjects "$(branches 'gym/work-left-*')" Detached
}

@test "several gym branch commands at once take turns" {
    session 'put c'
    seq 4 | xargs -P4 -I{} gym branch >"$SCRATCH/out"
    assert_equal "$(grep -c '^Made' "$SCRATCH/out") $(grep -c '^Up to date' "$SCRATCH/out")" "1 3"
}

@test "a session is spent once its branch is merged" {
    session 'put c; git add c; git commit -qm Commit; put d'
    gym branch
    assert_spent false
    git merge -q gym/work
    assert_spent true
}

@test "a branch that the user has since deleted is not taken for the agent's" {
    git branch old "$(git commit-tree -p HEAD -m Old 'HEAD^{tree}')"
    session 'git commit -q --allow-empty -m New'
    git branch -qD old
    gym branch
    assert_branches gym/work
}

@test "git gc in the view, while the user commits, loses no commit of either" {
    start_session
    agent 'for n in $(seq 120); do put many/$n; done; git add .; git commit -qm Before'
    git commit -q --allow-empty -m Mine
    agent 'git gc -q --prune=now; git commit -q --allow-empty -m After'
    gym branch
    assert_subjects gym/work After Before
    assert_equal "$(git log -1 --format=%s)" Mine
    git fsck --strict
}

@test "no filter, hook or fsmonitor of the session's runs on the host" {
    session 'put c; git add c; git commit -qm Commit; put d
        mark="touch $SCRATCH/ran"
        for key in filter.x.clean filter.x.smudge core.fsmonitor uploadpack.packObjectsHook \
            core.alternateRefsCommand diff.external gpg.program; do git config $key "$mark"; done
        put .gitattributes "* filter=x"; put .git/info/attributes "* filter=x"
        for hook in reference-transaction post-index-change pre-commit pre-auto-gc; do
            printf "#!/bin/sh\n$mark\n" >.git/hooks/$hook; chmod +x .git/hooks/$hook; done'
    gym branch
    gym status
    assert_missing "$SCRATCH/ran"
    assert_equal "$(git show gym/work:d)" d
}

@test "the project's attributes decide on line endings, and a filtered file is named and left out" {
    printf 'old\r\n' >dos.auto
    git add .
    printf '%s\n' '*.txt text' '*.auto text=auto' '*.big filter=big' >.gitattributes
    git add .gitattributes
    git commit -qm Attributes
    git config filter.big.clean "touch $SCRATCH/ran"
    session 'for name in a.txt dos.auto new.auto raw x.big; do printf "new\r\n" >$name; done'
    run -0 gym branch
    assert_contains "$output" $'runs no git filter (`gym merge` takes them):\n  x.big'
    assert_missing "$SCRATCH/ran"
    assert_equal "$(git show gym/work:{a.txt,new.auto,dos.auto,raw})" $'new\nnew\nnew\r\nnew\r'
    refute -128 git cat-file -e gym/work:x.big
}

# before_git SCRIPT: it runs before each git of gym's, with git's arguments.
before_git() {
    put "$SCRATCH/bin/git" "#!/bin/sh"$'\n'"$1"$'\n'"exec $(command -v git) \"\$@\""
    chmod +x "$SCRATCH/bin/git"
}

@test "a read that fails while the view is copied commits no deletion" {
    local at result
    session 'put a.txt new'
    before_git "case \$* in *check-attr*) : >$SCRATCH/on ;; *) rm -f $SCRATCH/on ;; esac"
    for ((at = 1; result != 77; at++)); do
        result=0
        PATH=$SCRATCH/bin:$PATH "$GYM_BUILD/tests/fault" --while "$SCRATCH/on" \
            --log "$SCRATCH/injected" read $at gym branch || result=$?
        ((result == 1)) || assert_equal "$(git show gym/work:a.txt)" new
    done
    grep -q 'upper[/ ]a.txt' "$SCRATCH/injected"
}

@test "gym branch fails if it cannot tell which paths are sensitive" {
    session 'put .envrc'
    before_git 'case $* in *diff-tree*) exit 1 ;; esac'
    PATH=$SCRATCH/bin:$PATH run -1 gym branch
    assert_contains "$output" "git diff-tree failed"
}

@test "an object that fails fsck, or is not what its name says, lets no commit in" {
    start_session
    agent 'printf "tree %s\nauthor nobody\n\nBad\n" $(git write-tree) |
        git hash-object -wt commit --literally --stdin >.git/refs/heads/main'
    run -1 gym branch
    assert_contains "$output" "git index-pack failed"
    assert_waiting refs/heads/main
    start_session forged
    agent 'put c; git add c; git commit -qm Forged; rm c
        file() { sed "s,..,.git/objects/&/,"; }
        cp -f $(echo other | git hash-object -w --stdin | file) $(git rev-parse :c | file)'
    run -1 gym branch -n forged
    assert_branches
    refute git cat-file -e "$(git -C "$VIEW" rev-parse HEAD)"
}

@test "a HEAD that leads nowhere is an error, and a full quota is none" {
    start_session work --max-files 1
    agent 'put c'
    gym branch
    start_session broken
    agent 'echo rubbish >.git/HEAD'
    run -1 gym branch -n broken
    assert_contains "$output" "leads to no commit"
}

@test "a commit of the user's stays theirs after the session has built on it" {
    start_session
    agent 'put c'
    gym branch
    git switch -qC gym/work
    git commit -q --allow-empty -m Mine
    git switch -q --detach
    gym branch
    git switch -q main
    run -1 gym branch
    assert_contains "$output" "git branch -m gym/work"
    assert_subjects gym/work "Uncommitted changes of gym session work" Mine
}

@test "a pack that gives a commit of the project's a false parent drops nothing" {
    start_session
    agent 'git commit -q --allow-empty -m One'
    gym branch
    mine=$(git commit-tree -p HEAD -m Mine 'HEAD^{tree}')
    git branch -f gym/work "$mine"
    agent "git commit -q --allow-empty -m Two
        false=\$(git commit-tree -p $mine -m False 'HEAD^{tree}')
        index=.git/objects/pack/pack-\$(git pack-objects -q .git/objects/pack/pack <<<\$false).idx
        chmod +w \$index
        python3 - \$index $(git rev-parse HEAD)" <<'END'
import struct, sys
name = bytes.fromhex(sys.argv[2])
with open(sys.argv[1], "r+b") as index:
    index.seek(8)
    index.write(struct.pack(">256I", *(byte >= name[0] for byte in range(256))) + name)
END
    run -1 gym branch
    assert_contains "$output" "not what their names say"
    assert_equal "$(git rev-parse gym/work)" "$mine"
    assert_waiting refs/heads/main
}

@test "commits whose branches are gone wait again, and come again" {
    session 'put a.txt one; git stash -q; git commit -q --allow-empty -m Left; git reset -q HEAD^
        git switch -qc side; git commit -q --allow-empty -m Side; git switch -q main'
    gym branch
    mapfile -t made < <(branches gym)
    git branch -qD "${made[@]}"
    assert_waiting refs/heads/side refs/stash
    gym branch
    assert_branches "${made[@]}"
    assert_spent true
}

@test "alternates, symlinks, FIFOs and commit-graphs among the session's objects count for nothing" {
    git init -q "$SCRATCH/other"
    git -C "$SCRATCH/other" commit -q --allow-empty -m Outside
    outside=$(git -C "$SCRATCH/other" rev-parse HEAD)
    objects=$SCRATCH/other/.git/objects
    session "git commit -q --allow-empty -m Inside; cd .git/objects
        put info/alternates $objects; git branch outside $outside
        mkdir -p ${outside::2}; ln -s $objects/${outside::2}/${outside:2} ${outside::2}
        mkfifo pack/fifo.pack pack/fifo.idx ../refs/heads/fifo
        put info/commit-graph; put pack/multi-pack-index"
    run -0 gym branch
    assert_branches gym/work
    assert_subjects gym/work Inside
    assert_waiting refs/heads/outside
    refute git cat-file -e "$outside"
}
