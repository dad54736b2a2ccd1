#!/usr/bin/env bats
# gym merge is all or nothing.

bats_load_library common.bash
bats_load_library review.bash

setup_file() {
    cc -D_GNU_SOURCE -shared -fPIC -o "$BATS_FILE_TMPDIR/faults.so" -x c - <<'C'
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static long env_number(const char *name)
{
    const char *value = getenv(name);

    return value ? strtol(value, NULL, 10) : 0;
}

int symlinkat(const char *target, int fd, const char *name)
{
    const char *command = getenv("AT_SYMLINK");

    unsetenv("LD_PRELOAD");
    return command && system(command) != 0 ? -1 : (int)syscall(SYS_symlinkat, target, fd, name);
}

int renameat2(int oldfd, const char *old, int newfd, const char *new, unsigned flags)
{
    static long count;
    const char *command = getenv("FAULT_COMMAND");

    if (flags && ++count == env_number("FAULT_AT")) {
        unsetenv("LD_PRELOAD");
        if (!command || system(command) != 0) {
            errno = EIO;
            return -1;
        }
    }
    if (flags && env_number("FAULT_NO_FLAGS")) {
        errno = EINVAL;
        return -1;
    }
    return (int)syscall(SYS_renameat2, oldfd, old, newfd, new, flags);
}
C
}

# with_faults VARIABLE=VALUE... COMMAND...
# Rename number FAULT_AT fails, or runs FAULT_COMMAND first. FAULT_NO_FLAGS refuses all flags.
# AT_SYMLINK runs when the merge makes its marker symlink, after the review and before staging.
with_faults() {
    env LD_PRELOAD="$BATS_FILE_TMPDIR/faults.so" ASAN_OPTIONS=verify_asan_link_order=0 "$@"
}

@test "a directory that the user has closed: nothing lands, and a retry works" {
    only_as_user
    put a/file
    put z/file
    start_session
    agent 'put a/file new; put z/file new'
    chmod 555 z
    assert_refuses
    assert_contains "$output" "cannot write to the directory z: Permission denied"
    assert_contains "$output" "nothing was merged"
    chmod 755 z
    gym merge
    assert_equal "$(cat a/file z/file)" $'new\nnew'
}

@test "a full disk: nothing lands, and a retry works" {
    only_as_root
    need_isolation
    mount -t tmpfs -o size=1m tmpfs /mnt
    cd /mnt
    put a
    start_session
    agent 'put a new; put dir/b; head -c 2M /dev/urandom >z'
    assert_refuses
    assert_contains "$output" "No space left on device"
    mount -o remount,size=4m /mnt
    assert_merges
    stop_session
    cd /
    umount /mnt
}

@test "a limit on file size is a failure like any other" {
    session 'put a; head -c 100K /dev/urandom >z'
    run -1 bash -c 'ulimit -f 50; gym merge'
    assert_equal "$(ls -A)" ""
    assert_changes "added a" "added z"
}

@test "each rename fails in turn: the project and the view stay as they were" {
    start_with_every_step
    local at project view
    project=$(tree_state .)
    view=$(tree_state "$VIEW")
    for ((at = 1; at < 50; at++)); do
        run with_faults FAULT_AT=$at gym merge
        ((status != 0)) || break
        assert_contains "$output" "nothing was merged; the session keeps all its changes"
        assert_tree . "$project"
        wait_until assert_tree "$VIEW" "$view"
    done
    ((at > 10))
    assert_tree . "$view"
    assert_spent true
}

@test "what the host does at the last moment is kept" {
    local edit
    for edit in 'echo host >>edited' 'echo host >>gone' 'echo host >added' 'echo host >dir/late'; do
        cd "$(mktemp -d "$PROJECT/XXXX")"
        for name in edited gone dir/a; do put $name; done
        start_session "${PWD##*/}"
        agent 'put edited new; rm -r gone dir; put added'
        cp -a . "$SCRATCH/expected"
        (cd "$SCRATCH/expected" && sh -c "$edit")
        run -1 with_faults FAULT_AT=1 FAULT_COMMAND="$edit" gym merge
        assert_contains "$output" "changed in the project during the merge"
        assert_tree . "$(tree_state "$SCRATCH/expected")"
        rm -r "$SCRATCH/expected"
    done
}

@test "a signal rolls the merge back before it ends gym" {
    start_with_every_step
    local before
    before=$(tree_state .)
    run -143 with_faults FAULT_AT=5 FAULT_COMMAND='kill $PPID' gym merge
    assert_tree . "$before"
}

# kill_merge_at RENAME
kill_merge_at() {
    run -137 with_faults FAULT_AT="$1" FAULT_COMMAND='kill -9 $PPID; false' gym merge
}

