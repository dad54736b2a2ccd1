#!/usr/bin/env bats
# The general rule: what PATH and the languages' variables lead to; and what is said of the rest.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # The sandbox expands the scripts; bats sets $stderr.

bats_load_library run.bash

TOKEN=ghp_$(printf 'a1B2%.0s' {1..9})

# python_at PREFIX: an installation that prints its standard library.
python_at() {
    program "$1/bin/python3.12" "cat '$1/lib/python3.12/os.py'"
    put "$1/lib/python3.12/os.py" library
    ln -s python3.12 "$1/bin/python3"
}

# venv_at DIR PREFIX
venv_at() {
    put "$1/pyvenv.cfg" "home = $2/bin"
    mkdir -p "$1/bin"
    ln -s "$2/bin/python3" "$1/bin/python3"
    ln -s python3 "$1/bin/python"
}

@test "a directory on PATH comes in read-only, with its prefix and nothing beside that" {
    program "$SCRATCH/x/bin/tool" 'cd "${0%/*}/.."; cat lib/a share/x/b libexec/c; ls'
    put "$SCRATCH/x/lib/a" a
    put "$SCRATCH/x/share/x/b" b
    put "$SCRATCH/x/libexec/c" c
    put "$SCRATCH/x/private/d" d
    program ~/scripts/mine 'echo mine'
    PATH=$SCRATCH/x/bin:~/scripts:$PATH run -0 inside "tool; mine
        test ! -w ~/scripts/mine -a ! -w $SCRATCH/x/lib"
    assert_equal "${lines[*]}" "a b c bin lib libexec share mine"
}

@test "a tool of pipx's comes with its environment and that one's Python" {
    local venv=~/.local/share/pipx/venvs/tool
    python_at "$SCRATCH/python"
    venv_at "$venv" "$SCRATCH/python"
    put "$venv/bin/tool" "#!$venv/bin/python"
    put "$venv/bin/long" '#!/bin/sh' "'''exec' \"$venv/bin/python\" \"\$0\" \"\$@\""
    chmod +x "$venv"/bin/{tool,long}
    put ~/.local/share/private/x ''
    mkdir ~/.local/bin
    ln -s ../share/pipx/venvs/tool/bin/tool ~/.local/bin/tool
    cp "$venv/bin/long" ~/.local/bin/long
    PATH=~/.local/bin:$PATH run -0 inside 'tool; long; ls ~/.local/share'
    assert_equal "${lines[*]}" "library library pipx"
}

@test "a program that a symlink leads to comes alone, unless it is part of a package" {
    program ~/notes/alone 'ls ~/notes'
    put ~/notes/private ''
    program ~/lib/node_modules/cli/cli.js 'cat ~/lib/node_modules/needed/index.js'
    put ~/lib/node_modules/needed/index.js needed
    mkdir "$SCRATCH/links"
    ln -s ~/notes/alone ~/lib/node_modules/cli/cli.js "$SCRATCH/links"
    PATH=$SCRATCH/links:$PATH run -0 inside 'alone; cli.js'
    assert_equal "${lines[*]}" "alone needed"
}

@test "no login and no file with a credential comes with a tool" {
    program ~/bin/tool 'echo works'
    program ~/bin/deploy "curl -H 'Authorization: $TOKEN' # s3cr3t"
    program ~/bin/push 'git push https://me:s3cr3t@host/x'
    program ~/elsewhere/linked "echo $TOKEN s3cr3t"
    program ~/.ssh/id_rsa s3cr3t
    program ~/.ssh/bin/helper s3cr3t
    put ~/notes s3cr3t
    put ~/bin/.env s3cr3t
    put ~/src/deep/er/.env s3cr3t
    put ~/src/deep/er/config.py "key = '$TOKEN' # s3cr3t"
    put ~/src/.git/config s3cr3t
    put ~/src/conf/settings.xml '<password>s3cr3t</password>'
    put ~/src/module.py works
    ln -s ~/.ssh/id_rsa ~/.ssh ~/notes ~/elsewhere/linked ~/bin
    PATH=~/bin:~/.ssh/bin:$PATH PYTHONPATH=~/src run -0 inside 'tool; cat ~/src/module.py
        grep -Rs s3cr3t ~ || true'
    assert_equal "${lines[*]}" "works works"
    PATH=~/bin:$PATH run -127 gym run -- deploy
    assert_contains "$output" "hold a credential: $HOME/bin/deploy"
}

