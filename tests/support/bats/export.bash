# What the tests of `gym branch` and --sync share.

# shellcheck shell=bash

# branches PATTERN
branches() {
    git for-each-ref --format='%(refname:short)' "refs/heads/$1"
}

# assert_branches [NAME...]: all that gym has made.
assert_branches() {
    assert_equal "$(branches gym)" "$(printf '%s\n' "$@")"
}

# assert_subjects BRANCH [SUBJECT...]: of the commits that HEAD lacks, the newest first.
assert_subjects() {
    assert_equal "$(git log --format=%s "HEAD..$1" 2>&1)" "$(printf '%s\n' "${@:2}")"
}

# assert_waiting [REF...]: in the session "work".
assert_waiting() {
    assert_equal "$(gym status -n work --json | jq -r '.commits[].ref')" "$(printf '%s\n' "$@")"
}

# The current folder, less git's objects and gym's branches.
state_but_branches() {
    tree_state . | grep -av '\.git/objects/\|refs/heads/gym'
}

session_state() {
    find "$XDG_STATE_HOME" -printf '%p %s %C@\n' | sort
}
