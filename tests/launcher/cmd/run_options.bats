#!/usr/bin/env bats
# The command line of gym run. A script that prints its arguments stands in for opencode.
# shellcheck disable=SC2016 # The dollars are not for this shell.

bats_load_library run.bash

# echoing_opencode PATH
echoing_opencode() {
    mkdir -p "${1%/*}"
    printf '#!/bin/sh\nprintf "%%s|" "$0" "$PWD" "$@"\n' >"$1"
    chmod +x "$1"
}

use_echoing_opencode() {
    export OPENCODE_BIN=$SCRATCH/bin/opencode
    echoing_opencode "$OPENCODE_BIN"
}

@test "--help shows the options and examples" {
    run -0 gym run --help
    assert_contains "$output" "--bind-ro SRC[:DEST]"
    assert_contains "$output" "Examples:"
}

@test "gym lists its commands, tells its version, and suggests a command for a typo" {
    run -0 gym --help
    assert_contains "$output" "  run "
    run -0 gym --version
    [[ $output =~ ^gym\ [0-9]+\.[0-9]+ ]]
    run -125 gym mrege
    assert_contains "$output" 'did you mean `gym merge`'
}

@test "wrong usage gives 125 and names the fault" {
    refused "nothing to run"
    refused "nothing to run" --
    refused "unknown option --frob" --frob -- true
    refused "unknown option --pers" --pers -- true
    refused "not both" words -- true
    refused "-n needs a value" -n -- true
    refused "--timeout needs a value" --timeout= -- true
    refused "--persist takes no value" --persist=no -- true
    refused "choose one" --persist --discard -- true
    refused "cannot name a session" -n ../up -- true
    refused "either" -n a --session-dir "$SCRATCH/s" -- true
    refused "--env" --env =1 -- true
    refused "lots" --max-disk lots -- true
    refused "--allow-host" --allow-host "a b" -- true
    refused "--publish" --publish x -- true
    refused "missing" -C missing -- true
    refused "missing.ini" --config missing.ini -- true
}

@test "--network takes no value" {
    refused "--no-network" --network none prompt
    refused "--no-network" --network=false -- true
}

@test "the mode comes from --mode or [sandbox]" {
    refused "add --mode docker" --image x -- true
    refused "sideways" --mode sideways -- true
    run -0 inside 'uname -n' --mode process
    assert_equal "$output" gym
    printf '[sandbox]\nenabled = false\n' >"$SCRATCH/off.ini"
    run -0 gym run --config "$SCRATCH/off.ini" -- touch real
    refute_contains "$output" "No changes"
    test -f real
    assert_no_session
    refused "could drop nothing" --mode none --discard -- true
}

@test "a network limit is an error in a mode that cannot keep it" {
    for mode in directory none; do
        refused "as --no-network asks" --mode "$mode" --no-network -- true
        refused "as --allow-host asks" --mode "$mode" --allow-host a.test -- true
    done
    printf '[network]\nallow = a.test\n' >"$SCRATCH/gym.ini"
    refused "as $SCRATCH/gym.ini:2 asks" --mode none --config "$SCRATCH/gym.ini" -- true
    gym run --mode none --config "$SCRATCH/gym.ini" --network -- true
}

@test "a blocked command gives 126, and nothing starts" {
    printf '[bash]\nblock = ^touch marker\n' >.gym.ini
    run -126 gym run --persist -- sh -c 'touch marker'
    assert_contains "$output" '^touch marker'
    assert_no_session
}

@test "--hide, --show and --hide-ignored reach the view" {
    echo built >.gitignore
    git_init
    touch .env built notes plain
    run -0 inside 'ls -A | xargs' --hide notes --show .env --hide-ignored
    assert_equal "$output" ".env .git .gitignore plain"
}

@test "gym starts the interface in DIR, unless a command has that name" {
    use_echoing_opencode
    mkdir list sub
    run -0 --separate-stderr gym </dev/null
    assert_equal "$output" "$OPENCODE_BIN|$PROJECT|"
    run -0 --separate-stderr gym sub -m a/b -q --prompt hi </dev/null
    assert_equal "$output" "$OPENCODE_BIN|$PROJECT/sub|-m|a/b|--prompt|hi|"
    assert_contains "$stderr" "no host for the provider a"
    run -0 gym ./list -q </dev/null
    assert_equal "$output" "$OPENCODE_BIN|$PROJECT/list|"
    run -0 gym list --json
    assert_equal "$output" "[]"
    run -125 gym ./missing
    assert_contains "$output" "./missing"
    run -125 gym -- true
    run -125 gym . attach http://localhost:1
    assert_contains "$output" "outside the sandbox"
}

@test "gym shell runs the user's shell, and takes no command" {
    run -3 env SHELL=/bin/sh gym shell -q -n work <<<'echo $0; uname -n; touch a; exit 3'
    assert_equal "$output" $'/bin/sh\ngym'
    assert_missing a
    run -0 env SHELL=/no/such gym shell -q -n work <<<'echo $0; ls'
    assert_equal "$output" $'/bin/bash\na'
    run -125 gym shell -c true
    assert_contains "$output" "gym run -- COMMAND"
}

