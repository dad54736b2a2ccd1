#!/usr/bin/env bats
# The modes without namespaces: directory and none. every_backend.bats has what all modes share.
# shellcheck disable=SC2016 # The command expands the scripts.

bats_load_library run.bash

# in_directory SCRIPT [OPTION...]: without gym's warning.
in_directory() {
    inside "$1" --mode directory "${@:2}" 2> >(grep -v 'directory mode:' >&2)
}

# A child that leaves the command's session and ignores TERM. Its number goes to $SCRATCH/child.
detach() {
    echo "setsid bash -c 'trap \"\" TERM; echo \$\$ >$SCRATCH/child; exec sleep 600' &>/dev/null &
        until test -s $SCRATCH/child; do sleep 0.01; done"
}

child_is_gone() {
    is_gone "$(<"$SCRATCH/child")"
}

@test "directory: the command starts in a view, and gym says what stays reachable" {
    mkdir sub
    run -0 --separate-stderr gym run --mode directory -n work -C sub -- \
        bash -c 'pwd; readlink /proc/self/ns/{user,mnt,pid,net}'
    [[ ${lines[0]} == "$TMPDIR/gym-$UID/"*/project/sub ]]
    assert_equal "${lines[*]:1}" "$(readlink /proc/self/ns/{user,mnt,pid,net} | xargs)"
    # shellcheck disable=SC2154 # bats sets it.
    assert_contains "$stderr" "the network stay reachable"
}

@test "directory: a session keeps its path" {
    first=$(in_directory 'touch a; pwd' -n work)
    assert_equal "$(in_directory 'test -f a; pwd' -n work)" "$first"
}

@test "directory: a run works where user namespaces are denied, and the error says so" {
    deny='echo 0 >/proc/sys/user/max_user_namespaces'
    run -125 in_namespace "$deny" gym run -- true
    assert_contains "$output" "--mode directory"
    assert_contains "$output" "gym doctor"
    run -0 in_namespace "$deny" gym run --mode directory -n work -- touch ran
    assert_missing ran
    test -f "$SESSIONS/work/upper/ran"
}

@test "directory: the environment is cleared, and HOME and TMPDIR are its own" {
    touch "$HOME/private"
    TOKEN=secret run -0 in_directory 'test -z "${TOKEN-}"; test ! -e ~/private
        mkdir -p "$XDG_CONFIG_HOME"; touch ~/a "$TMPDIR/a" "$XDG_CONFIG_HOME/a" "$XDG_RUNTIME_DIR/a"
        echo "$GIVEN"; git config user.email; ls /proc/$$/fd; true' --env GIVEN="$SCRATCH/x" 7<"$HOME"
    assert_equal "${lines[*]}" "$SCRATCH/x tester@example.org 0 1 2"
    assert_equal "$(find "$SCRATCH" -name a -printf '%P\n' | sed 's,.*/kept/,,' | sort | xargs)" \
        "home/upper/.config/a home/upper/a"
}

@test "directory: PATH leads into the view" {
    mkdir bin
    PATH=$PROJECT/bin:$PATH run -0 in_directory 'cp /bin/echo bin/made; made here'
    assert_equal "$output" here
}

@test "directory: a bind that needs a root of its own is refused" {
    mkdir "$HOME/data"
    refused "--mode process" --mode directory --bind-ro "$HOME/data:/data" -- true
}

@test "directory: a bind may hold another, and be named through a symlink" {
    mkdir -p "$HOME/data/deep/inner"
    echo beside >"$HOME/data/deep/file"
    ln -s data "$HOME/alias"
    run -0 in_directory 'cat ~/data/deep/file ~/alias/deep/file; echo kept >~/data/deep/inner/new' \
        --bind-ro "$HOME/alias" --bind-rw "$HOME/data/deep/inner"
    assert_equal "$output" $'beside\nbeside'
    cd "$HOME/data"
    assert_equal "$(find . ! -type d | sort | xargs)" "./deep/file ./deep/inner/new"
}

@test "directory: allow_outside_sandbox changes nothing" {
    mkdir "$HOME/notes"
    printf '[read]\nallow_outside_sandbox = true\n' >"$SCRATCH/gym.ini"
    run -0 in_directory 'grep -cF " $GYM_STAGE/" /proc/mounts' --config "$SCRATCH/gym.ini"
    assert_equal "$output" 2
}

