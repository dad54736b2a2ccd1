#!/usr/bin/env bats
# The options that a session remembers, and gym options.
# shellcheck disable=SC2016,SC2154 # The sandbox expands the dollars; bats sets $stderr.

bats_load_library run.bash

# remembers [OPTION...]: all that gym options lists, on one line.
remembers() {
    gym options "$@" | tail -n +2 | sed 's/^ *//' | paste -sd ' '
}

@test "a later run has the session's options, from any directory, and another session has not" {
    put .env key
    put ../data/file outside
    mkdir sub
    git init -q
    inside true -n s --show .env --bind-ro ../data:/data --timeout 10m -C .
    cd sub
    run -0 --separate-stderr gym run -n s -- cat ../.env /data/file
    assert_equal "${lines[*]}" "key outside"
    assert_contains "$stderr" \
        "Session s remembers: --show .env --bind-ro $PROJECT/../data:/data --timeout 10m"
    run -0 gym config -n s
    [[ $output =~ show\ =\ .env\ +#\ remembered\ --show ]]
    run -1 inside 'cat ../.env' -n t
}

@test "a later option adds to a list, and replaces a single value or its own opposite" {
    put a
    inside true -n s --show a --show b --timeout 10m --network --allow-host a.test --max-files 99
    run -1 inside 'cat a' -n s --hide a --timeout 20m --no-network
    inside true -n s --allow-host b.test --show b
    assert_equal "$(remembers)" "--hide a --timeout 20m --no-network --allow-host b.test --show b --max-files 99"
}

@test "gym options --forget drops one value, one option or all, of a stopped session" {
    put a
    start_run \
        'echo ready; sleep 600' -n s --hide a --hide b --allow-host npm --persist --max-disk 1M
    run -1 gym options --forget all
    assert_contains "$output" "end it first"
    gym stop
    finish 143
    assert_equal "$(remembers --forget hide=a --forget max-disk)" "--hide b --allow-host npm --persist"
    inside 'cat a; head -c 2M /dev/zero >big' -n s
    run -1 gym options --forget hide --forget show
    assert_contains "$output" "remembers no show"
    assert_equal "$(remembers)" "--hide b --allow-host npm --persist"
    assert_equal "$(remembers --forget all)" ""
}

@test "--env is remembered by its name alone" {
    OWN=first REAL=real inside true -n s --env OWN --env SET=hunter2 --env REAL=dummy
    refute grep -rE 'hunter2|first|dummy' "$XDG_STATE_HOME"
    OWN=second REAL=real run -0 --separate-stderr inside \
        'echo "$OWN ${SET-unset} ${REAL-unset}"' -n s
    assert_equal "$output" "second unset unset"
    assert_contains "$stderr" "--env SET, which is not set now"
    assert_contains "$stderr" "--env REAL, with another value than your own"
    OWN=1 SET=2 run -0 inside 'echo $OWN $SET $REAL' -n s --env REAL=3
    assert_equal "$output" "1 2 3"
}

@test "a shell, a resumed agent and a command that joins have the options too" {
    put .env key
    local -x WORD=word SHELL=/bin/sh
    inside true -n s --show .env --env WORD --publish 0:3000
    run -0 gym shell -q -n s <<<'cat .env'
    assert_contains "$output" key
    program "$SCRATCH/opencode" '[ "$1" != --version ] || exec echo 1.19.5; cat .env'
    OPENCODE_BIN=$SCRATCH/opencode run -0 gym resume s -q </dev/null
    assert_contains "$output" key
    start_run 'echo ready; sleep 600' -n s
    run -0 inside 'echo $WORD; cat .env' -n s
    assert_equal "${lines[*]}" "word key"
    gym stop
    finish 143
}

@test "--only-dir is remembered, and the options of a failed start are not" {
    git_init
    mkdir sub
    inside true -n s -C sub --only-dir
    run -125 inside true -n s -C sub --bind-ro /missing --show x
    inside 'test ! -e ../.git' -n s -C sub
    assert_equal "$(remembers -n s)" --only-dir
}

@test "a settings file or a bind that has changed since grants nothing" {
    put .env key
    put ../shared/mine.ini '[limits]'
    mkdir ../shared/sub ../private
    inside "printf '[read]\nshow = .env\n' >$SCRATCH/shared/mine.ini" -n s \
        --config ../shared/mine.ini --bind-rw "$SCRATCH/shared"
    run -125 inside 'cat .env' -n s
    assert_contains "$output" "has changed since; give the option again"
    inside 'cat .env' -n s --config ../shared/mine.ini --bind-ro "$SCRATCH/shared/sub:/sub"
    rmdir ../shared/sub
    ln -s ../private ../shared/sub
    run -125 inside true -n s
    assert_contains "$output" "gym options -n s --forget bind-ro"
}

@test "a session outside gym's state remembers too, but by no file of its own" {
    put .env key
    put .env.local other
    inside true -n s --show .env.local
    inside true --session-dir ../outside --show .env
    cp "$SESSIONS/s/options.json" ../outside
    run -1 --separate-stderr inside 'cat .env .env.local' --session-dir ../outside
    assert_equal "$output" key
    gym discard -y --now --session-dir ../outside
    assert_equal "$(ls "$XDG_STATE_HOME/gym/options")" ""
}

@test "damaged options stop the run, and the message names the file" {
    inside true -n s --no-network
    echo '{"options": [{"flag": "--show"}]}' >"$SESSIONS/s/options.json"
    run -125 inside true -n s
    assert_contains "$output" "remove $SESSIONS/s/options.json"
}

@test "the mode none keeps a TMPDIR that --env gives" {
    run -0 --separate-stderr inside 'echo $TMPDIR' --mode none --env TMPDIR=/tmp
    assert_equal "$output" /tmp
    run -0 --separate-stderr inside 'echo $TMPDIR' --mode none
    assert_equal "$output" "$TMPDIR"
}
