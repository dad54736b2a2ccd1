#!/usr/bin/env bats
# The cost of a review follows the change, and what that leaves the search for symlinks.

bats_load_library common.bash
bats_load_library review.bash

# fill FOLDERS: that many, with a file each.
fill() {
    python3 -c '
import os, sys
for n in range(int(sys.argv[1])):
    os.makedirs(f"bulk/{n % 20}/{n}")
    open(f"bulk/{n % 20}/{n}/a", "w").close()' "$1"
}

# calls COMMAND...: how often it and its children name a file or list a folder.
calls() {
    strace -fqq --seccomp-bpf -e trace=%file,getdents64 -o "$SCRATCH/calls" "$@" >/dev/null
    grep -vc 'resumed>' "$SCRATCH/calls"
}

# costs FOLDERS: in a new project, those of status, diff, and a run's summary.
costs() {
    mkdir "$PROJECT/$1"
    cd "$PROJECT/$1" || return
    fill "$1"
    put .gitignore '*.o'
    for name in src/{a,b,c,mine}; do put "$name"; done
    git_init
    start_session "s$1"
    echo edit >>src/mine
    wait_until grep -q edit "$VIEW/src/mine"
    agent 'echo x | tee -a src/{a,mine} src/a.o new >/dev/null; mv src/b moved; rm src/c; git add new'
    stop_session
    calls gym status
    calls gym diff
    calls gym run -n "s$1" -- true 2>/dev/null
}

@test "status, diff and a run with its summary cost the same in a project three times as big" {
    need_command strace
    local small big
    mapfile -t small < <(costs 320)
    mapfile -t big < <(costs 960)
    echo "system calls: ${small[*]}; and ${big[*]}"
    assert_equal "${#small[@]} ${#big[@]}" "3 3"
    for i in 0 1 2; do
        ((big[i] < small[i] + 100))
    done
}

@test "no git process reads the index or lists a whole commit" {
    need_command strace
    put .gitignore '*.o'
    put mine
    git_init
    start_session
    echo edit >>mine
    wait_until grep -q edit "$VIEW/mine"
    agent 'echo more >>mine; put a.o'
    strace -fqq --seccomp-bpf -s 200 -e trace=openat,execve -o "$SCRATCH/calls" gym status
    grep -q check-attr "$SCRATCH/calls"
    assert_equal "$(grep '\.git/index"' "$SCRATCH/calls" | cut -d' ' -f1 | sort -u)" \
        "$(head -1 "$SCRATCH/calls" | cut -d' ' -f1)"
    assert_equal "$(grep '"ls-tree"' "$SCRATCH/calls" | grep -vc '"--", "mine"')" 0
}

@test "in a big project, symlinks count if they are tracked, or near a change" {
    fill 400
    mkdir -p bulk/1/1/{far,near/.github/workflows,near/in} editor/in
    ln -s ../../../../tracked bulk/1/1/far/.envrc
    git_init
    ln -s ../../../../beside bulk/1/1/near/.envrc
    ln -s ../../../../../../inside bulk/1/1/near/.github/workflows/ci.yml
    ln -s editor .vscode
    ln -s ../../onward editor/in/tasks.json
    session 'for name in tracked beside inside onward plain bulk/1/1/near/in/a; do put $name; done'
    assert_changes "added beside sensitive" "added inside sensitive" "added onward sensitive" \
        "added tracked sensitive" "added bulk/1/1/near/in/a" "added plain"
}

@test "in a big project, a symlink counts beside a change in a folder that is too big to list" {
    touch first
    python3 -c 'import os; [os.link("first", str(n)) for n in range(20000)]'
    local name expected=()
    for name in envrc exrc gitmodules mcp.json nvimrc vscode; do
        ln -s "to-$name" ".$name"
        expected+=("added to-$name sensitive")
    done
    session 'for link in .[a-z]*; do put "$(readlink "$link")"; done'
    assert_changes "${expected[@]}"
}

@test "each form of git's index tells which symlinks are tracked" {
    local form
    for form in 2 4 split sha256; do
        mkdir "$PROJECT/$form"
        cd "$PROJECT/$form"
        git init -q --object-format="$([[ $form == sha256 ]] && echo sha256 || echo sha1)"
        put .gitignore '*.o'
        put z/kept.o
        git add -f z
        # More bytes than are read at once.
        seq -f "100644 $(git hash-object -w z/kept.o)"$'\t''some/long/way/%g' 8000 |
            git update-index --index-info
        git add -N .gitignore
        case $form in
        4) git update-index --index-version 4 ;;
        split) git update-index --split-index ;;
        esac
        start_session "s$form"
        agent 'put z/kept.o new; put z/other.o'
        assert_changes "modified z/kept.o" "added z/other.o ignored"
    done
}

@test "a submodule's index tells which symlinks are tracked" {
    put sub/.gitignore '*.o'
    put sub/kept.o
    (cd sub && git init -q && git add -f . && git commit -qm first)
    git_init 2>/dev/null
    session 'put sub/kept.o new; put sub/other.o'
    assert_changes "modified sub/kept.o" "added sub/other.o ignored"
}

@test "status and diff hold no big file in memory, and git apply takes the patch" {
    truncate -s 17M edited moved deleted
    seq 30000 >>edited
    echo x >>moved
    cp -a . "$SCRATCH/copy"
    start_session work --max-file-size 0
    agent 'echo more >>edited; cp moved copied; rm moved deleted; truncate -s 64M new'
    (
        ulimit -v 60000
        gym status
        gym diff --stat >"$SCRATCH/stat"
        gym diff >"$SCRATCH/patch"
    )
    assert_equal "$(grep -c Bin "$SCRATCH/stat")" 3
    git -C "$SCRATCH/copy" apply "$SCRATCH/patch"
    diff -r "$SCRATCH/copy" "$VIEW"
    assert_equal "$(ls -A "$TMPDIR")" ''
}

@test "a merge finds symlinks everywhere but in dependency folders" {
    fill 800
    put .gitignore out
    git_init
    mkdir -p bulk/19/799/{deep,out,nested,node_modules/lib}
    ln -s ../../../../env.sh bulk/19/799/deep/.envrc
    ln -s ../../../../ignored.sh bulk/19/799/out/.envrc
    ln -s ../../../../../installed.sh bulk/19/799/node_modules/lib/.envrc
    git init -q bulk/19/799/nested
    ln -s "$PROJECT/hook.sh" bulk/19/799/nested/.git/hooks/pre-commit
    session 'for name in env.sh ignored.sh installed.sh hook.sh .agents/skills/a.md; do put $name; done'
    run -0 gym merge
    assert_equal "$(ls -d -- *.sh)" installed.sh
    assert_missing .agents
    run -0 gym merge env.sh
    assert_contains "$output" $'sensitive (tools run them unasked):\n  added     env.sh'
}

@test "a script that a hook in git's config names is sensitive" {
    put src/a.js
    git_init
    git config hook.lint.command './scripts/lint.sh --fix src'
    git config hook.test.command 'sh "$(git rev-parse --show-toplevel)/scripts/test.sh" && "my tools/run"'
    git config hook.full.command "$PROJECT/full.sh"
    session 'for name in scripts/{lint,test,other}.sh "my tools/run" full.sh src/a.js; do put "$name" new; done'
    assert_changes "added full.sh sensitive" "added my tools/run sensitive" \
        "added scripts/lint.sh sensitive" "added scripts/test.sh sensitive" \
        "added scripts/other.sh" "modified src/a.js"
}
