#!/usr/bin/env bats
# gym gc, and the columns of gym list.

bats_load_library common.bash
bats_load_library review.bash

# named_session NAME SCRIPT
named_session() {
    start_session "$1"
    agent "$2"
    stop_session
}

# age HOURS NAME...: as if nobody had used them for that long.
age() {
    local name
    for name in "${@:2}"; do
        find "$XDG_STATE_HOME/gym/sessions/$name" -maxdepth 1 -exec touch -hd "$1 hours ago" {} +
    done
}

assert_sessions() {
    assert_equal "$(cd "$XDG_STATE_HOME/gym/sessions" && echo *)" "$*"
}

@test "gym gc removes and names what has been spent for 7 days, and --dry-run only names it" {
    named_session merged 'put a'
    gym merge -n merged
    named_session recent :
    named_session untouched :
    age 169 merged untouched
    age 167 recent
    gym list --all
    gym status -n merged

    run -0 gym gc --dry-run
    assert_equal "$output" "Would remove untouched, of $PROJECT, spent for 7 days.
Would remove merged, of $PROJECT, spent for 7 days."
    assert_sessions merged recent untouched
    run -0 gym gc
    assert_contains "$output" "Removed merged, of $PROJECT, spent for 7 days."
    assert_sessions recent
    assert_file a a
    run -0 gym gc
    assert_contains "$output" "Nothing to remove"
}

@test "gym gc keeps a session that holds work, runs, is persisted or is unavailable, and no other" {
    put .gitignore out/
    git_init
    named_session source 'put a'
    named_session ignored 'put out/a'
    named_session commits 'git switch -qc topic; git commit -q --allow-empty -m x; git switch -q -'
    named_session damaged :
    echo '{' >"$XDG_STATE_HOME/gym/sessions/damaged/session.json"
    gym run -q -n persisted --persist -- true
    mkdir ../other
    (cd ../other && named_session moved :)
    mv ../other ../elsewhere
    start_session running
    age 9000 commits damaged ignored moved persisted running source
    run -0 gym gc
    assert_sessions commits damaged moved persisted running source
}

@test "a session's days count from the merge, the branch, the discard or the host's edit that spent it" {
    put c
    put d
    git_init
    named_session branched 'git commit -q --allow-empty -m x'
    named_session merged 'put a'
    named_session discarded 'put b'
    named_session agreed 'put c new'
    named_session deleted 'rm d'
    named_session resumed :
    age 9000 agreed branched deleted discarded merged resumed
    gym branch -n branched
    gym merge -n merged
    gym discard -y -n discarded b
    put c new
    rm d
    named_session resumed :
    assert_equal "$(gym list --all --json | jq -c 'map(select(.trash | not).spent) | unique')" '[true]'
    run -0 gym gc
    assert_sessions agreed branched deleted discarded merged resumed
}

@test "gym list shows state, age, changes, disk use, project and prompt" {
    need_fuse
    gym run -q -n first -- sh -c 'head -c 2048 /dev/zero >a; : >b'
    start_session second
    run -0 gym list
    [[ ${lines[0]} =~ ^NAME\ +STATE\ +AGE\ +CHANGES\ +SIZE\ +PROJECT\ +TITLE$ ]]
    [[ ${lines[1]} =~ ^second\ +running\ +[0-9]+[sm]\ +0\ +0\ B\ +"$PROJECT"$ ]]
    [[ ${lines[2]} =~ ^first\ +stopped\ +[0-9]+[sm]\ +2\ +2\ KiB\ +"$PROJECT  sh -c 'head" ]]
}

@test "more sessions than descriptors can be listed, chosen from and collected" {
    named_session old :
    for n in {1..50}; do
        cp -a "$XDG_STATE_HOME"/gym/sessions/{old,"old$n"}
        age 200 "old$n"
    done
    named_session work 'put file'
    ulimit -n 40
    run -0 gym list --all --json
    assert_json 'map(select(.available)) | length' 52
    gym merge
    gym undo
    gym gc
    assert_sessions old work
}
