#!/usr/bin/env bats
# The layouts of other distributions, built as fixtures in a private copy of the mounts.
# shellcheck disable=SC2016 # The sandbox expands the scripts.

bats_load_library run.bash

# with_etc SCRIPT [OPTION...]: runs it in a sandbox, on a machine whose /etc is $SCRATCH/etc.
with_etc() {
    in_namespace "mount --bind '$SCRATCH/etc' /etc" gym run -q "${@:2}" -- sh -ec "$1"
}

@test "Debian: a program that is reached through /etc/alternatives runs" {
    mkdir -p "$SCRATCH/etc/alternatives"
    ln -s "$(realpath /bin/sh)" "$SCRATCH/etc/alternatives/sh"
    ln -s /etc/alternatives/sh sh
    put "$SCRATCH/etc/shadow" s3cr3t
    run -0 with_etc './sh -c "echo ran"; test ! -e /etc/shadow'
    assert_equal "$output" ran
}

@test "Fedora: certificates show through their links, and private keys do not" {
    local etc=$SCRATCH/etc bundle=/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem
    put "$SCRATCH$bundle" trusted
    put "$etc/pki/tls/private/localhost.key" s3cr3t
    mkdir -p "$etc/pki/tls/certs" "$etc/ssl"
    ln -s "$bundle" "$etc/pki/tls/certs/ca-bundle.crt"
    ln -s "$bundle" "$etc/pki/tls/cert.pem"
    ln -s ../pki/tls/certs "$etc/ssl/certs"
    run -0 with_etc 'cat /etc/pki/tls/cert.pem /etc/ssl/certs/ca-bundle.crt
        test ! -e /etc/pki/tls/private'
    assert_equal "${lines[*]}" "trusted trusted"
}

@test "resolv.conf works as a chain of links into /run, and the rest of /run stays out" {
    mkdir "$SCRATCH/etc"
    ln -s ../run/resolvconf/resolv.conf "$SCRATCH/etc/resolv.conf"
    run -0 in_namespace 'mount --bind "$SCRATCH/etc" /etc; mount -t tmpfs none /run
        mkdir -p /run/resolvconf /run/systemd/resolve; touch /run/systemd/resolve/other /run/other
        ln -s ../systemd/resolve/stub /run/resolvconf/resolv.conf
        echo nameserver >/run/systemd/resolve/stub' \
        gym run -q --network -- sh -ec 'cat /etc/resolv.conf; find /run -name other'
    assert_equal "$output" nameserver
}

# /nix cannot be made in the real root, so this one is put together from the real one's parts.
make_root_with_nix() {
    local root=$SCRATCH/root entry
    mount -t tmpfs none "$root"
    for entry in /*; do
        if [[ -L $entry ]]; then
            cp -P "$entry" "$root"
        elif [[ -d $entry && ! $entry =~ ^/(nix|run|etc)$ ]]; then
            mkdir "$root$entry"
            mount --rbind "$entry" "$root$entry"
        fi
    done
    cp -a "$SCRATCH"/nixos/* "$root"
    mkdir "$root/previous"
    PATH=$PATH:/usr/sbin:/sbin pivot_root "$root" "$root/previous"
    cd "$PROJECT" || return
}

@test "NixOS: the store, the system's programs and the user's profile show" {
    local nixos=$SCRATCH/nixos
    program "$nixos/nix/store/tools/bin/system-tool" 'cat /etc/ssl/certs/ca-bundle.crt'
    program "$nixos/nix/store/profile/bin/own-tool" 'echo own'
    put "$nixos/nix/store/etc/ssl/certs/ca-bundle.crt" trusted
    put "$nixos/run/secrets/key" s3cr3t
    mkdir -p "$nixos"/{nix/store/system,nix/var/nix/daemon-socket,etc/ssl/certs} "$SCRATCH/root"
    ln -s /nix/store/tools "$nixos/nix/store/system/sw"
    ln -s /nix/store/system "$nixos/run/current-system"
    ln -s /nix/store/etc "$nixos/etc/static"
    ln -s /etc/static/ssl/certs/ca-bundle.crt "$nixos/etc/ssl/certs"
    ln -s /nix/store/profile ~/.nix-profile
    PATH=~/.nix-profile/bin:/run/current-system/sw/bin:$PATH \
        run -0 in_namespace "$(declare -f make_root_with_nix); make_root_with_nix" gym run -q -- \
        sh -ec 'system-tool; own-tool; test ! -e /run/secrets -a ! -e /nix/var -a ! -w /nix/store'
    assert_equal "${lines[*]}" "trusted own"
}

@test "with HOME behind a symlink, its toolchains and git identity work" {
    git_init
    program ~/.pyenv/shims/snake 'echo hiss'
    ln -s home "$SCRATCH/alias"
    HOME=$SCRATCH/alias PATH=$SCRATCH/alias/.pyenv/shims:$PATH run -0 inside \
        'snake; ~/.pyenv/shims/snake; git commit -q --allow-empty -m In; git log -1 --format=%ae'
    assert_equal "${lines[*]}" "hiss hiss tester@example.org"
}
