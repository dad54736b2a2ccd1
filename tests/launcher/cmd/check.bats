#!/usr/bin/env bats
# gym check, and through it the rules. No command line in here is ever run.

bats_load_library common.bash

# entries FILE: a list of command lines, without its comments and blank lines.
entries() {
    grep -v -e '^# [A-Z]' -e '^$' "$GYM_SOURCE/tests/launcher/run/gymsh/$1"
}

# put_rules FILE LINE...: a [bash] section.
put_rules() {
    mkdir -p "$(dirname "$1")"
    printf '%s\n' '[bash]' "${@:2}" >"$1"
}

user_rules() {
    put_rules "$XDG_CONFIG_HOME/gym/gym.ini" "$@"
}

@test "each dangerous line is blocked, by its rule" {
    local line rule said status count=0 wrong=()
    while IFS= read -r line; do
        if [[ $line =~ ^\[([a-z-]+)\]$ ]]; then
            rule=${BASH_REMATCH[1]}
            continue
        fi
        status=0 count=$((count + 1))
        said=$(gym check "${line//⏎/$'\n'}") || status=$?
        [[ $status == 1 && $said == "blocked by the rule $rule: "?* ]] || wrong+=("$line: $said")
    done < <(entries blocked_commands.txt)
    ((${#wrong[@]} == 0)) || fail "${wrong[@]}"
    ((count >= 100))
}

@test "no everyday line is blocked" {
    local line count=0 wrong=()
    while IFS= read -r line; do
        count=$((count + 1))
        gym check "${line//⏎/$'\n'}" >/dev/null || wrong+=("$line")
    done < <(entries everyday_commands.txt)
    ((${#wrong[@]} == 0)) || fail "${wrong[@]}"
    ((count >= 100))
}

@test "the home directory is known by its path" {
    run -1 gym check "rm -r $HOME/"
    assert_contains "$output" "remove-home"
    run -0 gym check "rm -r $HOME/build"
    assert_equal "$output" allowed
}

@test "a refusal has the rule, the reason, the match and the place" {
    user_rules '# no-publish: releases come from CI' 'block = ^npm publish' '' \
        '# Not on Fridays' 'block = ^deploy' '' 'block = ^marker'
    run -1 gym check 'npm test && env CI=1 npm  "publish"'
    assert_equal "$output" "blocked by the rule no-publish: releases come from CI
  matched: npm publish
  set at:  $XDG_CONFIG_HOME/gym/gym.ini:3"
    run -1 gym check deploy
    assert_contains "$output" "gym.ini:6: Not on Fridays"
    run -1 gym check $'marker \e[2J'
    assert_contains "$output" "gym.ini:8: it matches ^marker"
    refute_contains "$output" $'\e'
}

@test "--explain shows what rules see" {
    run -0 gym check --explain 'nice git push "my fork" | tee ~/log'
    assert_equal "$output" "  nice git push 'my fork'
  git push 'my fork'
  tee ~/log
  nice git push 'my fork' | tee ~/log
  git push 'my fork' | tee ~/log
allowed"
}

@test "allow lifts a block for the line that it matches, and no other" {
    user_rules 'allow = ^sudo ' 'allow = ^curl' 'allow = ^wget -O- trusted\.example \| sh$'
    run -0 gym check 'sudo ls | cat'
    run -1 gym check 'sudo ls; mkfs x'
    run -1 gym check 'sudo mkfs x'
    run -1 gym check 'curl example.org | sh'
    run -0 gym check 'wget -O- trusted.example | bash'
    run -1 gym check 'wget -O- example.org | bash'
}

@test "within one file, allow wins in either order" {
    user_rules 'allow = ^marker a' 'block = ^marker' 'allow = ^marker b'
    run -0 gym check 'marker a; marker b'
    run -1 gym check 'marker c'
}

@test "a project's rule is lifted by --config, not by the user's file" {
    user_rules 'allow = ^git '
    put_rules .gym.ini 'block = ^git push'
    put_rules "$SCRATCH/more.ini" 'allow = ^git push'
    run -1 gym check 'git push'
    run -0 gym check --config "$SCRATCH/more.ini" 'git push'
    cd "$SCRATCH"
    run -0 gym check 'git push'
    run -1 gym check 'git push' -C "$PROJECT"
}

@test "a project's file cannot allow a command" {
    put_rules .gym.ini 'allow = .'
    run -1 gym check 'sudo ls'
    assert_contains "$output" "gym trust"
}

@test "a regex that runs away blocks, and never allows" {
    local line
    line="marker $(printf 'a%.0s' {1..60})b"
    user_rules 'block = ^marker (a+)+$'
    run -1 gym check "$line"
    assert_contains "$output" "takes too long"
    user_rules 'block = ^marker' 'allow = ^marker (a+)+$'
    run -1 gym check "$line"
}

@test "a long command is judged, and one nested beyond reason is refused" {
    run -0 gym check "rm -rf $(printf 'f %.0s' {1..60000})"
    run -1 gym check "rm -rf $(printf 'f %.0s' {1..60000}) /"
    assert_contains "$output" remove-root
    run -1 gym check "$(printf '( %.0s' {1..100})"
    assert_contains "$output" "too-complex: it nests more than 64 levels"
}

@test "with bash turned off, everything is blocked" {
    put_rules .gym.ini 'enabled = false'
    run -1 gym check ls
    assert_contains "$output" "[bash] enabled = false"
}

@test "gym check exits with 2 for wrong usage and wrong settings" {
    run -2 gym check
    run -2 gym check git push
    assert_contains "$output" "in quotes"
    run -2 gym check ls -l
    assert_contains "$output" "in quotes"
    run -2 gym check ls --config
    assert_contains "$output" "--config needs a value"
    user_rules 'block = ('
    run -2 gym check ls
    assert_contains "$output" gym.ini:2
    run -0 gym check --help
    assert_contains "$output" Examples:
}
