#!/usr/bin/env bats
# gym doctor. Each fault exists only in the test's own namespaces.
# shellcheck disable=SC2016 # in_namespace expands the scripts.

bats_load_library run.bash

NO_NAMESPACES='echo 0 >/proc/sys/user/max_user_namespaces'

@test "a healthy machine passes, and keeps no trace" {
    settings '[sandbox]' 'persist = true' '[bash]' 'enabled = false'
    run -0 gym doctor
    assert_contains "$output" "ok    a trial run in process mode"
    refute_contains "$output" FAIL
    assert_equal "$(find "$XDG_STATE_HOME" ! -type d -o -name 'gym-*')" ""
}

@test "all that is missing is named at once, each with its fix" {
    run -1 in_namespace "$NO_NAMESPACES; mount -t tmpfs none /dev" gym doctor
    assert_contains "$output" "FAIL  user namespaces"
    assert_contains "$output" "sysctl user.max_user_namespaces"
    assert_contains "$output" "FAIL  /dev/fuse"
    assert_contains "$output" "modprobe fuse"
}

@test "a /dev/fuse that may not be opened is told from a missing one" {
    run -1 in_namespace 'mount --bind /dev/fuse /dev/fuse; mount -o remount,bind,nodev /dev/fuse' \
        gym doctor
    assert_contains "$output" "chmod 666 /dev/fuse"
}

@test "where AppArmor restricts namespaces, gym doctor prints a profile for this very program" {
    # A chroot is denied user namespaces with the same errno.
    mkdir "$SCRATCH/root"
    PATH=$PATH:/usr/sbin:/sbin run -1 in_namespace 'mount -t tmpfs none /proc/sys/kernel
        echo 1 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns
        mount --rbind / "$SCRATCH/root"' chroot "$SCRATCH/root" gym doctor
    assert_contains "$output" "profile gym-local \"$(realpath "$GYM")\" flags=(unconfined)"
    assert_contains "$(<"$GYM_BUILD/launcher/gym.profile")" '/bin/gym" flags=(unconfined)'
}

@test "what the chosen mode does not need is only a warning" {
    settings '[sandbox]' 'mode = none'
    run -0 in_namespace "$NO_NAMESPACES" gym doctor
    assert_contains "$output" "warn  user namespaces"
}

@test "a missing program is a warning" {
    run -0 env -u OPENCODE_BIN PATH="$SCRATCH/nothing" "$GYM" doctor
    for name in opencode git rg fusermount3; do
        assert_contains "$output" "warn  $name"
    done
}

@test "bad settings fail, and so does what only a real run finds" {
    settings '[limits]' 'timeuot = 1h'
    run -1 gym doctor
    assert_contains "$output" "gym.ini:2: unknown key"
    settings '[sandbox]' 'bind_ro = ~/missing'
    run -1 gym doctor
    assert_contains "$output" "FAIL  a trial run"
    assert_contains "$output" "cannot find the source"
}
