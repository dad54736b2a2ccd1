#!/usr/bin/env bats
# gym merge: the user's work is not undone, and is not seen where there is none.

bats_load_library common.bash
bats_load_library review.bash

# Waits until the view shows what the host has done.
catch_up() {
    gymfs status "$VIEW" >/dev/null
}

@test "a checkout that undoes the user's edit is noticed in spite of converted line endings" {
    put .gitattributes 'by-attribute text eol=crlf'
    for name in by-attribute by-config built-on; do put $name $'one\ntwo'; done
    git_init
    git config core.autocrlf true
    rm by-* built-on
    git checkout -q .
    start_session
    for name in by-attribute by-config built-on; do printf 'mine\r\n' >>$name; done
    catch_up
    agent 'git checkout -- by-*; printf "agent\r\n" >>built-on'
    assert_changes "modified built-on" "modified by-attribute conflict" "modified by-config conflict"
    git commit -qam "The user's edits"
    assert_changes "modified built-on"
}

@test "a checkout that undoes the user's edit is noticed through a filter, which gym does not run" {
    git init -q
    git config filter.rot.clean "touch $SCRATCH/ran; tr a-z n-za-m"
    git config filter.rot.smudge "touch $SCRATCH/ran; tr a-z n-za-m"
    put .gitattributes '*.rot filter=rot'
    for name in {reverted,built-on,agents}.rot; do put "$name" $'one\ntwo\nthree'; done
    git_init
    start_session
    for name in {reverted,built-on}.rot; do echo mine >>"$name"; done
    catch_up
    agent 'git checkout -- reverted.rot; echo agent >>built-on.rot; put agents.rot'
    rm "$SCRATCH/ran"
    assert_changes "modified agents.rot" "modified built-on.rot" "modified reverted.rot conflict"
    assert_refuses
    assert_contains "$output" "git filter"
    assert_missing "$SCRATCH/ran"
}

@test "a checkout that undoes the user's edit is noticed after a later edit" {
    for name in added removed; do put $name $'one\ntwo'; done
    git_init
    start_session
    printf 'mine\n}\n\n' >>added
    put removed one
    put untracked mine
    catch_up
    agent 'git checkout -- .; git clean -qf; printf "agent\n}\n\n" | tee -a added removed untracked'
    assert_changes "modified added conflict" "modified removed conflict" "modified untracked conflict"
    assert_refuses
}

@test "the agent may improve the user's lines, or remove some of them, once it has read them" {
    for name in before during committed thinned stashed; do numbers $name; done
    put .gitignore built
    git_init
    sed -i 2s/.*/mine/ before thinned stashed
    start_session
    agent 'git status; cat during committed'
    sed -i 8s/.*/mine/ during committed thinned
    git commit -qm Work committed
    put untracked mine
    put built 1
    catch_up
    agent 'git stash -q -- stashed; git stash pop -q; sed -i 2s/mine/2/ thinned; put built 2
        sed -i s/mine/better/ before during committed stashed untracked'
    gym merge --ignored
    diff -r -x .git . "$VIEW"
}

@test "a commit that the user pulls outlives the agent's checkout, stash or reset" {
    local undo
    for undo in 'checkout -- .' stash 'reset --hard'; do
        mkdir "$PROJECT/${undo%% *}" && cd "$PROJECT/${undo%% *}"
        for name in edited left clashing dir/deleted; do numbers $name; done
        git_init
        start_session "${undo%% *}"
        agent 'git status'
        sed -i 2s/.*/pulled/ edited left clashing
        git rm -q dir/deleted
        git commit -qam Pulled
        catch_up
        agent "git diff; git $undo; sed -i 8s/.*/agent/ edited; sed -i 2s/.*/agent/ clashing"
        assert_changes "modified clashing conflict" "modified edited"
        run -0 gym diff edited
        refute grep pulled <<<"$output"
        gym merge edited
        assert_lines edited 1 pulled 3 4 5 6 7 agent 9 10
        gym undo
        gym merge --prefer host
        assert_equal "$(git status --short)" " M edited"
        assert_lines edited 1 pulled 3 4 5 6 7 agent 9 10
        stop_session
    done
}

@test "a commit that the user pulls outlives the agent's stash in a linked work tree and in a submodule" {
    need_fuse
    numbers "$SCRATCH/library/file"
    (cd "$SCRATCH/library" && git_init)
    numbers file
    git init -q
    git -c protocol.file.allow=always submodule add -q "$SCRATCH/library"
    git_init
    git worktree add -q "$SCRATCH/linked"
    for place in "$SCRATCH/linked ." "$PROJECT library"; do
        cd "${place% *}"
        gym run -n "${PWD##*/}" -- git -C "${place#* }" status
        (cd "${place#* }" && sed -i 2s/.*/pulled/ file && git commit -qam Pulled)
        gym run -n "${PWD##*/}" -- sh -c "cd ${place#* } && git stash && sed -i 8s/.*/agent/ file"
        gym merge -n "${PWD##*/}"
        assert_lines "${place#* }/file" 1 pulled 3 4 5 6 7 agent 9 10
    done
}

