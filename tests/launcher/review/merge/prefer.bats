#!/usr/bin/env bats
# gym merge: the ways on from a conflict.

bats_load_library common.bash
bats_load_library review.bash

# One conflict of each plain kind, and a change that is in none.
make_conflicts() {
    for name in text host-deletes session-deletes; do numbers $name; done
    printf '\0base' >binary
    ln -s base link
    start_session
    agent 'sed -i "s/^[25]$/agent/" text host-deletes; rm session-deletes; put added agent
           printf "\0agent" >binary; ln -sf agent link; put clean'
    sed -i 's/^[59]$/host/' text session-deletes
    rm host-deletes
    put added host
    printf '\0host' >binary
    ln -sf host link
}

@test "--prefer host keeps the project's side of what clashes, and merges the rest" {
    make_conflicts
    local before
    before=$(tree_state .)
    gym merge --prefer host --dry-run
    assert_tree . "$before"
    run -0 gym merge --prefer host
    assert_contains "$output" $'Dropped, for the project\'s side:\n  added     added\n'
    assert_lines text 1 agent 3 4 host 6 7 8 host 10
    assert_equal "$(cat added clean binary | tr -d '\0' | xargs) $(readlink link)" \
        "host clean host host"
    assert_missing host-deletes
    grep -q host session-deletes
    assert_tree "$VIEW" "$(tree_state .)"
    assert_spent true
}

@test "--prefer session takes the session's side of what clashes" {
    make_conflicts
    gym merge --prefer=session
    assert_lines text 1 agent 3 4 agent 6 7 8 host 10
    assert_equal "$(cat added binary | tr -d '\0' | xargs) $(readlink link)" "agent agent agent"
    assert_missing session-deletes
    grep -q agent host-deletes
    assert_tree "$VIEW" "$(tree_state .)"
    assert_spent true
}

@test "--markers lands text and names it; the rest is still a conflict" {
    make_conflicts
    assert_refuses --markers
    assert_contains "$output" "4 conflicts"
    run -0 gym merge --markers text added clean
    assert_contains "$output" $'With conflict markers, for you to edit:\n  added\n  text'
    assert_lines text 1 agent 3 4 '<<<<<<< project' host ======= agent '>>>>>>> session' \
        6 7 8 host 10
    assert_lines added '<<<<<<< project' host ======= agent '>>>>>>> session'
    assert_changes "modified binary conflict" "modified host-deletes conflict" \
        "modified link conflict" "deleted session-deletes conflict"
}

@test "markers stand on lines of their own, end as the file's do, and spare shared lines" {
    printf 'a\r\nb' >file
    session 'printf "a\r\nshared\r\nagent" >file'
    printf 'a\r\nshared\r\nhost' >file
    gym merge --markers
    cmp file <(printf '%s\r\n' a shared '<<<<<<< project' host ======= agent '>>>>>>> session')
}

@test "each command suggested for a conflict can be pasted, from any folder and for any name" {
    local name=$'-it\'s $(a)\n\e.txt'
    numbers "sub/$name"
    put other/binary
    start_session
    (cd "$VIEW" && sed -i 's/^2$/agent/' "sub/$name" && printf '\0' >other/binary && put 'sub/a b')
    sed -i 's/^2$/host/' "sub/$name"
    put other/binary host
    cd sub
    run -1 gym merge
    refute_contains "$output" $'\e'
    local ways
    mapfile -t ways < <(sed -n 's/^    gym/gym/p' <<<"$output")
    assert_equal "${ways[0]}" "gym merge -n work --prefer host"
    assert_equal "${ways[1]}" "gym merge -n work --prefer session"
    eval "${ways[4]}" | grep -q +agent
    eval "${ways[3]}"
    assert_file 'a b' 'sub/a b'
    eval "${ways[2]}"
    grep -q '<<<<<<<' -- "$name"
    cd /
    run -1 gym merge -C "$PROJECT/sub"
    eval "$(tail -1 <<<"$output") -y"
    cd "$PROJECT"
    assert_spent true
}

@test "--prefer and --markers exclude each other" {
    for options in "--prefer host --markers" "--prefer host --prefer session" "--prefer mine" \
        --prefer; do
        # shellcheck disable=SC2086
        run -2 gym merge $options
        assert_contains "$output" --prefer
    done
}

