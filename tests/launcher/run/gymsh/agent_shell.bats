#!/usr/bin/env bats
# gymsh as gym sets it up, and the rules on `gym run -- COMMAND`. A script stands in for opencode.
# The only command that is ever blocked here is a harmless `touch marker`.
# shellcheck disable=SC2016,SC2154 # The sandbox expands the dollars; bats sets $stderr.

bats_load_library run.bash

setup() {
    common_setup
    need_fuse
    export OPENCODE_BIN=$SCRATCH/opencode
    share_counts
    mkdir -p "$XDG_CONFIG_HOME/gym"
    add_settings '[bash]' '# no-marker: markers are for tests' 'block = ^touch marker'
}

add_settings() {
    printf '%s\n' "$@" >>"$XDG_CONFIG_HOME/gym/gym.ini"
}

# write_opencode TEXT: what opencode does, in bash. $GYMSH is the shell that it was given.
write_opencode() {
    printf '%s\n' '#!/bin/bash' 'GYMSH=$(jq -r .shell <<<"$OPENCODE_CONFIG_CONTENT")' "$1" \
        >"$OPENCODE_BIN"
    chmod +x "$OPENCODE_BIN"
}

# with_gymsh SCRIPT [OPTION...]
with_gymsh() {
    write_opencode "$1"
    gym run -q -n work --persist --timeout 1m "${@:2}" prompt </dev/null
}

# For run_in_time.
with_max_timeout() {
    add_settings "max_timeout = ${LIMIT}s"
    "$@"
}

# logged EVENT FILTER
logged() {
    gym log -n work --json | jq -r --arg event "$1" ".[] | select(.event == \$event) | $2"
}

@test "gym run -- COMMAND is refused with 126, also behind a wrapper" {
    run -126 gym run -- touch marker
    assert_contains "$output" "blocked by the rule no-marker: markers are for tests"
    run -126 gym run --mode none -- env A=1 sh -c 'touch first; touch marker'
    assert_missing first
    assert_no_session
    run -0 gym run -q -- echo '; touch marker'
    assert_equal "$output" '; touch marker'
}

@test "a command runs in bash, with its arguments, streams and status" {
    run -7 --separate-stderr with_gymsh \
        'echo in | "$GYMSH" -c '\''cat; echo "${BASH_VERSION:+bash} $0 $1"; echo err >&2; exit 7'\'' a b'
    assert_equal "$output" $'in\nbash a b'
    assert_contains "$stderr" err
}

@test "a command gets no descriptor, child or blocked signal from gymsh" {
    local probe='ls /proc/self/fd; grep -E "^Sig(Blk|Ign)" /proc/self/status; exec pgrep -cP $$'
    run --separate-stderr with_gymsh "bash -c '$probe'"
    local plain=$output
    assert_contains "$plain" SigBlk
    run --separate-stderr with_gymsh "\"\$GYMSH\" -c '$probe'"
    assert_equal "$output" "$plain"
}

@test "signals reach the command, and its death by one is an exit status" {
    run -0 --separate-stderr with_gymsh '
        "$GYMSH" -c "trap \"echo caught; exit 3\" USR1; touch up; while :; do sleep 0.05; done" &
        until [ -e up ]; do sleep 0.05; done
        kill -USR1 $!; wait $!; echo $?
        python3 -c "import subprocess, sys; print(subprocess.call(sys.argv[1:]))" "$GYMSH" -c "kill \$\$"'
    assert_equal "$output" $'caught\n3\n143'
}

@test "a refusal gives the rule and the reason, runs nothing, and is logged" {
    local mode
    for mode in process directory; do
        run -0 with_gymsh '"$GYMSH" -c "touch first && touch marker"; echo "status $?"; "$GYMSH" -c "ls -A"' \
            --mode "$mode"
        assert_contains "$output" "gymsh: blocked by the rule no-marker: markers are for tests"
        assert_equal "${lines[-1]}" "status 126"
        assert_equal "$(logged blocked '[.command, .rule, .reason] | join(",")')" \
            "touch first && touch marker,no-marker,markers are for tests"
        assert_equal "$(logged command .command)" "ls -A"
        gym discard -n work -y
    done
}

@test "the rules and the time limit hold in mode none" {
    write_opencode '"$GYMSH" -c "touch marker"; "$GYMSH" -c "touch fine; echo ready; sleep 600"; exit 0'
    run_in_time -0 with_max_timeout gym run --mode none prompt </dev/null
    assert_contains "$output" "blocked by the rule no-marker"
    assert_contains "$output" "timed out"
    assert_equal "$(ls)" fine
}

@test "with bash turned off, every command is refused" {
    add_settings 'enabled = false'
    run -126 with_gymsh '"$GYMSH" -c "echo ran-$?"'
    assert_contains "$output" "[bash] enabled = false"
    assert_equal "$(logged blocked .rule)" bash-disabled
}

@test "max_timeout ends the whole process group, says so, and is logged" {
    # cat ends only when the last process that holds the pipe is gone.
    run_in_time -0 with_max_timeout with_gymsh '
        "$GYMSH" -c "trap \"echo got TERM\" TERM; (trap \"\" TERM; echo ready; sleep 600) &
                     sleep 600" 2>&1 | cat
        echo "status ${PIPESTATUS[0]}"'
    assert_contains "$output" "gymsh: timed out: no command may run longer than ${LIMIT}s"
    assert_contains "$output" "got TERM"
    assert_contains "$output" "status 124"
    assert_equal "$(logged timeout .ms | tail -1)" "${LIMIT}000"
}

