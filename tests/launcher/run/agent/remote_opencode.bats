#!/usr/bin/env bats
# Real opencode, with its commands in each cloud's mock.
# shellcheck disable=SC2016 # jq and the sandbox expand the dollars.

bats_load_library real_opencode.bash
bats_load_library cloud.bash

KEY=a-made-up-key-0123456789

setup() {
    opencode_setup
    sed -i "s/the-login/$KEY/" "$XDG_DATA_HOME/opencode/auth.json"
    echo old >a.txt
}

teardown() {
    cloud_teardown
    opencode_teardown
}

preview_url() {
    jq -ers 'map(select(.event == "preview"))[0].url // empty' "$SESSIONS/s/log"
}

# works_in CLOUD MAJOR
works_in() {
    cloud_setup "$1"
    use_opencode "$2"
    model_script 'def sh(text): ["'"$SHELL_TOOL"'", {command: text, description: "Run"}];
        def file(name): {filePath: "\($project)/\(name)", path: "\($project)/\(name)"};
        [["edit", file("a.txt") + {oldString: "old", newString: "new"}],
         sh("sed s/new/remote-text/ a.txt >b.txt; git add .; git commit -qm Both; env"),
         ["read", file("b.txt")],
         sh("python3 -m http.server 8000 >/dev/null 2>&1 &"),
         ["getPreviewURL", {port: 8000}],
         sh("until [ -e /tmp/go ]; do sleep 0.05; done")]'
    gym run -n s --mode "$1" go </dev/null &>"$SCRATCH/out" 3>&- &
    local pid=$! url
    wait_until preview_url >/dev/null || fail "$(<"$SCRATCH/out")"
    url=$(preview_url)
    wait_until curl -sf --noproxy '*' "${url}b.txt"
    assert_equal "$(curl -sf --noproxy '*' "${url}b.txt")" remote-text
    cloud_run touch /tmp/go
    wait "$pid" || fail "$(<"$SCRATCH/out")"

    run -0 heard tool
    assert_contains "$output" "1: remote-text"
    assert_contains "$output" "$url"
    refute_contains "$output" placeholder
    assert_contains "$(heard system)" "Your commands run on a remote machine"
    assert_equal "$(gym run -q -n s --mode process -- git show --format=%s --name-only)" $'Both\n\na.txt\nb.txt'
    assert_file a.txt old
    assert_equal "$(jq -r .key "$MODEL/request.json")" "Bearer $KEY"
    refute cloud_has_received "$KEY"
    cloud_has 0
}

@test "opencode 1 edits, runs, reads, commits and previews at E2B" {
    works_in e2b 1
}

@test "opencode 2 does so at Daytona" {
    works_in daytona 2
}

@test "opencode 2 does so at Sprites" {
    works_in sprites 2
}
