#!/usr/bin/env bats
# The git that reads a session's objects, for gym branch and --sync.
# shellcheck disable=SC2016 # The scripts are expanded where they run.

bats_load_library run.bash
bats_load_library export.bash
bats_load_library markers.bash

COMMIT='echo 1 >new; git add new; git commit -qm Inside; git repack -q'
# The limit belongs to the test's own user namespace.
DENY='echo 0 >/proc/sys/user/max_user_namespaces'

teardown() {
    remove_markers
    common_teardown
}

# with_git PATTERN SCRIPT COMMAND...: on a machine whose git runs SCRIPT first if its arguments
# match PATTERN.
with_git() {
    program "$SCRATCH/bin/git" "case \$* in $1) $2;; esac; exec $(command -v git) \"\$@\""
    in_namespace "mount --bind '$SCRATCH/bin' /usr/local/bin; PATH=/usr/local/bin:\$PATH" "${@:3}"
}

@test "the confined git reaches no marker, and writes only its own repository" {
    git_init
    plant_markers
    inside "$COMMIT" -n work
    mkdir "$SCRATCH/bin"
    cp containment_probe.sh "$SCRATCH/bin"
    local look="bash /usr/local/bin/containment_probe.sh ${REACH[*]:2} >&2; exit 1"
    run -1 with_handles with_git '*pack-objects*' "echo Found: >&2; $look" gym branch -n work
    assert_contains "$output" "git pack-objects failed: Found:"
    assert_reaches "${output#*Found:}"

    run -1 with_git '*pack-objects*' 'find / /borrowed/* /session.git /work.git /usr -maxdepth 0 \
        -writable >&2; exit 1' gym branch -n work
    assert_equal "$output" "gym: git pack-objects failed: /work.git"

    run -1 with_handles with_git '*pack-objects*' "$look" gym branch -n work --unconfined
    assert_contains "$output" "hidden by path"
    assert_contains "$output" "listener by address"
    assert_contains "$output" "process by signal"
}

@test "no git on the host runs where the session's objects are, for any command" {
    echo '* text=auto' >.gitattributes
    echo 0 >file
    git_init
    local note="echo \"\$*\" 2>/dev/null >>$SCRATCH/on-host || true"
    with_git "*$TMPDIR/*.git*" "$note" gym run -q -n work --sync -- \
        bash -ec "$COMMIT; git tag v1; printf '1\r\n' >file; git stash -q; printf '2\r\n' >file"
    for command in branch status diff list 'merge --dry-run'; do
        # shellcheck disable=SC2086 # A command and its option.
        with_git "*$TMPDIR/*.git*|*/upper*" "$note" gym $command
    done
    assert_equal "$(git show gym/work:file)" 2
    assert_missing "$SCRATCH/on-host"
    with_git "*$TMPDIR/*.git*" "$note" gym branch --unconfined
    assert_contains "$(<"$SCRATCH/on-host")" fast-import
}

@test "garbage from the confined git in place of an id or a pack moves no branch, and leaves nothing" {
    git_init
    inside "$COMMIT; echo 2 >new" -n work
    before=$(tree_state .git/objects)
    run -1 with_git '*commit-tree*' 'echo HEAD; exit' gym branch
    assert_contains "$output" "git has made no commit"
    run -1 with_git '*pack-objects*' "$(command -v git) \"\$@\" | head -c -1; exit" gym branch
    assert_contains "$output" "git index-pack failed"
    assert_equal "$(tree_state .git/objects)" "$before"
}

@test "if the confined git crashes, the last snapshot fails, and --discard keeps the session" {
    git_init
    run -0 with_git '*rev-list\ --count*' 'kill -KILL $$' gym run -n work --sync --discard -- \
        bash -ec "git switch -qc side; $COMMIT; git switch -q -"
    assert_contains "$output" "git was killed"
    assert_waiting refs/heads/side
}

@test "a git that is killed does not make a first snapshot pass for empty" {
    git init -q
    run -0 with_git '*ls-tree*' 'kill -KILL $$' gym run -q -n work --sync --discard -- \
        bash -c 'echo 1 >new'
    assert_contains "$output" "git was killed"
    gym branch -n work
    assert_equal "$(git show gym/work:new)" 1
}

@test "if the confined git hangs, Ctrl-C ends it and gym, and nothing is left" {
    need_isolation
    git_init
    inside "$COMMIT" -n work
    set -m
    with_git '*pack-objects*' 'exec sleep 601' env --default-signal gym branch 3>&- &
    set +m
    wait_until pgrep -fx 'sleep 601'
    hanging=$(pgrep -fx 'sleep 601')
    kill -INT -- "-$!"
    wait "$!" || true
    wait_until is_gone "$hanging"
    wait_until rmdir "$TMPDIR"
    assert_branches
}

# interrupts GROUP PID: Ctrl-C for a process group, unless PID is gone by now.
interrupts() {
    is_gone "$2" || ! kill -INT -- "-$1"
}

@test "Ctrl-C ends the snapshot that --sync waits for at exit" {
    need_isolation
    echo go >.gitignore
    git_init
    local script="$COMMIT; until [[ -e go ]]; do sleep 0.05; done" group watcher gym
    set -m
    with_git '*pack-objects*' 'exec sleep 602' env --default-signal \
        gym run -n work --sync --discard -- bash -ec "$script" 3>&- &
    group=$!
    set +m
    wait_until pgrep -fx 'sleep 602'
    watcher=$(pgrep -ox gym-sync)
    gym=$(($(ps -o ppid= -p "$watcher")))
    touch go
    wait_until sh -c 'gym log -n work --json | grep -q "\"exit\""'
    wait_until interrupts "$group" "$gym"
    is_gone "$watcher"
    assert_equal "$(ls -A "$TMPDIR")" ""
    assert_waiting refs/heads/main
}

@test "an unattended confined git is limited to an hour of processor time" {
    git_init
    inside "$COMMIT" -n work
    run -1 with_git '*pack-objects*' 'echo "$(ulimit -St) $(ulimit -Ht)" >&2; exit 1' gym branch
    assert_equal "$output" "gym: git pack-objects failed: 3600 3600"
}

@test "where namespaces are denied, files still come, and commits take --unconfined" {
    git_init
    inside 'touch file' -n work
    in_namespace "$DENY" gym branch
    inside "$COMMIT" -n work
    run -1 in_namespace "$DENY" gym branch
    assert_contains "$output" "sysctl user.max_user_namespaces"
    assert_contains "$output" "gym branch --unconfined -n work"
    refute_contains "$output" "--mode"
    assert_waiting refs/heads/main
    in_namespace "$DENY" gym branch --unconfined
    assert_waiting
}

@test "where namespaces are denied, --sync works only in directory mode" {
    git_init
    run -125 in_namespace "$DENY" gym run -n work --sync -- true
    assert_contains "$output" "--sync cannot work"
    in_namespace "$DENY" gym run -q -n work --sync --mode directory -- bash -ec "$COMMIT"
    assert_subjects gym/work Inside
}
