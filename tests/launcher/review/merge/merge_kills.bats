#!/usr/bin/env bats
# A merge or an undo that is killed, or fails, at each of its calls in turn.

bats_load_library common.bash
bats_load_library review.bash

# In memory where that can be had, since the disk takes long to sync and to delete.
setup() {
    DISK=$TMPDIR
    [[ -z ${TEST_ISOLATED-} ]] || TMPDIR=/mnt
    common_setup
}

# start_with_host_edits [git]: start_with_every_step, and two files that the host edits as well.
start_with_host_edits() {
    seq 20 | tee both >lost
    start_with_every_step "$@"
    agent 'sed -i 1d both; rm lost'
    echo host | tee -a both >>lost
}

# inject_faults EVERY ARGUMENT...: at every EVERYth call, and in the soak at each call.
inject_faults() {
    "${WITHIN[@]}" "$BATS_TEST_DIRNAME/merge_kills.py" "${@:2}" --every "$(quick_or_soak "$1" 1)" \
        --prefer host >"$SCRATCH/count" 2>"$SCRATCH/trials" 3>&- ||
        fail "$(tail -n 20 "$SCRATCH/trials")"
    [[ ${SOAK-} != 1 ]] || cat "$SCRATCH/count" >&3
}

# The session is then on another file system than the project.
move_to_disk() {
    need_isolation
    cd "$(mktemp -d "$DISK/XXXX")" || return
}

@test "a merge that is killed ends in the old tree or the new one" {
    start_with_host_edits
    stop_session
    inject_faults 11 kill merge
}

@test "a merge whose write fails, or that fills the disk, ends in the old tree or the new one" {
    start_with_host_edits
    stop_session
    inject_faults 31 fail merge
    gym undo
    inject_faults 37 full merge
}

@test "a merge whose read fails ends in the old tree or the new one" {
    start_with_host_edits git
    stop_session
    inject_faults 211 read merge
}

@test "a merge that runs out of descriptors, for a moment or for good, ends in the old tree or the new one" {
    start_with_host_edits git
    stop_session
    inject_faults 151 files merge
    gym undo
    inject_faults 199 files merge --lasting
}

@test "a merge for which the kernel has no memory ends in the old tree or the new one" {
    start_with_host_edits git
    stop_session
    inject_faults 307 memory merge
}

@test "a merge whose allocation fails ends in the old tree or the new one" {
    start_with_host_edits
    stop_session
    inject_faults 1201 alloc merge
}

@test "a killed merge of a running session, across file systems, ends in the old tree or the new one" {
    move_to_disk
    start_with_host_edits
    inject_faults 41 kill merge --view "$VIEW"
}

@test "a merge whose daemon is killed or fails ends in the old tree or the new one" {
    start_with_host_edits
    stop_session
    ((EUID == 0)) || WITHIN=(unshare --map-current-user --mount --keep-caps)
    for fault in $(quick_or_soak "kill memory" "kill fail full read files memory alloc"); do
        inject_faults 37 "$fault" merge --view "$VIEW" --daemon
        gym undo
    done
}

@test "an undo that is killed or fails ends in the merged tree or the old one" {
    start_with_host_edits
    stop_session
    inject_faults 23 kill undo
    for fault in $(quick_or_soak memory "full read files memory alloc"); do
        inject_faults 251 "$fault" undo
    done
}

@test "a failed undo of a running session, across file systems, ends in the merged tree or the old one" {
    move_to_disk
    start_with_host_edits
    inject_faults 41 fail undo --view "$VIEW"
}

@test "a failed access() is not taken for a missing file or session" {
    start_with_host_edits
    stop_session
    inject_faults 1 read merge --on '*access*'
    gym undo
    run -1 "$GYM_BUILD/tests/fault" --on 'faccessat* git-dir/*' read 1 gym status
    assert_contains "$output" "git-dir: Input/output error"
}

@test "a failed stat or open in an undo is not taken for a missing chmod or an edit of the host's" {
    start_with_host_edits
    stop_session
    inject_faults 1 read undo --on '*stat*/project/script *'
    inject_faults 1 read undo --on 'openat2 */project dir-file'
}

@test "a failed read in the daemon is not taken for newer work of the session's" {
    start_with_host_edits
    stop_session
    ((EUID == 0)) || WITHIN=(unshare --map-current-user --mount --keep-caps)
    inject_faults 1 read merge --view "$VIEW" --daemon --on '*/upper/both *'
}

# Kills a merge between its two files. The tests of this file meet about the same point, so each
# starts to look for it where the last one found it.
kill_merge_halfway() {
    local at landed
    at=$(cat "$BATS_FILE_TMPDIR/point" 2>/dev/null || echo 1)
    for _ in {1..200}; do
        run "$GYM_BUILD/tests/fault" kill "$at" gym merge -n work
        landed=$(cat a b | grep -cx new || true)
        if ((landed == 1)); then
            echo "$at" >"$BATS_FILE_TMPDIR/point"
            assert_equal "$status $(cat a b)" $'137 new\nb'
            return
        fi
        gym list >/dev/null 2>&1
        gym undo >/dev/null 2>&1 || true
        at=$((at + 1 - landed))
    done
    false
}

