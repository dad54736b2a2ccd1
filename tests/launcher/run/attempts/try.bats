#!/usr/bin/env bats
# gym try, with commands in the agent's place.
# shellcheck disable=SC2016 # The attempt's shell expands the dollars.

bats_load_library run.bash
bats_load_library terminal.bash

setup() {
    common_setup
    need_fuse
    put a 1 2 3
    put .gitignore '*.go-on'
    git_init
    mkdir "$SCRATCH/shared"
}

teardown() {
    [[ ! -e $SCRATCH/tmux ]] || terminal_teardown
    common_teardown
}

# try SCRIPT [OPTION...]: attempts called t-1 and so on, which can write to /shared.
try() {
    gym try -n t --bind-rw "$SCRATCH/shared:/shared" "${@:2}" -- bash -ec "$1"
}

changes_of() {
    gym status -n "$1" --json | jq -r '[.changes[].path] | join(" ")'
}

@test "each attempt is checked, one failure stops no other, and the table says how to merge" {
    run -0 --separate-stderr try 'seq "$GYM_ATTEMPT" >new; sed -i 1d a; echo printed; ((GYM_ATTEMPT != 3))' \
        --check 'echo built >built; echo checked; ! test "$(wc -l <new)" = 1'
    assert_equal "$(sed -E 's/[0-9.]+s +/TIME /; s/ +/ /g; 5,$d' <<<"$output")" \
        "# RUN CHECK FILES LINES TIME TO MERGE
1 done failed (1) 2 +1 -1 TIME gym merge -n t-1
2 done passed 2 +2 -1 TIME gym merge -n t-2
3 failed (1) passed 2 +3 -1 TIME gym merge -n t-3"
    assert_contains "$output" "$SESSIONS/t-1/check.out"
    assert_contains "$output" "$SESSIONS/t-3/attempt.out"
    # shellcheck disable=SC2154 # `run` sets it.
    assert_contains "$stderr" "t-2: done, check passed"
    assert_file "$SESSIONS/t-1/check.out" checked
    assert_file "$SESSIONS/t-3/attempt.out" printed
    assert_equal "$(ls "$SESSIONS")" $'t-1\nt-2\nt-3'
    assert_equal "$(git status --porcelain)" ""
    gym merge -n t-2
    assert_equal "$(git status --porcelain)" $' M a\n?? new'
}

@test "--json tells of each attempt, and gym exits with 1 if none has passed" {
    run -1 --separate-stderr try 'echo 4 >>a; exit $((GYM_ATTEMPT - 1))' --count 2 -q --json \
        --check 'exit $((2 - GYM_ATTEMPT))'
    assert_equal "$stderr" ""
    assert_json 'map([.number, .name, .passed, .run.status, .check.status, .files, .added, .removed])' \
        '[[1,"t-1",false,0,1,1,1,0],[2,"t-2",false,1,0,1,1,0]]'
    assert_json '.[1] | .merge, .check.output, (.run.ms > 0)' \
        "gym merge -n t-2"$'\n'"$SESSIONS/t-2/check.out"$'\n'true
}

@test "attempts run side by side, but only --jobs at once, and all from the same start" {
    try 'touch "/shared/$GYM_ATTEMPT"; until [[ -e $GYM_ATTEMPT.go-on ]]; do sleep 0.02; done
         cp a copy; git log --format=%s >log' --jobs 2 3>&- &
    wait_until test -e "$SCRATCH/shared/1" -a -e "$SCRATCH/shared/2"
    echo changed >a
    git commit -qam Later
    assert_missing "$SCRATCH/shared/3"
    touch 1.go-on
    wait_until test -e "$SCRATCH/shared/3"
    touch 2.go-on 3.go-on
    wait $!
    assert_file "$SESSIONS/t-3/upper/copy" $'1\n2\n3'
    assert_file "$SESSIONS/t-3/upper/log" "First commit"
}

