#!/usr/bin/env bats
# The toolchains and caches that the settings know, and the `path` setting.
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

@test "sources that are written beside Go's cache are work, and the cache is none" {
    mkdir ~/go
    for GOPATH in ~/go ~/not-yet; do
        export GOPATH
        run -0 gym run -- sh -c 'mkdir -p $GOPATH/pkg/mod; touch $GOPATH/pkg/mod/x'
        refute_contains "$output" "Written outside"
        run -0 gym run -- sh -c 'mkdir -p $GOPATH/src; echo work >$GOPATH/src/main.go'
        assert_contains "$output" "Written outside"
    done
}

@test "go comes with its module cache and without the user's sources" {
    program ~/go/bin/tool true
    put ~/go/pkg/mod/module cached
    put ~/go/src/private/main.go ''
    PATH=~/go/bin:$PATH run -0 inside 'touch ~/go/pkg/mod/lock; ls ~/go'
    assert_equal "${lines[*]}" "bin pkg"
}

@test "a manager's program on PATH brings its directories" {
    program ~/.local/bin/mise true
    put ~/.local/share/mise/installs/x ''
    put ~/.local/share/private/x ''
    PATH=~/.local/bin:$PATH run -0 inside 'mise; ls ~/.local/share ~/.local/share/mise'
    assert_contains "$output" installs
    refute_contains "$output" private
}

@test "HOME itself or a relative entry on PATH shows nothing" {
    program ~/private true
    program ~/.nvm/bin/tool true
    put ~/.tool-versions 'node 22'
    ln -s ~ ~/.pyenv
    ln -s ~/.nvm/bin planted
    PATH=~:~/.pyenv/bin:planted:$PWD/planted:../home/.nvm/bin:.::$PATH GOPATH=~ NVM_DIR=~ \
        JAVA_HOME=/ PYTHONPATH=~:$SCRATCH:~/.local/share run -0 inside 'find ~ -type f'
    assert_equal "$output" ""
}

@test "caches come in without their tool on PATH, and without its logins" {
    local caches=(.npm/_cacache .cache/node/corepack .yarn/berry/cache .m2/repository .gradle/caches
        .cache/ms-playwright .cache/uv go/pkg/mod .cache/huggingface/hub .cargo/registry)
    for cache in "${caches[@]}"; do put ~/"$cache"/package/test.pem 'PRIVATE KEY cached'; done
    put ~/.cache/huggingface/token s3cr3t
    put ~/.gradle/gradle.properties pw=s3cr3t
    put ~/.npm/.npmrc s3cr3t
    put ~/.cargo/git/db/crate/config '[remote "origin"]' 'url = https://me:s3cr3t@host/crate'
    put ~/.cargo/git/db/crate/FETCH_HEAD 'abc https://me:s3cr3t@host/crate'
    before=$(tree_state ~/.npm; tree_state ~/go)
    run -0 inside "cd; for cache in ${caches[*]}; do
        grep -q cached \$cache/package/test.pem; echo new >\$cache/package/new; done
        find . -type f -exec cat {} +" -n work
    refute_contains "$output" s3cr3t
    assert_contains "$output" host/crate
    assert_equal "$(tree_state ~/.npm; tree_state ~/go)" "$before"
    assert_equal "$(gym status -n work --json | jq -c .outside)" "[]"
}