start_half_merged() {
    put a
    put b
    session 'put a new; put b new'
    kill_merge_halfway
}

@test "any gym command finishes a killed merge, in any folder, and it can still be undone" {
    start_half_merged
    run -0 env -C / gym list
    assert_contains "$output" "the merge of session work in $PWD was cut short, and is now finished"
    assert_equal "$(ls -A && cat a b)" $'a\nb\nnew\nnew'
    gym undo
    assert_equal "$(cat a b)" $'a\nb'
}

@test "after a killed merge, an edit of a file that had landed is kept, and the rest lands" {
    start_half_merged
    echo host >>a
    gym list
    assert_equal "$(ls -A && cat a b)" $'a\nb\nnew\nhost\nnew'
}

@test "after a killed merge, an edit of a file that had not landed is kept, and the rest is rolled back" {
    start_half_merged
    echo host >b
    run -0 gym list
    assert_contains "$output" "is now taken back"
    assert_equal "$(ls -A && cat a b)" $'a\nb\na\nhost'
    assert_changes "modified a" "modified b conflict"
}

@test "after a killed merge, edits of landed and unlanded files are kept, as is the file that it had replaced" {
    start_half_merged
    echo host | tee a >b
    run -0 gym list
    assert_contains "$output" "cannot put a back; what it was is now .gym-"
    assert_equal "$(cat a b .gym-*)" $'host\nhost\na'
    run -0 gym list
    [[ $output != *"cut short"* ]]
}

@test "after a killed merge and a git clean, across file systems, a killed recovery loses no old file" {
    move_to_disk
    put a
    put b
    session 'put a new; put b new'
    run -137 "$GYM_BUILD/tests/fault" --on 'renameat2 *.gym-*' kill 2 gym merge
    assert_equal "$(cat a b)" $'new\nb'
    rm .gym-*
    run -137 "$GYM_BUILD/tests/fault" --on '*write* */.gym-*' kill 1 gym list
    run -0 gym list
    assert_contains "$output" "is now taken back"
    assert_equal "$(ls -A && cat a b)" $'a\nb\na\nb'
}

@test "no view shows a killed merge's temporary names" {
    start_half_merged
    start_session other
    assert_equal "$(ls -A "$VIEW")" $'a\nb'
    compgen -G '.gym-*'
}

@test "a damaged record of a merge is named, and bars merging until it is gone" {
    start_half_merged
    local record
    record=$(find "$HOME" -name pending)
    echo >>"$record"
    run -1 gym merge
    assert_contains "$output" "$record is damaged"
    assert_equal "$(cat a b)" $'new\nb'
    rm "$record"
    gym merge
    assert_equal "$(cat a b)" $'new\nnew'
}

@test "while a killed merge cannot be finished, no other session merges into the project" {
    start_session other
    agent 'put c'
    stop_session
    start_half_merged
    echo >>"$(find "$HOME" -name pending)"
    run -1 gym merge -n other
    assert_contains "$output" "pending is damaged"
    assert_missing c
}

# A running session that has renamed two folders, one of them with changes of every kind in it.
start_with_renamed_dirs() {
    local name
    for name in old/{same,edited,gone/a,sub/same,.env} plain/a; do put "$name"; done
    ln -s same old/link
    start_session
    agent 'mkdir to; mv old to/new; mv plain simple; cd to/new; echo more >>edited; rm -r gone
           put sub/added'
}

@test "a merge or undo of renamed folders that is killed, or fails, ends in the old tree or the new one" {
    start_with_renamed_dirs
    stop_session
    inject_faults 13 kill merge
    [[ -e to/new/.env ]]
    gym undo
    inject_faults 23 kill undo
    inject_faults 37 fail merge
    gym undo
    inject_faults 47 fail undo
}

@test "a merge of renamed folders that is killed keeps the view of a running session" {
    start_with_renamed_dirs
    inject_faults 17 kill merge --view "$VIEW"
    [[ -e to/new/.env ]]
}

@test "a session that is started after its merge of renamed folders was killed gets its view back" {
    start_with_renamed_dirs
    local view at step
    view=$(tree_state "$VIEW")
    step=$(quick_or_soak 19 1)
    stop_session
    for ((at = step; ; at += step)); do
        run "$GYM_BUILD/tests/fault" kill "$at" gym merge
        ((status == 137)) || break
        start_session
        gym list
        wait_until assert_tree "$VIEW" "$view"
        stop_session
        [[ -e old ]] || gym undo
        [[ -e old/.env && -e old/gone/a ]]
    done
    ((at > step))
}