@test "the check has what the attempt installed, in the project and in HOME" {
    run -0 try 'echo x >dep.go-on; mkdir ~/.tool; echo y >~/.tool/f; git commit -q --allow-empty -m Mine' \
        --count 1 --env WORD=z \
        --check 'test "$(cat dep.go-on ~/.tool/f | tr -d "\n")$WORD$(git log -1 --format=%s)" = xyzMine'
}

@test "--from starts each attempt from a session, which stays as it is" {
    inside 'echo first >first' -n start --pin
    echo changed >a
    run -0 try 'cat first a >"copy$GYM_ATTEMPT"' --from start --count 2
    assert_equal "$(changes_of start)" first
    assert_equal "$(changes_of t-2)" "copy2 first"
    assert_file "$SESSIONS/t-2/upper/copy2" $'first\n1\n2\n3'
}

@test "attempts from a session without a pin get one" {
    inside 'echo first >first' -n start
    run -0 try true --from start --count 2
    echo changed >a
    assert_equal "$(inside 'cat first a' -n t-2)" $'first\n1\n2\n3'
}

@test "attempts need no repository" {
    rm -rf .git
    run -0 --separate-stderr gym try --json --count 2 -- touch new
    assert_json 'map(.files, .check, (.name | test("^touch-new-[0-9a-f]{5}-[12]$")))' '[1,null,true,1,null,true]'
}

@test "a terminal shows the progress, and Ctrl-C stops all attempts and keeps them" {
    terminal_setup
    enter "gym try -n t --jobs 2 --check true -- sh -c 'touch made; printf \"\\033[2Jat work\\n\"; sleep 600'; echo status \$?"
    see '^t-1 +running +[0-9.]+s +at work$'
    see '^t-2 +running +[0-9.]+s +at work$'
    see '^t-3 +waiting'
    terminal send-keys C-c
    see '^2 +stopped +- +1 .*gym merge -n t-2$'
    see '^3 +not started'
    see_prompt
    refute shows running
    assert_equal "$(changes_of t-1)" made
    assert_equal "$(gym list --all --json | jq -c 'map(.running)')" '[false,false,false]'
}

has_stopped() {
    [[ $(gym list --all --json | jq 'any(.running)') == false ]] && [[ ! -e $SESSIONS/t-1/check ]]
}

@test "if gym try is killed during a check, that ends and leaves nothing" {
    gym try -n t --count 1 --bind-rw "$SCRATCH/shared:/shared" \
        --check 'touch built /shared/ready; sleep 600' -- touch made 3>&- &
    wait_until test -e "$SCRATCH/shared/ready"
    kill -KILL $!
    wait_until has_stopped
    assert_equal "$(changes_of t-1)" made
}

# refused_try TEXT ARG...
refused_try() {
    run -125 gym try "${@:2}"
    assert_contains "$output" "$1"
    assert_no_session
}

@test "a command takes the options of gym run too" {
    try 'echo 4 >>a' --count 1 --pin --sync
    assert_equal "$(git show gym/t-1:a | tail -1)" 4
}

@test "wrong usage makes no session" {
    refused_try "nothing to try" --count 2
    refused_try "a number from 1 to 100" --count 0 -- true
    refused_try "did you mean --check?" --chek true -- true
    refused_try "did you mean --count?" --cuont 2 prompt
    refused_try "runs no agent" -m a -- true
    refused_try "did you mean claude?" --agent claud prompt
    refused_try "make no pairs" --agent claude --agent codex -m a -m b -m c prompt
    refused_try "would leave out" --count 1 -m a -m b prompt
    refused_try "leave out --discard" --discard prompt
    refused_try "cannot all publish" --publish=80 -- true
    refused_try "--network takes no value" --network none prompt
    refused_try "the mode none" --mode none -- true
    refused_try "there is no session nope" --from nope -- true
    refused_try "cannot name a session" -n a/b -- true
    inside true -n t-2
    run -125 try true
    assert_contains "$output" "there is a session t-2 already"
    assert_equal "$(ls "$SESSIONS")" t-2
}
