#!/usr/bin/env bats
# What gym asks of Docker. The docker program here is a script that takes notes: no engine runs.
# shellcheck disable=SC2016 # The script expands the dollars.

bats_load_library run.bash

setup() {
    common_setup
    need_fuse
    # shellcheck disable=SC2034 # The helpers read it.
    BIN=$SCRATCH/bin
    mkdir "$BIN"
    ln -s "$GYM" "$(command -v git)" "$(command -v fusermount3)" "$BIN"
    cat >"$BIN/docker" <<'END'
#!/bin/bash
echo "$*" >>"$SCRATCH/calls"
[[ $1 != --host=* ]] || shift
case $1 in
context) echo "${CONTEXT:-unix://$SCRATCH/docker.sock}" ;;
info) [[ $INFO ]] && echo "$INFO" || { echo "Cannot connect to the Docker daemon" >&2; exit 1; } ;;
image) [[ $4 == ubuntu:22.04 ]] &&
    echo '[{"Id": "sha256:abc", "Config": {"Env": null, "Volumes": {"/data/": {}, "/tmp": {}}}}]' ;;
run) printf '%s\n' "$@" >"$SCRATCH/run.txt"
    [[ ! -p $SCRATCH/starting ]] || read -r <"$SCRATCH/starting"
    echo "the engine's reason${REASON-}" >&2; exit 125 ;;
esac
END
    chmod +x "$BIN/docker"
    unset DOCKER_HOST SANDBOX_DOCKER_IMAGE
    export INFO='linux Debian [name=seccomp,profile=builtin]'
}

# fails_with TEXT ARG...: with no Podman on PATH.
fails_with() {
    run -125 env PATH="$BIN" gym run --mode docker "${@:2}" -- the-command
    assert_contains "$output" "$1"
    assert_no_session
}

# asked WORD...: each is an argument of `docker run`.
asked() {
    local word
    for word; do
        grep -qxF -- "$word" "$SCRATCH/run.txt" || fail "no $word in:" "$(<"$SCRATCH/run.txt")" || return
    done
}

@test "the command line confines the container, keeps paths text and holds no secret" {
    ((EUID == 0)) || INFO='linux Debian [name=rootless]'
    mkdir -p 'a,b:"c"/app' "$SCRATCH/lent"
    cd 'a,b:"c"/app'
    fails_with $'docker cannot start the container:\nthe engine\'s reason' \
        --env KEY=the-key --bind-ro "$SCRATCH/lent"
    asked --rm --pull=never --read-only --cap-drop=ALL --security-opt=no-new-privileges \
        --env=HTTPS_PROXY= --env=https_proxy= --network=none --user=0:0 --userns=host --entrypoint=/.gym/lib/ld.so sha256:abc \
        "--tmpfs=/tmp:exec,mode=700,uid=0,gid=0,size=2147483648" \
        --tmpfs=/data:exec,mode=700,uid=0,gid=0,size=2147483648 \
        "--mount=type=bind,\"source=$SCRATCH/lent\",\"target=$SCRATCH/lent\",readonly"
    assert_contains "$(<"$SCRATCH/run.txt")" ",\"target=$PROJECT/a,b:\"\"c\"\"/app\""$'\n'
    refute grep -E 'the-key|the-command|privileged|cap-add|keep-id|U=true|nodev|sdnotify' "$SCRATCH/calls"
    name=$(sed -n 's/^--name=//p' "$SCRATCH/run.txt")
    assert_equal "$(tail -1 "$SCRATCH/calls")" \
        "--host=unix://$SCRATCH/docker.sock rm --force --volumes $name"
    refute grep -qF " $TMPDIR/" /proc/self/mounts

    fails_with "cannot start" --network
    asked --network=host
}

@test "the snap is spared the option that it cannot start with, and its own /tmp is explained" {
    INFO='linux Ubuntu [name=rootless] /var/snap/docker/common/var-lib-docker' \
        REASON=': bind source path does not exist' fails_with "set TMPDIR"
    asked --cap-drop=ALL
    refute grep no-new-privileges "$SCRATCH/run.txt"
}

@test "a signal while the engine starts ends the run, and nothing is left" {
    ((EUID == 0)) || INFO='linux Debian [name=rootless]'
    mkfifo "$SCRATCH/starting"
    env PATH="$BIN" gym run --mode docker -- the-command 2>"$SCRATCH/err" 3>&- &
    GYM_PID=$!
    wait_until test -f "$SCRATCH/run.txt"
    kill -TERM "$GYM_PID"
    finish 143
    assert_contains "$(tail -1 "$SCRATCH/calls")" "rm --force"
    assert_no_session
    refute grep -qF " $TMPDIR/" /proc/self/mounts
}

@test "an engine that runs as root needs user_allow_other" {
    only_as_user
    ! grep -qx user_allow_other /etc/fuse.conf || skip "for a machine that lacks it"
    fails_with "echo user_allow_other | sudo tee -a /etc/fuse.conf"
    run -1 env PATH="$BIN" gym doctor --mode docker
    assert_contains "$output" "sudo tee -a /etc/fuse.conf"
}

@test "a client without an engine on this machine does not count" {
    INFO='' fails_with $'podman: it is not installed\n  docker: Cannot connect to the Docker daemon'
    INFO='linux Docker Desktop []' fails_with "virtual machine"
    rm "$SCRATCH/calls"
    CONTEXT=ssh://build.example.test fails_with "points at a remote engine"
    DOCKER_HOST=tcp://build.example.test:2376 fails_with "points at a remote engine"
    refute grep -v '^context inspect' "$SCRATCH/calls"
    rm "$BIN/docker"
    fails_with "Install podman"
}

@test "a missing image is named with the command that fetches it" {
    fails_with "docker pull node:22" --image node:22
    refute grep -E ' (pull|run) ' "$SCRATCH/calls"
}
