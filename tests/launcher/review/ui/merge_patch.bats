#!/usr/bin/env bats
# gym merge -p

bats_load_library common.bash
bats_load_library review.bash

# merge_with_keys 'KEYS' [MERGE OPTIONS...]: each word is a line of input.
merge_with_keys() {
    run -0 gym merge -p "${@:2}" < <(tr ' ' '\n' <<<"$1")
}

# A running session in which "file" has three hunks: lines 2, 15 and 28 become words.
three_hunks() {
    seq 30 >file
    start_session
    agent 'sed -i "s/^2$/one/; s/^15$/two/; s/^28$/three/" file'
}

assert_words() {
    assert_equal "$(grep '[a-z]' "${2-file}" | xargs)" "$1"
}

# A merge waits at its first question. Type into descriptor 4.
begin_asking() {
    mkfifo "$SCRATCH/keys"
    env --default-signal=INT gym merge -p <"$SCRATCH/keys" >"$SCRATCH/said" 2>&1 3>&- &
    ASKER=$!
    exec 4>"$SCRATCH/keys"
    wait_until grep -q 'Merge this' "$SCRATCH/said"
}

# use_sed_as_editor SED-SCRIPT: the user's editor does this to the hunk.
use_sed_as_editor() {
    put "$SCRATCH/my script" "$1"
    export GIT_EDITOR="sed -i -f '$SCRATCH/my script'"
}

@test "what was not taken stays, and a later merge takes it cleanly" {
    three_hunks
    sed -i 's/^8$/host/' file
    merge_with_keys 'n y n'
    assert_contains "$output" $'the rest stays in the session:\n  modified  file'
    assert_words 'host two'
    run -0 gym diff
    assert_equal "$(grep '^[-+][^-+]' <<<"$output" | xargs)" "-2 +one -28 +three"
    stop_session
    sed -i 's/^21$/again/' file
    merge_with_keys 'y n'
    assert_changes "modified file"
    gym merge
    assert_words 'one host two again three'
    assert_spent true
}

@test "hunks that were left merge cleanly later in a repository, though the user's lines are uncommitted" {
    seq 30 >file
    git_init
    start_session
    sed -i 's/^8$/host/' file
    gymfs status "$VIEW" >/dev/null
    agent 'sed -i "s/^2$/one/; s/^15$/two/; s/^28$/three/" file'
    sed -i 's/^21$/again/' file
    merge_with_keys 'y n n'
    merge_with_keys 'n y'
    gym merge
    assert_words 'one host two again three'
    assert_spent true
}

@test "a rename with edits on both sides is one question" {
    seq 30 >old
    session 'mv old new; sed -i s/^2$/agent/ new'
    sed -i 's/^21$/host/' old
    merge_with_keys y
    refute_contains "$output" host
    assert_words 'agent host' new
    assert_missing old
}

@test "yes to everything leaves nothing behind" {
    three_hunks
    agent 'put new; put dir/sub/new'
    run -0 gym merge -p < <(yes)
    assert_tree . "$(tree_state "$VIEW")"
    assert_equal "$(gym status --json | jq -c '[.spent, .usage.bytes]')" '[true,0]'
}

