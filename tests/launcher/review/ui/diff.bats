#!/usr/bin/env bats

bats_load_library common.bash
bats_load_library review.bash

# The patch turns a copy of the project into the view.
assert_applies() {
    cp -a . "$SCRATCH/copy"
    gym diff >"$SCRATCH/patch"
    git -C "$SCRATCH/copy" apply --whitespace=nowarn "$SCRATCH/patch"
    assert_tree "$SCRATCH/copy" "$(tree_state "$VIEW")"
}

@test "the patch is the one that git would make" {
    seq 20 >edited
    for name in gone script "with space" moved; do put "$name"; done
    git_init
    start_session
    agent 'sed -i s/^10$/ten/ edited; rm gone; chmod +x script; put "with space" new; : >empty
           printf open >new; ln -s edited link; mv moved moved2; git add -A'
    assert_equal "$(gym diff)" "$(git -C "$VIEW" diff --cached)"
}

@test "a read that fails never leaves a shorter patch that passes for the whole" {
    local at whole result
    put edited
    put gone
    session 'put edited new; rm gone'
    whole=$(gym diff)
    for ((at = 1; result != 77; at++)); do
        result=0
        "$GYM_BUILD/tests/fault" read $at gym diff -n work >"$SCRATCH/patch" 2>/dev/null || result=$?
        ((result != 0)) || assert_equal "$(<"$SCRATCH/patch")" "$whole"
    done
    ((at > 100))
}

@test "git apply takes binary files, modes, symlinks, renames and changes of type" {
    head -c 5000 /dev/urandom >binary
    printf '\0old' >old-binary
    seq 50 >moved
    for name in script file-link file-dir dir-file/a swap1 swap2; do put $name; done
    : >empty
    ln -s a link
    ln -s a link-file
    start_session
    agent 'printf "\0" >>binary; rm old-binary empty; printf "\0new" >new-binary
           mv moved there; echo more >>there; chmod +x there script; ln -sf b link
           ln -sf a file-link; rm link-file; put link-file; rm file-dir; put file-dir/a
           rm -r dir-file; put dir-file; mv swap1 x; mv swap2 swap1; mv x swap2
           printf "a\r\nb\r\n" >crlf; put looks-like-a-patch "diff --git a/0000000001 b/0000000001"'
    assert_applies
}

@test "git apply takes odd names" {
    local name
    for name in $'new\nline' 'back\slash' -dash $'esc\e[m' 'a "quote"' $'\xff' 'é ' $'t\tb' 'x b/y'; do
        put "./old/$name"
        put "./$name"
    done
    start_session
    agent 'mv old new; for name in *; do [[ -d $name ]] || echo more >>"./$name"; done'
    assert_applies
}

@test "the patch is against the base, whatever the host did since" {
    seq 20 >file
    printf '\0a' >binary
    session 'sed -i s/^1$/agent/ file; printf "\0b" >binary'
    sed -i s/^20$/host/ file
    printf '\0host' >binary
    run -0 --separate-stderr gym diff
    assert_contains "$output" +agent
    refute_contains "$output" host
    refute_contains "$output" binary
    # shellcheck disable=SC2154
    assert_contains "$stderr" "not in the patch: modified binary"
}

@test "what a patch cannot carry is named" {
    put file
    session 'mkdir empty; chmod 600 file'
    run -0 --separate-stderr gym diff
    assert_equal "$output" ""
    assert_contains "$stderr" "added empty/"
    assert_contains "$stderr" "mode file"
}

@test "sensitive changes come first, and ignored ones on request" {
    put .gitignore out/
    session 'put a; put z/.envrc; put out/b'
    run -0 --separate-stderr gym diff
    assert_equal "$(grep ^+++ <<<"$output")" $'+++ b/z/.envrc\n+++ b/a'
    assert_contains "$stderr" out/
    run -0 gym diff --name-status --ignored
    assert_equal "$output" $'A\tz/.envrc\nA\ta\nA\tout/b'
    run -0 gym diff --name-status out
    assert_equal "$output" $'A\tout/b'
}

