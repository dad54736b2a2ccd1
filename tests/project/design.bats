#!/usr/bin/env bats
# The rules of docs/architecture.md that a program can check.

bats_load_library common.bash

@test "docs/architecture.md lists every folder, and each includes only those above it" {
    local folder folders header headers known=()
    cd "$GYM_SOURCE"
    mapfile -t folders < <(grep -oP '^    \K(gymfs|launcher)/\w+' docs/architecture.md)
    for folder in "${folders[@]}"; do
        known+=("$folder")
        mapfile -t headers < <(grep -ohP '^#include "\K\w+(?=/)' "$folder"/*.[ch] | sort -u)
        for header in "${headers[@]}"; do
            # A program finds its own folder first. Only gymfs has the daemon.
            [[ -d ${folder%/*}/$header ]] && header=${folder%/*}/$header || header=gymfs/$header
            [[ " ${known[*]} " == *" $header "* && $folder:$header != launcher/*:gymfs/fs ]] ||
                fail "$folder includes $header"
        done
    done
    assert_equal "$(printf '%s/\n' "${known[@]}" | sort)" "$(printf '%s\n' {gymfs,launcher}/*/ | sort)"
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
