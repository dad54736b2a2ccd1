#!/usr/bin/env bats
# gym undo

bats_load_library common.bash
bats_load_library review.bash

# All that can be kept of a tree: also owners, extended attributes and the times of files.
restorable_state() {
    tree_state .
    find . -mindepth 1 -printf '%p %U %G\n' ! -type d -printf '%T@ %n\n' | sort
    getfattr -Rhd -m - -e hex . | sort
}

# assert_undoes [MERGE OPTIONS...]: a merge and an undo leave project, session and view as they
# were.
assert_undoes() {
    local project changes patch view
    project=$(restorable_state)
    changes=$(gym status --json | jq .changes)
    patch=$(gym diff)
    view=$(tree_state "$VIEW")
    gym merge "$@"
    gym undo
    diff <(echo "$project") <(restorable_state)
    assert_equal "$(gym status --json | jq .changes)" "$changes"
    assert_equal "$(gym diff)" "$patch"
    assert_tree "$VIEW" "$view"
}

start_with_every_kind() {
    for name in edited script moved moved-edited old/deep/a dir-file/a file-dir dir/a; do
        put $name
    done
    printf '\0old' >binary
    ln -s edited link
    mkfifo fifo
    need_xattrs
    setfattr -n user.note -v kept edited old/deep/a old
    touch -d 2020-01-01 edited old/deep/a old
    chmod 555 old/deep
    ((EUID != 0)) || chown 12:34 edited old link
    start_session
    agent 'put edited new; printf "\0new" >binary; chmod +x script; mv moved there; chmod 700 dir
           mv moved-edited elsewhere; echo more >>elsewhere; chmod 755 old/deep; rm -r old fifo
           rm -r dir-file; put dir-file; rm file-dir; put file-dir/a; put new/a; chmod 555 new
           ln -sf script link; mkdir empty'
}

@test "every kind of change is undone, and can be merged again" {
    start_with_every_kind
    assert_undoes
    assert_equal "$(date -r old +%F)" 2020-01-01
    assert_merges
}

@test "every kind of change is undone when the session is on another file system" {
    need_isolation
    cd "$(mktemp -d /mnt/XXXX)"
    start_with_every_kind
    assert_undoes
    assert_merges
}

@test "every kind of change is undone when the session has stopped" {
    start_with_every_kind
    stop_session
    assert_undoes
    start_session
    assert_merges
}

@test "another user's files are theirs again, also if the undo fails or is killed at first" {
    only_as_root
    [[ $(</proc/sys/fs/protected_hardlinks) == 1 ]] || skip "anyone may link to any file here"
    put edited
    put dir/deleted
    chown 12:34 edited dir/deleted
    chmod 600 dir/deleted
    session 'put edited new; rm -r dir'
    local before fault at
    local powerless=(setpriv '--bounding-set=-chown,-fowner,-dac_override,-dac_read_search')
    before=$(restorable_state)
    for fault in fail kill; do
        gym merge
        for ((at = 1; at < 100; at += 2)); do
            run "${powerless[@]}" "$GYM_BUILD/tests/fault" $fault $at gym undo
            "${powerless[@]}" gym list >/dev/null
            [[ ! -e dir ]] || break
        done
        diff <(echo "$before") <(restorable_state)
    done
}

@test "a read-only directory gives way to a file, and the other way round" {
    put dir/a
    put file
    chmod 555 dir
    start_session
    agent 'chmod 755 dir; rm -r dir file; put dir; put file/a; chmod 555 file'
    assert_undoes
    assert_merges
}

@test "an undo restores a hard link" {
    put file
    ln file other
    session 'put file new'
    assert_undoes
    [[ ./file -ef other ]]
}

@test "a three-way merge gives each side its own version back" {
    seq 20 >file
    start_session
    agent 'sed -i 1d file'
    echo host >>file
    assert_undoes
    gym merge
    assert_equal "$(cat file)" "$(seq 2 20 && echo host)"
}

@test "a rename that carried your edit is no conflict afterwards" {
    put file
    session 'mv file moved'
    echo host >>file
    gym merge
    gym undo
    assert_changes "renamed file>moved"
    gym merge
    assert_equal "$(cat ./*)" $'file\nhost'
}

@test "a new file under a moved one's name still needs the move afterwards" {
    put first
    put second
    session 'mv first second; put first new'
    gym merge
    gym undo
    gym merge first
    assert_lines first new
    assert_lines second first
}

