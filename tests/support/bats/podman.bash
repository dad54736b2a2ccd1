# What the tests of docker mode share: a Podman of the file's own, and an image for it.

# shellcheck shell=bash

bats_load_library real_opencode.bash

IMAGE=localhost/gym-test

# The machine's own programs and their libraries, but none of those that gym alone needs.
make_image() {
    local root=$BATS_FILE_TMPDIR/image name programs=()
    for name in bash sh cat chmod cut env grep head id ls mkdir rm sleep stat stty touch tr tty \
        uname wc "$@"; do
        programs+=("$(PATH=/usr/bin:/bin type -P "$name")")
    done
    mkdir -p "$root"/{usr/bin,opt/tools,etc}
    ln -s usr/bin "$root/bin"
    cp -L "${programs[@]}" "$root/usr/bin"
    ldd "${programs[@]}" ${OPENCODE_BIN:+"$OPENCODE_BIN"} | grep -o '/[^ ]* (' | tr -d ' (' | sort -u |
        xargs cp -L --parents -t "$root"
    echo "test image" >"$root/etc/issue"
    tar -C "$root" --owner=0 --group=0 -cf "$root.tar" .
    podman import -q --change 'ENV PATH=/opt/tools:/usr/bin' --change 'ENV FROM_IMAGE=yes' \
        "$root.tar" "$IMAGE" >/dev/null
    rm -r "$root" "$root.tar"
}

configure_podman() {
    export CONTAINERS_CONF=$ENGINE/containers.conf CONTAINERS_STORAGE_CONF=$ENGINE/storage.conf
    cat >"$CONTAINERS_CONF" <<END
[containers]
default_ulimits = []
[engine]
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"
runtime = "runc"
tmp_dir = "$ENGINE/tmp"
[network]
network_config_dir = "$ENGINE/networks"
END
    cat >"$CONTAINERS_STORAGE_CONF" <<END
[storage]
driver = "vfs"
graphroot = "$ENGINE/images"
rootless_storage_path = "$ENGINE/images"
runroot = "$ENGINE/run"
END
}

# engine_setup [PROGRAM...]: for setup_file. The image holds these programs too.
engine_setup() {
    need_fuse
    need_isolation
    need_command podman
    need_command newuidmap
    # Podman wants short paths. This /mnt, like the mounts below, is the file's own.
    export ENGINE=/mnt/engine
    export XDG_RUNTIME_DIR=$ENGINE/user
    mkdir -p "$XDG_RUNTIME_DIR"
    if ((EUID == 0)); then
        mount -n -t tmpfs tmpfs /run
        mount -n -t tmpfs tmpfs /var/lib
        mount -n -t tmpfs tmpfs /var/cache
    fi
    configure_podman
    # No docker client may find an engine of the machine's.
    export DOCKER_HOST=unix://$ENGINE/no-engine.sock SANDBOX_DOCKER_IMAGE=$IMAGE
    make_image "$@"
}

# Root's Podman makes this cgroup for its containers, outside the test's namespaces.
engine_teardown() {
    [[ ${ENGINE-} && $EUID == 0 ]] || return 0
    find /sys/fs/cgroup -maxdepth 2 -name libpod_parent \
        -exec find {} -depth -type d -delete \; 2>/dev/null || true
}

container_setup() {
    local runtime_dir=$XDG_RUNTIME_DIR
    common_setup
    XDG_RUNTIME_DIR=$runtime_dir
    unset {http,https,all,no}_proxy {HTTP,HTTPS,ALL,NO}_PROXY SSL_CERT_DIR
    settings '[sandbox]' 'mode = docker'
    share_counts
}

# Whether there is no temporary folder, no view and no container. A call of Podman is slow.
is_cleared() {
    local holder=self # of the namespace that the views are mounted in
    ((EUID == 0)) || holder=$(<"$ENGINE/tmp/pause.pid")
    [[ -z $(ls -A "$TMPDIR/gym-$EUID" 2>/dev/null) && $(<"/proc/$holder/mounts") == *" /mnt "* &&
        $(<"/proc/$holder/mounts") != *"$TMPDIR"* && -z $(podman ps -aq) ]]
}
