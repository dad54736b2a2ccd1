#!/usr/bin/env bats
# --pin: the view stays as it began while the user goes on with git, and a review is still right.

bats_load_library run.bash
bats_load_library review.bash

export -f tree_state

# A repository on main, and a branch "other" on which each kind of thing differs.
two_branches() {
    numbers edited
    put kept
    put gone/deep/a
    put to-dir
    put to-file/a
    program script true
    ln -s kept link
    seq 100000 >large
    put .gitignore build/ '*.log'
    git init -q -b main
    git add -A
    git commit -qm "First commit"
    git switch -qc other
    sed -i 1s/.*/one/ edited
    git rm -qr gone to-dir to-file
    put to-dir/a
    put to-file
    put added
    put added-dir/a
    chmod -x script
    ln -sfn added link
    seq 2 100001 >large
    put .gitignore '*.tmp'
    git add -A
    git commit -qm "Other commit"
    git switch -q main
}

# All that a pin keeps: files, times, and what git says.
STATE='tree_state . | grep -av "\./\.git[/ ]"; find . -name .git -prune -o ! -type d -printf "%p %T@ %i\n" | sort
       git status --porcelain=v2 --branch; git for-each-ref; git stash list; git log --all --stat'

pinned() {
    inside "$(declare -f tree_state put); $1" -n work --pin "${@:2}"
}

drop_main() {
    git switch -q --orphan empty
    git branch -qD main other
    git reflog expire --expire=now --all
    git gc -q --prune=now
}

@test "a stopped session stays as it began, whatever git does in the project" {
    two_branches
    local before
    before=$(pinned "$STATE")
    git switch -q other
    assert_equal "$(pinned "$STATE")" "$before"
    echo more >>kept
    git stash -q
    git commit -q --allow-empty -m Later
    git gc -q
    assert_equal "$(inside "$(declare -f tree_state); $STATE" -n work)" "$before"
    run -0 gym status --json
    assert_json '[.pinned, .changes]' '[true,[]]'
}