@test "a reset brings back no file that the user has deleted, nor an old mode" {
    for name in deleted script private renamed; do numbers $name; done
    git_init
    start_session
    rm deleted
    mv renamed moved
    chmod +x script
    chmod 600 private
    catch_up
    agent 'echo agent >>private; git reset -q --hard; git clean -qf; echo agent >>script'
    assert_changes "added deleted conflict" "deleted moved conflict" "added renamed conflict" \
        "modified script"
    gym merge --prefer host
    assert_equal "$(stat -c '%n %a' -- *)" $'moved 644\nprivate 600\nscript 755'
    assert_lines script {1..10} agent
}

@test "the agent's own revert, restore and chmod are merged" {
    for name in reverted restored script; do numbers $name; done
    git_init
    sed -i 2d reverted
    git rm -q restored
    chmod +x script
    git commit -qam Second
    start_session
    agent 'git checkout -q HEAD~ -- reverted restored; chmod -x script'
    gym merge
    assert_equal "$(git diff --stat HEAD~ -- reverted script)" ""
    assert_lines restored {1..10}
}

@test "a file that is written from an old copy keeps the user's later edits" {
    for name in committed dirty merged deleted; do numbers $name; done
    git_init
    sed -i '4s/.*/early/; 6s/.*/early/' dirty
    numbers untracked
    start_session other
    agent 'sed -i 2s/.*/mine/ merged'
    stop_session
    start_session
    cp "$VIEW"/* "$TMPDIR"
    stop_session
    sed -i 2s/.*/mine/ committed dirty untracked
    sed -i 6s/.*/6/ dirty
    git commit -qm Work committed
    git rm -q deleted
    git commit -qm Work deleted
    gym merge -n other
    start_session
    agent 'for name in committed dirty merged untracked deleted; do
        sed 8s/.*/agent/ "$TMPDIR/$name" >$name; done'
    run -1 gym merge -n work
    assert_contains "$output" "deleted  CONFLICT: gone from the project"
    gym merge -n work --prefer host
    for name in committed merged untracked; do assert_lines $name 1 mine 3 4 5 6 7 agent 9 10; done
    assert_lines dirty 1 mine 3 early 5 6 7 agent 9 10
    assert_missing deleted
}

@test "a file written from an old copy keeps the user's edits without a repository, after a merge, and under a new name" {
    for name in merged moved; do numbers $name; done
    start_session
    agent 'sed -i "4s/.*/first/; 6s/.*/first/" merged; cp merged moved "$TMPDIR"'
    gym merge
    sed -i '2s/.*/mine/; 6s/.*/6/' merged moved
    catch_up
    agent 'sed "4s/.*/second/" "$TMPDIR/merged" >merged
        mv moved there; sed 4s/.*/second/ "$TMPDIR/moved" >there'
    gym merge
    for name in merged there; do assert_lines $name 1 mine 3 second {5..10}; done
}

@test "a file written from an old copy is a conflict if a search has read the user's edit meanwhile" {
    numbers file
    git_init
    start_session
    cp "$VIEW/file" "$TMPDIR"
    sed -i 2s/.*/mine/ file
    git commit -qam Work
    catch_up
    agent 'grep -r mine file; sed 8s/.*/agent/ "$TMPDIR/file" >file'
    assert_changes "modified file conflict"
}

@test "work from before the session that git lacks is not reset, deleted or overwritten unread" {
    for name in dirty staged edited-later deleted; do numbers $name; done
    printf 'old\0' >binary
    git_init
    echo mine | tee -a dirty staged edited-later deleted binary untracked overwritten
    git add staged
    echo more >>staged
    start_session
    agent 'git diff; git checkout -- .; git clean -fd -e overwritten; put overwritten; rm deleted
        sed -i 2d edited-later'
    assert_changes "modified binary conflict" "deleted deleted conflict" "modified dirty conflict" \
        "modified edited-later conflict" "modified overwritten conflict" "modified staged conflict" \
        "deleted untracked conflict"
    assert_refuses
    gym merge --prefer session
    diff -r -x .git . "$VIEW"
    gym undo
    assert_equal "$(gym status --json | jq -c '[.changes[] | select(.conflict | not).path]')" '[]'
}

