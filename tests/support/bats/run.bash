# What the tests of `gym run` share.

# shellcheck shell=bash
# shellcheck disable=SC2154 # bats's `run` sets $output.

bats_load_library common.bash

setup() {
    common_setup
    need_fuse
}

# inside SCRIPT [OPTION...]: runs a shell script in a sandbox, with no summary.
inside() {
    gym run -q "${@:2}" -- bash -ec "$1"
}

# as_opencode SCRIPT [OPTION...]: the script runs in opencode's place.
as_opencode() {
    program "$SCRATCH/opencode" '[ "$1" != --version ] || exec echo 1.19.5'$'\n'"$1"
    OPENCODE_BIN=$SCRATCH/opencode gym run -q "${@:2}" prompt </dev/null
}

# use_opencode 1|2: the real program, and the name of its tool for commands.
# shellcheck disable=SC2034 # The tests read them.
use_opencode() {
    need_opencode
    need_command rg
    MAJOR=$1
    SHELL_TOOL=bash
    [[ $MAJOR == 2 ]] || return 0
    [[ -x ${OPENCODE2_BIN-} ]] || cannot_run "OPENCODE2_BIN is not set; ./dev test sets it"
    export OPENCODE_BIN=$OPENCODE2_BIN
    SHELL_TOOL=shell
}

# outlasts SCRIPT [OPTION...]: SCRIPT gets ready, and what comes after it runs into the time limit.
outlasts() {
    run_in_time -124 inside_with_limit "$1; echo ready; sleep 600 & wait" "${@:2}"
}

inside_with_limit() {
    inside "$@" --timeout "${LIMIT}s"
}

assert_no_session() {
    assert_equal "$(ls -A "$SESSIONS" 2>/dev/null)" ""
}

# refused TEXT ARG...: gym run does not start, and says why.
refused() {
    run -125 gym run "${@:2}"
    assert_contains "$output" "$1"
    assert_no_session
}

# said TEXT: whether the command that start_run started has printed this line.
said() {
    grep -qxF "$1" "$SCRATCH/out"
}

# start_run SCRIPT [OPTION...]: a sandbox in the background, once SCRIPT has printed "ready". gym
# leads a process group, as under an interactive shell, and $GYM_PID is both.
start_run() {
    : >"$SCRATCH/out"
    set -m
    env --default-signal gym run "${@:2}" -- bash -c "$1" \
        </dev/null >"$SCRATCH/out" 2>"$SCRATCH/err" 3>&- &
    GYM_PID=$!
    set +m
    wait_until said ready
}

# finish STATUS: waits for what start_run started.
finish() {
    local status=0
    wait "$GYM_PID" || status=$?
    assert_equal "$status" "$1" || fail "$(<"$SCRATCH/err")"
}

# The process id of the daemon that serves the project. There must be only one session.
daemon_pid() {
    pgrep -ax gymfs | awk -v at="$SESSIONS/" 'index($0, at) && !/--unwatched/ { print $1 }'
}

# Whether directory mode has removed its mounts and its temporary folder.
run_folder_is_gone() {
    ! grep -qF " $TMPDIR/" /proc/self/mounts && [[ -z $(ls -A "$TMPDIR/gym-$EUID" 2>/dev/null) ]]
}

# is_gone PID: a zombie counts.
is_gone() {
    [[ $(ps -o stat= -p "$1") != [^Z]* ]]
}

is_stopped() {
    [[ $(ps -o stat= -p "$1") == T* ]]
}
