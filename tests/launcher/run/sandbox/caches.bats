#!/usr/bin/env bats
# What is written to the host's package caches and to opencode's folders.
# shellcheck disable=SC2016 # The sandbox expands the dollars.

bats_load_library run.bash

with_cargo() {
    mkdir -p ~/.cargo/bin
    put ~/.cargo/registry/index old
    put ~/.cargo/registry/crate theirs
    PATH=~/.cargo/bin:$PATH
}

@test "what is written to a cache is there on resume, in either mode, and not on the host" {
    with_cargo
    before=$(tree_state ~/.cargo)
    for modes in process-directory directory-process; do
        inside 'cd ~/.cargo/registry; echo new >index; mkdir -p src/a; echo a | tee src/a/a gone
            chmod -R a-w src; rm crate' -n $modes --mode ${modes%-*}
        inside 'rm ~/.cargo/registry/gone' -n $modes --mode ${modes#*-}
        run -0 inside 'cd ~/.cargo/registry; cat index src/a/a; ls' -n $modes --mode process
        assert_equal "$(xargs <<<"$output")" "new a index src"
    done
    assert_equal "$(tree_state ~/.cargo)" "$before"
}

@test "a kill of gym loses no write to a cache, even if TMPDIR is emptied" {
    with_cargo
    for mode in process directory; do
        start_run "echo $mode | tee ~/notes >~/.cargo/registry/index; echo ready; sleep 600" \
            -n $mode --mode $mode
        assert_file "$SESSIONS/$mode/kept/home/upper/notes" $mode
        assert_file "$SESSIONS/$mode/kept/home/upper/.cargo/registry/index" $mode
        kill -KILL "$GYM_PID" $(pgrep -P "$GYM_PID" -x init)
        finish 137
        wait_until inside "grep -qx $mode ~/.cargo/registry/index" -n $mode
    done
}

@test "a cache that the host gets later shows in the directory that the session made" {
    inside 'mkdir -p ~/.cargo/registry; echo mine >~/.cargo/registry/own' -n work
    with_cargo
    run -0 inside 'cat ~/.cargo/registry/{own,crate}' -n work
    assert_equal "${lines[*]}" "mine theirs"
}

@test "a cache outside HOME counts in HOME's quota, and its files are no work" {
    program "$SCRATCH/rust/bin/cargo" true
    put "$SCRATCH/rust/registry/crate" theirs
    export CARGO_HOME=$SCRATCH/rust PATH=$SCRATCH/rust/bin:$PATH
    for mode in process directory; do
        inside 'head -c 600K /dev/zero >$CARGO_HOME/registry/a' -n $mode --mode $mode --max-disk 1M
        run -1 gym run -n $mode --mode $mode -- bash -c 'cat $CARGO_HOME/registry/crate
            head -c 600K /dev/zero >~/.b; echo more >$CARGO_HOME/registry/c'
        assert_contains "$output" theirs
        assert_contains "$output" "refused a write to"
        assert_equal "$(gym status -n $mode --json | jq -c .outside)" "[]"
    done
    assert_missing "$CARGO_HOME/registry/a"
}

@test "a mount inside a cache shows" {
    with_cargo
    mkdir ~/.cargo/registry/volume
    run -0 in_namespace "mount -t tmpfs none ~/.cargo/registry/volume
        echo mounted >~/.cargo/registry/volume/a" \
        gym run -q -- sh -ec 'cd ~/.cargo/registry/volume; echo new >b; cat a b'
    assert_equal "${lines[*]}" "mounted new"
}

@test "renaming a cache uncovers nothing that a mount hides in it" {
    with_cargo
    mkdir ~/.cargo/registry/app
    cd ~/.cargo/registry/app
    echo TOKEN=s3cr3t >.env
    inside 'cd; mv .cargo moved' -n work
    run -0 inside 'find ~/moved -type f' -n work
    assert_equal "$(sort <<<"$output" | xargs)" "$HOME/moved/registry/crate $HOME/moved/registry/index"
}

@test "an unnamed run that wrote only to a cache goes to the trash" {
    with_cargo
    run -0 gym run -- true
    assert_equal "$output" "No changes."
    run -0 gym run -- sh -c 'echo new >~/.cargo/registry/index'
    assert_no_session
    [[ $output =~ restore\ -n\ ([^\`]+) ]]
    gym restore -n "${BASH_REMATCH[1]}"
    inside 'grep -q new ~/.cargo/registry/index' -n "${BASH_REMATCH[1]}"
}

@test "the quota counts what earlier runs wrote" {
    with_cargo
    settings '[limits]' 'max_disk_usage = 1M'
    for mode in process directory; do
        inside 'head -c 600K /dev/zero >~/.cargo/registry/a' -n $mode --mode $mode
        run -1 inside 'head -c 600K /dev/zero >~/.cargo/registry/b' -n $mode --mode $mode
        inside 'cd ~/.cargo/registry; rm a; head -c 600K /dev/zero >b' -n $mode --mode $mode
    done
}

@test "commands that run side by side keep each other's files" {
    with_cargo
    inside 'echo 0 >~/.cargo/registry/index' -n work
    start_run 'echo 1 >~/.cargo/registry/first; echo ready; sleep 600 & wait' -n work
    inside 'echo 2 | tee ~/.cargo/registry/{second,index}' -n work
    kill "$GYM_PID"
    finish 143
    run -0 inside 'cat ~/.cargo/registry/{first,second,index}' -n work
    assert_equal "$output" $'1\n2\n2'
}

@test "a saved symlink does not lead a later mount elsewhere" {
    with_cargo
    put "$SCRATCH/tool/file" theirs
    inside 'ln -s /tmp ~/.cargo/registry/a' -n work
    inside 'test -f ~/.cargo/registry/a/tool/file -a ! -e /tmp/tool' -n work \
        --bind-ro "$SCRATCH/tool:~/.cargo/registry/a/tool"
    inside 'test -L ~/.cargo/registry/a.moved-1' -n work
}

@test "what is written to opencode's config folder is kept, but no copy of a key" {
    local config=$XDG_CONFIG_HOME/opencode
    put "$config/AGENTS.md" old
    put "$config/opencode.json" '{"key": "marker"}'
    put ~/dotfiles/key marker
    ln -s ~/dotfiles/key "$config/key"
    for mode in process directory; do
        as_opencode 'cd ~/.config/opencode; echo new >>AGENTS.md; echo >>opencode.json' \
            -n $mode --mode $mode
        as_opencode 'cd ~/.config/opencode; grep -q new AGENTS.md; grep -q marker key' \
            -n $mode --mode $mode
    done
    put "$config/opencode.bwrap.json" '{"key": "marker"}'
    as_opencode true -n directory --mode directory
    refute grep -r marker "$SESSIONS"
    assert_file "$config/AGENTS.md" old
}

@test "what is written to opencode's config folder is kept where the host has no such folder" {
    as_opencode 'mkdir -p ~/.config/opencode; echo new >~/.config/opencode/AGENTS.md' -n work
    as_opencode 'grep -q new ~/.config/opencode/AGENTS.md' -n work
}
