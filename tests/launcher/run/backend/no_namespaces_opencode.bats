#!/usr/bin/env bats
# Real opencode in the modes without namespaces.
# shellcheck disable=SC2016 # jq and the command expand the dollars.

bats_load_library real_opencode.bash

setup() {
    opencode_setup
    model_script '[["bash", {description: "Work", command:
        "echo built >out.txt; touch $XDG_CONFIG_HOME/opencode/new $XDG_CACHE_HOME/opencode/new"}]]'
}

teardown() {
    opencode_teardown
}

@test "directory: opencode works in the view, leaves the host's folders alone, and can be continued" {
    mkdir -p "$HOME/dotfiles" "$XDG_CACHE_HOME/opencode"
    mv "$CONFIG/opencode.json" "$HOME/dotfiles"
    ln -s "$HOME/dotfiles/opencode.json" "$CONFIG"
    before=$(hosts_own)
    run -0 gym run --mode directory -n work --env npm_config_offline=true 'first' </dev/null
    assert_contains "$output" "All done."
    assert_equal "$(jq -r .key "$MODEL/request.json")" "Bearer the-login"
    assert_missing out.txt
    assert_file "$SESSIONS/work/upper/out.txt" built
    refute grep -rq the-login "$SESSIONS"

    run -0 gym run --mode directory --env npm_config_offline=true -c 'second' </dev/null
    assert_equal "$(heard user | xargs)" "first second"
    assert_equal "$(hosts_own)" "$before"
}

@test "none: opencode works in the project" {
    run -0 gym run --mode none --env npm_config_offline=true 'first' </dev/null
    assert_contains "$output" "All done."
    assert_file out.txt built
}
