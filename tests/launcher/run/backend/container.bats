#!/usr/bin/env bats
# Docker mode in real Podman: rootless for the ordinary user, and as root. A container is slow to
# start, so each is asked several things. every_backend.bats has what all modes share.
# shellcheck disable=SC2016,SC2154 # The container expands the dollars; bats sets $stderr.

bats_load_library podman.bash
bats_load_library terminal.bash

setup_file() {
    engine_setup
}

teardown_file() {
    engine_teardown
}

setup() {
    container_setup
}

teardown() {
    [[ ! -S $SCRATCH/tmux ]] || terminal_teardown
    opencode_teardown
}

@test "a container has the image's system, a bounded home, and of the host only what is bound" {
    mkdir -p "$HOME/.config/tool" "$SCRATCH/shared"
    echo private >"$HOME/notes"
    echo shown >"$HOME/.config/tool/rc"
    echo real >a.txt
    echo lent >"$SCRATCH/lent"
    settings '[sandbox]' 'mode = docker' '[limits]' 'max_disk_usage = 1M'
    NOTIFY_SOCKET=$SCRATCH/notify run -0 inside '
        cat ~/.config/tool/rc; touch ~/.config/own /tmp/own; echo out >~/.config/tool/x || echo ro
        test -e ~/notes || test -e /usr/bin/python3 || test -e /run/notify || echo absent
        touch /usr/bin/x || head -c 2000000 /dev/zero >~/big || echo bounded
        echo kept >/shared/file
        cat /etc/issue; uname -n; ls -A /workspace
        cat deep/lent; ls -A /host/project /host/tmp/gym-*' \
        --bind-ro "$HOME/.config/tool" --bind-rw "$SCRATCH/shared:/shared" \
        --bind-ro "$SCRATCH:/host" --bind-ro "$SCRATCH/lent:$PROJECT/deep/lent"
    assert_equal "$(grep -v ': ' <<<"$output" | xargs)" "shown ro absent bounded \
test image gym a.txt deep lent /host/project: /host/tmp/gym-$EUID:"
    assert_equal "$(stat -c %u "$SCRATCH/shared/file")" "$EUID"
    # The mount point in the project is no change.
    run -0 gym status --json
    assert_json '[.changes, (.outside | map(.path))]' "[[],[\"$HOME/big\"]]"
}

@test "a read-only bind is read-only all the way down, and its devices are dead" {
    only_as_root
    mkdir -p /mnt/outer/inner
    mknod /mnt/outer/null c 1 3
    mount -n -t tmpfs tmpfs /mnt/outer/inner
    run -1 inside 'cat /mnt/outer/null || touch /mnt/outer/inner/file' --bind-ro /mnt/outer
    umount -n /mnt/outer/inner
    assert_contains "$output" "null: Permission denied"
    assert_contains "$output" "Read-only file system"
}

@test "a preview that the agent asks for leads into the container" {
    as_opencode '/.gym/gymsh --preview 8123; /listen 8123' --bind-ro "$(listener):/listen" >"$SCRATCH/out" 3>&- &
    local pid=$!
    wait_until grep -q "Nothing listens" "$SCRATCH/out"
    wait_until curl -sf -o "$SCRATCH/page" "$(head -1 "$SCRATCH/out")"
    assert_file "$SCRATCH/page" inside
    wait "$pid"
}

@test "the engine never learns the environment, --publish serves a port, and TERM ends the container" {
    export KEY=$'the-key\n"two" lines' UNASKED=1 LANG=de_DE.UTF-8
    start_run 'echo "$KEY|$FROM_IMAGE|$PATH|$LANG|${UNASKED-}"; echo ready
        /listen 8123 && echo served; sleep 600' \
        --env KEY --publish 0:8123 --bind-ro "$(listener):/listen"
    assert_equal "$(<"$SCRATCH/out")" "$KEY|yes|/opt/tools:/usr/bin|C.UTF-8|"$'\nready'
    refute_contains "$(podman inspect -l; ps -eww -o args)" the-key
    config=$(podman inspect -l --format '{{.OCIConfigPath}}')
    if ((EUID == 0)); then run -0 cat "$config"; else run -0 podman unshare cat "$config"; fi
    assert_contains "$output" PATH=
    refute_contains "$output" the-key
    refute grep -rq the-key "$TMPDIR/gym-$EUID" --exclude-dir='mount-*'
    url=$(grep -o 'http://.*' "$SCRATCH/err")
    wait_until curl -sf -o "$SCRATCH/page" "$url"
    assert_file "$SCRATCH/page" inside
    wait_until said served
    kill -TERM "$GYM_PID"
    finish 143
    is_cleared
}