@test "work from before the session may be moved, and what the session itself has merged may go" {
    numbers tracked
    git_init
    for name in moved copied edited; do put $name "$(seq -f "$name %g" 10)"; done
    start_session
    agent 'mv moved a; cp copied b; rm copied; mv edited c; sed -i 1d c; put new; sed -i 1d tracked'
    assert_merges
    agent 'rm new; git checkout tracked'
    gym merge
    assert_equal "$(git status --short)" $'?? a\n?? b\n?? c'
}

@test "tracked source has a base wherever it lies, and if it is large" {
    for name in build/a vendor/b; do numbers $name; done
    seq 900000 >large
    git_init
    sed -i 5s/.*/early/ vendor/b
    session 'sed -i 8s/.*/agent/ build/a vendor/b large'
    sed -i 2s/.*/mine/ build/a vendor/b large
    assert_equal "$(gym diff | grep -c '^+agent')" 3
    gym merge
    assert_equal "$(cat build/a vendor/b large | grep -c 'mine\|agent')" 6
}

@test "git clean does not delete a folder that the user has moved in, or moved" {
    put src/file
    git_init
    echo mine >>src/file
    for name in notes/deep/a busy/a; do put "$SCRATCH/$name"; done
    start_session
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

@test "without a repository, a folder that the user has moved in is not deleted" {
    put "$SCRATCH/notes/a"
    put dir/old
    start_session
    mv "$SCRATCH/notes" .
    put dir/new
    catch_up
    agent 'rm -r notes dir/old'
    assert_changes "deleted dir/old" "deleted notes/a conflict"
}

@test "a folder in which the user or a merge has added a file was not moved" {
    put src/old
    put scratch/old
    start_session
    agent 'put scratch/new; put top'
    gym merge
    put src/new
    put mine
    catch_up
    agent 'rm src/old scratch/old'
    assert_changes "deleted scratch/old" "deleted src/old"
}

@test "an edit stays the user's when a merge has built on it, moved it or changed its mode" {
    for name in built-on moved script touched untouched; do numbers $name; done
    git_init
    start_session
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
    start_session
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

@test "an edit that was committed during the session counts as the user's" {
    for name in before after; do put $name; done
    git_init
    start_session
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
    start_session
    echo mine >>file
    catch_up
    agent 'git checkout -- file; echo agent >>file'
    stop_session
    refuses_if_git 'exit 128'
    refuses_if_git 'kill -KILL $$'
}

@test "git apply, an editor, or a stash and its pop make a file anew, and are no checkout" {
    for name in applied saved stashed; do numbers $name; done
    git_init
    sed -i 2s/.*/mine/ applied saved stashed
    chmod 600 applied
    start_session
    agent 'sed -i s/mine/better/ stashed; git stash -q -- stashed; git stash pop
        sed s/mine/better/ applied | diff -u --label a/applied --label b/applied applied - | git apply
        mv saved saved~; sed s/mine/better/ saved~ >saved; rm saved~'
    gym merge
    for name in applied saved stashed; do assert_lines $name 1 better {3..10}; done
    assert_equal "$(stat -c %a applied)" 600
}

@test "a reset is no conflict once the user has put that work away" {
    numbers file
    git_init
    sed -i 2s/.*/mine/ file
    session 'git checkout file; sed -i 8s/.*/agent/ file'
    assert_changes "modified file conflict"
    git stash -q
    sed -i 5s/.*/pulled/ file
    git commit -qam Pulled
    gym merge
    assert_lines file {1..4} pulled 6 7 agent 9 10
}

@test "a preference decides about the undone edit, and the other lines merge" {
    for name in host session; do numbers $name; done
    git_init
    sed -i 2s/.*/mine/ host session
    chmod 600 host session
    session 'git checkout .; sed -i 8s/.*/agent/ host session'
    sed -i 5s/.*/later/ host session
    gym merge --prefer host host
    gym merge --prefer session session
    assert_lines host 1 mine 3 4 later 6 7 agent 9 10
    assert_lines session {1..4} later 6 7 agent 9 10
    assert_equal "$(stat -c %a host session)" $'600\n600'
}

@test "a checkout that undoes the user's edit is noticed after a rename" {
    for name in dirty pulled; do put $name "$(seq -f "$name%g" 10)"; done
    git_init
    start_session
    agent 'git status'
    sed -i 2s/.*/mine/ dirty pulled
    git commit -qm Pulled pulled
    catch_up
    agent 'git stash; git mv dirty a; git mv pulled b; sed -i 8s/.*/agent/ b'
    assert_changes "renamed dirty>a conflict" "renamed pulled>b"
    gym merge b
    assert_lines b pulled1 mine pulled{3..7} agent pulled{9,10}
}
