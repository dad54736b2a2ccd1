# The quotas bound what a review would show, and leave room for what the project ignores.

bats_load_library common.bash
bats_load_library gymfs.bash

# grow SIZE PATH. A file with holes counts in full, and takes no room.
grow() {
    mkdir -p "$(dirname "$VIEW/$2")"
    truncate -s "$1" "$VIEW/$2"
}

# refuses MESSAGE COMMAND...
refuses() {
    run -1 "${@:2}"
    assert_contains "$output" "$1"
}

@test "the project's rules lift the limits, and the session's do not" {
    mkdir sub
    printf '*.a\n' >.gitignore
    printf 'gen/\n' >sub/.gitignore
    touch tracked.a
    git init -q
    git add -f tracked.a
    mount_view
    grow 600M lib.a
    grow 600M sub/gen/x
    grow 600M nested/.git/pack
    echo '*' | tee -a "$VIEW/.gitignore" "$VIEW/.git/info/exclude" >"$VIEW/nested/.gitignore"
    refuses "too large" grow 11M big
    refuses "too large" grow 11M nested/big
    refuses "too large" grow 11M tracked.a
    grow 490M vendor/a
    refuses "quota exceeded" grow 20M vendor/b
    refuses "quota exceeded" grow 20G lib.a
    assert_equal "$(view_status '.usage.ignored_bytes / 1048576 | floor')" 1800
    echo big >>.gitignore
    grow 1G big
}

@test "a limit that the user sets bounds ignored files too" {
    echo '*.a' >.gitignore
    mount_view
    grow 600M lib.a
    gym limit --max-disk 700M
    refuses "quota exceeded" grow 200M more.a
    gymfs unmount "$VIEW"
    mount_view
    refuses "quota exceeded" grow 200M more.a
}

@test "a project file may grow by the limit, however it is written" {
    truncate -s 15M data
    mount_view
    echo row >>"$VIEW/data"
    grow 25M data
    refuses "too large" grow 26M data
    rm "$VIEW/data"
    grow 16M data
    sed -i '$a row' "$VIEW/data"
}

@test "a rename or a link cannot take an ignored file past the limits" {
    printf 'gen*/\n' >.gitignore
    mount_view
    grow 11M gen/deep/big
    refuses "too large" mv "$VIEW/gen/deep/big" "$VIEW/big"
    refuses "too large" ln "$VIEW/gen/deep/big" "$VIEW/big"
    refuses "too large" mv "$VIEW/gen" "$VIEW/src"
    grow 600M gen/deep/big
    mv "$VIEW/gen" "$VIEW/gen2"
    refuses "quota exceeded" mv "$VIEW/gen2" "$VIEW/vendor"
    grow 1M gen2/deep/big
    ln "$VIEW/gen2/deep/big" "$VIEW/link"
    refuses "too large" grow 11M gen2/deep/big
    rm "$VIEW/link"
    grow 11M gen2/deep/big
}

@test "a temporary file is judged by the name that it gets" {
    printf '*.a\n*.o\n' >.gitignore
    mount_view
    grow 12M big.o
    (cd "$VIEW" && ar rc lib.a big.o)
    temporary=$(mktemp -p "$VIEW")
    truncate -s 12M "$temporary"
    refuses "too large" mv "$temporary" "$VIEW/big"
    mv "$temporary" "$VIEW/other.a"
}
