#!/usr/bin/env bats
# gym merge: what the user did during the session is not undone, and is not seen where there is none.

load helpers
load reviewing

# Waits until the view shows what the host has done.
catch_up() {
    gymfs status "$VIEW" >/dev/null
}

@test "a checkout is seen through line endings" {
    put .gitattributes 'by-attribute text eol=crlf'
    for name in by-attribute by-config built-on; do put $name $'one\ntwo'; done
    git_init
    git config core.autocrlf true
    rm by-* built-on
    git checkout -q .
    start
    for name in by-attribute by-config built-on; do printf 'mine\r\n' >>$name; done
    catch_up
    agent 'git checkout -- by-*; printf "agent\r\n" >>built-on'
    local changes=("modified built-on" "modified by-attribute conflict" "modified by-config conflict")
    assert_changes "${changes[@]}"
    git commit -qam "The user's edits"
    assert_changes "${changes[@]}"
}

@test "and through a filter, which gym does not run" {
    git init -q
    git config filter.rot.clean "touch $SCRATCH/ran; tr a-z n-za-m"
    git config filter.rot.smudge "touch $SCRATCH/ran; tr a-z n-za-m"
    put .gitattributes '*.rot filter=rot'
    for name in {reverted,built-on,agents}.rot; do put "$name" $'one\ntwo\nthree'; done
    git_init
    start
    for name in {reverted,built-on}.rot; do echo mine >>"$name"; done
    catch_up
    agent 'git checkout -- reverted.rot; echo agent >>built-on.rot; put agents.rot'
    rm "$SCRATCH/ran"
    assert_changes "modified agents.rot" "modified built-on.rot" "modified reverted.rot conflict"
    assert_refuses
    assert_contains "$output" "git filter"
    assert_missing "$SCRATCH/ran"
}

@test "an edit after the checkout does not hide it" {
    for name in added removed; do put $name $'one\ntwo'; done
    git_init
    start
    printf 'mine\n}\n\n' >>added
    put removed one
    put untracked mine
    catch_up
    agent 'git checkout -- .; git clean -qf; printf "agent\n}\n\n" | tee -a added removed untracked'
    assert_changes "modified added conflict" "modified removed conflict" "modified untracked conflict"
    assert_refuses
}

@test "but the agent may edit, indent and move the user's lines, and replace committed ones" {
    for name in edited indented committed; do put $name one; done
    put .gitignore built
    git_init
    start
    for name in edited indented committed built; do printf 'first\nsecond\n' >>$name; done
    git commit -qm Work committed
    catch_up
    agent 'sed -i s/first/1st/ edited; put indented "  second
  first"; put committed; put built 2'
    assert_changes "modified committed" "modified edited" "modified indented" "modified built ignored"
}

@test "git clean does not delete a folder that the user has moved in, or moved" {
    put src/file
    git_init
    echo mine >>src/file
    for name in notes/deep/a busy/a; do put "$SCRATCH/$name"; done
    start
    mv "$SCRATCH"/{notes,busy} .
    mv src lib
    put busy/new
    rm busy/new
    catch_up
    agent 'git clean -qfd'
    assert_changes "deleted busy/a conflict" "deleted lib/file conflict" \
        "deleted notes/deep/a conflict"
    assert_refuses
}

@test "without a repository too" {
    put "$SCRATCH/notes/a"
    put dir/old
    start
    mv "$SCRATCH/notes" .
    put dir/new
    catch_up
    agent 'rm -r notes dir/old'
    assert_changes "deleted dir/old" "deleted notes/a conflict"
}

@test "a folder in which the user or a merge has added a file was not moved" {
    put src/tracked
    git_init
    put src/untracked
    put scratch/old
    start
    agent 'put scratch/new; put top'
    gym merge
    put src/new
    put mine
    catch_up
    agent 'rm src/tracked src/untracked scratch/old'
    assert_changes "deleted scratch/old" "deleted src/tracked" "deleted src/untracked"
}

@test "an edit stays the user's when a merge has built on it, moved it or changed its mode" {
    for name in built-on moved script touched untouched; do numbers $name; done
    git_init
    start
    echo mine | tee -a built-on moved >>script
    touch touched
    catch_up
    agent 'sed -i 1d built-on touched untouched; mv moved there; chmod +x script'
    gym merge
    agent 'git checkout -- built-on script touched untouched; rm there'
    assert_changes "modified built-on conflict" "modified script conflict" "deleted there conflict" \
        "modified touched" "modified untouched"
}

@test "a branch switch and back is no edit" {
    for name in before after dir/after; do put $name; done
    git_init
    git checkout -qb other
    git rm -qr dir
    for name in before after; do put $name other; done
    git commit -qam Other
    git checkout -q main
    start
    agent 'rm before'
    # The reflog has whole seconds, and a switch in the session's first one counts as before it.
    for branch in other main; do
        GIT_COMMITTER_DATE="@$((EPOCHSECONDS + 1)) +0000" git checkout -q $branch
    done
    catch_up
    agent 'rm -r after dir'
    assert_changes "deleted after" "deleted before" "deleted dir/after"
    run -0 gym diff
    assert_contains "$output" $'\n-before'
    assert_merges
}

@test "but an edit that was committed during the session is one" {
    for name in before after; do put $name; done
    git_init
    start
    agent 'rm before'
    for name in before after; do put $name user; done
    git commit -qam "The user's edits"
    catch_up
    agent 'rm after'
    assert_changes "deleted after conflict" "deleted before conflict"
}

@test "a committed binary file that the host only wrote anew is no edit" {
    printf 'old\0' | tee touched >edited
    git_init
    session 'printf "new\0" | tee touched >edited'
    rm touched && git checkout -q touched
    printf 'own\0' >edited
    assert_changes "modified edited conflict" "modified touched"
    gym merge touched
    cmp touched <(printf 'new\0')
}

# refuses_if_git ENDING: also when one of gym's git commands, each in turn, ends that way.
refuses_if_git() {
    local victim=0
    put "$SCRATCH/bin/git" "#!/bin/bash
        left=\$(<'$SCRATCH/left'); echo \$((left - 1)) >'$SCRATCH/left'
        ((left != 1)) || $1
        exec $(command -v git) \"\$@\""
    chmod +x "$SCRATCH/bin/git"
    while echo $((++victim)) >"$SCRATCH/left"; do
        PATH=$SCRATCH/bin:$PATH assert_refuses
        (($(<"$SCRATCH/left") <= 0)) || break
    done
    ((victim > 3))
}

@test "a git that fails or is killed lets no edit be undone" {
    numbers file
    git_init
    start
    echo mine >>file
    catch_up
    agent 'git checkout -- file; echo agent >>file'
    stop
    refuses_if_git 'exit 128'
    refuses_if_git 'kill -KILL $$'
}
