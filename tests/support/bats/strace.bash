# For the files that load gymfs.bash: a daemon under strace, where no set-uid program could mount.

# shellcheck shell=bash
# shellcheck disable=SC2016 # The inner shell expands the dollars.

teardown() {
    [[ -z ${HOLDER-} ]] || { in_own_namespaces gymfs unmount "$VIEW" || true; kill "$HOLDER"; }
    common_teardown
}

# Namespaces in which the test is root: its limits are its own, and no set-uid program mounts.
own_namespaces() {
    unshare --map-root-user --mount sh -c ': >"$SCRATCH/held"; exec sleep infinity' 3>&- &
    HOLDER=$!
    wait_until test -e "$SCRATCH/held"
}

in_own_namespaces() {
    nsenter --target "$HOLDER" --user --mount --preserve-credentials --wd="$PWD" "$@" 3>&-
}

# mount_traced [STRACE OPTION...]: the daemon's system calls go to $SCRATCH/trace.
mount_traced() {
    need_command strace
    own_namespaces
    in_own_namespaces strace -f -qq -o "$SCRATCH/trace" "$@" \
        gymfs mount . "$VIEW" -n work -f >"$SCRATCH/said" 3>&- &
    wait_until grep -qs 'is mounted' "$SCRATCH/said"
    in_own_namespaces gymfs status "$VIEW" >/dev/null
    await_warm_up
}