@test "--stat and --name-status list the changed files" {
    seq 3 >edited
    put gone
    put moved
    session 'seq 2 5 >edited; rm gone; mv moved there; printf "\0" >binary'
    run -0 gym diff --stat
    assert_equal "$output" " binary         | Bin
 edited         |   3 ++-
 gone           |   1 -
 moved -> there |   0
 4 files changed, 2 insertions(+), 2 deletions(-)"
    run -0 gym diff --name-status
    assert_equal "$output" $'A\tbinary\nM\tedited\nD\tgone\nR\tmoved\tthere'
}

@test "PATH starts at the current directory, and must match a change" {
    put sub/same
    ln -s project "$SCRATCH/alias"
    session 'put top; put sub/a; put subway; put ./-x'
    cd sub
    assert_equal "$(gym diff --name-status .)" $'A\tsub/a'
    assert_equal "$(gym diff --name-status ../top a/)" $'A\tsub/a\nA\ttop'
    assert_equal "$(gym diff --name-status "$SCRATCH/alias/top")" $'A\ttop'
    assert_equal "$(gym diff --name-status -C .. -- -x)" $'A\t-x'
    assert_equal "$(gym diff --name-status -n work -C / sub)" $'A\tsub/a'
    run -1 gym diff same
    assert_contains "$output" "'same' matches no change"
    run -1 gym diff ../..
    assert_contains "$output" "outside the project"
}

@test "no config, attribute or variable alters the patch" {
    seq 20 >file
    git_init
    session 'sed -i s/^10$/ten/ file'
    local plain
    plain=$(gym diff)
    git config --global diff.context 0
    git config --global color.ui always
    git config diff.external false
    put "$XDG_CONFIG_HOME/git/attributes" '* binary'
    put .git/info/attributes '* binary'
    assert_equal "$(TMPDIR=$PROJECT GIT_DIFF_OPTS=-u1 GIT_EXTERNAL_DIFF=false gym diff)" "$plain"
}

@test "git is started a few times, not once for each file" {
    git_init
    session 'for n in {1..100}; do put $n; done'
    put "$SCRATCH/bin/git" "#!/bin/sh"$'\n'"echo >>$SCRATCH/runs; exec $(command -v git) \"\$@\""
    chmod +x "$SCRATCH/bin/git"
    assert_equal "$(PATH=$SCRATCH/bin:$PATH gym diff | grep -c ^+++)" 100
    (($(wc -l <"$SCRATCH/runs") < 10))
}

@test "a terminal gets colour and no control characters, and a pipe the exact bytes" {
    need_command script
    export GIT_PAGER=cat
    session 'printf "a\033[2Jb\n" >file'
    run -0 gym diff
    assert_contains "$output" $'\n+a\e[2Jb'
    run -0 on_terminal 'gym diff' </dev/null
    assert_contains "$output" $'\e[32m+a\\033[2Jb\e[m'
    run -0 on_terminal 'NO_COLOR=1 gym diff' </dev/null
    assert_contains "$output" '+a\033[2Jb'
    refute_contains "$output" $'\e'
}

@test "a reader that leaves, or a full disk, leaves no temporary files" {
    session 'seq 100000 >file'
    gym diff | head -1
    run -1 sh -c 'gym diff >/dev/full'
    assert_contains "$output" "cannot write to standard output"
    assert_equal "$(ls -A "$TMPDIR")" ""
}

@test "a new mode is named also if the file was edited or renamed" {
    for name in edited moved script; do put $name; done
    session 'put edited new; mv moved there; chmod 666 edited there; chmod +x script'
    run -0 gym status
    assert_contains "$output" "moved -> there  (644 -> 666)"
    run -0 gym diff
    assert_contains "$output" "not in the patch: mode edited (644 -> 666"
    assert_contains "$output" "not in the patch: mode moved -> there (644 -> 666"
    refute_contains "$output" "mode script"
}

@test "a diff of more files than one batch holds has each file once, and applies" {
    git_init
    gym run -q -- bash -c 'for i in {1..2100}; do echo "$i" >"f$i"; done'
    assert_contains "$(gym diff --stat | tail -1)" "2100 files"
    gym diff >"$SCRATCH/patch"
    git apply "$SCRATCH/patch"
    assert_equal "$(cat f{1..2100})" "$(seq 2100)"
}
