#!/usr/bin/env bats
# Toolchains on the user's PATH, and the `path` setting.
# shellcheck disable=SC2016,SC2030,SC2031 # The sandbox expands the scripts; each test has its PATH.

bats_load_library run.bash

@test "a version manager on PATH works, read-only, and nothing beside it shows" {
    program ~/.nvm/versions/node/v22/bin/tool '. "$NVM_DIR/lib"'
    put ~/.nvm/lib 'echo from nvm'
    put ~/.pyenv/versions/3/bin/unused ''
    put ~/notes private
    export PATH=~/.nvm/versions/node/v22/bin:$PATH NVM_DIR=~/.nvm PYENV_ROOT=~/.pyenv
    run -0 inside 'tool; ls -A ~; test ! -w ~/.nvm; echo ${PYENV_ROOT-unset}'
    assert_equal "${lines[*]}" "from nvm .nvm unset"
}

@test "cargo brings rustup, and writes its caches and locks without touching the host" {
    program ~/.cargo/bin/cargo 'cat ~/.rustup/settings.toml ~/.cargo/registry/crate
        touch ~/.cargo/.package-cache; echo new >~/.cargo/registry/crate; echo $RUSTUP_TOOLCHAIN'
    put ~/.rustup/settings.toml stable
    put ~/.cargo/registry/crate cached
    before=$(tree_state ~/.cargo)
    PATH=~/.cargo/bin:$PATH RUSTUP_TOOLCHAIN=nightly run -0 inside 'cargo; test ! -w ~/.cargo/bin'
    assert_equal "${lines[*]}" "stable cached nightly"
    assert_equal "$(tree_state ~/.cargo)" "$before"
}

@test "a writable bind of a toolchain keeps what is written to its cache" {
    program ~/.cargo/bin/cargo 'echo new >~/.cargo/registry/crate'
    mkdir ~/.cargo/registry
    settings '[sandbox]' 'bind_rw = ~/.cargo'
    PATH=~/.cargo/bin:$PATH inside cargo
    assert_file ~/.cargo/registry/crate new
}

@test "a toolchain's credentials stay on the host, and its other settings come in" {
    program ~/.cargo/bin/cargo true
    program ~/.nvm/versions/node/v22/bin/node true
    put ~/.cargo/credentials.toml 'token = "s3cr3t"'
    put ~/.nvm/versions/node/v22/etc/npmrc '_authToken=s3cr3t'
    put ~/.cargo/config.toml '[registry]' 'token = "s3cr3t"' '[env]' 'ANY = "s3cr3t"' '[http]' \
        'proxy = "http://me:s3cr3t@proxy"' '[build]' 'jobs = 2'
    put ~/.cargo/config 'key = """' s3cr3t '"""'
    export PATH=~/.cargo/bin:~/.nvm/versions/node/v22/bin:$PATH
    run -0 inside 'test ! -e ~/.cargo/credentials.toml; find ~ -type f -exec cat {} +'
    refute_contains "$output" s3cr3t
    assert_contains "$output" $'[build]\njobs = 2'
}

@test "a variable moves a toolchain, and so does a symlink" {
    program "$SCRATCH/rust [1]/bin/cargo" 'touch "$CARGO_HOME/lock"; ls "$CARGO_HOME"'
    put "$SCRATCH/rust [1]/credentials" s3cr3t
    program "$SCRATCH/disk [2]/shims/snake" 'echo hiss; cat ~/.pyenv/pip.conf'
    put "$SCRATCH/disk [2]/pip.conf" s3cr3t
    ln -s "$SCRATCH/disk [2]" ~/.pyenv
    export CARGO_HOME="$SCRATCH/rust [1]"
    PATH=$CARGO_HOME/bin:~/.pyenv/shims:$PATH run -0 inside 'cargo; snake'
    assert_equal "${lines[*]}" "bin lock hiss"
}

@test "a PATH entry that is a link into a toolchain works" {
    program ~/.local/share/fnm/node-versions/v22/installation/bin/tool 'echo found'
    ln -s ~/.local/share/fnm/node-versions/v22/installation "$XDG_RUNTIME_DIR/shell"
    PATH=$XDG_RUNTIME_DIR/shell/bin:$PATH run -0 inside tool
    assert_equal "$output" found
}

@test "go comes with its module cache and without the user's sources" {
    program ~/go/bin/tool true
    put ~/go/pkg/mod/module cached
    put ~/go/src/private/main.go ''
    PATH=~/go/bin:$PATH run -0 inside 'touch ~/go/pkg/mod/lock; ls ~/go'
    assert_equal "${lines[*]}" "bin pkg"
}

@test "a program in a shared folder comes alone" {
    program ~/.local/bin/mise true
    program ~/.local/bin/private true
    put ~/.local/share/mise/installs/x ''
    PATH=~/.local/bin:$PATH run -0 inside 'mise; ls ~/.local/bin; ls ~/.local/share/mise'
    assert_equal "${lines[*]}" "mise installs"
}

@test "HOME itself, ~/bin or a relative entry on PATH shows nothing" {
    program ~/bin/private true
    program ~/.nvm/bin/tool true
    put ~/.tool-versions 'node 22'
    ln -s ~ ~/.pyenv
    ln -s ~/.nvm/bin planted
    PATH=~:~/bin:~/.pyenv/bin:planted:../home/.nvm/bin:.::$PATH GOPATH=~ NVM_DIR=~ JAVA_HOME=/ \
        run -0 inside 'ls -A ~'
    assert_equal "$output" ""
}

@test "a toolchain uncovers neither the project nor gym's state" {
    program "$SCRATCH/tools/bin/tool" true
    mkdir "$SCRATCH/tools/app"
    cd "$SCRATCH/tools/app"
    echo real >a
    export NVM_DIR=$SCRATCH/tools PATH=$SCRATCH/tools/bin:$PATH XDG_STATE_HOME=$SCRATCH/tools/state
    run -0 inside 'tool; echo view >a; cat $NVM_DIR/app/a; ls -A $NVM_DIR/state/gym'
    assert_equal "$output" view
    assert_file a real
}

@test "the user can add a toolchain, and a pattern brings only what PATH leads into" {
    program ~/kits/one/bin/tool 'cat ~/kits/one/data'
    put ~/kits/one/data ready
    put ~/kits/two/data private
    settings '[toolchains]' 'folders = ~/kits/*'
    PATH=~/kits/one/bin:$PATH run -0 inside 'tool; ls ~/kits'
    assert_equal "${lines[*]}" "ready one"
}

@test "path adds a folder to the end of PATH, and shows it alone" {
    program ~/bin/mine 'echo mine'
    put ~/notes private
    settings '[sandbox]' 'path = ~/bin' 'path = node_modules/.bin'
    run -0 inside 'mine; ls -A ~; test ! -w ~/bin; echo "$PATH"'
    assert_equal "${lines[0]} ${lines[1]}" "mine bin"
    assert_contains "${lines[2]}." ":$HOME/bin:node_modules/.bin."
}

@test "path cannot show HOME or gym's state" {
    settings '[sandbox]' 'path = ~'
    refused "gym.ini:2: path ~ would show all of your home" -- true
    settings '[sandbox]' "path = $SESSIONS"
    refused "gym's state" -- true
}