@test "a password that a script or a tool's own settings spell out stays on the host" {
    program ~/bin/backup 'export RESTIC_PASSWORD=s3cr3t; restic'
    program ~/bin/db 'mysql -u root -ps3cr3t'
    program ~/bin/get 'curl -s -u me:s3cr3t https://host'
    program ~/bin/post "curl -H 'Authorization: Bearer s3cr3t-0123456789ab'"
    program ~/bin/asks 'TOKEN=$(pass show x); PASSWORD="$1"; mysql -p"$PASSWORD"; echo works'
    put ~/.tool/auth.json '{"access_token": "s3cr3t-0123"}'
    put ~/.tool/token s3cr3t
    put ~/.tool/config/secrets.yml 'password: s3cr3t-0123'
    put ~/.conan2/profiles/default '[buildenv]' 'REMOTE_PASSWORD=s3cr3t'
    put ~/.local/share/virtualenvs/other/bin/postactivate 'export SECRET_KEY=s3cr3t'
    put ~/miniconda3/envs/other/conda-meta/state '{"env_vars": {"ANY": "s3cr3t"}}'
    program ~/miniconda3/bin/conda true
    put ~/.npm/_logs/debug.log 'argv "--otp" "s3cr3t"'
    PATH=~/bin:~/.tool:~/miniconda3/bin:$PATH run -0 inside 'grep -Rs s3cr3t ~ || true
        tail -c 6 ~/bin/asks; cat ~/miniconda3/envs/other/conda-meta/state; mkdir ~/.npm/_logs'
    assert_equal "${lines[*]}" "works {}"
}

@test "the copy of a tool's settings has no login of any form, and stays well-formed" {
    put ~/.bundle/config --- 'BUNDLE_GEMS__EXAMPLE__COM: "me:s3cr3t"' 'BUNDLE_PATH: "vendor"'
    put ~/.cargo/config.toml '[registry]' 'credential-provider = [' '"s3cr3t"' ']' '[build]' 'jobs = 2'
    put ~/.config/pip/pip.conf '[global]' 'extra-index-url =' '  https://a/s3cr3tAbCdEfGh12/simple' \
        '  https://b/s3cr3t-xYz_9Qw8eR/me/' '  https://c/Team2-Packages-Release/simple'
    run -0 inside 'cat ~/.bundle/config ~/.cargo/config.toml ~/.config/pip/pip.conf'
    assert_equal "${lines[*]}" '--- BUNDLE_PATH: "vendor" [registry] [build] jobs = 2 [global] '\
'extra-index-url =   https://c/Team2-Packages-Release/simple'
}

@test "cargo's shared target directory comes in, and keeps its writes in the session" {
    put ~/targets/old built
    put ~/.cargo/config.toml '[build]' "target-dir = \"$HOME/targets\""
    run -0 inside 'touch ~/targets/new; cat ~/targets/old'
    assert_equal "$output" built
    [[ ! -e ~/targets/new ]]
}

@test "a variable stays out if its name, or a name in it, is a credential's" {
    CMAKE_API_TOKEN=s3cr3t MAVEN_OPTS=-Dgpg.passphrase=s3cr3t JAVA_OPTS=-Ddb.pass=s3cr3t \
        CMAKE_ARGS=-DPASSWORD:STRING=s3cr3t NODE_OPTIONS='--token s3cr3t' \
        PYTHONPATH=/auth:/key run -0 inside env
    refute_contains "$output" s3cr3t
    assert_contains "$output" PYTHONPATH=/auth:/key
}

