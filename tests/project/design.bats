#!/usr/bin/env bats
# The rules of docs/internals/architecture.md that a program can check.

bats_load_library common.bash

# Prints "DIRECTORY INCLUDED" for each edge of includes.txt.
allowed_edges() {
    awk '/^#/ { next } sub(/:$/, "") { from = $0; next } { for (i = 1; i <= NF; i++) print from, $i }' \
        "$BATS_TEST_DIRNAME/includes.txt" | sort
}

# Prints "DIRECTORY INCLUDED" for each directory that the source of another includes.
actual_edges() {
    (cd "$GYM_SOURCE" && grep -roP --include='*.[ch]' '^#include "\K.*(?=/)' gymfs launcher) |
        sed -E 's,/[^/:]*:, ,' | awk '$2 != "lib" && $1 != "gymfs/" $2 && $1 != "launcher/" $2' |
        sort -u
}

@test "each directory includes just the directories that includes.txt allows it" {
    diff <(allowed_edges) <(actual_edges)
}

@test "a banned function does not compile" {
    local flags
    flags=$(jq -r '.[] | select(.file | endswith("launcher/main.c")) | .command' \
        "$GYM_BUILD/compile_commands.json" | grep -oP -- '-include \S+')
    echo 'int f(char *to) { return snprintf(to, 2, "x"); }' >good.c
    echo 'int f(char *to) { return sprintf(to, "x"); }' >bad.c
    eval "cc $flags -fsyntax-only good.c"
    run -1 eval "cc $flags -fsyntax-only bad.c"
    assert_contains "$output" banned_use_xasprintf
}
