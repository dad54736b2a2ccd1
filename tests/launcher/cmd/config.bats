#!/usr/bin/env bats
# gym config, and the settings' way into a sandbox. gymfs/test_settings.c has their syntax.
# shellcheck disable=SC2016 # The sandbox expands the scripts.

bats_load_library run.bash

# assert_setting TEXT: the last `run` printed this line, give or take its padding.
assert_setting() {
    tr -s ' ' <<<"$output" | grep -qxF -- "$1" || fail "expected the line: $1" "in: $output"
}

bwrap_conf() {
    put "$XDG_CONFIG_HOME/opencode/opencode-bwrap.conf" "$@"
}

@test "gym config names the origin of each setting" {
    settings '[limits]' 'max_files = 7' 'timeout = 120m' '[read]' 'hide = mine'
    put .gym.ini '[limits]' 'max_files = 5' '[bash]' 'max_timeout = 10s'
    put "$SCRATCH/extra.ini" '[network]' 'allow = example.org'
    run -0 gym config --config "$SCRATCH/extra.ini" --max-disk=1.5G --hide flagged --persist
    assert_setting "max_file_size = 10M # default"
    assert_setting "timeout = 2h # $XDG_CONFIG_HOME/gym/gym.ini:3"
    assert_setting "max_files = 5 # $PROJECT/.gym.ini:2"
    assert_setting "timeout = 10s # from max_timeout, $PROJECT/.gym.ini:4"
    assert_setting "allow = example.org # $SCRATCH/extra.ini:2"
    assert_setting "max_disk_usage = 1536M # --max-disk"
    assert_setting "persist = true # --persist"
    assert_setting "hide = .env # default"
    assert_setting "hide = mine # $XDG_CONFIG_HOME/gym/gym.ini:5"
    assert_setting "hide = flagged # --hide"
}

@test "gym config prints no variable's value, and no control character" {
    settings '[sandbox]' 'env = KEY=s3cr3t' 'env = PASSED'
    put .gym.ini '[read]' $'hide = \ec'
    PASSED=s3cr3t run -0 gym config --env OTHER=s3cr3t
    refute_contains "$output" s3cr3t
    refute_contains "$output" $'\e'
    assert_setting "env = KEY=(hidden) # $XDG_CONFIG_HOME/gym/gym.ini:2"
    assert_setting "env = PASSED # $XDG_CONFIG_HOME/gym/gym.ini:3"
}

@test "gym config tells wrong usage from wrong settings" {
    run -2 gym config --max-disk
    run -2 gym config --colour
    settings '[bash]' 'block = rm (-rf'
    run -1 gym config
    assert_contains "$output" "gym.ini:2: block takes a PCRE2 regex"
    refused "gym.ini:2: block takes a PCRE2 regex" -- true
}

@test "the machine's settings lie beneath the user's" {
    put "$SCRATCH/etc/gym/gym.ini" '[limits]' 'max_files = 1' 'tmp_size = 1G'
    settings '[limits]' 'max_files = 2'
    run -0 in_namespace 'mount --bind "$SCRATCH/etc" /etc' gym config
    assert_setting "tmp_size = 1G # /etc/gym/gym.ini:3"
    assert_setting "max_files = 2 # $XDG_CONFIG_HOME/gym/gym.ini:2"
}

@test "env, bind_ro and bind_rw reach the sandbox, and flags win" {
    put ~/"my data/file" one
    mkdir ~/cache
    settings '[sandbox]' 'env = SET="a # b"' 'env = PASSED' 'env = UNSET' 'env = FLAG=file' \
        'bind_ro = ~/my data:~/data # why' 'bind_rw = $HOME/cache' "bind_ro = $PROJECT"
    PASSED=two run -0 inside 'cat ~/data/file; echo "$SET|$PASSED|$FLAG"; echo kept >~/cache/file' \
        --env FLAG=flag
    assert_equal "${lines[*]}" "one a # b|two|flag"
    assert_file ~/cache/file kept
}

@test "a bad bind in a file is named by its line" {
    settings '[sandbox]' 'bind_ro = ~/missing'
    refused "gym.ini:2: the bind ~/missing: cannot find the source" -- true
    settings '[sandbox]' 'bind_rw = ../home'
    refused "must start with / or ~/" -- true
}

