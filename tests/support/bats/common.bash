# What every bats file shares. Run one with `tests/run NAME`.
#
#   bats_load_library common.bash
#
#   @test "a change is listed" {
#       echo old >a.txt
#       git_init
#       gym run -- sh -c 'echo new >a.txt'
#       run -0 --separate-stderr gym status --json
#       assert_json '.changes[0].path' a.txt
#   }
#
# Each test starts in $PROJECT, an empty folder inside $SCRATCH, with a HOME and XDG folders of its
# own, a git identity, and gym and gymfs on PATH. Afterwards all that is mounted in $SCRATCH is
# unmounted. A file that has its own setup() or teardown() calls common_setup or common_teardown.
# Start background commands with 3>&-, or bats waits for them. `! command` never fails a test:
# write `run ! command`, or `refute command`.

# shellcheck shell=bash

bats_require_minimum_version 1.7.0

# The machine's own toolchains must not stand in for the tests'.
unset NVM_DIR FNM_DIR PYENV_ROOT CARGO_HOME RUSTUP_HOME GOPATH GOROOT MISE_DATA_DIR ASDF_DATA_DIR

declare -ga SERVERS=() # the processes that common_teardown ends

setup() {
    common_setup
}

teardown() {
    common_teardown
}

common_setup() {
    [[ ${GYM_BUILD-} ]] || fail "start this through tests/run"
    SCRATCH=$(mktemp -d "$TMPDIR/XXXX")
    PROJECT=$SCRATCH/project
    mkdir -m 700 "$SCRATCH/home" "$SCRATCH/run"
    mkdir "$PROJECT" "$SCRATCH/tmp"
    cp "$HOME/.gitconfig" "$SCRATCH/home"
    export SCRATCH PROJECT HOME=$SCRATCH/home TMPDIR=$SCRATCH/tmp XDG_RUNTIME_DIR=$SCRATCH/run
    export XDG_CONFIG_HOME=$HOME/.config XDG_CACHE_HOME=$HOME/.cache
    export XDG_DATA_HOME=$HOME/.local/share XDG_STATE_HOME=$HOME/.local/state
    export GIT_CONFIG_NOSYSTEM=1 LC_ALL=C.UTF-8
    # shellcheck disable=SC2034 # The tests read it.
    SESSIONS=$XDG_STATE_HOME/gym/sessions
    cd "$PROJECT" || return
}

