#!/usr/bin/env bats
# gym diff --against: the patch that leads from one session's files to another's.

bats_load_library run.bash

setup() {
    common_setup
    need_fuse
    local name
    for name in both same only-a only-b moved dir/x untouched; do seq 20 | sed "s,^,$name ," | install -D -m644 /dev/stdin $name; done
    echo build/ >.gitignore
    git_init
}

files_of() {
    mkdir "$SCRATCH/$1"
    gym run -q -n "$1" -- tar c --exclude=.git --exclude=build . | tar xC "$SCRATCH/$1"
}

# The patch makes b's files into a's.
assert_patch_applies() {
    files_of a
    files_of b
    gym diff -n a --against b | (cd "$SCRATCH/b" && git apply)
    assert_equal "$(tree_state "$SCRATCH/b")" "$(tree_state "$SCRATCH/a")"
}

@test "only what differs between the two is shown" {
    inside 'echo a >>both; echo x >>same; echo a >>only-a; mv moved there; echo a >new; chmod +x dir/x
            mkdir build; echo a >build/out' -n a
    inside 'echo b >>both; echo x >>same; rm only-b; ln -s both new; echo b >extra' -n b
    echo later >>only-a
    run -0 --separate-stderr gym diff -n a --against b --name-status
    assert_equal "$output" $'M\tboth\nM\tdir/x\nD\textra\nT\tnew\nM\tonly-a\nA\tonly-b\nR\tmoved\tthere'
    assert_patch_applies
    run -1 gym diff -n a --against b --exit-code both
    run -0 gym diff -n a --against b --exit-code same
    gym fork -n a same
    run -0 gym diff -n a --against same --exit-code
}

@test "attempts compare the same after one is merged, and after the project has moved on" {
    gym try -q -n t --count 2 -- sh -c 'echo $GYM_ATTEMPT >>both; echo x >new-$GYM_ATTEMPT'
    local before
    before=$(gym diff -n t-1 --against t-2)
    assert_contains "$before" $'-2\n+1'
    gym merge -n t-1
    git rm -q untouched
    git commit -qam Later
    assert_equal "$(gym diff -n t-1 --against t-2)" "$before"
}

@test "a pinned session and one that follows the project differ by what the project has done" {
    inside 'echo a >>both' -n a --pin
    inside true -n b
    git rm -qr dir
    put added/deep/y
    echo later >>untouched
    assert_patch_applies
}

@test "the other session must exist, and be of the same project" {
    inside true -n a
    run -1 gym diff -n a --against b
    assert_contains "$output" "there is no session b"
    run -1 gym diff --against a
    assert_contains "$output" "compares session a with itself"
    mkdir "$SCRATCH/elsewhere"
    inside true -n b -C "$SCRATCH/elsewhere"
    run -1 gym diff -n a --against b
    assert_contains "$output" "different projects"
    run -2 gym diff -n a --against a --from 0
}