@test "after a kill, a new file that an editor has replaced counts as landed" {
    session 'put a; put b'
    kill_merge_at 2
    sed -i s/a/mine/ a
    run -0 gym list
    assert_contains "$output" "is now finished"
    assert_equal "$(ls -A && cat a b)" $'a\nb\nmine\nb'
}

loses_nothing_to_clean() {
    for name in deleted edited late; do put $name; done
    session 'rm deleted; put edited new; put late new'
    kill_merge_at 3
    rm .gym-*
    run -0 gym list
    assert_contains "$output" "is now taken back"
    assert_equal "$(xargs <<<"$(ls -A)"; cat -- * | xargs)" $'deleted edited late\ndeleted edited late'
    gym merge --prefer session
    assert_equal "$(xargs <<<"$(ls -A)"; cat -- * | xargs)" $'edited late\nnew new'
}

@test "if the temporary names are cleaned away after a kill, the old files still come back" {
    loses_nothing_to_clean
}

@test "after a kill and a clean-up, the old files come back from a session on another file system" {
    need_isolation
    cd "$(mktemp -d /mnt/XXXX)"
    loses_nothing_to_clean
}

@test "a run in a session whose merge is suspended names that, and waits for it" {
    session 'put a'
    with_faults FAULT_AT=1 FAULT_COMMAND="echo \$PPID >$SCRATCH/pid; kill -STOP \$PPID" \
        gym merge 3>&- &
    wait_until test -s "$SCRATCH/pid"
    gym run -n work -- test -f a 2>"$SCRATCH/said" 3>&- &
    wait_until grep -q "process $(<"$SCRATCH/pid") (.*gym merge), which is suspended" "$SCRATCH/said"
    kill -CONT "$(<"$SCRATCH/pid")"
    wait $!
}

@test "a file written during the merge stays a change" {
    start_session
    agent 'put file first'
    with_faults FAULT_AT=1 FAULT_COMMAND="echo second >$VIEW/file" gym merge
    assert_file file first
    assert_changes "modified file"
    assert_merges
}

@test "a file that the session deletes before it is staged is named, and a retry works" {
    start_session
    # More files than the review keeps open.
    agent 'touch lasting fleeting{1..300}'
    run -1 with_faults AT_SYMLINK="rm $VIEW/fleeting*" gym merge
    assert_contains "$output" "the session has just moved or deleted fleeting"
    assert_equal "$(ls -A)" ""
    assert_merges
}

@test "a new file that is deleted during the merge stays deleted" {
    start_session
    agent 'put file'
    with_faults FAULT_AT=1 FAULT_COMMAND="rm $VIEW/file" gym merge
    assert_file file file
    assert_equal "$(ls -A "$VIEW")" ""
    assert_changes "deleted file"
}

@test "a long merge or undo shows a progress bar, on a terminal only" {
    session 'mkdir many; cd many; touch {1..400}'
    run -0 on_terminal 'gym merge'
    assert_contains "$output" $'Merging [############             ]  50%\r'
    assert_contains "$output" $'\r\e[KMerged 400 changes'
    run -0 on_terminal 'gym undo'
    assert_contains "$output" $'Undoing [                         ]   0%\r'
    assert_contains "$output" $'Undoing [##########               ]  40%\r'
    run -0 gym merge
    [[ $output != *%* ]]
}

@test "a merge works on a file system without rename flags" {
    start_with_every_step
    local view
    view=$(tree_state "$VIEW")
    with_faults FAULT_NO_FLAGS=1 gym merge
    assert_tree . "$view"
    agent 'put edited newer'
    for at in 1 2 3; do
        run -1 with_faults FAULT_NO_FLAGS=1 FAULT_AT=$((at + 1)) gym merge
        assert_tree . "$view"
    done
}

@test "without rename flags, a merge that is killed within a swap is ended by the next command" {
    local at
    put a
    session 'put a new'
    for at in 3 4; do
        # shellcheck disable=SC2016 # The merge's own shell expands it.
        run -137 with_faults FAULT_NO_FLAGS=1 FAULT_AT=$at FAULT_COMMAND='kill -KILL $PPID' gym merge
        run -0 gym list
        assert_contains "$output" "is now finished"
        assert_equal "$(ls -A && cat a)" $'a\nnew'
        gym undo
        assert_equal "$(cat a)" a
    done
}

@test "after a merge that failed, the host's edit still follows a renamed file" {
    numbers old
    session 'mv old new; truncate -s 5M too-big'
    run -1 bash -c 'ulimit -f 4096; gym merge'
    [[ -e $XDG_STATE_HOME/gym/sessions/work/upper/new ]] || fail "the session has taken no copy"
    sed -i 1s/.*/host/ old
    gym merge
    assert_lines new host {2..10}
}
