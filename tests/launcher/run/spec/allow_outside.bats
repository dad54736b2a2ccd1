#!/usr/bin/env bats
# allow_outside_sandbox.
# shellcheck disable=SC2016 # The sandbox expands the scripts.

bats_load_library run.bash

allow_outside() {
    settings '[read]' 'allow_outside_sandbox = true'
}

teardown() {
    [[ -z ${SERVER-} ]] || { kill "$SERVER" && wait "$SERVER"; } || true
    [[ -z ${ELSEWHERE-} ]] || rm -rf "$ELSEWHERE"
    common_teardown
}

# A folder that is neither in HOME nor a temporary one.
make_elsewhere() {
    need_isolation
    ELSEWHERE=$(mktemp -d /mnt/XXXX)
}

@test "the rest of the machine shows, and cannot be written" {
    make_elsewhere
    put "$ELSEWHERE/file" seen
    inside "test ! -e $ELSEWHERE"
    allow_outside
    run -0 inside "cat $ELSEWHERE/file; test -d /var/lib -a -d /sys/kernel
        for path in $ELSEWHERE $ELSEWHERE/file /etc /var/lib /; do test ! -w \$path; done"
    assert_equal "$output" seen
}

@test "HOME and /tmp show, and no write reaches the host" {
    allow_outside
    put ~/notes one
    put "$SCRATCH/beside" two
    put ~/.cache/file one
    run -0 inside "cat ~/notes ../beside; test ! -w ~/notes
        echo new | tee ~/.cache/file ~/made /tmp/gym-made"
    assert_file ~/.cache/file one
    assert_equal "${lines[*]}" "one two new"
    assert_file ~/notes one
    assert_missing ~/made
    assert_missing /tmp/gym-made
}

@test "the real project and gym's state stay covered" {
    allow_outside
    echo real >a
    inside 'touch other' -n other
    run -0 inside "echo view >a; cat '$PROJECT/a'
        find '$XDG_STATE_HOME/gym' ../own -mindepth 1" --session-dir "$SCRATCH/own"
    assert_equal "$output" view
    assert_file a real
}

@test "the real project and gym's state stay covered where the host has mounted them a second time" {
    allow_outside
    make_elsewhere
    echo real >a
    put "$SCRATCH/beside" seen
    inside 'touch other' -n other
    run -0 in_namespace "mount --bind '$SCRATCH' $ELSEWHERE" gym run -q -- sh -ec \
        "cd $ELSEWHERE; cat beside; find project home/.local/state/gym -mindepth 1"
    assert_equal "$output" seen
}

@test "a disk that is mounted in HOME shows, and so does the rest of HOME" {
    allow_outside
    put ~/docs/notes one
    mkdir ~/disk
    run -0 in_namespace 'mount -t tmpfs none ~/disk; echo two >~/disk/file' \
        gym run -q -- sh -ec 'cat ~/docs/notes ~/disk/file; touch ~/new ~/.config/new'
    assert_equal "${lines[*]}" "one two"
}

@test "files that come and go in /tmp do not stop a start" {
    allow_outside
    ELSEWHERE=$(mktemp -d /tmp/gym-XXXX)
    mkdir "$ELSEWHERE/mounted"
    python3 -c 'import os, sys
while True:
    os.mkdir(sys.argv[1] + "/folder")
    open(sys.argv[1] + "/file", "w").close()
    os.rmdir(sys.argv[1] + "/folder")
    os.unlink(sys.argv[1] + "/file")' "$ELSEWHERE" 3>&- &
    SERVER=$!
    in_namespace "mount -t tmpfs none $ELSEWHERE/mounted" \
        sh -ec 'for run in 1 2 3 4 5 6; do gym run -q -- true; done'
}

@test "sockets lead nowhere, and /run is the sandbox's own" {
    allow_outside
    make_elsewhere
    mkdir ~/folder
    python3 -c 'import signal, socket, sys
servers = [socket.socket(socket.AF_UNIX) for _ in sys.argv[1:]]
for server, path in zip(servers, sys.argv[1:]):
    server.bind(path)
    server.listen()
signal.pause()' ~/folder/socket "$ELSEWHERE/socket" 3>&- &
    SERVER=$!
    program connect 'python3 -c "import socket, sys
socket.socket(socket.AF_UNIX).connect(sys.argv[1])" "$1"'
    for socket in ~/folder/socket "$ELSEWHERE/socket"; do
        wait_until ./connect "$socket"
        run -1 inside "./connect '$socket'"
        assert_contains "$output" "Connection refused"
    done
    run -0 in_namespace 'mount -t tmpfs none /run; touch /run/host' gym run -q -- ls /run
    refute_contains "$output" host
}

@test "well-known logins stay out, and git still commits" {
    allow_outside
    git_init
    put ~/.ssh/id_ed25519 s3cr3t
    put "$SCRATCH/dotfiles/netrc" s3cr3t
    ln -s "$SCRATCH/dotfiles/netrc" ~/.netrc
    git config --global commit.gpgsign true
    run -0 inside 'ls -A ~/.ssh; cat ~/.netrc; git commit -q --allow-empty -m Inside
        git log -1 --format=%ae'
    assert_equal "$output" tester@example.org
}

@test "a project cannot turn allow_outside_sandbox on" {
    put .gym.ini '[read]' 'allow_outside_sandbox = true'
    put ~/notes private
    run -0 inside 'test ! -e ~/notes'
    assert_contains "$output" "gym trust"
}
