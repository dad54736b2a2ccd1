#!/usr/bin/env bats
# ./dev, on a pretended machine: a PATH that holds little, and a package manager that takes notes.

bats_load_library common.bash

setup() {
    common_setup
    local program
    mkdir "$SCRATCH/bin"
    for program in bash cat dirname env find paste readlink sort touch xargs; do
        ln -s "$(command -v "$program")" "$SCRATCH/bin"
    done
    cp "$GYM_SOURCE/dev" .
}

# pretend PROGRAM [SCRIPT]
pretend() {
    printf '#!/bin/sh\n%s\n' "${2-}" >"$SCRATCH/bin/$1"
    chmod +x "$SCRATCH/bin/$1"
}

# Its apt-get knows no package until it has been updated.
pretend_debian() {
    pretend dpkg
    pretend sudo 'echo sudo >>sudo.log; exec "$@"'
    pretend apt-get 'echo "$*" >>apt.log; case "$*" in *update) touch lists ;; esac; test -e lists'
}

dev() {
    PATH=$SCRATCH/bin ./dev "$@"
}

@test "./dev installs what a command lacks and no more, and says so first" {
    pretend_debian
    run -0 --separate-stderr dev format
    assert_equal "$output" ""
    assert_contains "${stderr_lines[0]}" "apt-get: clang-format"
    assert_contains "$(<apt.log)" " update"
    assert_contains "$(tail -n 1 apt.log)" "install --no-install-recommends clang-format"
    if ((EUID == 0)); then assert_missing sudo.log; else test -s sudo.log; fi
}

@test "./dev installs nothing when nothing is missing" {
    pretend_debian
    pretend clang-format
    run -0 dev format
    assert_equal "$output" ""
    assert_missing apt.log
}

@test "./dev names the missing packages on other systems" {
    pretend cc
    pretend meson
    pretend scdoc
    pretend pkg-config 'case "$*" in *fuse3) exit 1 ;; esac'
    run -125 dev build
    assert_contains "$output" "dnf install fuse3-devel ninja-build"$'\n'
    assert_contains "$output" "pacman -S fuse3 ninja"$'\n'
}

@test "./dev test says what to do where AppArmor restricts namespaces" {
    run -125 in_namespace 'mount -t tmpfs none /proc/sys/kernel
        echo 1 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns' ./dev test
    assert_contains "$output" "sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0"
}