@test "settings come in without their logins, with the caches that they name" {
    put "$SCRATCH/npm/entry" cached
    put "$SCRATCH/maven/entry" cached
    put ~/.npmrc "cache=$SCRATCH/npm" '//host/:_authToken=s3cr3t' '# old: s3cr3t' \
        'registry=https://host/s3cr3t0123456789abcdefgh/'
    put ~/.yarnrc.yml 'npmAuthToken: >' '  s3cr3t' 'npmRegistryServer: https://me:s3cr3t@host/'
    put ~/.m2/settings.xml "<settings><localRepository>$SCRATCH/maven</localRepository><servers>" \
        '<server><password>s3cr3t</password></server></servers><mirrors><mirror><id>ours</id>' \
        '<url>https://me:s3cr3t@host/</url></mirror></mirrors></settings>'
    run -0 inside "cat ~/.npmrc ~/.yarnrc.yml ~/.m2/settings.xml; echo fund=false >>~/.npmrc
        grep -q cached $SCRATCH/npm/entry; echo new >>$SCRATCH/maven/entry"
    refute_contains "$output" s3cr3t
    assert_contains "$output" "npmRegistryServer: https://host/"
    assert_contains "$output" "<id>ours</id>"
    assert_file "$SCRATCH/maven/entry" cached
    refute grep -q fund ~/.npmrc
    put ~/.npmrc 'registry=https://host/s3cr3t0123456789abcdefgh/'
    npm_config_registry=https://host/s3cr3t0123456789abcdefgh/ run -0 inside 'test ! -e ~/.npmrc; env'
    refute_contains "$output" s3cr3t
}

@test "HOME and the XDG variables are as on the host" {
    put "$SCRATCH/cache/pip/entry" cached
    put "$SCRATCH/cache/private/entry" private
    ln -s home "$SCRATCH/alias"
    unset XDG_DATA_HOME
    export XDG_CACHE_HOME=$SCRATCH/cache HOME=$SCRATCH/alias
    inside 'echo new >$XDG_CACHE_HOME/new' -n work
    run -0 inside 'echo $HOME ${XDG_DATA_HOME-unset}; cd $XDG_CACHE_HOME; pwd; ls; cat pip/*' -n work
    assert_equal "${lines[*]}" "$SCRATCH/alias unset $SCRATCH/cache new pip cached"
}

@test "pnpm is told the store that it uses on the host, unless its settings name one" {
    echo '{}' >package.json
    run -0 inside 'cat ~/.config/pnpm/{rc,config.yaml}'
    assert_equal "${lines[*]}" \
        "store-dir=\"$XDG_DATA_HOME/pnpm/store\" storeDir: \"$XDG_DATA_HOME/pnpm/store\""
    put ~/.config/pnpm/config.yaml "storeDir: $SCRATCH/store"
    run -0 inside "touch $SCRATCH/store/new; cat ~/.config/pnpm/config.yaml"
    assert_equal "$output" "storeDir: $SCRATCH/store"
}

@test "a classic snap's programs run without snapd" {
    local top=$SCRATCH/snap
    program "$SCRATCH/usr/snap" 'echo snapd'
    program "$top/node/7/bin/npm" 'echo npm'
    put "$top/node/7/meta/snap.yaml" 'name: node' 'apps:' '  node:' '    command: bin/node' '  npm:' \
        '    command: bin/npm' 'confinement: classic'
    mkdir "$top/bin"
    ln -s 7 "$top/node/current"
    ln -s "$SCRATCH/usr/snap" "$top/bin/node.npm"
    ln -s node.npm "$top/bin/npm"
    PATH=$top/bin:$PATH run -0 inside 'npm; node.npm'
    assert_equal "${lines[*]}" "npm npm"
}

@test "a toolchain uncovers neither the project nor gym's state" {
    program "$SCRATCH/tools/bin/tool" true
    mkdir "$SCRATCH/tools/app"
    cd "$SCRATCH/tools/app"
    echo real >a
    export NVM_DIR=$SCRATCH/tools PATH=$SCRATCH/tools/bin:$PATH
    run -0 inside 'tool; echo view >a; cat $NVM_DIR/app/a'
    assert_equal "$output" view
    XDG_STATE_HOME=$SCRATCH/tools/state inside 'tool; test ! -e ../state/gym'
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
    run -0 inside 'mine; ls ~; test ! -w ~/bin; echo "$PATH"'
    assert_equal "${lines[0]} ${lines[1]}" "mine bin"
    assert_contains "${lines[2]}." ":$HOME/bin:node_modules/.bin."
}

@test "path cannot show HOME or gym's state" {
    settings '[sandbox]' 'path = ~'
    refused "gym.ini:2: path ~ would show all of your home" -- true
    settings '[sandbox]' "path = $SESSIONS"
    refused "gym's state" -- true
}
