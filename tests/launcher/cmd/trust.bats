#!/usr/bin/env bats
# gym trust
# shellcheck disable=SC2154 # bats sets $stderr.

bats_load_library run.bash

@test "a trusted file sets what the user's may, until it is edited or the trust is revoked" {
    put .env key
    put .gym.ini '[read]' 'show = .env'
    run -1 inside 'cat .env'
    assert_contains "$output" "\`gym trust\` accepts the file"
    run -0 gym trust
    assert_contains "$output" "show = .env"
    run -0 inside 'cat .env'
    assert_equal "$output" key

    echo >>.gym.ini
    run -1 inside 'cat .env'
    assert_contains "$output" "has changed since you trusted it"
    gym trust
    inside 'cat .env'
    gym trust --revoke
    run -1 inside 'cat .env'
    refute_contains "$output" "has changed"
}

@test "the trust is for one project, and the sandbox cannot give it" {
    put .env key
    put .gym.ini '[read]' 'show = .env'
    cp -r . ../copy
    gym trust -C ../copy
    inside "$GYM trust" -n s --bind-ro "$GYM_BUILD"
    run -1 inside 'cat .env' -n s
    XDG_STATE_HOME=$PROJECT/state run -1 gym trust
    assert_contains "$output" "outside the project"
}

@test "the file is shown as text, with each line that counts on its own" {
    printf '\xef\xbb\xbf[network]\r\n# \033[2K\rallow = a.test' >.gym.ini
    run -0 gym trust
    assert_equal "${lines[1]}" '    # \033[2K'
    assert_equal "${lines[2]}" '    allow = a.test'
}

@test "a file that is missing, wrong, or a symlink to something else is neither shown nor trusted" {
    run -1 gym trust
    assert_contains "$output" ".gym.ini: No such file"
    put .gym.ini '[read]' 'shwo = .env'
    run -1 gym trust
    assert_contains "$output" "did you mean 'show'"
    put ../login 'password = hunter2'
    ln -sf ../login .gym.ini
    run -1 gym trust
    refute_contains "$output" hunter2
    assert_missing "$XDG_STATE_HOME/gym/trusted"
}