@test "a project's file lets nothing in" {
    put ~/data/file private
    put .gym.ini '[sandbox]' 'bind_ro = ~/data' 'path = ~/data' 'env = TOKEN' 'mode = none' \
        'enabled = false' '[toolchains]' 'folders = /usr/bin ~/data'
    TOKEN=s3cr3t run -0 inside 'test ! -e ~/data -a -z "${TOKEN-}"'
    assert_equal "$(grep -c 'is skipped' <<<"$output")" 6
}

@test "opencode-bwrap's file and variable keep their meaning" {
    program "$SCRATCH/sdk: 1/bin/tool" 'echo "$SDK|$ONE|$TWO|${THREE-unset}"'
    mkdir ~/.gradle
    bwrap_conf '# My tools' "bind-ro '$SCRATCH/sdk: 1' /opt/sdk" 'bind-rw ~/.gradle' '' \
        'path /opt/sdk/bin' 'env SDK=a b'
    ONE=1 TWO=2 THREE=3 OPENCODE_BWRAP_PASSTHROUGH='ONE  TWO UNSET' \
        run -0 inside 'tool; touch ~/.gradle/kept; test ! -w /opt/sdk'
    assert_equal "$output" "a b|1|2|unset"
    assert_file ~/.gradle/kept ""
}

@test "in opencode-bwrap's file, a source that is no directory is an error" {
    put ~/file ''
    bwrap_conf '' "bind-ro $HOME/file"
    refused "opencode-bwrap.conf:2: the bind $HOME/file: the source is no directory" -- true
    bwrap_conf "bind-rw $HOME/missing"
    refused "cannot find the source" -- true
}

@test "a no-break space in a rule is pointed out" {
    printf '[bash]\nblock = ^git\302\240push\n' >pasted.ini
    run -0 gym config --config pasted.ini
    assert_contains "$output" "pasted.ini:2: block has a no-break space"
}

@test "a pattern that would hide nothing is refused" {
    local pattern
    # shellcheck disable=SC2088,SC2016 # As they stand in a file.
    for pattern in '~/app/key' '$HOME/app/key' ../key; do
        run -1 gym config --hide "$pattern"
        assert_contains "$output" "--hide takes a pattern that starts at the project's top folder"
    done
}

@test "an ambiguous rule for secrets stops the run, and names the cause" {
    local pair key
    # shellcheck disable=SC2016 # As they stand in a file.
    for pair in 'a b:a space' $'a\tb:a tab' '{a,b}:braces' '*.{key,pem}:braces' 'a,b:a comma' \
        '"a, b":a comma' 'a;b:a semicolon' "a|b:a '|'" '"a" "b":quotes' '["a"]:quotes' '"a:quotes' \
        $'\342\200\234a\342\200\235:curly quotes' 'a # mine:a comment' 'a ; mine:a comment' \
        'conf\prod.yml:a backslash' 'conf\*.yml:a backslash' '$PWD/a:a variable' \
        $'a\302\240b:a no-break space' $'a\342\200\213:a zero-width space' "= a:a second '='"; do
        settings '[read]' "hide = ${pair%:*}"
        run ! gym run -- touch ran
        assert_contains "$output" "gym.ini:2: hide is ambiguous"
        assert_contains "$output" "has ${pair##*:};"
    done
    for key in '[read]:hide_key' '[read]:show' '[merge]:sensitive' '[toolchains]:secret'; do
        settings "${key%:*}" "${key#*:} = a b"
        run -1 gym config
        assert_contains "$output" "${key#*:} is ambiguous"
    done
    settings
    run ! gym run --hide 'a b' -- true
    assert_contains "$output" "--hide is ambiguous, because 'a b' has a space"
    put .gym.ini '[read]' 'hide = a,b'
    run ! gym run -- true
    assert_contains "$output" ".gym.ini:2: hide is ambiguous"
}

@test "a name with a space or a comma can be hidden: escaped, quoted, or as a path in a flag" {
    mkdir 'my project'
    cd 'my project'
    touch 'a b' 'c,d' 'e f' "g's [1]" h.log shown
    settings '[read]' 'hide = "a b" # mine' 'hide = c\,d' "hide = $PWD/*.log"
    run -0 gym run -q --hide 'e f' --hide "$PWD/g's [1]" -- ls
    assert_equal "$output" shown
}