@test "max_timeout ends what has left the process group, or lost its parent" {
    run_in_time -0 with_max_timeout with_gymsh '
        "$GYMSH" -c "(trap \"\" TERM; setsid sleep 600 &)
                     timeout 700 sh -c \"echo ready; sleep 600\"; echo late" | cat
        echo "status ${PIPESTATUS[0]}"'
    assert_equal "${lines[-1]}" "status 124"
    refute_contains "$output" late
}

@test "TERM for a command's process group ends what has left the group" {
    run -0 --separate-stderr with_gymsh '
        mkfifo /tmp/out
        "$GYMSH" -c "(trap \"\" TERM; setsid sleep 600 &)
                     timeout 700 sh -c \"touch up; sleep 600\"; echo late" >/tmp/out &
        exec </tmp/out
        until [ -e up ]; do sleep 0.05; done
        kill -- -$!; cat; wait $!; echo $?'
    assert_equal "$output" 143
}

@test "what a finished command left in the background outlives max_timeout" {
    leave_in_background() {
        with_gymsh '{ "$GYMSH" -c "(sleep $LIMIT.5; echo alive) &" && echo ready; } 2>&1 | sort' \
            --env "LIMIT=$LIMIT"
    }
    run_in_time -0 --separate-stderr with_max_timeout leave_in_background
    assert_equal "$output" $'alive\nready'
}

@test "the rules are read-only, and new settings in the view do not count" {
    run -126 with_gymsh '
        dir=${GYMSH%/*}
        for path in / "$dir" "$dir/rules" "$GYMSH"; do [ ! -w "$path" ] || echo "writable: $path"; done
        mkdir -p ~/.config/gym
        printf "[bash]\nallow = .\n" | tee .gym.ini >~/.config/gym/gym.ini
        "$GYMSH" -c "touch marker"'
    refute_contains "$output" writable:
    assert_contains "$output" no-marker
}

@test "silent clients and bad reports hold up no command, and are not logged" {
    cat >clients.py <<'END'
import os, socket, subprocess, sys
clients = [socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) for _ in range(200)]
for client in clients:
    client.connect(os.path.dirname(sys.argv[1]) + "/socket")
clients[-1].send(b"short")
clients[-2].send(bytes(100000))
subprocess.check_call([sys.argv[1], "-c", "echo served"])
END
    run -0 --separate-stderr with_gymsh 'python3 clients.py "$GYMSH"'
    assert_equal "$output" served
    assert_equal "$(logged command .command)" "echo served"
}

@test "commands side by side, long ones and odd bytes all reach the log" {
    with_gymsh 'for i in {1..100}; do "$GYMSH" -c ": $i" & done; wait
           "$GYMSH" -c ": $(printf "x%.0s" {1..9000})"
           "$GYMSH" -c ": $(printf "\377\033")"'
    assert_equal "$(logged command .command | sort -u | wc -l)" 102
    assert_equal "$(logged command '.command | select(endswith("x...")) | length')" 4095
    refute_contains "$(gym log -n work)" $'\e'
}

# gymsh is blocked if it sleeps without a child, at a time when no helper of gym's is at work.
has_run_or_is_blocked() {
    local gymsh
    ! said ran || return 0
    ! pgrep -P "$GYM_PID" -r R,D >/dev/null || return
    gymsh=$(pgrep -r S -f '/gymsh -c echo ran$') && ! pgrep -P "$gymsh" >/dev/null
}

@test "a command waits for the daemon's barrier" {
    write_opencode 'cd /; unset OLDPWD; echo ready; read -r _; "$GYMSH" -c "echo ran"'
    mkfifo "$SCRATCH/in"
    gym run -q -n work prompt <>"$SCRATCH/in" >"$SCRATCH/out" 3>&- &
    GYM_PID=$!
    wait_until said ready
    local daemon
    daemon=$(daemon_pid)
    kill -STOP "$daemon"
    echo go >"$SCRATCH/in"
    wait_until grep -qs "echo ran" "$SESSIONS/work/log"
    wait_until has_run_or_is_blocked
    run said ran
    kill -CONT "$daemon"
    assert_equal "$status" 1
    wait "$GYM_PID"
    said ran
}

@test "nothing of gymsh's service is left, even when gym is killed" {
    with_gymsh 'true'
    refute compgen -G "$XDG_RUNTIME_DIR/gymsh-*"
    write_opencode 'echo ready; sleep 600'
    gym run -q prompt </dev/null >"$SCRATCH/out" 3>&- &
    GYM_PID=$!
    wait_until said ready
    local folder=("$XDG_RUNTIME_DIR"/gymsh-*) audit_server
    [[ -d ${folder[0]} ]]
    audit_server=$(pgrep -P "$GYM_PID" -x gym-audit)
    kill -KILL "$GYM_PID"
    wait_until is_gone "$audit_server"
    assert_missing "${folder[0]}"
}

@test "gymsh runs nothing that it cannot check" {
    run -0 --separate-stderr with_gymsh 'echo "touch unchecked" >script
        "$GYMSH" script; echo "file $?"
        "$GYMSH" <script; echo "input $?"
        "$GYMSH" -lc "touch unchecked"; echo "option $?"
        test ! -e unchecked'
    assert_equal "${lines[*]}" "file 125 input 125 option 125"
}

@test "the log has each command's status and duration, also of commands that overlap" {
    with_gymsh '"$GYMSH" -c "sleep 0.3; exit 3" & "$GYMSH" -c true; wait'
    assert_equal "$(logged command '"\(.command): \(.status)"' | sort)" $'sleep 0.3; exit 3: 3\ntrue: 0'
    (($(logged command 'select(.status == 3).ms') >= 300))
    assert_equal "$(logged command_end .)" ""
}