@test "an unpacked release comes whole, and a work tree does not" {
    for prefix in ~/maven-3.9 ~/dotfiles; do
        program "$prefix/bin/tool" true
        put "$prefix/LICENSE" ''
        put "$prefix/boot/x.jar" ''
    done
    mkdir ~/dotfiles/.git
    PATH=~/maven-3.9/bin:~/dotfiles/bin:$PATH run -0 inside 'cd; echo */*'
    assert_equal "$output" "dotfiles/bin maven-3.9/LICENSE maven-3.9/bin maven-3.9/boot"
}

@test "the languages' variables are passed on without credentials, and bring what they name" {
    put "$SCRATCH/jdk/release" jdk
    program "$SCRATCH/jdk/bin/java" true
    put "$SCRATCH/sdk/lib/pkgconfig/x.pc" ''
    put "$SCRATCH/sdk/include/x.h" header
    put "$SCRATCH/flag/y.h" flag
    put "$SCRATCH/a b/z.pm" module
    program "$SCRATCH/cc" 'echo compiler'
    export JAVA_HOME=$SCRATCH/jdk PKG_CONFIG_PATH=/nowhere:$SCRATCH/sdk/lib/pkgconfig \
        CFLAGS="-O2 -I$SCRATCH/flag" PERL5LIB="$SCRATCH/a b" CC=$SCRATCH/cc NIX_LDFLAGS=-lx \
        GOPROXY=https://me:s3cr3t@host/go,direct JAVA_OPTS=-Dpassword=s3cr3t LDFLAGS=$TOKEN
    run -0 inside 'cd "$JAVA_HOME/.."; cat jdk/release sdk/include/x.h flag/y.h "$PERL5LIB"/*; $CC
        echo $NIX_LDFLAGS $GOPROXY ${JAVA_OPTS-unset} ${LDFLAGS-unset}'
    assert_equal "${lines[*]}" "jdk header flag module compiler -lx https://host/go,direct unset unset"
}

@test "the project's virtual environment finds its Python, active or not" {
    python_at ~/.pyenv/versions/3.12
    python_at ~/.local/share/uv/python/cpython
    python_at "$SCRATCH/python"
    venv_at .venv ~/.pyenv/versions/3.12
    venv_at backend/.venv ~/.local/share/uv/python/cpython
    venv_at deep/er/env "$SCRATCH/python"
    PATH=$PWD/deep/er/env/bin:$PATH run -0 inside '.venv/bin/python; backend/.venv/bin/python; python'
    assert_equal "${lines[*]}" "library library library"
}

@test "what the project or a writable bind holds pulls in nothing else" {
    program ~/private/bin/python3 'echo s3cr3t'
    put ~/private/lib/data s3cr3t
    venv_at .venv ~/private
    mkdir -p node_modules/.bin ~/shared
    ln -s ~/private/bin/python3 node_modules/.bin/tool
    ln -s ~/private/bin/python3 ~/shared/tool
    ln -s ~/private/bin linked
    ln -s ~/private cache
    mkdir ~/bin
    ln -s "$PWD/node_modules/.bin/tool" ~/bin/tool
    PATH=$PWD/node_modules/.bin:$PWD/.venv/bin:$PWD/linked:~/shared:~/bin:$PATH GOCACHE=$PWD/cache \
        VIRTUAL_ENV=$PWD/.venv PYTHONPATH=$PWD/cache/lib run -0 inside 'ls ~' --bind-rw ~/shared
    assert_equal "${lines[*]}" "bin shared"
}

@test "a command that joins brings its own tools" {
    program ~/bin/tool 'echo works'
    start_run 'echo ready; sleep 600 & wait' -n work
    PATH=~/bin:$PATH run -0 inside tool -n work
    assert_contains "$output" works
    kill "$GYM_PID"
    finish 143
}

