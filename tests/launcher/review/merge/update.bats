#!/usr/bin/env bats
# gym update: the project's later edits come into the files that the session has changed.

bats_load_library common.bash
bats_load_library review.bash

MARKED=('<<<<<<< project' host '=======' session '>>>>>>> session')

# Both sides edit the first line of "clash", and different lines of "clean".
start_with_edits() {
    numbers clash
    numbers clean
    git_init
    start_session
    agent 'sed -i "1s/.*/session/" clash clean'
    sed -i '1s/.*/host/' clash
    echo host | tee -a clash >>clean
}

@test "a running session gets the edits, with markers that hold a merge back until they are settled" {
    local before
    start_with_edits
    cat "$VIEW"/cl* >/dev/null
    before=$(tree_state .)
    run -0 gym update --json
    assert_json '[.updated[].path, "|", .marked[].path, "|", .conflicts[]] | join(" ")' "clash clean | clash |"
    assert_tree . "$before"
    assert_lines "$VIEW/clean" session {2..10} host
    assert_lines "$VIEW/clash" "${MARKED[@]}" {2..10} host
    assert_contains "$(gym diff clean)" $'@@ -1,4 +1,4 @@\n-1\n+session\n 2\n 3\n 4'
    assert_refuses
    assert_contains "$output" "clash  CONFLICT: still has conflict markers"
    agent 'sed -i "1d; 3d" clash'
    assert_refuses
    assert_refuses --prefer session
    agent 'sed -i 3d clash'
    assert_merges
    assert_lines clash host session {2..10} host
}

@test "a stopped session gets them too, again and again, whether or not they are committed" {
    start_with_edits
    stop_session
    gym update
    run -0 gym update
    assert_contains "$output" $'Nothing to update.\nWith conflict markers'
    git commit -qam host
    echo more | tee -a clash >>clean
    gym update
    start_session
    assert_lines "$VIEW/clean" session {2..10} host more
    assert_lines "$VIEW/clash" "${MARKED[@]}" {2..10} host
    agent 'sed -i "1,3d; 5d" clash'
    sed -i 5d clean
    gym merge
    assert_lines clash session {2..10} host more
    assert_lines clean session 2 3 4 {6..10} host more
}

@test "the session may settle for its own side, but not write an old copy over what it has not read" {
    numbers read
    numbers unread
    numbers clean
    git_init
    start_session
    agent 'sed -i "2s/.*/session/" read unread clean; cp read "$SCRATCH/old"'
    sed -i '1s/.*/host/' read unread
    echo host >>clean
    gym update
    agent 'cat read clean; for name in read unread clean; do cat "$SCRATCH/old" >$name; done'
    assert_changes "modified clean conflict" "modified read" "modified unread conflict"
}

@test "--prefer takes a side of the markers, --markers lets them pass, and an undo brings them back" {
    start_with_edits
    gym update
    gym merge --prefer host clash
    assert_lines clash host {2..10} host
    gym undo
    assert_changes "modified clash conflict" "modified clean"
    run -0 gym merge --markers clash
    assert_contains "$output" "With conflict markers"
    assert_lines clash "${MARKED[@]}" {2..10} host
    agent 'echo more >>clash'
    assert_changes "modified clash" "modified clean"
}

@test "a marked file is held back under a new name too, and after a restore" {
    start_with_edits
    gym update
    agent 'mv clash other'
    assert_changes "modified clean" "renamed clash>other conflict"
    gym discard -y other
    gym restore
    assert_refuses
}

@test "a rewind takes an update back, and neither it nor a fork lets markers pass" {
    local before
    start_with_edits
    before=$(gym diff)
    gym update
    assert_equal "$(gym history | tail -1 | grep -c 'gym update')" 1
    gym rewind 1
    assert_equal "$(gym diff)" "$before"
    gym merge clean
    assert_lines clean session {2..10} host
    gym rewind 2 clash
    gym fork other
    assert_refuses -n work
    assert_refuses -n other
    assert_contains "$output" "still has conflict markers"
}

@test "files that both sides added or renamed, or that the session only rewrote, are updated" {
    seq 20 >old
    seq 100 120 >copied
    put same
    start_session
    agent 'put both session; mv old new; echo session >>new; sed 1d copied >copy; put tmp; mv tmp copied
           rm copied; cp same tmp; mv tmp same'
    put both host
    sed -i 1d old
    echo host | tee -a copied >>same
    gym update
    assert_lines "$VIEW/both" "${MARKED[@]}"
    assert_lines "$VIEW/new" {2..20} session
    assert_lines "$VIEW/copy" {101..120} host
    assert_lines "$VIEW/same" same host
    agent 'put both settled'
    assert_changes "modified both" "renamed copied>copy" "renamed old>new"
    assert_merges
}