@test "what a merge overruled comes back, on either side" {
    for name in both deleted-here deleted-there; do put $name; done
    start_session
    agent 'put both session; rm deleted-here; put deleted-there session; put added session'
    for name in both deleted-here added; do put $name host; done
    rm deleted-there
    assert_undoes --prefer host
    assert_undoes --prefer session
    assert_undoes --markers both
}

@test "an undo returns merged hunks to the session, among those that were left" {
    seq 20 >file
    start_session
    agent 'sed -i "1d;20d" file'
    printf 'y\nn\n' | assert_undoes -p
}

@test "an edit after the merge is never overwritten" {
    local edit before
    for edit in 'echo host >>edited' 'echo host >>added' 'put gone host' 'rm edited' \
        'chmod +x edited' 'cp -p edited ../was; put edited old; touch -r ../was edited'; do
        cd "$(mktemp -d "$PROJECT/XXXX")"
        put edited
        put gone
        start_session "${PWD##*/}"
        agent 'put edited new; rm gone; put added'
        gym merge
        bash -c "$edit"
        before=$(restorable_state)
        run -1 gym undo
        assert_contains "$output" "1 path changed since the merge, so nothing was undone"
        assert_equal "$(restorable_state)" "$before"
        assert_changes
    done
}

@test "a file that was rewritten with the merged bytes is no edit" {
    put file
    session 'put file new'
    gym merge
    rm file
    put file new
    gym undo
    assert_file file file
    assert_changes "modified file"
}

@test "an edit that an undo leaves in place is not overwritten by the next merge" {
    seq 5 | tee script >linked
    printf '\0old' >binary
    ln linked ../other-name
    start_session
    agent 'chmod +x script binary; sed -i 1d linked'
    gym merge
    agent 'sed -i 1d script; echo more >>binary'
    echo host | tee -a script >>../other-name
    gym undo
    assert_changes "modified binary" "modified linked" "modified script"
    gym merge script linked
    assert_lines linked 2 3 4 5 host
    assert_lines script 2 3 4 5 host
    [[ -x script ]]
}

@test "what the session no longer sees is not taken out of the project" {
    put edited
    session 'put edited new; put added; put .env'
    gym merge --sensitive
    start_session work --hide edited --hide added
    stop_session
    run -1 gym undo
    assert_contains "$output" $'hidden from the session, so nothing was undone:\n  added\n  edited\n'
    assert_equal "$(cat added edited)" $'added\nnew'
    start_session work --show edited --show added
    stop_session
    gym undo
    assert_changes "added .env" "added added" "modified edited"
}

@test "a new directory stays for the files that were put in it since" {
    session 'put new/a; put new/deep/b; ln -s a c'
    gym merge
    put new/mine
    rm c
    run -0 gym undo
    assert_contains "$output" $'hold other files now:\n  new\n'
    assert_equal "$(find . -mindepth 1)" $'./new\n./new/mine'
    assert_changes "added c" "added new/a" "added new/deep/b"
}

@test "a file of the user's deep in new directories keeps them all" {
    session 'put new/deep/er/a; put new/other/b'
    gym merge
    put new/deep/er/mine
    gym undo
    assert_equal "$(find new)" $'new\nnew/deep\nnew/deep/er\nnew/deep/er/mine'
}

@test "a symlink that was made again is an edit only if it leads elsewhere" {
    ln -s old link
    session 'ln -sf new link'
    gym merge
    ln -sf own link
    run -1 gym undo
    assert_equal "$(readlink link)" own
    ln -sf new link
    gym undo
    assert_equal "$(readlink link)" old
}

@test "added files that were deleted since come back to the session" {
    put old
    start_session
    agent 'put new/deep/a; put b; chmod 4555 b; mv old moved; echo more >>moved'
    local view
    view=$(tree_state "$VIEW")
    gym merge --sensitive
    rm -rf new b moved
    gym undo
    assert_equal "$(ls -A)" old
    assert_tree "$VIEW" "$view"
    assert_merges --sensitive
}

@test "what the session did after the merge stays, and open files keep working" {
    put edited
    start_session
    agent 'put edited new; put deleted; put dir/moved; put open'
    gym merge
    agent 'echo more >>edited; rm deleted; mv dir elsewhere'
    local view
    view=$(tree_state "$VIEW")
    exec 7>>"$VIEW/open"
    gym undo
    assert_tree "$VIEW" "$view"
    assert_equal "$(ls -A)" edited
    echo later >&7
    exec 7>&-
    assert_changes "modified edited" "added elsewhere/moved" "added open"
    assert_merges
    assert_equal "$(cat open)" $'open\nlater'
}