@test "directory: after a kill of init, gym clears up" {
    start_run "$(detach); echo ready; sleep 600" --mode directory
    kill -KILL "$(pgrep -P "$GYM_PID" -x init)"
    finish 137
    child_is_gone
    run_folder_is_gone
}

@test "directory: after a kill of gym and init, the next run clears up" {
    start_run "touch work; $(detach); echo ready; sleep 600" --mode directory -n work
    init=$(pgrep -P "$GYM_PID" -x init)
    kill -STOP "$GYM_PID"
    kill -KILL "$init" "$GYM_PID"
    finish 137
    wait_until is_gone "$init"
    refute run_folder_is_gone
    inside 'test -f work' -n work
    child_is_gone
    run_folder_is_gone
}

@test "directory: another run leaves a running one alone" {
    start_run "echo ready; until test -e $SCRATCH/go; do sleep 0.05; done; touch a" --mode directory
    in_directory true
    touch "$SCRATCH/go"
    finish 0
}

@test "directory: a missing /dev/fuse or fusermount3 is an error with the fix" {
    run -125 in_namespace 'mount -t tmpfs none /dev' gym run --mode directory -- touch ran
    assert_contains "$output" "modprobe fuse"
    run -125 in_namespace "mount --bind /bin/false $(command -v fusermount3)" \
        setpriv --bounding-set=-sys_admin gym run --mode directory -- touch ran
    assert_contains "$output" "package fuse3"
    assert_missing ran
    assert_no_session
    run_folder_is_gone
}

@test "directory: a temporary folder that others can write is refused" {
    mkdir -m 777 "$TMPDIR/gym-$UID"
    refused "TMPDIR chooses another place" --mode directory -- true
}

@test "none: the command has the real project, home and environment, with a warning" {
    TOKEN=secret run -0 inside 'touch a ~/b; echo "$TOKEN $X $PWD $TMPDIR"' --mode none --env X=1
    assert_contains "${lines[0]}" "no view and no isolation"
    assert_equal "${lines[1]}" "secret 1 $PROJECT $TMPDIR"
    test -f a
    test -f "$HOME/b"
    run -127 gym run --mode none -- no-such-program
}

@test "directory: opencode's skills and linked folders are read, and not written" {
    config=$XDG_CONFIG_HOME/opencode
    mkdir -p "$HOME"/{.agents,.claude/skills,dotfiles/agents} "$SCRATCH/skill" "$config/skills"
    echo old | tee "$HOME"/{.agents,.claude/skills,dotfiles,dotfiles/agents}/a >"$SCRATCH/skill/a"
    ln -s "$HOME/dotfiles/agents" "$config/agents"
    ln -s "$SCRATCH/skill" "$config/skills/one"
    ln -s "$HOME/dotfiles/a" "$config/skills/a"
    run -0 --separate-stderr as_opencode 'cd
        for dir in .agents .claude/skills .config/opencode/agents .config/opencode/skills \
            .config/opencode/skills/one; do
            cat $dir/a; echo changed >$dir/a; echo changed >$dir/new
        done' --mode directory
    assert_equal "${lines[*]}" "old old old old old"
    refute grep -r changed "$HOME"/{.agents,.claude,dotfiles} "$config" "$SCRATCH/skill"
}

@test "directory: a writable bind of a folder of opencode's skills keeps the writes, and so does one inside" {
    mkdir -p "$HOME/.agents/notes"
    as_opencode 'echo kept >~/.agents/new' --mode directory --bind-rw "$HOME/.agents"
    assert_file "$HOME/.agents/new" kept
    as_opencode 'echo kept >~/.agents/notes/new' --mode directory --bind-rw "$HOME/.agents/notes"
    assert_file "$HOME/.agents/notes/new" kept
}

@test "a script whose interpreter is missing is not itself called missing" {
    mkdir bin
    printf '#! /no/such/python -u\n' >bin/tool
    printf '#!/bin/sh\r\n' >dos
    chmod +x bin/tool dos
    for mode in process directory none; do
        PATH=$PROJECT/bin:$PATH run -127 gym run --mode "$mode" -- tool
        assert_contains "$output" "tool: its interpreter /no/such/python is not found"
    done
    run -127 gym run -- ./dos
    assert_contains "$output" "carriage return"
}
