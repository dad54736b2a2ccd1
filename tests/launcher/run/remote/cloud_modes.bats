#!/usr/bin/env bats
# How a cloud is chosen, and what is refused before anything is sent.
# shellcheck disable=SC2016,SC2154 # The command expands the scripts; bats sets $stderr.

bats_load_library run.bash
bats_load_library cloud.bash

setup() {
    common_setup
    need_fuse
    cloud_setup e2b
}

teardown() {
    cloud_teardown
    common_teardown
}

@test "neither a key nor a project's file, even a trusted one, sends anything" {
    put .gym.ini '[sandbox]' 'mode = e2b'
    run -0 inside true
    assert_contains "$output" "a project cannot send itself to a cloud"
    put .gym.ini '[sandbox]' 'mode = auto'
    gym trust
    run -0 inside true
    assert_contains "$output" "a project cannot send itself to a cloud"
    assert_equal "$(cloud_count_requests .)" 0
}

@test "auto takes SANDBOX_PROVIDER, else the first key, else docker, and the session stays with that" {
    SPRITES_TOKEN=dummy run -0 gym run -n work --mode auto -- true
    assert_contains "$output" "The mode is e2b, because E2B_API_KEY is set."
    DAYTONA_API_KEY=dummy run -0 gym run -n work -- true
    assert_contains "$output" "remembers: --mode e2b"
    DAYTONA_API_KEY=dummy DAYTONA_API_URL=nowhere run -125 gym run --mode auto -- true
    assert_contains "$output" "The mode is daytona, because DAYTONA_API_KEY is set."
    SANDBOX_PROVIDER=$'Sprites\r' run -125 gym run --mode auto -- true
    assert_contains "$output" "The mode is sprites, because SANDBOX_PROVIDER says so."
    assert_contains "$output" SPRITES_TOKEN
    E2B_API_KEY='' run -125 gym run --mode auto --image no-such-image -- true
    assert_contains "$output" "The mode is docker, because no cloud's key is set."
    SANDBOX_PROVIDER=modal run -125 gym run --mode auto -- true
    assert_contains "$output" "SANDBOX_PROVIDER takes daytona, e2b, sprites or docker, not 'modal'"
}

@test "a missing key is told at the start, and an agent that runs no command makes no sandbox" {
    E2B_API_KEY='' refused E2B_API_KEY --mode e2b -- true
    run -0 as_opencode 'env; cat /proc/*/environ || :' --mode e2b
    refute_contains "$output" "$E2B_API_KEY"
    assert_equal "$(cloud_count_requests .)" 0
}

@test "--env never sends a model's key or the cloud's, and --image chooses the template" {
    OPENAI_API_KEY=sk-of-the-model run -0 --separate-stderr gym run --mode e2b --image busybox \
        --env OPENAI_API_KEY --env "COPY=x$E2B_API_KEY" --env "WORD=it's"$'\n' -- \
        sh -c 'echo "${OPENAI_API_KEY-unset} ${COPY-unset} $WORD."; ! command -v bash'
    assert_equal "$output" "unset unset it's"$'\n.'
    assert_contains "$stderr" "OPENAI_API_KEY holds a key"
    refute cloud_has_received sk-of-the-model
    run -125 gym run --mode e2b --image no-such-image -- true
    assert_contains "$output" no-such-image
}

@test "a remote command that replaces the user's uncommitted work is a conflict, also in a fork" {
    git_init
    seq 10 | tee notes >edited
    gym run -q -n work --mode e2b -- sh -c 'echo other >notes; sed -i 1d edited'
    gym fork -n work copy
    run -1 gym merge -n copy
    assert_contains "$output" "never read"
    assert_equal "$(<notes)" "$(seq 10)"
    gym merge -n work edited
    assert_equal "$(<edited)" "$(seq 2 10)"
}