common_teardown() {
    cd / || return
    ((${#SERVERS[@]} == 0)) || kill "${SERVERS[@]}"
    [[ -z ${SCRATCH-} ]] || unmount_beneath "$SCRATCH" ${TEST_ISOLATED:+/mnt}
}

# Unmounts the FUSE mounts inside these folders, the newest first, even if they are busy or dead.
unmount_beneath() {
    local point dir
    # bats traces each command, so a loop over all mounts would cost more than most tests do.
    while read -r point; do
        printf -v point %b "${point//\\/\\0}"
        for dir; do
            [[ $point != "$dir"/* ]] || { fusermount3 -uz "$point" && break; }
        done
    done < <(awk '$3 ~ /^fuse/ { all = $2 "\n" all } END { printf "%s", all }' /proc/self/mounts)
}

# --- What a test needs ---

# cannot_run REASON: this machine lacks something. A skip, but a failure under CI=true.
cannot_run() {
    [[ ${CI-} != true ]] || fail "cannot run: $*" || return
    skip "$*"
}

need_command() {
    command -v "$1" >/dev/null || cannot_run "$1 is not installed"
}

need_fuse() {
    [[ -r /dev/fuse && -w /dev/fuse ]] || cannot_run "/dev/fuse cannot be opened"
}

need_opencode() {
    [[ -x ${OPENCODE_BIN-} ]] || cannot_run "OPENCODE_BIN is not set; ./dev test sets it"
}

# Current git and jj, in $CONDA_TOOLS/bin.
need_conda_tools() {
    [[ -d ${CONDA_TOOLS-} ]] || cannot_run "CONDA_TOOLS is not set; ./dev test sets it with micromamba"
}

# An empty /mnt of the file's own, and no network but loopback.
need_isolation() {
    [[ ${TEST_ISOLATED-} ]] || cannot_run "only root can give a test its own /mnt and network"
}

need_xattrs() {
    setfattr -n user.probe "$SCRATCH" || cannot_run "$SCRATCH has no extended attributes"
}

only_as_root() {
    ((EUID == 0)) || skip "for root only"
}

only_as_user() {
    ((EUID != 0)) || skip "for an ordinary user only"
}

only_in_soak() {
    [[ ${SOAK-} == 1 ]] || skip "for ./dev soak only"
}

# quick_or_soak QUICK LONG: how much to do, such as a number of rounds.
quick_or_soak() {
    if [[ ${SOAK-} == 1 ]]; then echo "$2"; else echo "$1"; fi
}

# seeds QUICK LONG: that many, from 1 on. SEEDS="17 18" picks others.
seeds() {
    echo "${SEEDS-$(seq "$(quick_or_soak "$1" "$2")")}"
}

# --- Fixtures ---

# put PATH [LINE...]: a file, and the folders above it. Without a line it holds its own name.
put() {
    [[ $1 != ?*/* || -d ${1%/*} ]] || mkdir -p -- "${1%/*}"
    printf '%s\n' "${2-$1}" "${@:3}" >"$1"
}

# program PATH SCRIPT: an executable shell script.
program() {
    put "$1" '#!/bin/sh -e' "$2"
    chmod +x "$1"
}

# settings [LINE...]: the user's own gym.ini.
settings() {
    put "$XDG_CONFIG_HOME/gym/gym.ini" "${@-}"
}

# start_server NAME [MOCK [ARG...]]: a mock, by default net_server.py, on the loopback. Its port and
# its log are in $SCRATCH/NAME.
start_server() {
    mkdir "$SCRATCH/$1"
    python3 "$GYM_SOURCE/tests/support/mocks/${2-net_server.py}" "$SCRATCH/$1" "${@:3}" \
        &>"$SCRATCH/$1/errors" 3>&- &
    SERVERS+=($!)
    wait_until test -f "$SCRATCH/$1/port"
}

# in_namespace SETUP COMMAND...: COMMAND, after SETUP has changed a private copy of the machine.
in_namespace() {
    unshare --map-root-user --mount bash -ec "$1"'; exec "$@"' - "${@:2}"
}

# For ./dev coverage: lets the programs that start inside a sandbox count too.
share_counts() {
    [[ -d $GYM_BUILD/counts ]] || return 0
    mkdir -p "$XDG_CONFIG_HOME/opencode"
    echo "bind-rw $GYM_BUILD/counts" >"$XDG_CONFIG_HOME/opencode/opencode-bwrap.conf"
}

# Makes the current folder a repository, with all that is in it committed.
git_init() {
    git init -q
    git add -A
    git commit -q --allow-empty -m "First commit"
}

# clone_source DIR: a clone of this repository.
clone_source() {
    [[ -e $GYM_SOURCE/.git ]] || cannot_run "the source is not a git checkout" || return
    git clone -q --no-local "$GYM_SOURCE" "$1"
}

# tree_state DIR: the names, types, modes, link targets and contents in a tree, to compare.
tree_state() {
    (
        cd "$1" || exit
        find . -printf '%p %y %m %l\0' | sort -z | tr '\0' '\n'
        find . -type f -print0 | sort -z | xargs -0r sha256sum
    )
}

# wait_until COMMAND...: tries for two minutes, and ever less often.
wait_until() {
    local deadline=$((SECONDS + 120)) pause=20
    until "$@"; do
        ((SECONDS < deadline)) || fail "never came true: $*" || return
        sleep "${pause}e-3"
        pause=$((pause < 200 ? pause * 5 / 4 : pause))
    done
}

# run_in_time -STATUS COMMAND...: `run`, for a test of a time limit, which COMMAND takes from $LIMIT
# in seconds. If that passes before COMMAND has printed "ready", it is run again with a longer one.
run_in_time() {
    # shellcheck disable=SC2034 # COMMAND reads it.
    for LIMIT in 1 5 25; do
        run "$@"
        [[ $output != *ready* ]] || return 0
    done
    fail "never ready: $*"
}

# --- Assertions ---

fail() {
    printf '%s\n' "$@" >&2
    return 1
}

# refute [-STATUS] COMMAND...: it exits with STATUS, by default 1. Any other failure is no answer:
# grep exits with 2 if it could not read a file, even one that holds what it looks for.
refute() {
    local expected=1 actual=0
    [[ $1 != -[0-9]* ]] || { expected=${1#-} && shift; }
    "$@" || actual=$?
    ((actual == expected)) || fail "should have exited with $expected, not $actual: $*"
}

# assert_equal ACTUAL EXPECTED
assert_equal() {
    [[ $1 == "$2" ]] || fail "expected: $2" "  actual: $1"
}

# assert_contains TEXT PART
assert_contains() {
    [[ $1 == *"$2"* ]] || fail "expected to find: $2" "in: $1"
}

refute_contains() {
    [[ $1 != *"$2"* ]] || fail "expected not to find: $2" "in: $1"
}

# assert_file PATH CONTENT: newlines at the end do not count.
assert_file() {
    [[ -f $1 ]] || fail "not a file: $1" || return
    assert_equal "$(<"$1")" "$2"
}

assert_missing() {
    [[ ! -e $1 && ! -L $1 ]] || fail "should not exist: $1"
}

# json FILTER: what jq makes of the last `run`'s output, with strings bare and the rest on one line.
json() {
    jq -cr "$1" <<<"$output"
}

# assert_json FILTER EXPECTED
assert_json() {
    assert_equal "$(json "$1")" "$2"
}
