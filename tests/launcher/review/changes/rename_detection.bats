#!/usr/bin/env bats
# What shows as a rename.

bats_load_library common.bash
bats_load_library review.bash

# assert_lands: the patch and the merge both give the view.
assert_lands() {
    cp -a . "$SCRATCH/copy"
    gym diff | git -C "$SCRATCH/copy" apply
    assert_merges
    assert_tree "$SCRATCH/copy" "$(tree_state .)"
}

@test "a rename with an edit is listed as one, whether edited in place or saved by rename" {
    seq 100 >a
    seq 200 300 >b
    start_session
    agent 'mv a a2; echo more >>a2; mv b b2; sed -i s/250/x/ b2'
    assert_changes "renamed a>a2" "renamed b>b2"
    assert_equal "$(gym diff b2 | grep '^[-+r]')" \
        "$(printf '%s\n' 'rename from b' 'rename to b2' '--- a/b' '+++ b/b2' -250 +x)"
    assert_lands
}

@test "the files of a directory that was renamed, or copied and deleted, are listed as renames" {
    for name in lib/a lib/in/b; do put $name; done
    for name in src/one src/two src/in/one; do put $name same; done
    start_session
    agent 'mv lib lib2; cp -r src new; rm -r src'
    assert_changes "renamed lib/a>lib2/a" "renamed lib/in/b>lib2/in/b" \
        "renamed src/in/one>new/in/one" "renamed src/one>new/one" "renamed src/two>new/two"
    assert_equal "$(gym list | awk 'NR == 2 { print $4 }')" 5
    assert_lands
}

@test "an editor's save by rename is an edit" {
    for name in a b c; do put $name; done
    start_session
    agent 'put a.tmp new; mv a.tmp a; mv b b~; put b new; rm b~; mv c c~; put c new'
    assert_changes "modified a" "modified b" "modified c" "added c~"
    assert_lands
}

@test "a copy and a deletion are one rename, and either end brings the other" {
    head -c 300000 /dev/urandom >blob
    put text
    start_session
    agent 'cp blob copy; cp blob copy2; rm blob; cp text moved; rm text'
    assert_changes "renamed blob>copy" "added copy2" "renamed text>moved"
    assert_contains "$(gym diff copy)" $'similarity index 100%\nrename from blob\nrename to copy'
    gym discard -y moved
    gym merge blob
    cmp copy "$VIEW/copy2"
    assert_missing blob
    assert_changes "added copy2"
}

@test "unlike files, empty ones and those of different groups are no rename" {
    put .gitignore out/
    head -c 300000 /dev/zero >zeros
    seq 10 >numbers
    touch empty
    for name in env.sh out/built; do put $name; done
    session '{ head -c 299999 zeros; echo; } >nearly; seq 7 16 >others; touch void
             cp env.sh .envrc; cp out/built kept; rm zeros numbers empty env.sh out/built'
    assert_changes "added .envrc sensitive" "deleted empty" "deleted env.sh" "added kept" \
        "added nearly" "deleted numbers" "added others" "added void" "deleted zeros" \
        "deleted out/built ignored"
}

@test "a detected rename does not drop the user's edit of the old file" {
    seq 100 >a
    start_session
    agent 'cp a b'
    echo mine >>a
    wait_until grep -q mine "$VIEW/a"
    agent 'rm a'
    assert_changes "renamed a>b conflict"
    assert_refuses
}
