#!/usr/bin/env bats
# --sync beside real opencode, with a scripted model on the loopback.

bats_load_library real_opencode.bash

setup() {
    opencode_setup
}

teardown() {
    opencode_teardown
}

@test "the branch has the agent's commit and its files, and none of opencode's housekeeping" {
    mkdir .opencode
    echo '{ "autoupdate": false }' >opencode.json
    git add . && git commit -qm Configure
    model_script '[["bash", {command: "git commit --allow-empty -m Own; echo 1 >new", description: "Go"}]]'
    run -0 gym run --sync -n work 'go' </dev/null
    assert_contains "$output" "gym/work"
    assert_equal "$(git diff --name-status HEAD gym/work)" $'A\tnew'
    assert_contains "$(git log --format=%s gym/work)" Own
}
