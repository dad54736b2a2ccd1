#!/usr/bin/env bats
# What a run does in every backend. tests/run runs this file once for each, so `tests/run
# every_backend/docker` picks one. A container is slow to start, so a test asks several things of a run.
# for each MODE: process directory none docker e2b sprites daytona
# shellcheck disable=SC2016,SC2154 # The command expands the scripts; bats sets $stderr.

bats_load_library podman.bash
bats_load_library markers.bash
bats_load_library cloud.bash

# What each backend does not promise:
#   view        writes go to a session, and the project has quotas and hidden files
#   restraint   the command has a clean environment, a HOME of its own and no privilege
#   own_root    the view is at the project's path, and the host's other files are out of reach
#   own_network only the allowed hosts answer
#   locality    the command runs on this machine, with its HOME, binds, loopback and signals
declare -gA LACKS=(
    [process]=''
    [directory]='own_root own_network'
    [none]='own_root own_network view restraint'
    [docker]=''
    [e2b]=locality
    [sprites]=locality
    [daytona]=locality
)

promises() {
    [[ " ${LACKS[$MODE]?has no row in LACKS} " != *" $1 "* ]]
}

only_with() {
    promises "$1" || skip "$MODE does not promise $1"
}

setup_file() {
    [[ $MODE != docker ]] || engine_setup curl git setsid sort truncate umount unshare
}

teardown_file() {
    engine_teardown
}

