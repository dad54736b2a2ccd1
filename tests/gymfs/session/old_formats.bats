#!/usr/bin/env bats
# Every release must read the sessions of earlier ones. tests/fixtures/make-session says what a
# sample holds. Unpacking it gives each file a new inode number and change time, as a restore from a
# backup does.

bats_load_library common.bash
bats_load_library review.bash

SAMPLE=$GYM_SOURCE/tests/fixtures/format-1.tar.gz
CHANGES=(
    "added .envrc sensitive" "modified binary" "modified both" $'added caf\xef\xbf\xbd'
    "modified edited" "added empty" "deleted gone" "type kind" "added kind/inner" "added last"
    "renamed lib/a>lib2/a" "renamed lib/b>lib2/b" "modified link" "added linked" "added linked-too"
    "added read-only" "renamed moved>remade/moved" "added remade/new" "deleted remade/old"
    "modified saved" "mode script" "modified untracked" "added build/output ignored"
)

setup() {
    common_setup
    SESSION=$XDG_STATE_HOME/gym/sessions/work
    tar -xpf "$SAMPLE" --no-same-owner -C "$SCRATCH"
    mkdir -p "${SESSION%/*}"
    mv "$SCRATCH/session" "$SESSION"
    sed -i "s|\"/mnt/project\"|\"$PROJECT\"|" "$SESSION/session.json"
}

# assert_files DIR EXPECTED_DIR: the same trees, but for .git.
assert_files() {
    diff <(tree_state "$2") <(tree_state "$1" | grep -av '\./\.git[ /]') >&2
}

@test "the sample of format 1 is the one that was released" {
    assert_equal "$(sha256sum <"$SAMPLE")" "7bf0966f78660c43af5ff27bbda666c97663113e64b89cd6758720e2d1c9b4a8  -"
}

@test "format 1: the changes and the commit are listed, and the patch applies" {
    gymfs fsck -n work
    assert_changes "${CHANGES[@]}"
    run -0 gym status --json
    assert_json '[.commits[].ref]' '["refs/heads/main"]'
    gym diff --ignored | git apply
    mkdir empty
    diff -r --no-dereference -x .git "$SCRATCH/view" .
    gym branch
    assert_equal "$(git log --format=%s gym/work^)" $'Second\nFirst'
}

@test "format 1: a session merges with an edit of the host's, and both that merge and its old one are undone" {
    sed -i '10s/$/ host/' both "$SCRATCH"/{view,unmerged}/both
    before=$(tree_state .)
    gym merge --sensitive --ignored
    assert_files . "$SCRATCH/view"
    assert_changes
    gym undo
    assert_tree . "$before"
    assert_changes "${CHANGES[@]}"

    gym undo
    assert_files . "$SCRATCH/unmerged"
    gym merge --sensitive --ignored
    assert_files . "$SCRATCH/view"
}

@test "format 1: a session is checkpointed, rewound and forked whole" {
    gym checkpoint -m old
    gym rewind 0
    assert_changes
    gym rewind old
    assert_changes "${CHANGES[@]}"
    gym fork other
    gym merge -n other --sensitive --ignored
    assert_files . "$SCRATCH/view"
}

@test "format 1: a session mounts as it was, and work goes on" {
    start_session
    assert_files "$VIEW" "$SCRATCH/view"
    assert_equal "$(stat -c %h "$VIEW/linked")" 2
    assert_equal "$(date -ur "$VIEW/.gitignore" +%Y)" 2001
    assert_equal "$(stat -c %u "$VIEW"/{empty,lib2} | uniq)" "$UID"
    agent 'put empty/new; put lib2/new; git add lib2; git commit -qm Third'
    assert_equal "$(agent 'git log --format=%s')" $'Third\nSecond\nFirst'
    stop_session
    gymfs fsck -n work
}

@test "format 1: after a restore from a backup, an edit with no base in the session or in git is a conflict" {
    rm -rf .git
    run -0 gym status --json
    assert_json '[.changes[] | select(.conflict) | .path]' '["binary","gone","remade/old"]'
    assert_refuses
    gym merge --sensitive --ignored --prefer session
    assert_files . "$SCRATCH/view"
}