@test "the keys choose what they choose in git add -p" {
    local keys=('n a' 'y d' 'y q y' 'j y n n' 'J J k y q' 'n y K K y q' 'g 3 y d' 'g2 y q'
        '/ th.ee y q' '/two Y q' 's n y n y' 'k ? g9 /( /none x y')
    for i in "${!keys[@]}"; do seq 30 >"$i"; done
    git_init
    cp -a . "$SCRATCH/git"
    start_session
    agent 'sed -i "s/^2$/one/; s/^5$/near/; s/^15$/two/; s/^28$/three/" *'
    cp "$VIEW"/* "$SCRATCH/git"
    for i in "${!keys[@]}"; do
        tr ' ' '\n' <<<"${keys[i]}" | git -C "$SCRATCH/git" add -p "$i" &>/dev/null
        merge_with_keys "${keys[i]}" "$i"
        assert_equal "$i: $(xargs <"$i")" "$i: $(git -C "$SCRATCH/git" show ":$i" | xargs)"
    done
}

@test "modes, additions, deletions, renames, binary files and symlinks are single questions" {
    for name in deleted mode moved both; do numbers $name; done
    start_session
    agent 'put added; printf "\0" >binary; rm deleted; ln -s mode link; chmod +x mode both
           mkdir new; mv moved new/name; echo agent | tee -a both new/name; mkdir empty'
    local before
    before=$(tree_state .)
    merge_with_keys 'n n n n n n n n n'
    assert_equal "$(grep -o 'Merge this [a-z]*' <<<"$output" | cut -d' ' -f3 | xargs)" \
        "addition addition mode hunk deletion addition addition mode rename"
    assert_contains "$output" $'Left in the session:\n  added     added\n'
    assert_tree . "$before"
    merge_with_keys 'n y y n y n y n y'
    [[ -x both && ! -x mode && -L link && -f binary && -f new/name && ! -e moved && ! -e deleted ]]
    assert_words '' both
    assert_changes "added added" "modified both" "added empty" "mode mode"
    assert_merges
}

@test "a file too big for a base is a single question, as its rest could not be merged later" {
    { seq 30 && head -c 16M /dev/zero | tr '\0' -; } >file
    start_session work --max-file-size 0
    agent 'sed -i "s/^2$/one/; s/^15$/two/" file'
    merge_with_keys y
    assert_contains "$output" "(1/1) Merge this file [y,n,q,a,d,?]"
    assert_words 'one two'
}

@test "a declined change is not brought along by one that needs it" {
    put dir/kept
    put dir/other
    session 'rm -r dir; put dir'
    merge_with_keys 'y n y'
    assert_contains "$output" $'held back:\n  type      dir'
    assert_equal "$(ls dir)" kept
}

@test "merge -p works with paths and --dry-run, and names what is held back" {
    three_hunks
    agent 'put other; put .envrc'
    merge_with_keys 'a y' --dry-run
    assert_contains "$output" "Would merge 2 changes"
    assert_contains "$output" $'by exact path):\n  added     .envrc'
    assert_words ''
    merge_with_keys 'y' other
    assert_changes "added .envrc sensitive" "modified file"
}

@test "a hunk that clashes is pointed out, and the others can be taken" {
    three_hunks
    sed -i 's/^15$/host/' file
    assert_refuses -p <<<a
    assert_equal "$(grep -c 'these lines too' <<<"$output")" 0
    merge_with_keys 'y n n'
    assert_equal "$(grep -c 'these lines too' <<<"$output")" 1
    assert_words 'one host'
    merge_with_keys 'y n' --prefer session
    assert_words 'one two'
}

@test "the key e merges the user's version of a hunk" {
    three_hunks
    use_sed_as_editor 's/^+one/+mine\n+too/; s/^-15/ 15/; s/^-28/ 28/; /^+three/d'
    merge_with_keys 'e e e'
    assert_equal "$(sed -n '1,4p;16,17p;30p' file | xargs)" "1 mine too 3 15 two 28"
}

@test "an edit that does not fit, an emptied one and a failing editor change nothing" {
    three_hunks
    use_sed_as_editor 's/^-2/-other/'
    merge_with_keys 'e y n q'
    assert_equal "$(grep -c 'does not fit' <<<"$output")" 2
    use_sed_as_editor d
    merge_with_keys 'e q'
    GIT_EDITOR=false merge_with_keys 'e q'
    assert_contains "$output" "the editor, false, failed"
    assert_words ''
    assert_equal "$(ls "$TMPDIR")" ""
}

@test "the editor is git's: core.editor, then VISUAL, then EDITOR" {
    three_hunks
    export EDITOR='false editor' VISUAL='false visual'
    git config --global core.editor 'false git'
    merge_with_keys 'e q'
    assert_contains "$output" "the editor, false git, failed"
    git config --global --unset core.editor
    merge_with_keys 'e q'
    assert_contains "$output" "the editor, false visual, failed"
    VISUAL='' merge_with_keys 'e q'
    assert_contains "$output" "the editor, false editor, failed"
}

@test "an editor may add a BOM and CRLF, and strip spaces" {
    printf 'a\n\nb' >file
    session 'printf "a\n\nagent" >file'
    use_sed_as_editor '1s/^/\xef\xbb\xbf/; s/^+agent/+mine/; s/ *$/\r/'
    merge_with_keys e
    cmp file <(printf 'a\n\nmine')
}

@test "what lands is what was shown, though both sides go on writing" {
    three_hunks
    agent 'printf "\0shown" >image; put new shown'
    begin_asking
    agent 'sed -i "s/^one$/unseen/; s/^20$/unseen/" file; printf "\0unseen" >image
           put new unseen; put later unseen'
    sed -i 's/^8$/host/' file
    printf 'a\ny\ny\n' >&4
    wait "$ASKER"
    assert_contains "$(<"$SCRATCH/said")" "image is left out"
    assert_words 'one host two three'
    assert_file new shown
    assert_changes "modified file" "added image" "added later" "modified new"
    gym merge
    assert_words 'unseen host two unseen three'
}

@test "an edit of the user's meanwhile is not overwritten, and other merges do not wait" {
    three_hunks
    agent 'put other'
    begin_asking
    gym merge other
    sed -i 's/^2$/host/' file
    printf 'a\ny\n' >&4
    refute wait "$ASKER"
    assert_words host
}

@test "the end of the input acts as the key q, and Ctrl-C merges nothing" {
    three_hunks
    run -0 gym merge -p </dev/null
    begin_asking
    echo y >&4
    wait_until grep -q 2/3 "$SCRATCH/said"
    kill -INT "$ASKER"
    refute -130 wait "$ASKER"
    assert_words ''
    merge_with_keys y
    assert_words one
    assert_changes "modified file"
}

@test "a terminal gets colour unless NO_COLOR is set, and nothing gets control characters" {
    seq 30 >$'na\eme'
    session 'sed -i "s/^2$/\x1b]0;x\x07/; s/^20$/x/" na*'
    merge_with_keys 'g 1 q'
    refute_contains "$output" $'\e'
    assert_contains "$output" '+\033]0;x\007'
    run -0 on_terminal 'gym merge -p' <<<q
    assert_contains "$output" $'\e[31m-2\e[m'
    refute_contains "$output" $'\e]'
    NO_COLOR=1 run -0 on_terminal 'gym merge -p' <<<q
    refute_contains "$output" $'\e'
}
