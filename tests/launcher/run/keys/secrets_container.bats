#!/usr/bin/env bats
# The key proxy, for a command in a container.
# shellcheck disable=SC2016 # The container expands the dollars.

bats_load_library run.bash
bats_load_library podman.bash
bats_load_library keys.bash

setup_file() {
    engine_setup curl dd awk
}

teardown_file() {
    engine_teardown
}

setup() {
    container_setup
    start_api token_server.py
    export TOKEN=real-secret-0123456789
}

@test "a container gets the placeholder, with a network of its own or the host's" {
    script='curl -fsS -H "Authorization: Bearer $TOKEN" https://api.test/; '$(key_probe "$TOKEN")
    for option in --allow-host=open.test --network; do
        run -0 gym run -q --mode docker --secret TOKEN=api.test $option -- bash -c "$script"
        assert_equal "$output" '{"ok": true}'
    done
    assert_equal "$(api_saw '[.[].headers.authorization] | join(",")')" "Bearer $TOKEN,Bearer $TOKEN"
}
