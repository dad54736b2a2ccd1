#!/usr/bin/env bats
# tests/run itself: every other result is only as good as it is.

bats_load_library common.bash

# sample BODY...: a bats file with one test for each.
sample() {
    local body
    echo "bats_load_library common.bash"
    for body; do
        printf '%s "%s" {\n%s\n}\n' @test "$body" "$body"
    done
} >sample.bats

# bats's own variables and folder would confuse another bats.
run_sample() {
    local who=user
    ((EUID != 0)) || who=root
    env -i PATH="${PATH#*:}" GYM_BUILD="$GYM_BUILD" CI="${SAMPLE_CI-}" \
        "$GYM_SOURCE/tests/run" --as "$who" "$@" sample.bats
}

@test "passes, failures and skips are counted, and a failure fails the run" {
    sample true false 'cannot_run no reason'
    run -1 run_sample
    assert_equal "${lines[-1]}" "1 passed, 1 failed, 1 skipped"
}

@test "refute accepts only the expected exit status" {
    echo text >file
    refute grep -q other file
    run -1 refute grep -q text file
    run -1 refute grep -q other file missing
    run -1 refute no-such-command
    refute -2 grep -qs other missing
}

@test "a test that cannot run fails under CI" {
    sample 'cannot_run no reason' skip
    run -0 run_sample
    SAMPLE_CI=true run -1 run_sample
    assert_equal "${lines[-1]}" "0 passed, 1 failed, 1 skipped"
}

@test "a hung test times out" {
    sample 'sleep 1000'
    run -1 run_sample --timeout 1
    assert_contains "$output" "timed out"
    assert_equal "${lines[-1]}" "0 passed, 1 failed, 0 skipped"
}

@test "a sanitizer's report fails the run, though no test saw it" {
    echo 'int main(int count, char **words) { return count + 2147483647; }' >overflow.c
    cc -fsanitize=undefined overflow.c -o overflow
    sample "$PWD/overflow 2>/dev/null || true"
    run -1 run_sample
    assert_contains "$output" "signed integer overflow"
}

@test "only the soak runs the long form of a test" {
    sample 'quick_or_soak quick long | grep long'
    run -1 run_sample
    run -0 run_sample --soak
}

@test "root skips the files of same-for-root.txt, unless asked to run them or in the soak" {
    only_as_root
    sample true
    mv sample.bats manual.bats
    runs_as() {
        env -i PATH="${PATH#*:}" GYM_BUILD="$GYM_BUILD" "$GYM_SOURCE/tests/run" "$@" |
            sed -nE 's/^== .*, as (\w+) .*/\1/p' | sort | xargs
    }
    assert_equal "$(runs_as manual.bats)" user
    assert_equal "$(runs_as manual.bats --as root)" root
    assert_equal "$(runs_as manual.bats --soak)" "root user"
    mv manual.bats other.bats
    assert_equal "$(runs_as other.bats)" "root user"
}

@test "a file or a folder is picked by the end of its path, unless that fits several" {
    picked() {
        env -i PATH="${PATH#*:}" GYM_BUILD="$GYM_BUILD" "$GYM_SOURCE/tests/run" -f '^$' "$@" |
            sed -nE 's/^== ([^ ,]+).*/\1/p' | sort -u | xargs
    }
    assert_equal "$(picked runner)" project/runner
    assert_equal "$(picked "$GYM_SOURCE/tests/power/")" power/power_cuts
    assert_equal "$(picked review/trash)" "$(echo launcher/review/trash/{discard,gc,restore})"
    run -0 picked acp
    assert_contains "$output" "is ambiguous; say one of: fuzz/acp launcher/run/acp"
}

@test "a file with a line of values runs once for each" {
    sample '[[ $COLOR == red ]]'
    echo '# for each COLOR: red blue' >>sample.bats
    run -1 run_sample
    assert_contains "$output" "1 FAILED in sample/blue"
    assert_equal "${lines[-1]}" "1 passed, 1 failed, 0 skipped"
}

@test "every test that same-for-root.txt names is there" {
    local name regex file
    while read -r name regex; do
        [[ $name == fuzz/* ]] || name=${name%/*}
        file=$(find "$GYM_SOURCE/tests" -name "$name.bats" -o -name "test_$name.c" -o \
            -path "*/fuzz/fuzz_${name#fuzz/}.c" -o -path "*/fuzz/test_${name#fuzz/}.c")
        [[ -f $file ]] || fail "$name is not one file: $file"
        [[ -z $regex ]] || grep -qE "^@test .*$regex" "$file" || fail "$name has no $regex"
    done < <(grep '^\w' "$GYM_SOURCE/tests/same-for-root.txt")
}

@test "the ordinary user has a name and no privilege" {
    only_as_user
    id -un
    assert_contains "$(</proc/self/status)" $'CapEff:\t0000000000000000'
    need_fuse
}
