# The commands: mount, unmount, status and fsck.

# shellcheck disable=SC2154 # bats's `run` sets $stderr.

bats_load_library common.bash
bats_load_library gymfs.bash

@test "mount makes the mount point, and returns once the view answers" {
    echo old >file
    run -0 gymfs mount . "$VIEW/deep" -n fix-login 3>&-
    assert_file "$VIEW/deep/file" old
    assert_contains "$output" "gym diff -n fix-login"
    assert_equal "$(stat -c %a "$XDG_STATE_HOME/gym/sessions/fix-login")" 700
}

@test "the same command resumes the same session, however the paths are spelled" {
    ln -s project ../link
    gymfs mount "$PROJECT" "$VIEW" 3>&-
    echo new >"$VIEW/file"
    gymfs unmount "$VIEW"

    gymfs mount ../link/ ../view/ 3>&-
    assert_file "$VIEW/file" new
    gymfs mount . ../other 3>&-
    assert_missing ../other/file
}

@test "a session may lie on any disk" {
    run -0 gymfs mount . "$VIEW" --session-dir "$SCRATCH/my session" 3>&-
    assert_contains "$output" "--session-dir '$SCRATCH/my session'"
    echo new >"$VIEW/file"
    assert_file "$SCRATCH/my session/upper/file" new
    gymfs unmount "$VIEW"
    gymfs fsck --session-dir "$SCRATCH/my session"
}

@test "paths may hold spaces, commas and backslashes" {
    local odd="$SCRATCH/a b,ro\\c"
    mkdir "$odd"
    gymfs mount "$odd" "$odd view" 3>&-
    echo new >"$odd view/file"
    run -0 gymfs status "$odd view" --json
    assert_json .project "$odd"
    assert_json .mountpoint "$odd view"
    gymfs unmount "$odd view"
    assert_missing "$odd view/file"
}

@test "unmount returns once the session is free" {
    for round in 1 2 3 4 5; do
        mount_view
        echo "$round" >>"$VIEW/file"
        gymfs unmount "$VIEW"
        assert_equal "$(mounts_on "$VIEW")" 0
        gymfs fsck -n work
    done
    assert_file "$SESSION/upper/file" "$(seq 5)"
}

@test "fusermount3 -u ends the daemon" {
    mount_view
    fusermount3 -u "$VIEW"
    wait_until session_is_free
}

@test "umount ends the daemon" {
    mount_view
    umount "$VIEW"
    wait_until session_is_free
}

@test "a busy view stays mounted, and unmount says why" {
    mount_view
    exec 7>"$VIEW/file"
    run -1 gymfs unmount "$VIEW" 7>&-
    [[ $output =~ busy|in\ use ]]
    echo still >&7
    exec 7>&-
    assert_file "$VIEW/file" still
}

@test "mount -f stays in the foreground, and unmounts on SIGTERM" {
    echo old >file
    gymfs mount . "$VIEW" -n work -f 3>&- &
    local daemon=$!
    wait_until test -e "$VIEW/file"
    assert_equal "$(view_status .pid)" "$daemon"

    kill -TERM "$daemon"
    wait "$daemon"
    assert_equal "$(mounts_on "$VIEW")" 0
}

@test "mounting again clears a dead mount" {
    mount_view
    echo new >"$VIEW/file"
    kill_daemon
    run -1 gymfs status "$VIEW"

    mount_view
    assert_file "$VIEW/file" new
    assert_equal "$(mounts_on "$VIEW")" 1
}

@test "unmount clears a dead mount" {
    mount_view
    ls "$VIEW"
    kill_daemon
    gymfs unmount "$VIEW"
    assert_equal "$(mounts_on "$VIEW")" 0
}

@test "status reports the session, its usage and its refusals" {
    mount_view --max-file-size 1K --max-disk 1.5MiB --max-files 7
    printf 12345 >"$VIEW/file"
    run ! truncate -s 2K "$VIEW/file"

    run -0 gymfs status "$VIEW" --json
    assert_json '[.name, .project, .dir, .mountpoint] | join(" ")' "work $PROJECT $SESSION $VIEW"
    assert_json '.usage | [.bytes, .max_bytes, .files, .max_files, .max_file_size]' \
        '[5,1572864,1,7,1024]'
    assert_json '.refusals | map([.path, .limit, .max])' '[["file","max_file_size",1024]]'
    assert_json '.requests | .total > 0 and .total == ([.[]] | add) - .total' true

    run -0 gymfs status "$VIEW"
    assert_contains "$output" "1.5 MiB"
    assert_contains "$output" "file"
}

