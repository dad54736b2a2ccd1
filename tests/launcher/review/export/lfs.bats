#!/usr/bin/env bats
# gym branch in a repository that uses Git LFS.

bats_load_library common.bash
bats_load_library review.bash
bats_load_library export.bash

setup() {
    common_setup
    need_command git-lfs
    git lfs install --skip-repo
    put .gitattributes '*.bin filter=lfs diff=lfs merge=lfs -text'
    printf 'old\0' >a.bin
    git_init
}

# assert_checks_out PATH CONTENT: gym/work has a pointer there, and the repository has the bytes.
assert_checks_out() {
    assert_contains "$(git cat-file blob "gym/work:$1")" "oid sha256:"
    assert_equal "$(git cat-file --filters "gym/work:$1")" "$2"
}

@test "what the agent committed comes with its LFS objects, and the session is then spent" {
    gym run -q -n work -- sh -c 'echo one >a.bin; git commit -qam One; echo two >a.bin
        git commit -qam Two'
    gym branch
    assert_checks_out a.bin two
    assert_equal "$(git cat-file --filters gym/work^:a.bin)" one
    git merge -q gym/work
    assert_file a.bin two
    assert_spent true
    git lfs fsck
}

@test "uncommitted files are stored as git add stores them, and nothing lands in the work tree" {
    session 'put a.bin changed; put new.bin; : >empty.bin'
    before=$(git status --porcelain --ignored)
    run -0 gym branch
    refute_contains "$output" "Left out"
    assert_equal "$(git status --porcelain --ignored)" "$before"
    assert_checks_out a.bin changed
    assert_checks_out new.bin new.bin
    gym merge
    git add -A
    git diff --cached --exit-code gym/work
}

@test "your own uncommitted version stays off the branch" {
    put a.bin mine
    session 'echo more >>a.bin; put other'
    run -0 gym branch --json
    assert_json .left_out '[{"reason":"inseparable","path":"a.bin"}]'
    assert_equal "$(git rev-parse gym/work:a.bin)" "$(git rev-parse HEAD:a.bin)"
}

@test "an object that is not what its name says is refused" {
    name=$(echo new | sha256sum | cut -c-64)
    object=.git/lfs/objects/${name:0:2}/${name:2:2}/$name
    session "put a.bin new; git commit -qam New; put a.bin newer; rm -f $object; put $object forged"
    run -1 gym branch
    assert_contains "$output" "is not what its name says"
    assert_missing "$object"
    run -0 gym status --json
    assert_json '[.commits[] | select(.ref == "lfs/objects").id] | index("'"$name"'") != null' true
    assert_branches
}
