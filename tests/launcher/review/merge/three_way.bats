#!/usr/bin/env bats
# gym merge: both sides have changed a file.

bats_load_library common.bash
bats_load_library review.bash

@test "edits to different lines both survive, with or without a repository" {
    for name in plain tracked/file; do numbers $name; done
    (cd tracked && git_init)
    start_session
    agent 'sed -i s/^2$/agent/ plain tracked/file'
    sed -i 's/^9$/host/' plain tracked/file
    assert_changes "modified plain" "modified tracked/file"
    run -0 gym diff
    refute_contains "$output" host
    gym merge
    for name in plain tracked/file "$VIEW/plain"; do
        assert_lines "$name" 1 agent 3 4 5 6 7 8 host 10
    done
    assert_spent true
}

@test "line endings, a missing last newline, a BOM and Latin-1 are kept" {
    printf '\xef\xbb\xbfa\r\nb\r\ncaf\xe9\r\nd\r\ne' >file
    session 'sed -i s/e$/agent/ file'
    sed -i '1s/a/host/' file
    gym merge
    cmp file <(printf '\xef\xbb\xbfhost\r\nb\r\ncaf\xe9\r\nd\r\nagent')
}

@test "a change of mode is merged along with the lines" {
    for name in by-host by-session by-both clash set-id; do numbers $name; done
    session 'sed -i s/^2$/agent/ by-host by-both clash set-id; sed -i "" by-session
             chmod 755 by-session by-both clash'
    sed -i 's/^9$/host/' by-session by-both
    chmod 755 by-host by-both
    chmod 600 clash
    chmod 4755 set-id
    assert_changes "modified by-both" "modified by-host" "mode by-session" \
        "modified clash conflict" "modified set-id conflict"
    assert_refuses --markers clash
    gym merge by-*
    gym merge --prefer host clash
    assert_equal "$(stat -c %a by-* clash | xargs)" "755 755 755 600"
    assert_equal "$(grep -c agent by-host clash | xargs)" "by-host:1 clash:1"
    assert_lines by-session 1 2 3 4 5 6 7 8 host 10
}

@test "the same lines, neighbouring ones, binary files and files without a base are conflicts" {
    for name in same next agreed node_modules/baseless; do numbers $name; done
    { printf '\0\n' && seq 10; } >binary
    session 'sed -i s/^2$/agent/ same next agreed binary node_modules/baseless'
    sed -i 's/^2$/host/' same
    sed -i 's/^3$/host/' next
    sed -i 's/^2$/agent/' agreed
    sed -i 's/^9$/host/' agreed binary node_modules/baseless
    assert_changes "modified agreed" "modified binary conflict" "modified next conflict" \
        "modified node_modules/baseless conflict" "modified same conflict"
    assert_refuses
}

@test "an edit follows a file that the session renamed and edited" {
    numbers in-place
    seq 11 20 >by-rename
    seq 21 30 >script
    mkdir dir && seq 31 40 >dir/file
    session 'mv in-place a; echo agent >>a; mv by-rename b; sed -i s/20/agent/ b
             mv script c; chmod +x c; mv dir d; sed -i s/40/agent/ d/file'
    sed -i 1s/.*/host/ in-place by-rename script dir/file
    assert_changes "renamed in-place>a" "renamed by-rename>b" "renamed script>c" \
        "renamed dir/file>d/file"
    gym merge
    assert_equal "$(echo *)" "a b c d"
    assert_equal "$(sed -sn '1p;$p' a b c d/file | xargs)" \
        "host agent host agent host 30 host agent"
    [[ -x c ]]
    assert_spent true
}

@test "a hard link elsewhere keeps the user's version, and the session goes on from the merged one" {
    numbers file
    start_session
    agent 'sed -i s/^2$/agent/ file'
    sed -i 's/^9$/host/' file
    ln file "$SCRATCH/link"
    gym merge
    assert_lines "$SCRATCH/link" 1 2 3 4 5 6 7 8 host 10
    agent 'sed -i s/^4$/again/ file'
    sed -i 's/^7$/too/' file
    gym merge
    assert_lines file 1 agent 3 again 5 6 too 8 host 10
}

@test "a second edit of the user's does not hide that the session undid the first" {
    for name in reverted rewritten built-on switched; do numbers $name; done
    git_init
    start_session
    sed -i 's/^2$/first/' reverted rewritten built-on
    touch switched
    gymfs status "$VIEW" >/dev/null
    agent 'git checkout -- reverted rewritten; sed -i s/^5$/agent/ rewritten built-on switched'
    sed -i 's/^9$/second/' reverted rewritten built-on switched
    assert_changes "modified built-on" "modified reverted conflict" \
        "modified rewritten conflict" "modified switched"
    gym merge --prefer host
    assert_lines reverted 1 first 3 4 5 6 7 8 second 10
    assert_lines rewritten 1 first 3 4 agent 6 7 8 second 10
    assert_lines built-on 1 first 3 4 agent 6 7 8 second 10
    assert_lines switched 1 2 3 4 agent 6 7 8 second 10
}

@test "a merge does not make the user's lines the session's to undo" {
    numbers file
    git_init
    start_session
    agent 'sed -i s/^2$/agent/ file'
    sed -i 's/^9$/host/' file
    gym merge
    agent 'git checkout -- file'
    assert_changes "modified file conflict"
}

@test "no git setting affects a three-way merge, and one process serves all files" {
    mkdir "$SCRATCH/bin"
    for name in {1..40}; do numbers "$name"; done
    put .gitattributes '* merge=evil diff=evil -text'
    git_init
    for key in merge.evil.driver diff.evil.command diff.evil.textconv diff.external; do
        git config --global $key "touch $SCRATCH/ran"
    done
    git config --global diff.noprefix true
    git config --global core.attributesFile "$PWD/.gitattributes"
    session 'sed -i s/^2$/agent/ [0-9]*'
    sed -i 's/^9$/host/' [0-9]*
    put "$SCRATCH/bin/git" "#!/bin/sh
echo \"\$*\" >>$SCRATCH/calls; exec $(command -v git) \"\$@\""
    chmod +x "$SCRATCH/bin/git"
    : >"$SCRATCH/calls"
    PATH=$SCRATCH/bin:$PATH gym list
    refute grep -q -e --no-index "$SCRATCH/calls"
    PATH=$SCRATCH/bin:$PATH GIT_EXTERNAL_DIFF="touch $SCRATCH/ran" gym merge
    assert_equal "$(grep -c -e --no-index "$SCRATCH/calls")" 1
    assert_equal "$(cat [0-9]* | grep -c -e agent -e host)" 80
    assert_missing "$SCRATCH/ran"
}

@test "without git, a file that both sides edited is a conflict, whatever is preferred" {
    numbers file
    session 'sed -i s/^2$/agent/ file'
    sed -i 's/^9$/host/' file
    run -1 env PATH=/nowhere "$GYM" merge --prefer host
    assert_contains "$output" "needs the git program"
    assert_changes "modified file"
}

@test "random edits merge as git merge-file merges them" {
    local compare=(python3 "$BATS_TEST_DIRNAME/three_way.py")
    "${compare[@]}" write base .
    start_session
    "${compare[@]}" write session "$VIEW"
    "${compare[@]}" write host .
    gym status --json >"$SCRATCH/status"
    gym merge --prefer session
    "${compare[@]}" check "$SCRATCH/status" "$SCRATCH/tmp"
}