@test "gym resume continues the conversation if there is one, and makes no session" {
    use_echoing_opencode
    run -125 gym resume
    assert_contains "$output" "has a conversation"
    run -125 gym resume typo
    assert_contains "$output" "no session typo"
    assert_no_session

    inside 'touch a' -n files
    run -0 gym resume files -q </dev/null
    assert_equal "$output" "$OPENCODE_BIN|$PROJECT|"
    echo 'echo ses_1 >~/.local/share/opencode/opencode.db' >>"$OPENCODE_BIN"
    run -0 gym -n talk --allow-host '*.a.test' --env KEY=secret </dev/null
    assert_equal "${lines[-1]}" "  gym resume talk"
    gym options -n talk --forget env
    refute_contains "$output" secret
    run -0 --separate-stderr gym resume -q -m a/b </dev/null
    assert_equal "$output" "$OPENCODE_BIN|$PROJECT|-m|a/b|--continue|"
    run -0 gym resume -q talk -s ses_1 </dev/null
    assert_equal "$output" "$OPENCODE_BIN|$PROJECT|-s|ses_1|"
    run -125 gym resume talk -C "$TMPDIR"
    assert_contains "$output" "add -C $PROJECT"
}

@test "--timeout takes a time" {
    for time in 0 90s 30m 1.5h 60000 60000ms; do
        run -0 gym run -q --timeout "$time" -- true
        assert_equal "$output" ""
    done
    for time in soon -1 1e3 5x . 999999999999999999999h; do
        refused "--timeout" --timeout "$time" -- true
    done
    run -0 gym run --timeout 9999 -- true
    assert_contains "$output" milliseconds
}

@test "all that follows -- is the command's" {
    run -0 gym run -q -- printf '%s|' --help -n '' -- '$(x)'
    assert_equal "$output" '--help|-n||--|$(x)|'
}

@test "gym takes its options from anywhere, and opencode gets the rest in order" {
    use_echoing_opencode
    mkdir sub
    for flag in -C --dir --cwd; do
        run -0 gym run -m a/b --network 'fix it' -q --pers "$flag" sub --format=json </dev/null
        assert_equal "$output" "$OPENCODE_BIN|$PROJECT/sub|run|-m|a/b|fix it|--pers|--format=json|"
    done
    assert_no_session
    gym run --persist --model a/b 'Fix it,' now, and thoroughly please </dev/null
    [[ $(ls "$SESSIONS") =~ ^fix-it-now-and-[0-9a-f]{5}$ ]]
    run -0 jq -r .prompt "$SESSIONS"/*/session.json
    assert_equal "$output" "Fix it, now, and thoroughly please"
}

@test "--attach is refused" {
    refused "outside the sandbox" prompt --attach http://localhost:1
    refused "outside the sandbox" prompt --attach=http://localhost:1
}

@test "opencode comes from OPENCODE_BIN, then PATH, then ~/.opencode/bin" {
    mkdir "$SCRATCH/path"
    which_runs() {
        run env -u OPENCODE_BIN PATH="$SCRATCH/path" "$@" "$GYM" run -q --network hi </dev/null
    }
    run -127 env -u OPENCODE_BIN PATH="$SCRATCH/path" "$GYM" run hi
    assert_contains "$output" "npm install"
    run -127 env OPENCODE_BIN=/no/such gym run hi
    assert_contains "$output" "OPENCODE_BIN is /no/such"
    assert_no_session

    echoing_opencode "$HOME/.opencode/bin/opencode"
    which_runs
    assert_contains "$output" "$HOME/.opencode/bin/opencode|"
    echoing_opencode "$SCRATCH/package/real"
    ln -s ../package/real "$SCRATCH/path/opencode"
    which_runs
    assert_contains "$output" "$SCRATCH/package/real|"
    echoing_opencode "$SCRATCH/chosen/one"
    which_runs OPENCODE_BIN="$SCRATCH/chosen/one"
    assert_contains "$output" "$SCRATCH/chosen/one|"
}

@test "gym warns of a closed network, and of input that opencode would wait for" {
    use_echoing_opencode
    run -0 gym run --no-network hi </dev/null
    assert_contains "$output" "cannot reach its model"
    refute_contains "$output" "standard input"
    mkfifo "$SCRATCH/silent"
    run -0 gym run hi <>"$SCRATCH/silent"
    assert_contains "$output" "</dev/null"
    refute_contains "$output" "cannot reach its model"
}

@test "a session goes even if opencode's folder in it was left unwritable" {
    use_echoing_opencode
    echo 'cd ~/.local/share/opencode; mkdir -p a/b; chmod 0 a/b a .' >>"$OPENCODE_BIN"
    gym run --discard hi </dev/null
    assert_no_session
}

@test "-c and -s need a conversation" {
    use_echoing_opencode
    refused "has a conversation" -c more
    refused "holds the conversation ses_1" -s ses_1 more
    refused "holds no conversation" -n new --continue more
    refused "name the session" -c --discard more
}