@test "the user's name, shell, editor and terminal are known, and lscpu works" {
    need_command lscpu
    mkdir -p ~/.terminfo/x "$SCRATCH/kitty/x"
    cp "$(find /{lib,usr/share}/terminfo/ -name vt100 | head -1)" ~/.terminfo/x/xterm-own
    cp ~/.terminfo/x/xterm-own "$SCRATCH/kitty/x/xterm-kitty"
    program ~/editor 'echo edits'
    TERM=xterm-own EDITOR="$HOME/editor -w" SHELL=/no/such run -0 inside 'tput cols; $EDITOR
        $SHELL -c "echo $USER"; lscpu >/dev/null' </dev/null
    assert_equal "${lines[*]}" "80 edits $(id -un 2>/dev/null || echo user)"
    TERM=xterm-kitty TERMINFO=$SCRATCH/kitty EDITOR='code --wait' inside 'tput cols
        test "$EDITOR" != "code --wait"; command -v $EDITOR'
}

@test "a git with another prefix has the user's identity" {
    need_conda_tools
    PATH=$CONDA_TOOLS/bin:$PATH run -0 inside 'command -v git; git config user.email'
    assert_equal "${lines[*]}" "$CONDA_TOOLS/bin/git tester@example.org"
}

@test "a failed command's summary names what the host has, and the flag brings it" {
    need_isolation
    far=$(mktemp -d /mnt/XXXX)
    put ~/.config/tool/settings theirs
    put "$SCRATCH/sibling/lib" theirs
    put "$far/named" theirs
    put "$far/linked" theirs
    ln -s "$far/linked" link
    put script 'cat ~/.config/tool/settings ../sibling/lib link "$1" ~/nowhere'
    run -1 --separate-stderr gym run -- sh script "$far/named"
    flags=$(grep -e --bind-ro <<<"$stderr")
    assert_equal "$(xargs <<<"$flags")" "--bind-ro $far/linked --bind-ro $far/named \
--bind-ro $HOME/.config/tool --bind-ro $SCRATCH/sibling"
    # shellcheck disable=SC2086 # The flags are words.
    run -1 --separate-stderr gym run $flags -- sh script "$far/named"
    assert_equal "${lines[*]}" "theirs theirs theirs theirs"
    refute_contains "$stderr" Missing
}

@test "the summary names what a wrapper, a script or a Makefile lacked, and no stream" {
    need_isolation
    need_command make
    far=$(mktemp -d /mnt/XXXX)
    put "$far/data" theirs
    program ~/bin/wrapper "exec cat $far/data"
    put script "cat $far/data"
    put Makefile all: $'\t'"cat $far/data"
    for command in wrapper 'sh script' make; do
        # shellcheck disable=SC2086 # The command is words.
        PATH=~/bin:$PATH run gym run -- $command
        assert_contains "$output" "--bind-ro $far/data"
    done
    gym run -- sh -c 'echo >/dev/stderr; false' 2>"$far/log" || true
    refute_contains "$(<"$far/log")" Missing
}

@test "the summary names what an agent's failed command lacked" {
    put ~/data theirs
    program "$SCRATCH/opencode" '[ "$1" != --version ] || exec echo 1.19.5
        /.gym/gymsh -c "cat ~/data" || true'
    OPENCODE_BIN=$SCRATCH/opencode run -0 gym run prompt </dev/null
    assert_contains "$output" "--bind-ro $HOME/data"
}

@test "the summary is silent after a success, and suggests no login" {
    put ~/data theirs
    put ~/.ssh/config ''
    put ~/.netrc s3cr3t
    put ~/.bashrc ''
    put ~/.config/cloud/settings 'token = s3cr3t'
    put ~/.mozilla/firefox/profile/logins.json s3cr3t
    put ~/.config/chromium/Default/Network/Cookies s3cr3t
    run -1 gym run -- cat ~/.mozilla ~/.config/chromium
    refute_contains "$output" Missing
    run -0 gym run -- sh -c 'cat ~/data; true'
    refute_contains "$output" Missing
    run -1 gym run -- sh -c 'cd; cat .ssh/config .netrc .bashrc .config/cloud/settings .local/state/gym'
    refute_contains "$output" Missing
}
