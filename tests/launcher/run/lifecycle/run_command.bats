#!/usr/bin/env bats
# gym run -- COMMAND: its input, its project, and the life of its session.
# shellcheck disable=SC2016,SC2154 # The sandbox expands the scripts; bats sets $stderr.

bats_load_library run.bash

@test "a file on standard input is read from where it stands, and cannot be written" {
    printf '%s\n' one two three >list
    {
        read -r
        run -1 inside 'read -r line; echo $line; head -1 /dev/stdin; echo changed >/dev/stdin'
        read -r last
    } <list
    assert_equal "${lines[0]} ${lines[1]} $last" "two one three"
    assert_contains "${lines[2]}" "Read-only file system"
    assert_file list $'one\ntwo\nthree'
}

@test "a closed stream is /dev/null inside, and a directory is refused" {
    run -0 bash -c 'gym run -q -- readlink /proc/self/fd/0 <&-'
    assert_equal "$output" /dev/null
    run -125 gym run -- true <"$HOME"
    assert_contains "$output" "is a directory"
}

@test "a command line in place of a command gets a hint" {
    run -127 gym run -- 'true && true'
    assert_contains "$output" "a whole command line needs a shell"
    assert_no_session
}

@test "an empty session is removed, unless it is named or to persist" {
    inside 'touch a; rm a'
    assert_no_session
    inside true -n kept
    assert_equal "$(ls "$SESSIONS")" kept
    inside true --persist
    assert_equal "$(gym list --all --json | jq length)" 2
}

@test "a session whose work the project merely agrees with stays, for when that is reverted" {
    echo old | tee edited deleted >/dev/null
    git_init
    start_run 'echo new >edited; rm deleted; echo new >added; echo ready; sleep 600'
    gym diff | git apply
    kill "$GYM_PID"
    finish 143
    git checkout -q -- .
    git clean -qfd
    gym merge
    assert_equal "$(cat edited added)" $'new\nnew'
    assert_missing deleted
}

@test "a session whose commits are all on a branch stays, for when that branch is deleted" {
    git_init
    inside 'git commit -q --allow-empty -m Work' --sync
    git for-each-ref --format='delete %(refname)' refs/heads/gym | git update-ref --stdin
    gym branch
    assert_equal "$(git log --format=%s --branches=gym --not HEAD)" Work
}

@test "--discard drops the changes" {
    run -0 gym run --discard -- touch a
    assert_contains "$output" discarded
    assert_no_session
    assert_missing a
}

@test "--discard keeps earlier work if the command cannot be run" {
    inside 'touch a' -n work
    run -127 gym run -n work --discard -- no-such-command
    assert_contains "$output" "in spite of --discard"
    inside 'test -f a' -n work
}

@test "a spent session that hit a quota is kept, so that gym limit finds it" {
    inside 'truncate -s 5K big || rm big' --max-file-size 4K
    gym limit --max-file-size 1M
    inside 'truncate -s 5K big' -n "$(ls "$SESSIONS")"
}

@test "-q says nothing" {
    run -0 gym run -q -- touch a
    assert_equal "$output" ""
}

@test "each start is a new session, named after its command" {
    gym run -- touch a
    gym run -- touch a
    run -0 gym list --json
    assert_json '[.[].name | select(startswith("touch-a-"))] | unique | length' 2
}

@test "-n and --session-dir continue a session" {
    inside 'echo 1 >log' -n work
    run -0 inside 'echo 2 >>log; cat log' --name=work
    assert_equal "$output" $'1\n2'
    inside 'echo 3 >log' --session-dir "$SCRATCH/else, where"
    run -0 inside 'cat log' --session-dir "$SCRATCH/else, where"
    assert_equal "$output" 3
}

@test "a running session is left alone by --discard, and by a run in another project" {
    start_run 'touch a; echo ready; sleep 600' -n work
    run -125 gym run -n work --discard -- true
    assert_contains "$output" "session work is running"
    kill "$GYM_PID"
    finish 143
    mkdir "$SCRATCH/other"
    run -125 gym run -n work --discard -C "$SCRATCH/other" -- true
    assert_contains "$output" "belongs to the project"
    inside 'test -f a' -n work
}

@test "a failed start keeps the work of a continued session, even with --discard" {
    inside 'touch a' -n work
    run -125 gym run -n work --discard --bind-ro /no/such/place -- true
    inside 'test -f a' -n work
}

@test "a damaged session gives 125 and is left as it is" {
    inside 'touch a' -n work
    echo garbage >"$SESSIONS/work/journal"
    all_but_the_log() {
        tree_state "$SESSIONS/work" | grep -v ' ./log$'
    }
    before=$(all_but_the_log)
    run -125 gym run -n work -- echo ran
    assert_contains "$output" damaged
    refute_contains "$output" $'\nran'
    assert_equal "$(all_but_the_log)" "$before"
}

@test "a failed start does not take a session without upper/ for a new one" {
    inside 'touch a' -n work
    mv "$SESSIONS/work/upper" "$SESSIONS/work/moved"
    run -125 gym run -n work -- true
    test -f "$SESSIONS/work/moved/a"
}

@test "the project is the git work tree around the start directory" {
    mkdir sub
    touch top sub/low
    git_init
    run -0 inside 'pwd; ls ..' -C sub
    assert_equal "$output" "$PROJECT/sub"$'\nsub\ntop'
    run -0 inside 'ls -A ..' -C sub --only-dir
    assert_equal "$output" sub
}

@test "HOME, what is above it and / are never a project" {
    for dir in "$HOME" "$SCRATCH" /; do
        refused "cannot be a project" -C "$dir" -- true
    done
    git init -q "$HOME"
    mkdir "$HOME/notes"
    refused "add --only-dir" -C "$HOME/notes" -- true
    gym run -C "$HOME/notes" --only-dir -- true
}

@test "the summary names each refused write once, with the flag that raises the limit" {
    run -1 --separate-stderr gym run -n work --max-file-size 4K -- truncate -s 5K big
    assert_contains "$stderr" "The limit of 4 KiB a file refused a write to big."
    assert_contains "$stderr" "gym limit -n work --max-file-size"
    run -0 --separate-stderr gym run -n work -- true
    refute_contains "$stderr" refused
    run -1 --separate-stderr gym run --max-disk 1M -- truncate -s 2M big
    assert_contains "$stderr" " --max-disk "
    run -1 --separate-stderr gym run --max-files 2 -- touch a b c d
    assert_contains "$stderr" " --max-files "
}

@test "--config sets limits" {
    printf '[write]\nmax_file_size = 1K\n[limits]\ntmp_size = 1M\n' >"$SCRATCH/gym.ini"
    run -1 inside 'head -c 2M /dev/zero >/tmp/big' --config "$SCRATCH/gym.ini"
    assert_contains "$output" "No space left"
    run -1 inside 'truncate -s 2K big' --config "$SCRATCH/gym.ini"
    assert_contains "$output" "File too large"
}

@test "gym finds gymfs beside itself, and says so if it is missing" {
    mkdir "$SCRATCH/bin"
    cp "$GYM" "$SCRATCH/bin"
    run -125 "$SCRATCH/bin/gym" run -- true
    assert_contains "$output" "no gymfs beside"
    assert_no_session
    cp "$GYMFS" "$SCRATCH/bin"
    ln -s bin/gym "$SCRATCH/link"
    "$SCRATCH/link" run -- true
}