@test "no option overwrites, removes or shows a hidden file" {
    for name in .env.example dir/code untracked/.env; do put $name; done
    git_init
    for name in .env dir/.env; do put $name marker; done
    start_session
    agent 'cp .env.example .env; rm -r dir untracked/.env; put dir'
    git rm -q --cached untracked/.env
    assert_changes "added .env conflict" "type dir conflict" "deleted dir/code" \
        "deleted untracked/.env conflict"
    for path in .env dir untracked; do
        assert_refuses --prefer session $path
        assert_refuses --markers $path
        refute_contains "$output" "--prefer session"
    done
    run -0 gym merge -p --prefer host < <(yes)
    refute_contains "$output" marker
    assert_equal "$(cat .env dir/.env untracked/.env | xargs)" "marker marker untracked/.env"
    assert_spent true
}

@test "--prefer session writes through no symlink, and deletes only what the session deleted" {
    for name in swapped/edited filled gone/file "$SCRATCH/outside/edited"; do put "$name"; done
    session 'put swapped/edited agent; put filled agent; rm -r gone; put new/file; put added'
    rm -r swapped filled gone
    put filled/mine
    put added/mine
    put gone
    ln -s "$SCRATCH/outside" swapped
    ln -s "$SCRATCH/outside" new
    local outside
    outside=$(tree_state "$SCRATCH/outside")
    for path in swapped filled gone added; do assert_refuses --prefer session $path; done
    gym merge --prefer session --sensitive new
    [[ ! -L new && -f new/file ]]
    local before
    before=$(tree_state .)
    gym merge --prefer host
    assert_tree . "$before"
    assert_tree "$SCRATCH/outside" "$outside"
    assert_spent true
}

@test "--prefer host keeps what a dropped change needs" {
    for name in dir/edited dir/other moved reused; do put $name; done
    start_session
    agent 'rm -r dir; mkdir new; mv moved new/taken; mv reused also-taken; put reused agent
           put blocked/a; put blocked/b'
    for name in dir/edited new/taken also-taken blocked; do put $name host; done
    gym merge --prefer host blocked/a
    assert_contains "$(gym status)" blocked/b
    run -0 gym merge --prefer host
    assert_contains "$output" $'held back:\n  modified  reused'
    assert_equal "$(grep -r . | sort | xargs)" \
        "also-taken:host blocked:host dir/edited:host moved:moved new/taken:host reused:reused"
    assert_changes "modified reused"
}

@test "--prefer host by path keeps one file of a deleted folder" {
    for name in dir/edited dir/other; do put $name; done
    session 'rm -r dir'
    put dir/edited host
    gym merge --prefer host dir/edited
    assert_changes "deleted dir/other"
    gym merge
    assert_equal "$(grep -r .)" dir/edited:host
    assert_spent true
}

@test "--prefer on a rename goes by lines, or else by the whole rename" {
    numbers text
    printf '\0' >binary
    session 'mv text a; sed -i "s/^[25]$/agent/" a; mv binary b; echo agent >>b'
    sed -i 's/^5$/host/' text
    echo host >>binary
    gym merge --prefer host
    assert_equal "$(echo *)" "a binary"
    assert_lines a 1 agent 3 4 host 6 7 8 9 10
    assert_spent true
}

@test "--prefer host changes the mode of a folder back, and nothing in it" {
    put dir/deep/file
    session 'chmod 700 dir; put dir/deep/file agent'
    chmod 750 dir
    gym merge --prefer host
    assert_equal "$(stat -c %a dir) $(cat dir/deep/file)" "750 agent"
    assert_spent true
}

@test "files written in a renamed folder survive the loss of its original" {
    for name in lib/a lib/b; do put $name; done
    session 'mv lib lib2; put lib2/a written'
    mv lib elsewhere
    gym merge --prefer host
    assert_file lib2/a written
    assert_spent true
}

@test "an undone edit of the user's can be marked, or given up" {
    for name in marked given-up; do put $name; done
    git_init
    start_session
    echo mine | tee -a marked given-up
    gymfs status "$VIEW" >/dev/null
    agent 'git checkout -- .'
    gym merge --markers marked
    assert_lines marked marked '<<<<<<< project' mine ======= '>>>>>>> session'
    gym merge --prefer session
    assert_file given-up given-up
}

@test "nothing is dropped for a file that cannot be read" {
    only_as_user
    put dir/file
    session 'put dir/file agent'
    chmod 0 dir
    for side in host session; do run -1 gym merge --prefer $side; done
    chmod 755 dir
    assert_changes "modified dir/file"
}
