#!/usr/bin/env bats
# PATH arguments: globs, excludes and git's other prefixes.

bats_load_library common.bash
bats_load_library review.bash

names() {
    gym diff --name-status "$@" | cut -f2-
}

@test "paths select what they select in git" {
    local -a words
    git_init
    start_session
    agent 'for name in a.c a.h b.c src/a.c src/b.md src/deep/c.c "d[1]/e.c" docs/a.md; do put "$name"; done
           git add -A'
    mkdir src 'd[1]'
    while read -ra words; do
        assert_equal "$(cd "${words[0]}" && names "${words[@]:1}")" \
            "$(git -C "$VIEW/${words[0]}" diff --cached --name-only -- "${words[@]:1}")"
    done <<'END'
. *.c
. ?.c a.[ch]
. src/*
. s*c/a.c
. :!src
. :^*.c
. *.c :!src/deep :!b.*
. :(exclude)docs :!nothing
. :(glob)*.c
. :(glob)**/a.* :(exclude,glob)*/*.md
. :(literal)a.c
. d\[1\]/*
. :!*
src *.c
src ../*.md
src :/docs :(top)*.h
src :!deep
src :/ :!/docs
d[1] *.c
END
}

@test "a name that looks like a glob or a prefix can be named, and takes nothing along" {
    session 'for name in "a*b" axb ":x" x ":!y" y "[id]/page" i/page; do put "./$name"; done'
    assert_equal "$(names 'a*b')" 'a*b'
    assert_equal "$(names 'a\*b')" 'a*b'
    assert_equal "$(names 'a*')" $'a*b\naxb'
    assert_equal "$(names '[id]')" '[id]/page'
    assert_equal "$(names :x)" :x
    assert_equal "$(names './:!y' ':(literal):x')" $':!y\n:x'
    assert_equal "$(names x y ':!y')" x
    gym merge 'a*b' :x
    assert_equal "$(ls)" $':x\na*b'
}

@test "a glob takes neither a sensitive nor an ignored file unasked" {
    echo out/ >.gitignore
    git_init
    session 'put .envrc; put a.js; put out/b.js; put out/c.txt'
    run -0 gym merge '*'
    assert_contains "$output" "Held back as sensitive"
    assert_changes "added .envrc sensitive" "added out/b.js ignored" "added out/c.txt ignored"
    gym merge 'out/*.js' '.env*'
    assert_changes "added .envrc sensitive" "added out/c.txt ignored"
}

@test "an exclude keeps a change out of a merge, with its other end and what needs it" {
    for name in old gone/a gone/b first; do put $name; done
    session 'mv old new; rm -r gone; put made/a; put made/b; mv first second; put first other'
    run -0 gym merge ':!new' ':!*/b' ':!second'
    assert_contains "$output" "cannot land without others"
    assert_equal "$(find . -type f | sort | xargs)" "./first ./gone/b ./made/a ./old"
    assert_file first first
}

@test "gym discard drops only what a glob takes, and nothing that is excluded" {
    for name in old gone/a gone/b; do put $name; done
    git_init
    session 'mv old new; rm -r gone; put made/a; put made/b; put x.d/keep; put y.d
             git commit -qm work --allow-empty'
    gym discard -y '*.d'
    gym discard -y . ':!new' ':!*/b' ':!x.d'
    assert_changes "deleted gone/b" "added made/b" "renamed old>new" "added x.d/keep"
    run -0 gym status --json
    assert_json '.commits | length > 0' true
    run -1 gym discard -y ':!*'
    assert_contains "$output" "exclude every change"
    gym restore
    assert_equal "$(names '*/a')" $'gone/a\nmade/a'
}

@test "a path that is malformed or matches nothing is an error" {
    session 'put a'
    run -1 gym merge '*.c'
    assert_contains "$output" "'*.c' matches no change"
    run -1 gym discard -y ':!'
    assert_contains "$output" "excludes nothing"
    run -1 gym diff ':(icase)A'
    assert_contains "$output" "a prefix that gym does not know"
    run -1 gym diff ':(glob'
    run -1 gym diff '../*'
    assert_contains "$output" "outside the project"
    assert_changes "added a"
}
