#!/usr/bin/env bats
# What the view's speed follows from: counts of requests and of system calls. Never a time.
# shellcheck disable=SC2016 # The inner shells expand the dollars.

bats_load_library common.bash
bats_load_library gymfs.bash
bats_load_library strace.bash

# calls_for SCRIPT: counts, as JSON, the daemon's calls while the script runs in the view. Receiving
# and answering requests, and getting memory, are left out.
calls_for() {
    local start
    start=$(wc -l <"$SCRATCH/trace")
    in_own_namespaces sh -ec 'cd "$0"; eval "$1"' "$VIEW" "$1" >/dev/null
    tail -n "+$((start + 1))" "$SCRATCH/trace" | sed -nE 's/^[0-9]+ +([a-z0-9_]+)\(.*/\1/p' |
        grep -vxE 'read|writev|p?poll|brk|mmap|munmap|clock_gettime' |
        jq -Rsc 'split("\n")[:-1] | {total: length} + (group_by(.) | map({(.[0]): length}) | add)'
}

# assert_at_most FILTER MOST
assert_at_most() {
    (($(json "$1 // 0") <= $2)) || fail "$1 should be at most $2 in: $output"
}

@test "after the warm-up, the first git status asks about none of the work tree" {
    make_repository 50
    git gc -q
    # A kernel may drop cached listings at any time, but not on every mount.
    for _ in 1 2 3; do
        mount_view
        await_warm_up
        run -0 requests_for git --no-optional-locks status --short
        gymfs unmount "$VIEW"
        (($(json '.readdirplus // 0') > 10)) || break
    done
    assert_file "$SCRATCH/output" ""
    # What is left is git's own directory.
    assert_at_most .lookup 60
    assert_at_most .readdirplus 10
    assert_at_most .getattr 10
}

@test "the warm-up leaves out what git ignores, and reads no file" {
    mkdir -p node_modules/{1..40} src/out/{1..40} .git/objects/{1..40}
    echo node_modules >.gitignore
    echo /out/ >src/.gitignore
    mount_view
    await_warm_up
    # Two folders, each with a request for its names and one that finds their end.
    assert_equal "$(view_status '.requests | [.readdirplus, .read]')" '[4,0]'
}

@test "the warm-up does not keep a view from being unmounted, and ends with it" {
    mkdir -p {1..30}/{1..30}
    mount_view
    fusermount3 -u "$VIEW"
    wait_until session_is_free
    await_warm_up
}

@test "the warm-up runs for a sandbox's view" {
    local mode
    mkdir -p deep/down
    echo secret >deep/down/.env
    for mode in process directory; do
        # Only a listing of that folder finds the secret.
        gym run -q -n "$mode" --mode "$mode" --persist -- sleep infinity 3>&- &
        wait_until grep -qs deep/down/.env "$XDG_STATE_HOME/gym/sessions/$mode/log"
        kill $!
        wait $! || true
    done
}

@test "with no view there is no warm-up, which would walk the real project" {
    need_command strace
    strace -f -qq -e trace=prctl -o "$SCRATCH/trace" gym run -q --mode none -- true
    grep -q '"init"' "$SCRATCH/trace"
    refute grep warm-up "$SCRATCH/trace"
}

@test "a new file costs no request but its lookup, its creation and its write" {
    git init -q
    mount_view
    await_warm_up
    run -0 requests_for bash -c 'mkdir new; for i in {1..100}; do echo text >new/$i; done'
    assert_json '[.create, .write]' '[100,100]'
    assert_at_most .total 310
}

@test "each kind of work costs the daemon a few system calls for a file" {
    mkdir read gone
    echo text | tee {read,gone}/{1..100} >/dev/null
    mount_traced
    run -0 calls_for 'cat read/*'
    assert_json .pread64 100
    assert_at_most .total 320
    run -0 calls_for 'for i in $(seq 100); do test ! -e read/absent$i; done'
    assert_at_most .total 110
    run -0 calls_for 'mkdir new; for i in $(seq 100); do echo text >new/$i; done'
    assert_at_most .pwrite64 205
    assert_at_most .total 740
    run -0 calls_for 'for i in $(seq 100); do echo text >>new/1; done'
    assert_at_most .total 110
    run -0 calls_for 'rm -r gone'
    assert_at_most .pwrite64 105
    assert_at_most .total 640
}

@test "an idle mount makes no system call" {
    echo old >file
    mount_traced
    # These start a worker and the notifier.
    in_own_namespaces sh -c 'echo more >>"$0/file"' "$VIEW"
    in_own_namespaces gymfs status "$VIEW"
    is_still() {
        local before
        before=$(wc -c <"$SCRATCH/trace")
        sleep 1
        [[ $(wc -c <"$SCRATCH/trace") == "$before" ]]
    }
    wait_until test -e "$SESSION/history/log"
    wait_until is_still
    # The daemon makes no call later either: its poll has no time limit.
    grep -E '^[0-9]+ +p?poll\(' "$SCRATCH/trace" | tail -n 1 | grep -E '\], [0-9]+, (-1|NULL)'
}

@test "chmod, touch and rename of a big file neither read nor copy it" {
    head -c 8M /dev/urandom >big
    mount_traced
    run -0 calls_for 'chmod 600 big; touch big; mv big moved'
    assert_json '[.pread64, .copy_file_range, .ioctl, .sendfile]' '[null,null,null,null]'
    assert_equal "$(find "$SESSION" -type f -size +64k)" ""
}

@test "the view follows the project without inotify watches" {
    mkdir -p {1..6}/sub
    echo old | tee {1..6}/{edited,replaced,removed,sub/moved} >/dev/null
    own_namespaces
    in_own_namespaces sh -c 'echo 2 >/proc/sys/user/max_inotify_watches'
    in_own_namespaces gymfs mount . "$VIEW" -n work
    state_inside() {
        in_own_namespaces bash -c "$(declare -f tree_state)"'; tree_state "$0"' "$VIEW"
    }
    assert_equal "$(state_inside)" "$(tree_state .)"
    assert_contains "$(<"$SESSION/daemon.log")" "out of inotify watches"

    local dir
    for dir in {1..6}; do
        echo new | tee "$dir"/{edited,added} >/dev/null
        sed -i s/old/longer/ "$dir/replaced"
        rm "$dir/removed"
        mv "$dir/sub" "$dir/other"
    done
    in_own_namespaces gymfs status "$VIEW"
    assert_equal "$(state_inside)" "$(tree_state .)"
}