setup() {
    if [[ $MODE == docker ]]; then container_setup; else common_setup; fi
    need_fuse
    promises locality || cloud_setup "$MODE"
    unset {http,https,all,no}_proxy {HTTP,HTTPS,ALL,NO}_PROXY
    settings '[sandbox]' "mode = $MODE"
    # Starts a child that leaves the command's session and ignores TERM, and waits until it has.
    CHILD=child-${SCRATCH##*/}
    DETACH="read -r _ < <(setsid bash -c 'trap \"\" TERM HUP; echo; exec -a $CHILD sleep 600' 2>&-)"
}

teardown() {
    remove_markers
    promises locality || cloud_teardown
    common_teardown
}

# Whether no detached child, mount, temporary folder or container is left.
nothing_is_left() {
    ! pgrep -f "$CHILD" >/dev/null || return
    promises locality || cloud_has 0 || return
    if [[ $MODE == docker ]]; then is_cleared; else run_folder_is_gone; fi
}

# assert_kept PATH: the session "work" has that file, or the project if there is no view.
assert_kept() {
    if promises view; then test -f "$SESSIONS/work/upper/$1"; else test -f "$1"; fi
}

# --- Files ---

@test "a run ends with a checkpoint, which a later run sees after a rewind" {
    only_with view
    gym run -n work -- bash -c 'echo good >a'
    gym run -n work -- rm a
    gym rewind 1
    assert_equal "$(gym run -q -n work -- cat a)" good
}

@test "writes land in the session and not in the project, and a merge makes them the user's" {
    only_with view
    put a.txt old
    run -0 --separate-stderr gym run -n work -- bash -ec \
        'echo new >a.txt; mkdir dir; echo made >dir/b; chmod 600 dir/b; cat a.txt'
    assert_equal "$output" new
    assert_contains "$stderr" a.txt
    assert_contains "$stderr" "gym merge -n work"
    assert_file a.txt old
    assert_missing dir
    nothing_is_left
    gym merge -n work
    assert_file a.txt new
    assert_equal "$(stat -c '%u:%g %a' dir/b)" "$EUID:$(id -g) 600"
    assert_equal "$(find "$SCRATCH" ! -uid "$EUID")" ""
}

@test "the command starts in the chosen directory, with the user's ids and umask" {
    put sub/low
    git_init
    umask 027
    run -0 --separate-stderr inside 'cat low; id -u; id -g; stat -c %u:%g low; umask; pwd' -C sub
    assert_equal "${lines[0]} ${lines[4]}" "sub/low 0027"
    assert_equal "${lines[3]}" "${lines[1]}:${lines[2]}"
    ! promises locality || assert_equal "${lines[3]}" "$EUID:$(id -g)"
    ! promises own_root || assert_equal "${lines[5]}" "$PROJECT/sub"
}

@test "a session resumes with its files, its HOME and what lies beside the project, also in process mode" {
    only_with view
    only_with locality
    local show='cat log ~/notes ../beside'
    run -0 --separate-stderr gym run -n work -- sh -c 'echo 1 >log; echo 2 >~/notes; echo 3 >../beside'
    assert_contains "$stderr" "  $HOME/notes"
    assert_contains "$stderr" "  $SCRATCH/beside"
    assert_missing "$HOME/notes"
    assert_missing ../beside
    run -0 --separate-stderr inside "$show" -n work
    assert_equal "${lines[*]}" "1 2 3"
    run -0 inside "$show" -n work --mode process
    assert_equal "${lines[*]}" "1 2 3"
}

@test "a write past a quota fails, and the summary names the flag that raises it" {
    only_with view
    run ! --separate-stderr gym run -n work --max-file-size 4K --max-disk 6K -- bash -c \
        'head -c 5K /dev/zero >big; head -c 4K /dev/zero >a && head -c 4K /dev/zero >b'
    if promises locality; then
        assert_equal "$status" 1
        assert_contains "$stderr" "File too large"
        assert_contains "$stderr" "quota exceeded"
    fi
    assert_contains "$stderr" "The limit of 4 KiB a file refused a write to big."
    assert_contains "$stderr" "gym limit -n work "
    assert_contains "$stderr" " --max-file-size "
    assert_contains "$stderr" " --max-disk "
}

@test "secrets are hidden, and with write turned off the view is read-only" {
    only_with view
    put .env KEY=1
    put .gym.ini '[write]' 'enabled = false'
    run --separate-stderr inside 'ls -A; test ! -e .env || exit 9; touch a' -n work
    assert_equal "$output" .gym.ini
    assert_contains "${stderr,,}" read-only
    ! promises locality || assert_equal "$status" 1
    refute assert_kept a
    nothing_is_left
}

@test "a bind in HOME shows the host's files, and a writable one takes writes" {
    only_with restraint
    only_with locality
    put "$HOME/shown/file" here
    put "$HOME/private"
    mkdir "$HOME/shared"
    run -0 --separate-stderr inside 'cat ~/shown/file; test ! -e ~/private; echo kept >~/shared/file' \
        --bind-ro "$HOME/shown" --bind-rw "$HOME/shared"
    assert_equal "$output" here
    assert_file "$HOME/shown/file" here
    assert_file "$HOME/shared/file" kept
    assert_equal "$(stat -c %u "$HOME/shared/file")" "$EUID"
}

# --- git ---

@test "a commit in a linked work tree stays in the session, until gym branch brings it" {
    only_with view
    put file old
    git_init
    git worktree add -q "$SCRATCH/linked"
    local before
    before=$(tree_state .)
    cd "$SCRATCH/linked"
    run -0 --separate-stderr gym run -n work -- bash -ec 'echo new >file; git commit -qam Inside'
    assert_contains "$stderr" "Commits that only the session has"
    assert_equal "$(tree_state "$PROJECT")" "$before"
    gym branch -n work
    assert_equal "$(git log -1 --format='%s %ae' gym/work)" "Inside tester@example.org"
}

@test "--sync commits the view while the command runs, and at its exit" {
    only_with view
    git_init
    wait_until test -e .git/refs/heads/gym/work |
        inside 'echo 1 >file; cat; echo 2 >file' --sync -n work
    assert_equal "$(git show gym/work{^,}:file)" $'1\n2'
}

# --- The command ---

@test "the exit status is the command's, and the log has it with the start and the mode" {
    run -42 env --ignore-signal=CHLD gym run -n work --persist -- sh -c 'exit 42'
    run -0 jq -rs 'map(.command // .status // empty, .mode // empty) | join(", ")' "$SESSIONS/work/log"
    assert_equal "$output" "sh -c 'exit 42', $MODE, 42"
    run -137 inside 'kill -KILL $$'
}

@test "a command that is missing gives 127, one that cannot run or is blocked 126, and none leaves a session" {
    run -127 gym run -- no-such-command
    assert_contains "$output" "no-such-command: not found"
    touch plain
    run -126 gym run -- ./plain
    assert_contains "$output" "Permission denied"
    put .gym.ini '[bash]' 'block = ^touch marker'
    run -126 gym run -- touch marker
    assert_missing marker
    assert_no_session
}

@test "the standard streams stay apart, and pass through byte for byte" {
    head -c 300000 /dev/urandom >"$SCRATCH/in"
    inside 'cat; echo aside >&2' <"$SCRATCH/in" >"$SCRATCH/out" 2>"$SCRATCH/err"
    cmp "$SCRATCH/in" "$SCRATCH/out"
    assert_equal "$(grep -v '^gym: warning: .*mode' "$SCRATCH/err")" aside
}

@test "a file that is the input is only read, and one that takes the output is only added to" {
    only_with restraint
    echo old | tee "$SCRATCH/in" >"$SCRATCH/log"
    inside 'echo 1 >/dev/stdout; echo 2 >/dev/stderr; echo 3 >&2; echo 4 >/proc/self/fd/1
        chmod 0 /dev/stdout; truncate -s 0 /dev/stdout 2>/dev/null || echo 5
        (echo changed >/dev/stdin) 2>/dev/null || :' <"$SCRATCH/in" >>"$SCRATCH/log" 2>&1
    assert_equal "$(grep -v ^gym: "$SCRATCH/log" | xargs)" "old 1 2 3 4 5"
    assert_file "$SCRATCH/in" old
}

@test "--env passes a variable on, or sets one" {
    TOKEN='a b' run -0 --separate-stderr inside 'echo "$TOKEN|$X|${E-unset}"; echo "$TMPDIR"' \
        --env TOKEN --env X=1=2 --env=TMPDIR=/var/tmp --env E= --env NO_SUCH_VARIABLE
    assert_equal "${lines[0]}" "a b|1=2|"
    ! promises own_root || assert_equal "${lines[1]}" /var/tmp
    assert_contains "$stderr" "no such variable"
}

@test "the command has no other variable, descriptor or capability, and runs under seccomp" {
    only_with restraint
    only_with locality
    TOKEN=secret run -0 --separate-stderr inside 'echo "${TOKEN-unset}"; ls /proc/$$/fd
        grep -E "^(CapEff|NoNewPrivs|Seccomp):" /proc/self/status | cut -f2' 7<"$HOME" 200<"$HOME"
    assert_equal "${lines[*]}" "unset 0 1 2 0000000000000000 1 2"
}

# --- The end of a run ---

@test "each signal to gym reaches the command once, and a hang-up keeps its work" {
    local signals=(INT TERM QUIT USR1 USR2) signal
    ! promises locality || signals+=(WINCH)
    start_run "touch a; for name in ${signals[*]}; do"' trap "echo $name" $name; done
        echo ready; while :; do read -rt 0.05 _ <> <(:); done' -n work
    for signal in "${signals[@]}"; do
        kill -"$signal" "$GYM_PID"
        wait_until said "$signal"
    done
    kill -HUP "$GYM_PID"
    finish 129
    assert_equal "$(xargs <"$SCRATCH/out")" "ready ${signals[*]}"
    assert_kept a
}

@test "TSTP suspends gym with the command, and CONT continues both" {
    only_with locality
    local command
    start_run "echo ready; exec -a $CHILD sleep 600"
    wait_until pgrep -f "^$CHILD "
    command=$(pgrep -f "^$CHILD ")
    kill -TSTP "$GYM_PID"
    wait_until is_stopped "$GYM_PID"
    is_stopped "$command"
    ! promises view || refute is_stopped "$(daemon_pid)"
    kill -CONT "$GYM_PID"
    wait_until refute is_stopped "$command"
    kill "$GYM_PID"
    finish 143
}

@test "a detached child is gone when gym exits" {
    run -3 inside "$DETACH; exit 3"
    nothing_is_left
}

@test "the time limit sends TERM, gives 124, keeps the work and leaves no process" {
    outlasts "$DETACH; trap 'touch last-words; exit 0' TERM" -n work
    assert_contains "$output" "time limit"
    assert_kept last-words
    nothing_is_left
}

@test "after a kill of gym nothing is left but the session, which resumes" {
    only_with view
    start_run "touch a; $DETACH; echo ready; sleep 600" -n work
    refute nothing_is_left
    kill -KILL -- "-$GYM_PID"
    finish 137
    wait_until nothing_is_left
    wait_until gymfs fsck -n work
    inside 'test -f a' -n work
}

@test "if the daemon dies, the command is ended and its work is kept" {
    only_with view
    start_run 'touch a; echo ready; sleep 600' -n work
    kill -KILL "$(daemon_pid)"
    finish 125
    assert_contains "$(<"$SCRATCH/err")" "gymfs, which serves the view"
    promises locality || inside true -n work
    nothing_is_left
    inside 'test -f a' -n work --mode process
}

# --- What is out of reach ---

@test "an allowed host answers, and any other is refused with the flag that allows it" {
    only_with own_network
    only_with locality
    need_isolation
    start_server web
    local web
    web=127.0.0.1:$(<"$SCRATCH/web/port")
    run -0 inside "curl -sS http://$web/a http://other.example.test/" --allow-host "$web"
    assert_contains "$output" "hello /a"
    assert_contains "$output" "--allow-host other.example.test"
    run -7 inside "curl -sS http://$web/a" --allow-host "$web" --no-network
}

@test "gym allow opens a host for the running command, which knows the user's mirror" {
    only_with own_network
    only_with locality
    need_isolation
    start_server web
    local web
    web=localhost:$(<"$SCRATCH/web/port")
    put "$HOME/.npmrc" "registry=http://$web/a"
    start_run 'echo ready; . ~/.npmrc; until curl -sf "$registry"; do sleep 0.05; done'
    gym allow npm
    finish 0
    said "hello /a"
}

@test "the command reaches no marker, until a bind and --network let some in" {
    only_with own_root
    plant_markers
    run -0 --separate-stderr with_handles gym run -q -n work -- "${REACH[@]}"
    assert_reaches "$output"
    promises locality || return 0
    run -0 --separate-stderr gym run -q -n work --bind-ro "$HOME" --network -- "${REACH[@]}"
    assert_reaches "$output" "abstract-socket name" "home parent,path,proc,symlink" \
        "listener address,proxy"
}
