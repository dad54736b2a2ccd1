#!/usr/bin/env bats
# The trash: what gym discard, --discard, gym gc and merges drop, and gym restore.

bats_load_library common.bash
bats_load_library review.bash

setup() {
    common_setup
    need_fuse
    TRASH=$XDG_STATE_HOME/gym/trash
}

# run_in_work SCRIPT [OPTION...]: in the session "work", unless the options name another.
run_in_work() {
    local name=(-n work)
    [[ " ${*:2} " != *" -n "* ]] || name=()
    gym run -q "${name[@]}" "${@:2}" -- bash -ec "$(declare -f put); $1"
}

# assert_trash ENTRY...: each as "NAME KIND", the newest first.
assert_trash() {
    assert_equal "$(gym list --all --json | jq -r '.[] | select(.trash) | "\(.name) \(.trash.kind)"')" \
        "$(printf '%s\n' "$@")"
}

make_sample_project() {
    numbers edited
    for name in deleted moved script dir/a dir/b; do put $name; done
    git_init
}

EVERY_KIND='sed -i 1d edited; rm deleted; mv moved there; chmod +x script; rm -r dir
    put new/deep/file; ln -s edited link; mkdir empty; printf "\0" >binary; ln binary twin'

@test "a discarded session comes back whole, with its commits, its bases and its undo" {
    make_sample_project
    session 'put merged'
    gym merge
    start_session
    agent "git commit -q --allow-empty -m Work; $EVERY_KIND"
    view=$(tree_state "$VIEW")
    stop_session
    before=$(gym status --json)
    run -0 gym discard -y
    assert_contains "$output" "gym restore -n work"
    run -1 gym status -n work
    assert_equal "$(gym list --json)" '[]'
    run -0 gym list --all
    [[ ${lines[1]} =~ ^work\ +discarded\ +[0-9]+s\ +11\ .*$PROJECT$ ]]
    run -0 gym list --all --json
    assert_json '.[0] | [.available, .spent, .project, .trash.expires - .trash.time]' \
        "[false,false,\"$PROJECT\",604800]"

    run -0 gym restore --json
    assert_json .name work
    assert_trash
    assert_equal "$(gym status --json)" "$before"
    start_session
    assert_tree "$VIEW" "$view"
    gym undo
    echo host >>edited
    gym merge
    assert_lines edited {2..10} host
    run -1 gym restore
    assert_contains "$output" "the trash holds nothing"
}

@test "what a running session was emptied of comes back as a session beside it" {
    make_sample_project
    start_session
    agent "git commit -q --allow-empty -m Work; $EVERY_KIND"
    view=$(tree_state "$VIEW")
    gym discard -y
    agent 'put later'
    run -0 gym restore -n work
    assert_contains "$output" "as work-2"
    assert_file "$VIEW/later" later
    gymfs fsck -n work-2
    start_session work-2
    assert_tree "$VIEW" "$view"
}

@test "changes that were discarded by path come back, the last first, running or stopped" {
    make_sample_project
    start_session
    agent "$EVERY_KIND; put kept"
    view=$(tree_state "$VIEW")
    changes=$(gym status --json | jq .changes)
    gym discard -y edited dir there
    gym discard -y deleted script new link empty binary twin
    assert_changes "added kept"
    assert_trash "work changes" "work changes"
    gym restore
    assert_file "$VIEW/new/deep/file" new/deep/file
    assert_file "$VIEW/dir/a" dir/a
    stop_session
    gym restore
    assert_equal "$(gym status --json | jq .changes)" "$changes"
    start_session
    assert_tree "$VIEW" "$view"
    echo host >>edited
    gym merge
    assert_lines edited {2..10} host
}

@test "restored changes are held back as before, in their own session and in a new one" {
    numbers reset
    numbers stale
    put short
    git_init
    echo mine >>reset
    start_session work --max-file-size 4K
    agent "git checkout -- reset; cat stale >$SCRATCH/copy; head -c 5K /dev/zero >short || true"
    sed -i 1d stale
    gymfs status "$VIEW" >/dev/null
    agent "sed s/9/nine/ $SCRATCH/copy >stale"
    stop_session
    before=$(gym status --json | jq .changes)
    gym discard -y .
    gym restore
    assert_equal "$(gym status --json | jq .changes)" "$before"
    gym discard -y .
    gym discard -y --now
    gym restore
    assert_equal "$(gym status --json | jq .changes)" "$before"
    assert_equal "$(jq -c 'map([.conflict, .cut_short])' <<<"$before")" \
        '[[true,null],[false,true],[false,null]]'
    gym merge stale
    assert_lines stale {2..8} nine 10
}

@test "nothing is overwritten: a name or a path that is taken again gets another session" {
    for version in one two; do run_in_work "put file $version" --discard; done
    run_in_work 'put file three'
    gym discard -y file
    run_in_work 'put file four'
    for _ in 1 2 3; do gym restore -n work; done
    for name in work work-2 work-3 work-4; do run_in_work 'cat file' -n $name; done >"$SCRATCH/seen"
    assert_lines "$SCRATCH/seen" four three two one
}

@test "changes find their session under its new name, and do without if it is gone" {
    run_in_work 'put a; put b; put c'
    gym discard -y a
    gym discard -y b
    gym discard -y
    run_in_work 'put other'
    gym restore
    gym restore
    assert_equal "$(run_in_work ls -n work-2)" $'b\nc'
    gym discard -y --now -n work-2
    gym restore
    assert_equal "$(run_in_work ls -n work-2)" a
    assert_trash
}