@test "a running session stays as it began, even for a file that is open" {
    two_branches
    start_run "$(declare -f tree_state)
        state() { $STATE; }
        before=\$(state); exec 4<large 5<kept; echo ready
        until [[ -e signal.log ]]; do sleep 0.02; done; [[ \$(cat <&4 | md5sum) == \$(seq 100000 | md5sum) ]] &&
        [[ \$(cat <&5) == kept ]] && rm signal.log && diff <(echo \"\$before\") <(state) >&2" --pin
    echo overwritten 1<>large
    echo over 1<>kept
    git checkout -qf other
    touch signal.log
    finish 0
}

@test "git's state is that of the start, even if the session's git first runs later" {
    two_branches
    pinned true
    git switch -q other
    run -0 pinned 'git branch --show-current; git status --porcelain; git commit -q --allow-empty -m Mine
                   git log --format=%s'
    assert_equal "$output" $'main\nMine\nFirst commit'
}

@test "the session outlasts the commit that it began on" {
    two_branches
    git gc -q
    put loose
    git add loose
    git commit -qm "Loose commit"
    local before
    before=$(pinned "$STATE")
    drop_main
    assert_equal "$(pinned "$STATE")" "$before"
    pinned 'git fsck --no-dangling; put new'
    gym branch
    assert_equal "$(git log --format=%s gym/work~)" $'Loose commit\nFirst commit'
    assert_equal "$(git diff --name-status gym/work~ gym/work)" $'A\tnew'
}

@test "ignored files stay live, by the rules of the start, and other new names never show" {
    two_branches
    put build/old
    pinned true
    git switch -q other
    rm build/old
    put build/new
    put gone/new.log
    put untracked
    put new.tmp
    run -0 pinned 'ls build gone; ls -d untracked new.tmp added added-dir 2>/dev/null || true'
    assert_equal "$output" $'build:\nnew\n\ngone:\ndeep\nnew.log'
    pinned 'put build/made; put made.tmp'
    assert_changes "added made.tmp" "added build/made ignored"
    git add build
    run -0 pinned 'ls build gone 2>/dev/null || true' --hide-ignored
    refute_contains "$output" new
}

@test "uncommitted work is saved, and nothing else of the work tree is" {
    two_branches
    echo staged >>edited
    git add edited
    echo unstaged >>edited
    put new-staged
    git add new-staged
    put untracked/a
    mkdir empty
    rm kept
    head -c 2M /dev/zero >huge
    local before
    before=$(pinned "$STATE; git diff --cached")
    (($(stat -c %s "$SESSIONS/work/pin/project.data") < 20000))
    mv huge "$SCRATCH"
    git stash -qu
    git stash drop -q
    git gc -q --prune=now
    mv "$SCRATCH/huge" .
    assert_equal "$(pinned "$STATE; git diff --cached")" "$before"
}

@test "a session on another file system outlasts a gc too, even with what was only staged" {
    need_isolation
    two_branches
    echo staged >>edited
    git add edited
    export XDG_STATE_HOME=/mnt/state
    [[ $(stat -c %d /mnt) != $(stat -c %d .) ]] || cannot_run "/mnt is on the project's file system"
    local before
    before=$(pinned "$STATE; git diff --cached")
    git checkout -qf other
    git gc -q --prune=now
    assert_equal "$(pinned "$STATE; git diff --cached")" "$before"

}

@test "without links, what git has pruned follows the project, and the session's work still merges" {
    need_isolation
    two_branches
    export XDG_STATE_HOME=/mnt/pruned
    [[ $(stat -c %d /mnt) != $(stat -c %d .) ]] || cannot_run "/mnt is on the project's file system"
    pinned 'sed -i 1s/.*/mine/ edited; mv kept renamed; mv gone moved; chmod +x large'
    for file in edited kept gone/deep/a large .gitignore; do echo theirs >>"$file"; done
    git commit -qa --amend -m Amended
    git branch -qD other
    git reflog expire --expire=now --all
    git gc -q --prune=now

    run -0 pinned 'cat renamed'
    assert_contains "$output" "git has pruned the pinned version of 5 files"
    run -0 gym merge -n work
    assert_equal "$(grep -c "has pruned" <<<"$output")" 1
    assert_equal "$(sed -n '1p;$p' edited)" $'mine\ntheirs'
    assert_equal "$(tail -qn1 renamed moved/deep/a large | uniq)" theirs
    assert_missing kept
    [[ -x large ]]
}

@test "a file comes back with the bytes that it had, and no filter is run" {
    put .gitattributes 'crlf text eol=crlf' 'mixed text' 'rot filter=rot' 'lossy filter=lossy' \
        'id ident' 'big filter=lfs'
    git init -q -b main
    git config filter.rot.clean 'tr a-z n-za-m'
    git config filter.lossy.clean 'grep -v output'
    seq 10000 | sed 's/$/\r/' >crlf
    printf 'a\r\nb\n' >mixed
    put rot secret
    put lossy code output
    put id '$Id: 123 $'
    seq 20000 >big
    local oid
    oid=$(sha256sum <big | cut -d' ' -f1)
    install -D big ".git/lfs/objects/${oid::2}/${oid:2:2}/$oid"
    git config filter.lfs.clean "cat >/dev/null; printf 'version https://git-lfs.github.com/spec/v1\noid sha256:$oid\nsize $(wc -c <big)\n'"
    git add -A 2>/dev/null
    git commit -qm "First commit"
    git config filter.rot.smudge "touch $SCRATCH/ran"
    local before
    before=$(md5sum -- *)
    pinned true
    (($(stat -c %s "$SESSIONS/work/pin/project.data") < 20000))
    git rm -qf -- * .gitattributes
    rm -r .git/lfs
    assert_equal "$(pinned 'md5sum -- *')" "$before"
    assert_missing "$SCRATCH/ran"
}

@test "secrets stay hidden and unsaved, and a committed file stays visible" {
    put test.env committed
    git_init
    git remote add origin https://user:hunter2@example.com/repo
    put .env hunter2
    put staged.env hunter2-staged
    git add -f staged.env
    put notes
    local blob
    blob=$(git rev-parse :staged.env)
    pinned true
    refute grep -rq hunter2 "$SESSIONS/work/pin"
    git rm -qf test.env staged.env
    git commit -qm "No secrets"
    git gc -q --prune=now
    run -0 pinned "ls -A; git ls-files; ! git cat-file -e $blob; git remote get-url origin" --hide notes
    assert_equal "${output// /}" $'.git\ntest.env\ntest.env\nhttps://example.com/repo'
}

@test "only the session's changes are listed, and they merge into the other branch" {
    two_branches
    pinned 'sed -i 10s/.*/ten/ edited; put gone/deep/new; rm kept; touch large; chmod +x large'
    git switch -q other
    pinned 'put late'
    assert_changes "modified edited" "added gone/deep/new" "deleted kept" "mode large" "added late"
    gym merge
    assert_lines edited one {2..9} ten
    assert_equal "$(git status --porcelain -uall)" \
        $' M edited\n D kept\n M large\n?? gone/deep/new\n?? late'
    assert_equal "$(head -1 large)" 2
    assert_changes

    # The view has what was merged, and is pinned to that.
    git stash -qu
    run -0 pinned 'head -qn1 edited large; tail -1 edited; cat late gone/deep/*; ls kept added 2>/dev/null || true'
    assert_equal "$output" $'one\n1\nten\nlate\ngone/deep/a\ngone/deep/new'
}

@test "a running session shows what a merge has taken, and nothing else of the project" {
    two_branches
    start_run 'sed -i 10s/.*/ten/ edited; mkdir added-dir; echo mine >added-dir/b; rm -r gone
               echo ready; until [[ -e signal.log ]]; do sleep 0.02; done
               head -1 edited; ls added-dir; ls -d gone 2>/dev/null; git status --porcelain' --pin
    git switch -q other
    gym merge
    git stash -qu
    touch signal.log
    finish 0
    assert_file "$SCRATCH/out" $'ready\none\nb\n M edited\n D gone/deep/a\n?? added-dir/'
}

@test "after an undo and a discard, the view is as it began" {
    two_branches
    local before
    before=$(pinned 'tree_state . | grep -av "\./\.git[/ ]"')
    pinned 'sed -i 10s/.*/ten/ edited; put new/a; rm kept'
    git switch -q other
    gym merge
    gym undo
    assert_equal "$(git status --porcelain)" ""
    assert_changes "modified edited" "deleted kept" "added new/a"
    gym discard -y edited kept new
    assert_equal "$(pinned 'tree_state . | grep -av "\./\.git[/ ]"')" "$before"
}

@test "a rename keeps the user's edit, and what both sides changed is a conflict" {
    two_branches
    git switch -q other
    put kept changed
    git commit -qam Kept
    git switch -q main
    pinned 'mv edited moved; rm kept; echo more >>gone/deep/a; put added mine'
    git switch -q other
    assert_changes "added added conflict" "modified gone/deep/a conflict" "deleted kept conflict" \
        "renamed edited>moved"
    gym merge moved
    assert_lines moved one {2..10}
    gym merge --prefer host
    assert_changes
    run -0 pinned 'cat added kept; ls gone/deep'
    assert_equal "$output" $'added\nchanged'
}

@test "gym branch has the session's work alone, on the commit that it began on" {
    two_branches
    echo users >>kept
    pinned true
    git stash -q
    git switch -q other
    pinned 'echo 11 >>edited; put new; git add -A; git commit -qm Mine; echo more >>gone/deep/a'
    gym branch
    assert_equal "$(git merge-base other gym/work)" "$(git rev-parse main)"
    assert_equal "$(git diff --name-status main gym/work)" $'M\tedited\nM\tgone/deep/a\nA\tnew'
}

@test "a submodule is pinned too" {
    (mkdir "$SCRATCH/lib" && cd "$SCRATCH/lib" && numbers a && put .gitignore '*.o' && git_init)
    git init -q
    git -c protocol.file.allow=always submodule -q add "$SCRATCH/lib" lib
    git commit -qm "First commit"
    local before
    before=$(pinned "$STATE; cd lib; $STATE")
    (cd lib && sed -i 1s/.*/one/ a && put b && git add -A && git commit -qm Later)
    git commit -qam Later
    assert_equal "$(pinned "$STATE; cd lib; $STATE")" "$before"
    put lib/a.o
    pinned 'test -e lib/a.o; echo 11 >>lib/a'
    gym merge
    assert_lines lib/a one {2..11}
    git submodule -q deinit -f lib
    rm -rf .git/modules
    run -0 pinned 'git -C lib log --format=%s; ls lib; cat lib/.gitignore'
    assert_equal "$output" $'First commit\na\n*.o'
}

@test "a linked work tree is pinned with its git directory" {
    two_branches
    git worktree add -q -b side "$SCRATCH/linked"
    cd "$SCRATCH/linked"
    local before
    pinned true
    before=$(eval "$STATE")
    git merge -q other
    git gc -q
    assert_equal "$(pinned "$STATE")" "$before"
    pinned 'echo 11 >>edited; git commit -qam Mine'
    gym branch
    assert_equal "$(git diff --name-status main gym/work)" $'M\tedited'
    gym merge
    assert_lines edited one {2..11}
}

@test "a directory of a work tree can be pinned" {
    two_branches
    cd gone
    pinned true --only-dir
    put deep/a changed
    put added
    put live.log
    run -0 pinned 'cat deep/a; ls' --only-dir
    assert_equal "$output" $'gone/deep/a\ndeep\nlive.log'
}

@test "checkpoints, a rewind and a fork all build on the pin" {
    two_branches
    pinned 'echo 11 >>edited'
    local number
    number=$(gym checkpoint)
    pinned 'rm -r gone edited'
    git switch -q other
    assert_equal "$(gym diff --from "$number" --name-status)" $'D\tedited\nD\tgone/deep/a'
    assert_equal "$(gym cat --at 0 edited)" "$(seq 10)"
    gym fork --at "$number" copy
    gym rewind -n work 0
    run -0 pinned 'git status --porcelain; head -1 edited; ls gone'
    assert_equal "$output" $'1\ndeep'
    gym discard -y --now -n work
    drop_main
    run -0 inside 'git status --porcelain; head -1 edited; cat gone/deep/a' -n copy
    assert_equal "$output" $' M edited\n1\ngone/deep/a'
}

@test "a pin comes back from the trash, even if git has pruned its commit meanwhile" {
    two_branches
    pinned 'put new'
    gym discard -y
    drop_main
    gym restore -n work
    run -0 pinned 'head -1 edited; git status --porcelain'
    assert_equal "$output" $'1\n?? new'
}

@test "--pin needs a repository and a view" {
    refused "is in no git repository" --pin -- true
    git_init
    refused "no view for --pin" --pin --mode none -- true
}

@test "a damaged pin is refused, and the session's work outlasts it" {
    two_branches
    pinned 'put new'
    truncate -s 100 "$SESSIONS/work/pin/project.list"
    run ! gym status -n work
    assert_contains "$output" "cannot read the pin of session work"
    rm -r "$SESSIONS/work/pin"
    assert_changes "added new"
}
