# What the tests with real tools share. ./dev installs the tools, and exports their directories.

# shellcheck shell=bash

bats_load_library network.bash

setup() {
    common_setup
    need_fuse
    need_isolation
    forget_own_network
    unset CI JAVA_HOME XDG_{CONFIG,CACHE,DATA,STATE}_HOME
    give_gym_names
}

# need_tools VARIABLE
need_tools() {
    [[ -d ${!1-} ]] || CI=$IS_CI cannot_run "$1 is not set; ./dev test and ./dev soak set it"
}
IS_CI=${CI-}

# use_conda VARIABLE: puts a prefix on PATH, as activating it does.
use_conda() {
    need_tools "$1"
    PATH=${!1}/bin:$PATH
}

# use_npm_program NAME PATH: puts a program on PATH by a symlink, as `npm install -g` does.
use_npm_program() {
    need_tools PROOF_NPM_TOOLS
    mkdir -p "$HOME/.local/bin"
    # shellcheck disable=SC2086 # The path may be a glob.
    ln -s "$PROOF_NPM_TOOLS"/node_modules/$2 "$HOME/.local/bin/$1"
    PATH=$HOME/.local/bin:$PATH
}

# on_host SCRIPT
on_host() {
    with-names bash -ec "$1"
}

# in_gym SCRIPT: in the session "s", with no other option.
in_gym() {
    gym run -n s -- bash -ec "$1"
}

# gives_the_same SCRIPT EXPECTED: it prints this inside, and then on the host.
# shellcheck disable=SC2154 # bats's `run` sets $output and $stderr.
gives_the_same() {
    run -0 --separate-stderr in_gym "$1"
    assert_equal "$output" "$2"
    refute_contains "$stderr" Refused
    run -0 --separate-stderr on_host "$1"
    assert_equal "$output" "$2"
}
