#!/usr/bin/env bats
# What is written outside the project: HOME, and the folder that holds the project.
# shellcheck disable=SC2016,SC2154 # The sandbox expands the dollars; bats sets $stderr.

bats_load_library run.bash

# project_at DIR: a repository there becomes the current folder.
project_at() {
    mkdir -p "$1"
    cd "$1" || return
    echo old >file
    git_init
}

only_session() {
    local names=("$SESSIONS"/*)
    assert_equal ${#names[@]} 1
    echo "${names[0]##*/}"
}

outside() {
    gym status "$@" --json | jq -r '[.outside[].path] | join(" ")'
}

# keeps_work PROJECT [OPTION...]
keeps_work() {
    local name parent=${1%/*}
    project_at "$1"
    run -0 --separate-stderr gym run "${@:2}" -- bash -ec 'git worktree add -q ../wt
        echo new >../wt/file; echo note >~/notes.md; mkdir -p ~/.cache; echo x >~/.cache/x'
    assert_contains "$stderr" "  $parent/wt/"
    assert_contains "$stderr" "  $HOME/notes.md"
    refute_contains "$stderr" .cache
    name=$(only_session)
    stored=$(gym status --json | jq -r '.outside[] | select(.path | endswith("/wt")) | .stored')
    assert_contains "$stderr" "$stored"
    assert_file "$stored/file" new

    run -0 --separate-stderr inside 'cat ~/notes.md ~/.cache/x; git -C ../wt status --short
        rm ~/notes.md' -n "$name" "${@:2}"
    assert_equal "$output" $'note\nx\n M file'
    assert_equal "$(outside)" "$parent/wt"
    assert_missing "$parent/wt"
    gym discard -y --now
}

@test "a work tree beside the project and a file in HOME are named, and there on resume" {
    keeps_work "$HOME/code/app"
    keeps_work "$HOME/.config/app"
    keeps_work "$SCRATCH/app"
}

@test "writes are kept beside a project that is neither in HOME nor in a temporary folder" {
    need_isolation
    keeps_work "$(mktemp -d /mnt/XXXX)/app"
}

@test "writes outside the project are kept in directory mode, with TMPDIR on the session's disk or on another" {
    keeps_work "$HOME/code/app" --mode directory
    keeps_work "$SCRATCH/app" --mode directory
    need_isolation
    TMPDIR=$(mktemp -d /mnt/XXXX) keeps_work "$HOME/app" --mode directory
}

@test "writes outside the project are kept with allow_outside_sandbox, where the host's files cannot be written" {
    settings '[read]' 'allow_outside_sandbox = true'
    put ~/code/other/file theirs
    keeps_work "$HOME/code/app"
    run -1 inside 'cat ../other/file; echo lost >../other/file'
    assert_contains "$output" $'theirs\n'
    assert_contains "$output" "Read-only"
}

@test "writes outside the project keep the session through a merge, which leaves them alone" {
    gym run -q -- sh -c 'echo note >~/notes; echo new >file'
    gym merge --no-undo
    assert_file file new
    assert_missing ~/notes
    run -0 gym status --json
    assert_json '[.spent, .outside[].path]' "[false,\"$HOME/notes\"]"
    name=$(only_session)
    gym discard -y
    echo >"$SESSIONS/$name"
    gym restore
    run -0 inside 'cat ~/notes' -n "$name-2"
    assert_equal "$output" note
}

@test "a run that wrote only dot-folders goes to the trash, behind all work" {
    inside 'echo work >file' -n work
    gym discard -y
    inside 'mkdir ~/empty ../empty; touch /tmp/x'
    assert_equal "$(gym list --all --json | jq length)" 1
    run -0 gym run -- sh -c 'mkdir ~/.npm; echo cached >~/.npm/x'
    assert_no_session
    [[ $output =~ ^No\ changes.*restore\ -n\ ([^\`]+) ]]
    name=${BASH_REMATCH[1]}
    gym restore
    assert_equal "$(only_session)" work
    gym restore -n "$name"
    inside 'grep -q cached ~/.npm/x' -n "$name"
}

@test "HOME and the project's parent each have a quota: the allowance, or the limit on the disk if that is set" {
    inside 'truncate -s 600M ~/cache ../cache' --discard
    settings '[limits]' 'max_disk_usage = 1M'
    run -1 --separate-stderr gym run -n work -- bash -c 'head -c 2M /dev/zero >~/big ||
        head -c 2M /dev/zero >../big'
    assert_contains "$stderr" "quota exceeded"
    assert_contains "$stderr" "refused a write to $SCRATCH/big, $HOME/big"
    assert_contains "$stderr" "gym limit -n work --max-disk 2M"
    start_run 'echo ready; until head -c 2M /dev/zero >~/big; do sleep 0.1; done' -n work
    gym limit --max-disk 3M
    finish 0
    run -1 inside 'head -c 2M /dev/zero >~/more || { echo full; exit 1; }' -n work
    assert_contains "$output" full
}

@test "a kill of gym loses no write outside the project, in either mode" {
    for mode in process directory; do
        start_run "echo $mode >~/notes; echo ready; sleep 600" -n $mode --mode $mode
        kill -KILL "$GYM_PID" $(pgrep -P "$GYM_PID" -x init)
        finish 137
        assert_equal "$(outside -n $mode)" "$HOME/notes"
        wait_until inside "grep -qx $mode ~/notes" -n $mode
    done
}

@test "directory mode: writes that cannot be saved keep their session, and are saved later" {
    only_as_user
    project_at ~/code/app
    run -0 gym run --mode directory -- sh -c "echo note >../notes; chmod 500 '$SESSIONS'/*/kept/parent/upper"
    assert_contains "$output" "cannot save"
    chmod 700 "$SESSIONS/$(only_session)/kept/parent/upper"
    assert_equal "$(outside)" "$HOME/code/notes"
}

@test "directory mode: writes that were left under another TMPDIR do not overwrite later work" {
    mkdir "$SCRATCH/other"
    TMPDIR=$SCRATCH/other start_run 'echo first >../notes; echo ready; exec sleep 600' -n work \
        --mode directory
    kill -KILL $(pgrep -P "$GYM_PID" -x init) "$GYM_PID"
    finish 137
    unmount_beneath "$SCRATCH/other"
    wait_until inside 'echo second >../notes' -n work
    TMPDIR=$SCRATCH/other gym list
    assert_equal "$(cat "$SESSIONS"/work/kept/parent{-2,}/upper/notes | xargs)" "first second"
}

@test "the modes see each other's files, and directory mode saves deletions and odd modes" {
    for project in "$SCRATCH/app" ~/code/app; do
        project_at "$project"
        inside 'cd ..; mkdir -p d/e gone; echo a | tee d/a ~/notes; touch gone/x; ln -s d link' -n work
        inside 'test -s ~/notes; cd ..; test -d link/e; rm -r gone d/a; mkdir d/a; echo b >d/a/b
            chmod 0 d/a/b d/a; mkfifo fifo' -n work --mode directory
        run -0 inside 'cd ..; cat link/a/b; ls -I home' -n work --mode process
        assert_equal "$(xargs <<<"$output")" "b app d link"
        gym discard -y --now
    done
}

@test "nothing that gym puts in HOME stays in the session" {
    put ~/tool/key marker
    put ~/key marker
    for mode in process directory; do
        inside 'grep -q marker ~/key; grep -q marker ~/deep/er/key' -n work --mode $mode \
            --bind-ro ~/key --bind-ro ~/tool:~/deep/er
        refute grep -r marker "$SESSIONS/work/kept"
        assert_equal "$(find "$SESSIONS"/work/kept/*/upper ! -type d)" ""
    done
    gym options -n work --forget bind-ro
    inside 'test ! -e ~/key' -n work
}

@test "what is in the way of a later mount is moved aside, and leads it nowhere" {
    put "$SCRATCH/tool/file" theirs
    inside 'echo mine >~/a; ln -s /tmp ~/b' -n work
    run -0 --separate-stderr inside 'cat ~/{a,b}/tool/file ~/a.moved-1; ls /tmp/tool || :' -n work \
        --bind-ro "$SCRATCH/tool:~/a/tool" --bind-ro "$SCRATCH/tool:~/b/tool"
    assert_equal "$(xargs <<<"$output")" "theirs theirs mine"
    assert_contains "$stderr" "now called a.moved-1"
}

@test "commands that join share the writes outside the project, also after the first has gone" {
    mkfifo "$SCRATCH/go"
    start_run 'echo 1 >~/first; echo 1 >../beside; echo ready; sleep 600 & wait' -n work
    gym run -n work -- bash -ec 'cat ~/first ../beside; read -r; echo 2 >~/second' \
        <>"$SCRATCH/go" &>"$SCRATCH/second" 3>&- &
    second=$!
    wait_until grep -qx 1 "$SCRATCH/second"
    kill "$GYM_PID"
    finish 143
    echo >"$SCRATCH/go"
    wait $second
    assert_contains "$(<"$SCRATCH/second")" "$HOME/second"
    inside 'test -s ~/first -a -s ~/second' -n work
}

@test "a command that joins directory mode has its own HOME, whose files are there on resume" {
    start_run 'cd; mkdir d; echo 1 | tee d/first both; echo ready; sleep 600 & wait' -n work \
        --mode directory
    inside 'cd; mkdir d; echo 2 | tee d/second both' -n work
    kill "$GYM_PID"
    finish 143
    assert_equal "$(outside)" "$HOME/both $HOME/d $HOME/both $HOME/d"
    run -0 inside 'cd; cat d/* both' -n work --mode process
    assert_equal "$output" $'1\n2\n1'
    assert_equal "$(outside)" "$HOME/both $HOME/d $HOME/both"
    assert_file "$SESSIONS/work/kept/home-2/upper/both" 2
}

@test "a write above the project's parent fails in either mode" {
    need_isolation
    project_at "$(mktemp -d /mnt/XXXX)/code/app"
    for mode in process directory; do
        run -0 inside 'for dir in ../.. ../../.. ../../../..; do ! touch $dir/x || exit; done
            test ! -e ../../x -a ! -e ../../../../x' --mode $mode
        refute_contains "$output" "cannot save"
    done
}

@test "a discard of a running session takes its outside writes to the trash, and leaves the dot-folders" {
    start_run 'echo 1 | tee ~/notes ~/.state ../beside; echo ready; sleep 600 & wait' -n work
    gym discard -y
    assert_equal "$(outside)" ""
    inside 'test ! -e ~/notes -a ! -e ../beside -a -s ~/.state' -n work
    gym restore
    inside 'test -s ~/notes -a -s ../beside' -n work-2
}

@test "gym shell reads no start-up file that the session wrote, and leaves no history" {
    need_command script
    inside 'cd; for file in .bashrc .zshenv .zshrc; do echo "echo planted" >$file; done' -n work
    for shell in bash zsh; do
        need_command $shell
        SHELL=$(command -v $shell) run -0 script -qec 'gym shell -q -n work' /dev/null \
            <<<$'echo type$((1 + 1)) # marker\nexit'
        assert_contains "$output" type2
        assert_contains "$output" "(gym)"
        refute_contains "$output" planted
    done
    refute grep -r marker "$SESSIONS/work/kept"
}
