# Holds the mocks of the clouds to the truth: each cloud's own SDK has to work against its mock.
# The checks are in sdks/.

bats_load_library common.bash
bats_load_library cloud.bash

teardown() {
    cloud_teardown
    common_teardown
}

# check_with_sdk CLOUD
check_with_sdk() {
    need_isolation
    need_command busybox
    [[ -d ${CLOUD_SDKS-} && -d ${CLOUD_SDK_NODE-} ]] ||
        cannot_run "CLOUD_SDKS or CLOUD_SDK_NODE is not set; ./dev test sets them with micromamba"
    cloud_setup "$1"
    start_server web
    cloud_add_host allowed.example.org "$(<"$SCRATCH/web/port")"
    cloud_add_host other.example.com "$(<"$SCRATCH/web/port")"
    # Node looks for a module's packages in the folders above it.
    cp "$BATS_TEST_DIRNAME"/sdks/*.mjs .
    ln -s "$CLOUD_SDKS/node_modules" .

    run -0 "$CLOUD_SDK_NODE/bin/node" "$1.mjs"

    cloud_has 0
    run -0 cloud_requests
    assert_json 'map(.ignored) | add' '[]'
}

@test "E2B's SDK works against the mock" {
    check_with_sdk e2b
}

@test "the SDK of Fly Sprites works against the mock" {
    check_with_sdk sprites
}

@test "Daytona's SDK works against the mock" {
    check_with_sdk daytona
}