@test "without a name, gym restore keeps to the project, and a --session-dir returns to its place" {
    need_isolation
    dir=$(mktemp -d /mnt/XXXX)/session
    gym run -q --session-dir "$dir" --discard -- sh -c 'echo a >a; ln a b'
    assert_missing "$dir"
    mkdir ../other
    (cd ../other && run_in_work 'put theirs' --discard)
    gym restore
    assert_equal "$(gym run -q --session-dir "$dir" -- stat -c %h b)" 2
    assert_trash "work session"
    put "$dir/mine"
    gym discard -y --session-dir "$dir"
    gym restore --session-dir "$dir"
    assert_equal "$(ls "$dir")" mine
    assert_missing "$XDG_STATE_HOME/gym/sessions/session-2/mine"
    assert_equal "$(run_in_work ls -n session-2)" $'a\nb'
}

@test "dependency and build folders are left out, but no source in a folder of such a name" {
    put .gitignore $'/target/\n/data/\n/dist/'
    put build/tracked.sh
    put vendor/tracked.c
    put dist/forced.js
    git init -q
    git add -f dist
    git_init
    script='put target/a.o; put web/node_modules/p/index.js; put data/result; put build/new.sh
        put build/tracked.sh new; put vendor/tracked.c new; put dist/forced.js new; put deps/new.c'
    for paths in '' .; do
        run_in_work "$script"
        # shellcheck disable=SC2086
        gym discard -y $paths
        assert_equal "$(grep -rlx 'target/a.o\|web/node_modules/p/index.js' "$TRASH")" ""
        gym restore
        assert_equal "$(gym status --json | jq -r '[.changes[].path] | join(" ")')" \
            "build/new.sh build/tracked.sh deps/new.c dist/forced.js vendor/tracked.c web data/result"
        gym discard -y --now
    done
}

@test "gym gc puts a spent session in the trash, with the files that its merges displaced" {
    put file mine
    run_in_work 'put file theirs'
    gym merge
    find "$XDG_STATE_HOME/gym/sessions/work" -maxdepth 1 -exec touch -hd '8 days ago' {} +
    gym gc
    assert_trash "work session"
    gym restore -n work
    gym gc
    gym undo
    assert_file file mine
}

@test "what a merge displaced goes to the trash once it cannot be undone" {
    put file mine
    ln -s mine link
    start_session
    agent 'put file theirs; rm link'
    gym merge
    for n in {1..10}; do
        assert_trash
        agent "put $n"
        gym merge
    done
    assert_trash "work displaced"
    gym restore
    assert_file file theirs
    assert_changes "modified file" "added link"
    gym merge
    assert_file file mine
    assert_equal "$(readlink link)" mine
}

@test "with --no-undo, what a merge displaced goes to the trash at once" {
    put dir/file mine
    run_in_work 'rm -r dir'
    gym merge --no-undo
    assert_trash "work displaced"
    gym discard -y --now
    gym restore
    gym merge
    assert_file dir/file mine
}

@test "any command expires what has been in the trash for 7 days, and gym gc --now empties it" {
    for name in old recent new; do run_in_work 'put file' -n $name --discard; done
    run_in_work true -n empty --discard
    entries=("$TRASH"/*)
    touch -d '169 hours ago' "${entries[0]}/about.json"
    touch -d '167 hours ago' "${entries[1]}/about.json"
    gym run -q -- true
    assert_missing "${entries[0]}"
    run -0 gym gc --now --dry-run
    assert_contains "$output" "Would empty the trash: 2 entries"
    assert_trash "new session" "recent session"
    gym gc --now
    assert_equal "$(ls "$TRASH")" ""
}

@test "the trash takes a tenth of its disk at most, and the oldest goes first" {
    run -0 unshare --map-root-user --mount bash -ec 'mount -t tmpfs -o size=40M none "$XDG_STATE_HOME"
        for name in one two three; do
            gym run -q -n $name --discard -- sh -c "head -c 800K /dev/zero >file"
        done
        gym list --all --json | jq -c "map(.name)"' "$(mkdir -p "$XDG_STATE_HOME")"
    assert_contains "$output" "session one has gone early"
    assert_equal "${lines[-1]}" '["three","two"]'
}

@test "if the trash cannot take a session, nothing is dropped" {
    run_in_work 'put a; put b'
    : >"$TRASH"
    run -1 gym discard -y a
    run -1 gym discard -y
    assert_contains "$output" "gym discard --now"
    run_in_work true --discard
    assert_changes "added a" "added b"
    gym discard -y --now
}

# holds_work: some session has the file, or gets it from the trash.
holds_work() {
    gym restore >/dev/null 2>&1 || true
    gym list --json 2>/dev/null | jq -r '.[] | select(.available).name' |
        xargs -rn1 gym diff -n | grep -qx +precious
}

@test "a kill at any moment of a discard or a restore loses nothing" {
    run_in_work 'put dir/file precious'
    mv "$XDG_STATE_HOME" "$SCRATCH/state"
    for trial in ':discard -y' ':discard -y dir' 'discard -y:restore' 'discard -y dir:restore'; do
        for ((at = 1, status = 0; status != 77; at += $(quick_or_soak 4 1))); do
            rm -rf "$XDG_STATE_HOME"
            cp -a "$SCRATCH/state" "$XDG_STATE_HOME"
            # shellcheck disable=SC2086
            [[ -z ${trial%:*} ]] || gym ${trial%:*} >/dev/null
            # shellcheck disable=SC2086
            run "$GYM_BUILD/tests/fault" kill $at gym ${trial#*:}
            [[ $status == 77 || $status == 137 ]] || fail "$trial, at $at: $status $output"
            holds_work || fail "$trial, at $at: lost"
        done
    done
}
