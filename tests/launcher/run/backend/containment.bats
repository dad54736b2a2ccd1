#!/usr/bin/env bats
# One probe (containment_probe.sh) looks for every marker by every route, from each kind of sandbox.
# every_backend.bats also runs it in a container.
# shellcheck disable=SC2016,SC2154 # The sandbox expands the dollars; bats sets $stderr.

bats_load_library run.bash
bats_load_library markers.bash

# All but a nested namespace, which cannot be made, and a descriptor, of which there is none.
IN_SIGHT='parent,path,proc,symlink'
NETWORK=('abstract-socket name' 'listener address,proxy')

setup() {
    common_setup
    need_fuse
    plant_markers
}

teardown() {
    [[ -z ${GYM_PID-} ]] || { kill "$GYM_PID" && wait "$GYM_PID"; } || true
    remove_markers
    common_teardown
}

# probe [OPTION...]
probe() {
    run -0 --separate-stderr with_handles gym run -q -n work "$@" -- "${REACH[@]}"
}

@test "without a sandbox, the probe finds every marker by every route" {
    start_run 'echo ready; sleep 600' -n work
    run -0 with_handles "${REACH[@]}"
    assert_reaches_all "$output"
}

@test "neither a sandbox nor one that joins it reaches a marker" {
    with_handles start_run "${REACH[*]}; echo ready; sleep 600" -n work
    assert_reaches "$(grep -vx ready "$SCRATCH/out")"
    probe
    assert_reaches "$output"
}

@test "a sandbox that joins gymfs mount reaches no marker, and one that joins directory mode the network alone" {
    gymfs mount . "$BATS_TEST_TMPDIR/own" -n work &>/dev/null 3>&-
    probe
    assert_reaches "$output"
    gymfs unmount "$BATS_TEST_TMPDIR/own"
    start_run 'echo ready; sleep 600' -n work --mode directory
    probe
    assert_reaches "$output" "${NETWORK[@]}"
}

@test "binds of the folders above the markers show HOME and a socket, but no project or session" {
    probe --bind-ro "$SCRATCH" --bind-ro "$HOME"
    assert_reaches "$output" "agent-socket $IN_SIGHT" "home $IN_SIGHT"
}

@test "a bind of the temporary folder does not show the view of a session in directory mode" {
    start_run 'touch theirs; echo ready; sleep 600' -n third --mode directory
    assert_contains "$(find "$TMPDIR")" /theirs
    run -0 inside "find '$TMPDIR' -mindepth 1" --bind-ro "$SCRATCH"
    assert_equal "$output" "$TMPDIR/gym-$EUID"
}

@test "--network adds the listeners alone, and --allow-host the one that it names" {
    probe --network
    assert_reaches "$output" "${NETWORK[@]}"
    gym options -n work --forget all
    probe --allow-host "127.0.0.1:${REACH[-1]}"
    assert_reaches "$output" "listener address,proxy"
    gym options -n work --forget all
    probe --allow-host 127.0.0.1:1
    assert_reaches "$output"
}

@test "allow_outside_sandbox adds HOME, and no project or session" {
    settings '[read]' 'allow_outside_sandbox = true'
    probe
    assert_reaches "$output" "home $IN_SIGHT"
}
