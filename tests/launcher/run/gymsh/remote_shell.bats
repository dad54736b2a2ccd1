#!/usr/bin/env bats
# gymsh in a cloud mode, under an agent that a user defines. Its program runs the prompt in bash.
# shellcheck disable=SC2016,SC2154 # The sandbox expands the dollars; bats sets $stderr.

bats_load_library run.bash
bats_load_library cloud.bash

setup() {
    common_setup
    need_fuse
    cloud_setup e2b
    program "$HOME/bin/robot" 'exec bash -c "$1"'
    put "$XDG_CONFIG_HOME/gym/agents/robot.ini" '[program]' 'name = ~/bin/robot' \
        '[run]' 'env = SHELL=${shell} GYMSH=${gymsh}' \
        '[shell]' 'own = ^: own' 'command = ^echo before >>/tmp/local; (.*) && pwd >>/tmp/local$'
}

teardown() {
    cloud_teardown
    common_teardown
}

# robot SCRIPT [OPTION...]: in SCRIPT, `wrapped COMMAND` is a command of the model's.
robot() {
    gym run -q -n s --mode e2b --timeout 2m --agent robot "${@:2}" \
        'wrapped() { exec "$SHELL" -c "echo before >>/tmp/local; $1 && pwd >>/tmp/local"; }; '"$1" </dev/null
}

@test "only the model's command runs remotely, and the lines around it follow its status and directory" {
    run -0 --separate-stderr robot 'where="[ -e /.gym ] && echo here || echo there"
        (wrapped "$where; mkdir -p sub; cd sub; set -x"); (wrapped "cd /; (exit 4)"); echo "status $?"
        "$SHELL" -c ": own; $where"; echo "$where" | "$SHELL"
        GIT_EDITOR=true PAGER=secret OTHER=1 "$SHELL" -c "$where; echo \$GIT_EDITOR,\$PAGER,\$OTHER"
        cat /tmp/local'
    assert_equal "${lines[*]}" "there status 4 here there there true,, before $PROJECT/sub before"
    assert_equal "$stderr" ""
}

@test "an agent that ends or kills its shell stops the remote command" {
    run -0 --separate-stderr robot 'for signal in TERM KILL; do
            coproc wrapped "sleep 601 & echo up; sleep 602"
            read -r _ <&"$COPROC"; kill -s "$signal" "$COPROC_PID"; wait
            "$SHELL" -c "while pgrep -x sleep >/dev/null; do :; done; echo none left"
        done'
    assert_equal "$output" $'none left\nnone left'
}

@test "a terminal that the agent opens is remote" {
    only_in_soak
    put typed '[ -e /.gym ] || tty >where' exit
    run -0 robot 'python3 -c "import pty, sys; pty.spawn(sys.argv[1])" "$GYMSH" <typed >/dev/null; cat where'
    assert_contains "$output" /dev/pts/
}

@test "the end of a turn transfers both ways, and neither it nor a preview makes a sandbox" {
    run -0 --separate-stderr robot '"$GYMSH" --transfer; "$GYMSH" --preview 3000' --publish 0:3000
    assert_contains "$stderr" "Preview of port 3000: ${lines[0]}"
    assert_contains "${lines[1]}" "Nothing listens"
    assert_equal "$(cloud_count_requests .)" 0
    gym discard -n s -y
    run -0 --separate-stderr robot '
        "$SHELL" -c "{ until [ -s question ]; do sleep 0.05; done; cp question answer
                       python3 -m http.server 8000; } >/dev/null 2>&1 &"
        echo late >question
        until [ -s answer ]; do "$GYMSH" --transfer; done; cat answer
        while "$GYMSH" --preview 8000 | grep -q "Nothing listens"; do :; done'
    assert_equal "$output" late
}
