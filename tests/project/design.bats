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

# Prints each source file in which the pattern matches outside comments and strings.
files_with_code() {
    local literal='/\*(?s:.*?)\*/|"(?:\\.|[^"\\\n])*"|\x27(?:\\.|.)\x27'
    (cd "$GYM_SOURCE" && grep -rlzP --include='*.[ch]' "(?:$literal)(*SKIP)(*FAIL)|$1" gymfs launcher) |
        sort
}

@test "only the settings and the table of backends name a mode" {
    run -0 files_with_code '\bMODE_(PROCESS|DIRECTORY|DOCKER|NONE|E2B|DAYTONA|SPRITES|AUTO)\b|\benum mode\b'
    assert_equal "$(grep -v '^gymfs/config/' <<<"$output")" launcher/run/backend/backend.c
}

@test "outside opencode's directory, only the table of agents names it" {
    run -0 files_with_code '(?i:opencode)'
    assert_equal "$(grep -v '^launcher/run/agent/opencode/' <<<"$output")" launcher/run/agent/agent.c
}

@test "the review half includes only the tool sandbox from the run half" {
    run -0 grep -rhoP '^#include "\Krun/[^"]*' "$GYM_SOURCE/launcher/review"
    assert_equal "$(sort -u <<<"$output")" run/sandbox/tool_sandbox.h
}

@test "no struct, union or enum is defined twice" {
    cd "$GYM_SOURCE"
    run -0 grep -rohP --include='*.[ch]' '^(static const )?(struct|union|enum) \K\w+(?= \{)' gymfs launcher
    assert_equal "$(sort <<<"$output" | uniq -d)" ""
}

@test "no file name is used twice, but for main.c and the commands, which have their own names" {
    cd "$GYM_SOURCE"
    run -0 find gymfs launcher -name '*.[ch]' ! -name main.c ! -path '*/cmd/*' -printf '%f\n'
    assert_equal "$(sort <<<"$output" | uniq -d)" ""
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