@test "odd paths stay text, streams stay apart and exact, and an input file cannot be written" {
    local odd=$SCRATCH/$'a,readonly b:c="d\' $(é)\nf'
    mkdir -p "$odd"/{project,lent,tmp} $'latin\xe9'
    echo lent >"$odd/lent/file"
    head -c 300000 /dev/urandom | tee "$SCRATCH/copy" >"$odd/in"
    cd "$odd/project"
    TMPDIR=$odd/tmp inside 'cat; pwd >&2; cat ../lent/file >made
        ! (echo x >/proc/self/fd/0) 2>/dev/null' -n work --bind-ro "$odd/lent" \
        <"$odd/in" >"$SCRATCH/out" 2>"$SCRATCH/err"
    cmp "$SCRATCH/copy" "$odd/in"
    cmp "$SCRATCH/copy" "$SCRATCH/out"
    assert_file "$SCRATCH/err" "$odd/project"
    assert_file "$SESSIONS/work/upper/made" lent
    run -125 gym run -C "$PROJECT"/$'latin\xe9' -- sh -c :
    assert_contains "$output" "not plain UTF-8"
}

@test "what is written to a folder of opencode's is kept, but for its config" {
    put "$XDG_CONFIG_HOME/opencode/opencode.json" '{"key": "marker"}'
    put "$SCRATCH/opencode" '#!/bin/sh' 'cd ~/.config/opencode; echo x >>notes; cat notes'
    chmod +x "$SCRATCH/opencode"
    put "$XDG_CONFIG_HOME/opencode/opencode.bwrap.json" '{"key": "marker"}'
    OPENCODE_BIN=$SCRATCH/opencode gym run -q -n work --mode docker prompt </dev/null
    OPENCODE_BIN=$SCRATCH/opencode run -0 --separate-stderr gym run -q -n work --mode docker prompt </dev/null
    assert_equal "$output" $'x\nx'
    refute grep -r marker "$SESSIONS"
}

