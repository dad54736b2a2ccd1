#!/usr/bin/env bats
# gym diff's -w, -U, --word-diff, --color and --tool, and its marks on conflicts.

bats_load_library common.bash
bats_load_library review.bash

@test "-w, -U and --word-diff print what git prints" {
    local options
    put text 'one two three' '' 'diff --git a/0000000001 b/0000000001' '~' {1..12} 'the end'
    put spaced 'a b' c
    printf 'a\r\nb c\r\n' >crlf
    put gone
    git_init
    start_session
    agent 'sed -i "s/two/2 and/; s/^~/+ ~/; s/^5/  5/; /^9/d; s/the end/end/" text; truncate -s -1 text
           put spaced "	a  b " c; sed -i s/c/d/ crlf; rm gone; put new "x y"; git add -A'
    for options in -w -U0 "-U 1" --unified=20 --word-diff "--word-diff -w -U1"; do
        # shellcheck disable=SC2086 # Several words.
        assert_equal "$(gym diff $options)" "$(git -C "$VIEW" diff --cached ${options/U /U})"
    done
    assert_equal "$(gym diff -w --stat | tail -1)" "$(git -C "$VIEW" diff --cached -w --shortstat)"
    gym diff -w --exit-code spaced
    run -1 gym diff --exit-code spaced
    run -1 gym diff -w --exit-code text
    run -2 gym diff -U many
    assert_contains "$output" "takes a number of lines"
}

@test "--color colours a pipe, and escapes the session's own sequences there" {
    put a
    session 'printf "\033[2Jnew\n" >a'
    run -0 gym diff --color
    assert_contains "$output" $'\e[32m+\\033[2Jnew\e[m'
    assert_equal "$(NO_COLOR=1 gym diff --color=always)" "$output"
    assert_contains "$(gym diff --color --word-diff)" $'\e[31m[-a-]\e[m'
    assert_equal "$(gym diff --color --color=auto)" "$(gym diff)"
    refute_contains "$(GIT_PAGER='cat' on_terminal 'gym diff --no-color' </dev/null)" $'\e'
    refute_contains "$(GIT_PAGER='cat' on_terminal 'gym diff --color=never' </dev/null)" $'\e'
}

@test "conflicts are marked, in a patch that git apply still takes" {
    local name
    for name in a b c d e f; do put $name; done
    printf '\0old' >b
    git_init
    cp -a . "$SCRATCH/copy"
    start_session
    agent 'put a new; printf "\0new" >b; put c new; chmod +x d; put e new; put f new; : >empty; put g new'
    for name in a c e g; do put $name mine; done
    run -0 gym diff
    assert_equal "$(grep -A1 '^#' <<<"$output" | head -2)" \
        $'# CONFLICT in a: changed in the project too\ndiff --git a/a b/a'
    assert_equal "$(grep -c '^# CONFLICT' <<<"$output")" 4
    gym diff | git -C "$SCRATCH/copy" apply
    diff -r -x .git "$SCRATCH/copy" "$VIEW"
    assert_equal "$(gym diff --stat | awk '/CONFLICT$/ { print $1 }' | xargs)" "a c e g"
}

@test "--tool gets read-only copies of both sides, under harmless names" {
    put src/a.c old
    put gone
    # shellcheck disable=SC2016 # The name and the scripts are to stay as they are.
    {
        session 'put src/a.c new; rm gone; put "\$(touch x) y.txt" odd'
        program "$SCRATCH/tool" 'echo "${1##*/} ${2##*/} $(cat "$1")>$(cat "$2") $(stat -c %a "$2")"; exit 1'
        git config --global difftool.mine.cmd 'cat "$REMOTE" "$LOCAL"'
    }
    run -0 --separate-stderr gym diff --tool "$SCRATCH/tool"
    assert_equal "$output" $'null __touch_x__y.txt >odd 400\ngone null gone> 666\na.c a.c old>new 400'
    assert_equal "$(gym diff --tool mine src)" $'new\nold'
    assert_contains "$(gym diff --tool 'diff -u' src)" $'-old\n+new'
    run -1 gym diff --tool no-such-tool
    assert_contains "$output" "cannot run 'no-such-tool'"
    run -2 gym diff --tool diff --stat
    assert_equal "$(ls -A "$TMPDIR")" ""
}
