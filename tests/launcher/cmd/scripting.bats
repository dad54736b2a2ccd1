#!/usr/bin/env bats
# What keeps sessions from piling up, and what lets a script tell what happened.

# shellcheck disable=SC2154 # bats's `run` sets $stderr.

bats_load_library common.bash
bats_load_library review.bash

setup() {
    common_setup
    need_fuse
    put a.txt old
    put .gitignore out/ '*.o'
    git_init
}

names() {
    gym list --json "$@" | jq -r '[.[] | select(.trash | not).name] | sort | join(" ")'
}

# start_sleeper NAME OPTION...: a command that ignores TERM unless TERM_ENDS is set; sets $SLEEPER.
start_sleeper() {
    local script='touch "made-$0"; echo ready; exec sleep 600'
    [[ ${TERM_ENDS-} ]] || script="trap '' TERM; $script"
    gym run "${@:2}" -- sh -c "$script" "$1" >"$SCRATCH/$1" 2>&1 3>&- &
    SLEEPER=$!
    wait_until grep -q ready "$SCRATCH/$1"
}

assert_exits() {
    local status=0
    wait "$2" || status=$?
    assert_equal "$status" "$1"
}

@test "a session with only ignored files gets one line, and list and merge pass over it" {
    gym run -q -n work -- sh -c 'echo new >a.txt'
    run -0 gym run -n build -- sh -c 'mkdir out obj; touch out/a obj/b.o'
    assert_equal "$output" 'Session build has only 2 ignored files, for `gym merge -n build --ignored`.'
    assert_equal "$(names)" work
    assert_equal "$(names --all)" "build work"
    run -0 gym list
    assert_contains "$output" "Not listed: 1 session with only ignored files"
    gym merge
    assert_file a.txt new
    gym merge --ignored
    [[ -e out/a && -e obj/b.o ]]
}

@test "merge --ignored and discard ask which session, if ignored files make it a question" {
    gym run -q -n work -- sh -c 'echo new >a.txt'
    gym run -q -n build -- touch a.o
    run -1 gym merge --ignored
    assert_contains "$output" "choose one"
    run -1 gym discard -y
    assert_contains "$output" "choose one"
}

@test "an ignored file that is sensitive, or tracked, is work" {
    put .gitignore '*.o' .envrc
    put tracked.o
    git add -f tracked.o
    gym run -q -n sensitive -- touch .envrc
    gym run -q -n tracked -- sh -c 'echo more >>tracked.o'
    assert_equal "$(names)" "sensitive tracked"
}

@test "gym stop ends every command of a session, even one that ignores TERM, and keeps the work" {
    TERM_ENDS=1 start_sleeper first -n work
    first=$SLEEPER
    start_sleeper second -n work
    run -0 gym stop
    assert_equal "$output" "Stopped the session work."
    assert_exits 143 "$first"
    assert_exits 143 "$SLEEPER"
    assert_contains "$(<"$SCRATCH/second")" '`gym stop` ended the command'
    assert_changes "added made-first" "added made-second"
    run -0 gym stop -n work
    assert_contains "$output" "is not running"
    run -1 gym stop
}

@test "gym stop asks which of several, and leaves the other running" {
    export TERM_ENDS=1
    start_sleeper one -n one --mode directory
    start_sleeper two -n two
    run -1 gym stop
    assert_contains "$output" "2 sessions of this project are running"
    gym stop -n one
    run -0 gym list --json
    assert_json '[.[] | select(.running).name]' '["two"]'
    kill -STOP "$SLEEPER"
    gym stop
    assert_exits 143 "$SLEEPER"
}

@test "gym stop unmounts a view, unless it is in use" {
    start_session
    put "$VIEW/new"
    exec {held}<"$VIEW/new"
    run -1 gym stop
    assert_contains "$output" "cannot unmount"
    exec {held}<&-
    gym stop
    assert_missing "$VIEW/new"
    assert_changes "added new"
}

@test "discard --all takes the project's stopped sessions to the trash, and no other" {
    gym run -q -n work -- touch new
    gym run -q -n build -- touch a.o
    mkdir "$SCRATCH/other"
    gym run -q -n elsewhere -C "$SCRATCH/other" -- touch new
    start_session running
    put "$VIEW/unsaved"
    run -1 gym discard --all
    assert_contains "$output" "work  (holds work)"
    assert_contains "$output" "add -y"
    run -2 gym discard --all -n work
    run -2 gym discard --all new
    run -0 gym discard --all -y
    assert_contains "$output" "Kept the session running"
    assert_equal "$(names --all)" "elsewhere running"
    assert_file "$VIEW/unsaved" "$VIEW/unsaved"
    gym restore -n work
    gym run -q -n work --existing -- test -e new
}

@test "--existing refuses a mistyped name, and makes no session" {
    gym run -q -n work -- touch new
    run -125 gym run -n wrok --existing -- true
    assert_contains "$output" "there is no session wrok"
    assert_equal "$(names --all)" work
    run -125 gym run --existing -- true
    assert_contains "$output" "add -n NAME"
    gym run -q -n work --existing -- test -e new
}

@test "a repeated -n is an error" {
    gym run -q -n work -- touch new
    run -125 gym run -n work -n other -- true
    assert_contains "$output" "given twice"
    run -125 gym resume work --name other
    for command in merge discard undo restore stop; do
        run -2 gym $command -n other -n work
    done
    run -2 gymfs mount . "$SCRATCH/view" -n work -n other
    assert_equal "$(names --all)" work
}

@test "diff --exit-code tells changes, none and a failure apart" {
    gym run -q -n build -- touch a.o
    run -0 gym diff --exit-code
    run -1 gym diff --exit-code --ignored --stat
    gym run -q -n work -- touch new
    run -1 gym diff --exit-code
    assert_contains "$output" "new file mode"
    run -2 gym diff --exit-code -n wrok
}

@test "merge --json says what was merged, held back, in conflict and dropped" {
    gym run -q -n work -- sh -c 'echo theirs >a.txt; touch new .envrc a.o'
    put a.txt mine
    paths='[.dry_run, (.merged, .dropped, .held_back, .conflicts | map(.path))]'
    run -1 --separate-stderr gym merge --json
    assert_json "$paths" '[false,[],[],[".envrc","a.o"],["a.txt"]]'
    run -0 --separate-stderr gym merge --json --dry-run --markers
    assert_json '[.dry_run, .merged[].markers]' '[true,true,null]'
    run -0 --separate-stderr gym merge --json --prefer host
    assert_json '[.name, .merged[-1].path, (.conflicts | length)]' '["work","new",0]'
    [[ -e new ]]
    run -2 gym merge --json -p
}

@test "branch --json names each branch and its state" {
    gym run -q -n work -- touch new .envrc
    run -0 --separate-stderr gym branch --json
    assert_json '.branches[] | [.branch, .repository, .state]' '["gym/work",".","moved"]'
    assert_json '.branches[].id' "$(git rev-parse gym/work)"
    assert_json '[.sensitive[].path, .left_out, .commits]' '[".envrc",[],[]]'
    run -0 --separate-stderr gym branch --json
    assert_json '.branches[].state' up_to_date
    git worktree add -q "$SCRATCH/look" gym/work
    gym run -q -n work -- touch more
    run -1 --separate-stderr gym branch --json
    assert_json '.branches[].state' refused
}

@test "the log has the status and the duration of a run" {
    run -3 gym run -n work -- sh -c 'sleep 0.2; exit 3'
    run -0 gym log --json
    assert_json '.[] | select(.event == "exit") | [.status, .ms >= 200]' '[3,true]'
}