@test "status keeps a refused name from acting on the terminal" {
    mount_view --max-file-size 1K
    run ! truncate -s 2K "$VIEW/"$'red\e[31m'
    run -0 gymfs status "$VIEW"
    assert_contains "$output" red
    refute_contains "$output" $'\e'
}

@test "a session remembers the limits that flags gave it" {
    mount_view --max-disk 2M --max-files 9
    gymfs unmount "$VIEW"
    mount_view --max-files 20
    assert_equal "$(view_status '.usage | [.max_bytes, .max_files]')" '[2097152,20]'
}

@test "--allow-other lets other users in, as modes permit" {
    only_as_root
    need_isolation
    echo public >public
    install -m 600 public private
    gymfs mount . /mnt/closed 3>&-
    gymfs mount . /mnt/open --allow-other 3>&-
    local other=(setpriv --reuid 4242 --regid 4242 --clear-groups)

    run ! "${other[@]}" cat /mnt/closed/public
    run -0 "${other[@]}" cat /mnt/open/public
    run ! "${other[@]}" cat /mnt/open/private
    run ! "${other[@]}" touch /mnt/open/new
}

@test "help goes to standard output, and names every command" {
    run -0 --separate-stderr gymfs --help
    for command in mount unmount status fsck; do
        assert_contains "$output" "$command"
    done
}

@test "wrong usage exits with 2, and makes nothing" {
    local arguments
    while read -ra arguments; do
        run -2 --separate-stderr gymfs "${arguments[@]}" 3>&-
        assert_equal "$output" ""
        [[ $stderr ]]
    done <<END

frobnicate
mount
mount .
mount . ../view extra
mount . ../view --frobnicate
mount . ../view --max-disk
mount . ../view --max-disk lots
mount . ../view --max-files -1
mount . ../view -n ../escape
mount . ../view -n work --session-dir ../session
unmount
status
fsck
END
    assert_missing "$VIEW"
    assert_missing "$XDG_STATE_HOME"
}

@test "an unusable path is named in the error" {
    touch ../plain
    run -1 gymfs mount ../missing "$VIEW"
    assert_contains "$output" missing
    run -1 gymfs mount ../plain "$VIEW"
    assert_contains "$output" plain
    run -1 gymfs mount . ../plain
    assert_contains "$output" plain
    run -1 gymfs mount . "$VIEW" --config ../missing.ini
    assert_contains "$output" missing.ini
    run -1 gymfs fsck -n nameless
    assert_contains "$output" nameless
}

@test "status and unmount refuse a folder that is no view" {
    run -1 gymfs status "$PROJECT"
    assert_contains "$output" "$PROJECT"
    run -1 gymfs unmount "$PROJECT"
    assert_contains "$output" "$PROJECT"
}

@test "a mount point or a session inside the project is refused" {
    ln -s project ../link
    local before
    before=$(exact_state "$PROJECT")

    run -1 gymfs mount . view 3>&-
    assert_contains "$output" inside
    run -1 gymfs mount . ../link/view 3>&-
    assert_contains "$output" inside
    run -1 gymfs mount . "$VIEW" --session-dir session 3>&-
    assert_contains "$output" inside
    XDG_STATE_HOME=$PROJECT/state run -1 gymfs mount . "$VIEW" 3>&-
    assert_contains "$output" inside
    assert_equal "$(exact_state "$PROJECT")" "$before"
}

@test "a mount point that would hide the project or the session is refused" {
    run -1 gymfs mount . "$SCRATCH" 3>&-
    assert_contains "$output" "project $PROJECT lies inside the mount point"
    run -1 gymfs mount . "$HOME" 3>&-
    assert_contains "$output" "lies inside the mount point $HOME"
    assert_equal "$(mounts_on "$SCRATCH") $(mounts_on "$HOME")" "0 0"
}