@test "changes move to the names that the project has given them" {
    seq 20 >a
    put script
    put d/x {1..9}
    printf '\0old' >d/binary
    git_init
    start_session
    agent 'sed -i "1s/.*/session/" a d/x; chmod +x script; printf "\0new" >d/binary; put d/made/new
           mkdir d/empty'
    git mv a b
    git mv d e
    git mv script tool
    sed -i '1s/.*/host/' b
    git commit -qam moved
    gym update
    assert_equal "$(cd "$VIEW" && echo * e/* e/made/*)" "b e tool e/binary e/empty e/made e/x e/made/new"
    assert_lines "$VIEW/b" "${MARKED[@]}" {2..20}
    agent 'sed -i "1,3d; 5d" b'
    stop_session
    start_session
    assert_changes "modified b" "modified e/binary" "added e/empty" "added e/made/new" "modified e/x" \
        "mode tool"
    assert_merges
}

@test "a pinned session gets the edits of the files that it has changed, and no others" {
    for name in changed other; do numbers $name; done
    seq 20 50 >d
    seq 60 90 >script
    git_init
    gym run -q -n work --pin -- true
    start_session
    mkdir e
    git mv d script e
    echo host | tee -a changed other e/d >>e/script
    git commit -qam host
    agent 'sed -i 1d changed d; chmod +x script'
    gym update
    assert_equal "$(cd "$VIEW" && tail -qn1 changed other d script | xargs)" "host 10 host 90"
    assert_changes "modified changed" "modified d" "mode script"
    gym merge
    assert_lines e/d {21..50} host
    [[ -x e/script ]]
    assert_changes
}

@test "a pinned view keeps a renamed directory together, and its clashes are settled in place" {
    put d/edited {1..20}
    put d/other {30..50}
    git_init
    gym run -q -n work --pin -- true
    start_session
    agent 'sed -i "1s/.*/session/" d/edited; put d/new; put d/both session'
    git mv d e
    sed -i '1s/.*/host/' e/edited
    put e/both host
    git add -A
    git commit -qm moved
    run -0 gym update --json
    assert_json '[.updated[].path] | join(" ")' "d/both d/edited"
    assert_equal "$(cd "$VIEW" && echo */*)" "d/both d/edited d/new d/other"
    assert_lines "$VIEW/d/edited" "${MARKED[@]}" {2..20}
    assert_lines "$VIEW/d/both" "${MARKED[@]}"
    assert_refuses
    agent 'sed -i "1d; 3d; 5d" d/edited d/both'
    sed -i '$s/.*/later/' e/edited
    gym merge
    assert_equal "$(echo */*)" "e/both e/edited e/new e/other"
    assert_lines e/edited host session {2..19} later
    assert_lines e/both host session
}

@test "what markers cannot show stays as it is, and a secret stays out" {
    printf '\0old' >binary
    numbers gone
    numbers text
    start_session
    agent 'printf "\0new" >binary; echo session | tee -a gone >>text; put .env A=1'
    printf '\0mine' >binary
    rm gone
    put .env KEY=secret
    sed -i 1d text
    run -1 gym update --json
    assert_json '[.updated[].path, "|", .conflicts[].path] | join(" ")' "text | .env binary gone"
    assert_file "$VIEW/.env" A=1
    refute grep -r secret "$SESSIONS/work/"{upper,bases}
}

@test "paths choose the files, and ignored ones wait to be asked for" {
    echo 'out*' >.gitignore
    numbers out
    start_with_edits
    agent 'sed -i 1d out'
    echo host >>out
    gym update ':!clash'
    assert_changes "modified clash conflict" "modified clean" "modified out ignored"
    assert_lines "$VIEW/out" {2..10}
    gym update out
    assert_lines "$VIEW/out" {2..10} host
}

@test "a watcher in the view hears of the update" {
    need_command inotifywait
    start_with_edits
    inotifywait -e create,moved_to,close_write --format %f "$VIEW" >"$SCRATCH/events" 2>"$SCRATCH/log" 3>&- &
    wait_until grep -q established "$SCRATCH/log"
    gym update clean
    wait $!
    assert_file "$SCRATCH/events" clean
}

@test "no line is lost that the session writes during updates" {
    local round
    seq 9 >log
    start_session
    agent 'echo 0 >>log'
    agent 'for i in {1..40}; do echo "s$i" >>log; sleep 0.0$((i % 8 ? 1 : 9)); ((i % 20)) || sleep 0.5; done' 3>&- &
    for round in 1 2 3; do
        sed -i "1i h$round" log
        gym update || true
    done
    wait $!
    gym update
    assert_lines "$VIEW/log" h3 h2 h1 {1..9} 0 s{1..40}
}

@test "an update that is killed or fails loses nothing, and the next one finishes it" {
    local fault at result expected
    seq 30 >moved
    start_with_edits
    agent 'sed -i 1d moved'
    stop_session
    mv moved there
    echo host >>there
    cp -a "$SESSIONS/work" "$SCRATCH/saved"
    gym update
    expected=$(gym diff)
    for fault in $(quick_or_soak kill "kill fail full"); do
        result=0
        for ((at = 1; result != 77; at += $(quick_or_soak 11 1))); do
            rm -rf "$SESSIONS/work"
            cp -a "$SCRATCH/saved" "$SESSIONS/work"
            result=0
            "$GYM_BUILD/tests/fault" "$fault" $at gym update &>/dev/null || result=$?
            assert_equal "$(gym status --json | jq -c '[.changes[].conflict]')" '[true,false,false]'
            gym update >/dev/null
            assert_equal "$(gym diff)" "$expected"
        done
        ((at > 30))
    done
}
