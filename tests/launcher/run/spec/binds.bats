#!/usr/bin/env bats
# --bind-ro and --bind-rw.

bats_load_library run.bash

@test "--bind-ro shows a folder or a file, at its own path or another" {
    mkdir "$SCRATCH/data"
    echo one >"$SCRATCH/data/file"
    ln -s data "$SCRATCH/link"
    run -0 inside "cat '$SCRATCH'/{link,data}/file /opt/data/file ~/.rc; test ! -w /opt/data" \
        --bind-ro "$SCRATCH/link" --bind-ro ../data:/opt/data/ --bind-ro "../data/file:$HOME/.rc"
    assert_equal "${lines[*]}" "one one one one"
}

@test "--bind-rw writes to the host, in whatever order binds nest" {
    mkdir -p "$SCRATCH/outer/inner" "$SCRATCH/cache"
    inside 'echo kept >/outer/inner/file; test ! -w /outer' \
        --bind-rw "$SCRATCH/cache:/outer/inner" --bind-ro "$SCRATCH/outer:/outer"
    assert_file "$SCRATCH/cache/file" kept
}

@test "--bind-ro of a folder above the project and gym's state uncovers neither" {
    echo real >a
    echo seen >"$SCRATCH/beside"
    inside 'touch other' -n other
    run -0 inside "echo view >a; cat '$PROJECT/a' ../beside; ls -A '$XDG_STATE_HOME/gym'" \
        --bind-ro "$SCRATCH" --bind-ro "$HOME"
    assert_equal "${lines[*]}" "view seen"
    run -0 inside 'cd /all; cat beside; find project own home/.local/state/gym -mindepth 1' \
        --bind-ro "$SCRATCH:/all" --session-dir "$SCRATCH/own"
    assert_equal "$output" seen
    assert_file a real
}

@test "a bind from within the project or gym's state is refused" {
    mkdir -p sub "$SESSIONS"
    ln -s "$PROJECT/sub" "$SCRATCH/link"
    refused "the real project" --bind-ro .:/real -- true
    refused "the real project" --bind-rw sub -- true
    refused "the real project" --bind-ro "$SCRATCH/link:/x" -- true
    refused "gym's state" --bind-ro "$SESSIONS" -- true
}

@test "--bind-rw of a folder above the project or gym's state is refused" {
    mkdir "$SCRATCH/disk"
    refused "the real project" --bind-rw "$SCRATCH" -- true
    refused "gym's state" --bind-rw "$HOME" -- true
    refused "the session" --bind-rw "$SCRATCH/disk" --session-dir "$SCRATCH/disk/session" -- true
    assert_missing "$SCRATCH/disk/session"
}

@test "a bind that makes no sense is refused" {
    refused "cannot find the source" --bind-ro "$SCRATCH/missing" -- true
    refused "absolute path" --bind-ro "$TMPDIR:relative" -- true
    refused "the view" --bind-rw "$TMPDIR:$PROJECT" -- true
    refused "the view" --bind-rw "$TMPDIR:/workspace/" -- true
    refused "root" --bind-ro "$TMPDIR:/x/.." -- true
    refused "cannot mount on /usr/no-such-dir" --bind-ro "$TMPDIR:/usr/no-such-dir" -- true
}

@test "a symlink that the session planted cannot lead a mount point to the host" {
    inside "ln -s '$HOME' out" -n work
    run -0 inside 'test -d ~/made' -n work --bind-ro "$TMPDIR:$PROJECT/out/made"
    assert_missing "$HOME/made"
}

@test "a bind that shows another session's control socket opens nothing" {
    need_command python3
    mkdir "$SCRATCH/elsewhere"
    other=$SCRATCH/elsewhere/other
    start_run 'echo work >file; echo ready; sleep 600 & wait' --session-dir "$other"
    ask='import socket, sys
s = socket.socket(socket.AF_UNIX)
s.connect(sys.argv[1])
try:
    s.sendall(b"{\"op\": \"status\"}\n")
except BrokenPipeError:
    pass
print(s.recv(4096).decode())'
    run -0 python3 -c "$ask" "$other/control"
    assert_json .usage.files 1
    run -0 gym run -q --bind-ro "$SCRATCH/elsewhere" -- python3 -c "$ask" "$other/control"
    assert_json 'keys' '["errno"]'
    run -1 unshare --map-current-user gym discard -y --session-dir "$other"
    assert_contains "$output" "from outside any sandbox"
    kill "$GYM_PID"
    finish 143
    assert_file "$other/upper/file" work
}