@test "merges are undone from the last to the first, whichever session made them" {
    put file
    session 'put file one; put a'
    gym merge file
    start_session second
    agent 'put file two'
    gym merge -n second
    gym merge -n work
    gym undo
    assert_equal "$(ls && cat file)" $'file\ntwo'
    run -1 gym undo -n work
    gym undo
    assert_file file one
    gym undo
    assert_file file file
    run -1 gym undo
    assert_contains "$output" "there is no merge to undo"
}

@test "a session keeps its last ten merges" {
    start_session
    for n in {1..11}; do
        agent "put file $n"
        gym merge
    done
    for n in {1..10}; do gym undo; done
    assert_file file 1
    run -1 gym undo -n work
    assert_contains "$output" "session work has no merge to undo"
    assert_file "$VIEW/file" 11
}

@test "the base of a merged file gives way to the next one, and is freed at the next start" {
    numbers file
    numbers other
    start_session
    agent 'sed -i 1d file other'
    gym merge
    agent 'sed -i 1d file'
    echo host >>file
    gym merge
    assert_lines file {3..10} host
    stop_session
    start_session
    assert_equal "$(ls "$(gym status --json | jq -r .dir)/bases")" ""
}

@test "a merge that cannot keep an old file fails, unless it is told to do without" {
    only_as_user
    need_isolation
    cd "$(mktemp -d /mnt/XXXX)"
    put unreadable
    chmod 0 unreadable
    session 'rm -f unreadable'
    run -1 gym merge
    assert_contains "$output" "--no-undo"
    assert_equal "$(ls -A)" unreadable
    gym merge --no-undo
    assert_equal "$(ls -A)" ""
    run -1 gym undo
    assert_contains "$output" "made with --no-undo"
}

@test "an empty session stays for a merge to undo, also if a read fails as its run ends" {
    need_fuse
    local at result switch=$SCRATCH/switch
    mkdir "$switch"
    mkfifo "$switch"/{ready,go}
    put file old
    for ((at = 1; result != 77; at++)); do
        result=0
        rm -f "$switch/on"
        "$GYM_BUILD/tests/fault" --while "$switch/on" --log "$SCRATCH/injected" read $at \
            gym run -q --bind-rw "$switch" -- \
            sh -c 'echo new >file; cd "$0"; echo >ready; read -r _ <go; touch on' "$switch" 3>&- &
        read -r _ <"$switch/ready"
        gym merge
        echo >"$switch/go"
        wait $! || result=$?
        gym undo
        assert_file file old
        gym discard -y --now
        ((at < 1000))
    done
    assert_contains "$(<"$SCRATCH/injected")" merges/1/plan
}

@test "a merge whose record cannot be read is not said to be missing" {
    need_command strace
    local failing=(strace -o /dev/null -P merges/1/plan -e 'inject=faccessat,faccessat2:error=EIO')
    session 'put file'
    gym merge
    run -1 "${failing[@]}" gym undo
    assert_contains "$output" "Input/output error"
    run -1 "${failing[@]}" gym undo -n work
    assert_contains "$output" "Input/output error"
    assert_file file file
}

@test "an undo that cannot read a kept base fails, rather than leave a conflict" {
    need_command strace
    seq 20 >file
    session 'sed -i 1d file'
    echo host >>file
    gym merge
    run -1 strace -o /dev/null -P "$(find "$XDG_STATE_HOME" -name '*.base')" \
        -e inject=read:error=EIO gym undo
    assert_contains "$output" "Input/output error"
    gym undo
    assert_changes "modified file"
}

# deep_costs DEPTH: how often a merge, and then its undo, name a file, with one edited on each level.
deep_costs() {
    local command
    mkdir "$PROJECT/$1"
    cd "$PROJECT/$1" || return
    (for _ in $(seq "$1"); do mkdir d && cd d && echo old >f; done)
    git_init
    start_session "s$1"
    agent 'while cd d 2>/dev/null; do echo new >>f; done'
    stop_session
    for command in merge undo; do
        strace -qq -e trace=%file -o "$SCRATCH/calls" gym "$command" >/dev/null
        wc -l <"$SCRATCH/calls"
    done
}

@test "a merge and its undo cost no more for each file in a tree three times as deep" {
    need_command strace
    local shallow deep
    mapfile -t shallow < <(deep_costs 15)
    mapfile -t deep < <(deep_costs 45)
    echo "system calls: ${shallow[*]}; and ${deep[*]}"
    assert_equal "${#shallow[@]} ${#deep[@]}" "2 2"
    ((deep[0] < 3 * shallow[0] && deep[1] < 3 * shallow[1]))
}
