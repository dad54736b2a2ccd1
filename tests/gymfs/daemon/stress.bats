# Other people's load generators on a view. They check what they read back, and the session must
# be sound afterwards.

bats_load_library common.bash
bats_load_library gymfs.bash

# Those of the class "filesystem" that work on files in one folder. The others are about the whole
# machine (io, iomix, fanotify, procfs...), or about ioctls that the view does not have.
STRESSORS=(access chdir chmod chown copy-file dentry dir dirdeep dirmany dnotify fallocate fcntl
    filename flock fpunch fsize hdd inotify lease link locka lockf lockofd mknod open rename symlink
    sync-file touch utime xattr)

# in_soak_with COMMAND
in_soak_with() {
    [[ ${SOAK-} == 1 ]] || skip "for ./dev soak only"
    need_command "$1"
}

# mount_without_quotas [OPTION...]
mount_without_quotas() {
    BEFORE=$(exact_state "$PROJECT")
    mount_view --max-file-size 0 --max-disk 0 --max-files 0 "$@"
}

# in_view COMMAND...: for root all else is read-only, as stress-ng tunes the kernel where it may.
in_view() {
    if ((EUID == 0)); then
        bwrap --ro-bind / / --dev /dev --bind "$VIEW" "$VIEW" --chdir "$VIEW" --die-with-parent "$@"
    else
        env -C "$VIEW" "$@"
    fi
}

assert_remount_changes_nothing() {
    local live
    live=$(exact_state "$VIEW")
    gymfs unmount "$VIEW"
    gymfs fsck -n work
    refute test -s "$SESSION/daemon.log"
    mount_view
    assert_equal "$(exact_state "$VIEW")" "$live"
    assert_equal "$(exact_state "$PROJECT")" "$BEFORE"
}

# stress SECONDS STRESSOR...: two workers for each, all at once.
stress() {
    local seconds=$1 name options=()
    shift
    for name; do
        options+=("--$name" 2)
    done
    in_view stress-ng --temp-path dir --timeout "$seconds" --verify "${options[@]}" \
        --copy-file-bytes 128M --fallocate-bytes 32M --hdd-bytes 32M --sync-file-bytes 32M \
        --chdir-dirs 256 --dirdeep-inodes 2000
}

is_unused() {
    [[ $(view_status '.usage | .bytes + .files') == 0 ]]
}

@test "stress-ng's file system stressors pass, one at a time and all at once" {
    local name
    in_soak_with stress-ng
    mkdir dir
    mount_without_quotas --xattrs
    for name in "${STRESSORS[@]}"; do
        stress 3 "$name"
    done
    stress 20 "${STRESSORS[@]}"
    wait_until is_unused
    assert_remount_changes_nothing
}

# verify_with_fio OPTION...: each job has a file that comes from the project, and a new one.
verify_with_fio() {
    # shellcheck disable=SC2016
    in_view fio --filename_format='$jobname.$filenum' --nrfiles=2 --size=32M --randseed=1 \
        --rw=randwrite --bs=4k --verify=crc32c --verify_fatal=1 --verify_state_save=0 "$@" \
        --name=sequential --rw=write --bs=128k \
        --name=unaligned --bsrange=1k-63k --bs_unaligned \
        --name=synced --fdatasync=512 \
        --name=direct --direct=1 --bs=16k \
        --name=queued --ioengine=libaio --iodepth=16 --direct=1 \
        --name=mapped --ioengine=mmap
}

@test "fio reads back what it wrote, from the caches and after a remount" {
    local job
    in_soak_with fio
    for job in sequential unaligned synced direct queued mapped; do
        head -c 16M /dev/zero >"$job.0"
    done
    mount_without_quotas
    verify_with_fio --verify_backlog=1024
    assert_remount_changes_nothing
    verify_with_fio --verify_only
}