# Prints the path of a program that answers one request on the loopback.
listener() {
    cc -x c -o "$SCRATCH/listen" - <<'END'
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(int argc, char **argv)
{
    struct sockaddr_in address = {AF_INET, htons(atoi(argv[1])), {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    char request[4096];
    if (bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, 1) < 0)
        return 1;
    fd = accept(fd, NULL, NULL);
    read(fd, request, sizeof request);
    dprintf(fd, "HTTP/1.0 200 OK\r\nContent-Length: 6\r\n\r\ninside");
    return read(fd, request, sizeof request) != 0;
}
END
    echo "$SCRATCH/listen"
}

@test "a running container cannot be joined, and a review right after a kill of gym finds none" {
    start_run 'touch a; echo ready; sleep 600' -n work
    run -125 gym run -n work -- true
    assert_contains "$output" "running in a container"
    kill -KILL "$GYM_PID"
    finish 137
    run -0 gym status -n work --json
    assert_json '[.running, .changes[].path]' '[false,"a"]'
    assert_equal "$(podman ps -aq)" ""
}

@test "after a kill of all of gym's processes, a review command clears up" {
    start_run 'touch a; echo ready; sleep 600' -n work
    monitor=$(pgrep -P "$GYM_PID" -x gym-monitor)
    # Stopped, the container cannot end by itself.
    first=$(podman inspect -l --format '{{.State.Pid}}')
    # shellcheck disable=SC2046 # There are several.
    kill -STOP "$GYM_PID" "$monitor" "$first" $(pgrep -P "$first")
    kill -KILL "$GYM_PID" "$monitor"
    wait_until is_gone "$monitor"
    refute is_cleared
    run -0 gym status -n work --json
    assert_json '[.running, .changes[].path]' '[false,"a"]'
    is_cleared
}

@test "a missing image or program, and an engine that fails, are explained" {
    run -127 gym run -- python3
    assert_contains "$output" "python3: not found in the container"
    refused "podman pull example.test/none:1" --image example.test/none:1 -- true
    SANDBOX_DOCKER_IMAGE='' refused "podman pull ubuntu:22.04" -- true
    settings '[sandbox]' 'mode = docker' 'image = from-settings'
    SANDBOX_DOCKER_IMAGE='' refused "podman pull from-settings" -- true
    refused "podman cannot start the container" --bind-ro "$HOME/.gitconfig:/usr" -- true
    is_cleared
}

@test "gym doctor tries the engine and the image" {
    settings
    run -0 gym doctor --mode docker
    assert_contains "$output" "podman, with the image $IMAGE"
    assert_contains "$output" "ok    a trial run in docker mode"
    run -1 gym doctor --mode docker --image none
    assert_contains "$output" "podman pull none"
    assert_contains "$output" "FAIL  Podman or Docker"
}

@test "a container's terminal takes input, a resize, Ctrl-Z and fg, and Ctrl-C for the script around gym" {
    echo 'echo ready; read line; echo got $line $(stty size </dev/tty); sleep 600' >ask
    echo 'gym run -q -- sh ask; echo went on' >"$SCRATCH/script"
    terminal_setup
    enter 'bash $SCRATCH/script'
    see '^ready'
    suspend_and_resume
    terminal resize-window -x 120 -y 40
    enter hello
    see '^got hello 40 120'
    terminal send-keys C-c
    answer 'host>' 'echo status $? $(stty -a | grep -ow -e "-\?icanon")'
    see '^status 130 icanon'
    refute shows '^went on'
}

@test "gym shell has job control and a bounded HOME, and a closed terminal keeps the session" {
    settings '[sandbox]' 'mode = docker' '[limits]' 'max_disk_usage = 1M'
    terminal_setup
    enter 'gym shell -n work'
    see '^\(gym\)'
    enter "head -c 2M /dev/zero >>~/.bashrc; touch a; sh -c 'echo ready; exec sleep 600'"
    see '^ready'
    shows 'quota exceeded'
    terminal send-keys C-z
    see Stopped
    refute shows '(no job control|cannot set terminal)'
    terminal kill-server
    wait_until is_cleared
    test -f "$SESSIONS/work/upper/a"
}

@test "opencode serves an editor, under the rules, with its model, its search and its history" {
    need_opencode
    need_acp_sdk
    need_command rg
    # shellcheck disable=SC2034 # The helpers read it.
    MODEL=$SCRATCH/model CONFIG=$XDG_CONFIG_HOME/opencode
    start_model
    as_if_run_before
    configure_opencode '.permission.edit = "ask"'
    printf '%s\n' '[bash]' 'block = ^touch marker' >.gym.ini
    model_script '[["bash", {command: "touch marker", description: "Blocked"}],
             ["bash", {command: "head /etc/issue >out.txt; ls /*/*/libjansson* /*/*/*/libjansson*",
                       description: "Work"}],
             ["grep", {pattern: "test image"}],
             ["write", {filePath: "b.txt", content: "new"}]]'
    run -0 --separate-stderr node "$GYM_SOURCE/tests/support/mocks/acp_editor.mjs" "$PROJECT" new 'Try it' \
        gym acp -n work --timeout 2m --env npm_config_offline=true
    assert_json '[.error, .status, .written, .asked[].locations[0].path]' \
        "[null,0,[],\"$PROJECT/b.txt\"]" || fail "$stderr"
    assert_contains "$output" "All done."
    assert_contains "$(json .chat)" "gym diff -n work"
    assert_equal "$(jq -r .key "$MODEL/request.json")" "Bearer the-login"
    assert_contains "$(heard tool 0)" "blocked by the rule"
    assert_equal "$(heard tool 1 | grep -c "No such file")" 2
    assert_contains "$(heard tool 2)" "$PROJECT/out.txt"
    assert_file "$SESSIONS/work/upper/out.txt" "test image"
    assert_missing b.txt
    assert_file "$SESSIONS/work/upper/b.txt" new
    test -s "$SESSIONS/work/opencode/opencode.db"
    assert_equal "$(find "$SESSIONS" ! -uid "$EUID")" ""
    assert_contains "$(gym log -n work)" "(mode: docker)"
    run -0 gym log -n work --json
    assert_json '[.[].event | select(IN("command", "blocked"))]' '["blocked","command"]'
    is_cleared
}
