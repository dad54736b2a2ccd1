# Fixtures for the tests of settings, and of what the sandbox shows.

# shellcheck shell=bash

# The machine's own toolchains must not stand in for the tests'.
unset NVM_DIR FNM_DIR PYENV_ROOT CARGO_HOME RUSTUP_HOME GOPATH GOROOT MISE_DATA_DIR ASDF_DATA_DIR

# put FILE LINE...: makes the folders above it too.
put() {
    mkdir -p "$(dirname "$1")"
    printf '%s\n' "${@:2}" >"$1"
}

# program FILE SCRIPT
program() {
    put "$1" '#!/bin/sh -e' "$2"
    chmod +x "$1"
}

# settings LINE...: the user's own gym.ini.
settings() {
    put "$XDG_CONFIG_HOME/gym/gym.ini" "$@"
}

# on_machine SETUP COMMAND...: COMMAND, after SETUP has changed a private copy of the mounts.
on_machine() {
    unshare --map-root-user --mount bash -ec "$1"'; exec "$@"' - "${@:2}"
}
