#!/usr/bin/env bats
# gym run under an interactive shell, in tmux.
# shellcheck disable=SC2016 # The shell in tmux expands what is typed.

bats_load_library run.bash
bats_load_library terminal.bash

setup() {
    common_setup
    need_fuse
    terminal_setup
}

teardown() {
    terminal_teardown
    common_teardown
}

# converse COMMAND: it says "ready", is suspended and resumed, and then repeats a line.
converse() {
    enter "$1"
    see '^ready'
    suspend_and_resume
    enter hello
    see '^got hello'
}

@test "the command has the terminal, and the shell gets it back" {
    enter "gym run -- sh -c 'tty; read line; echo got \$line'"
    see '^/dev/console'
    enter hello
    see '^got hello'
    see_prompt
    enter 'echo status $?'
    see '^status 0'
}

@test "Ctrl-C reaches the command once, and the view still answers" {
    cat >count.py <<'END'
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
print("ready", flush=True)
signal.sigwait({signal.SIGINT})
open("after", "w").close()
print("again:", signal.sigtimedwait({signal.SIGINT}, 1))
END
    for pipe in '' '| (trap "" INT; cat)'; do
        enter "clear; gym run -q -- python3 count.py $pipe"
        see '^ready'
        terminal send-keys C-c
        see '^again: None'
        clear_screen
    done
}

@test "Ctrl-C ends the script around gym, after the summary" {
    echo 'gym run -n work -- sh -c "touch a; echo ready; sleep 600"; echo went on' >"$SCRATCH/script"
    enter 'bash $SCRATCH/script'
    see '^ready'
    terminal send-keys C-c
    see_prompt
    enter 'echo status $?'
    see '^status 130'
    shows 'gym merge -n work'
    refute shows '^went on'
}

@test "Ctrl-Z and fg work, also from a script and in a pipeline" {
    echo 'echo ready; read line; echo got $line' >ask
    for line in 'gym run -q -- sh ask' 'sh -c "gym run -q -- sh ask; true"' \
        'gym run -q -- sh ask | cat'; do
        converse "$line"
        clear_screen
    done
}

@test "input, Ctrl-Z, fg and Ctrl-C work in the modes without namespaces" {
    echo 'echo ready; read line; echo got $line; exec sleep 600' >ask
    for mode in directory none; do
        converse "gym run -q --mode $mode -- sh ask"
        terminal send-keys C-c
        clear_screen
        refute grep -qF " $TMPDIR/" /proc/self/mounts
    done
}

@test "a command that joins has a terminal and job control of its own" {
    echo 'echo ready; read line; echo got $line; exec sleep 600' >ask
    start_run 'echo ready; until test -e over; do sleep 0.05; done' -n work
    converse 'gym run -n work -- sh ask'
    terminal send-keys C-c
    answer 'host>' 'gym shell -n work'
    see '^\(gym\) '
    enter 'tty; touch over'
    see '^/dev/console'
    finish 0
    enter exit
    answer '[r/m/K/d]' m
    wait_until test -e over
}

@test "a background job that reads the terminal stops until fg" {
    enter "set -b; gym run -q -- sh -c 'read line; echo got \$line' &"
    see 'Stopped'
    enter fg
    see '^gym run'
    enter hello
    see '^got hello'
}

@test "a pager after gym can read the terminal" {
    echo 'echo ready >&2; read line; echo first $line; sleep 600' >ask
    echo 'read said; echo "$said"; read line </dev/tty; echo second $line' >pager
    enter 'gym run -q -- sh ask | sh pager'
    see '^ready'
    enter one
    see '^first one'
    enter two
    see '^second two'
}

@test "a resize reaches the command" {
    enter "gym run -- bash -c 'trap \"stty size\" WINCH; echo ready; while :; do sleep 0.1; done'"
    see '^ready'
    terminal resize-window -x 120 -y 40
    see '^40 120'
}

@test "an interactive shell inside has job control" {
    enter "gym run -q --env PS1='in> ' -- bash --norc"
    see '^in>'
    enter "sh -c 'echo ready; read line; exit \$line'"
    see '^ready'
    terminal send-keys C-z
    see 'Stopped'
    enter 'fg; exit'
    see '^sh -c'
    enter 7
    see_prompt
    enter 'echo status $?'
    see '^status 7'
    refute shows '(no job control|cannot set terminal)'
}

@test "the terminal's modes are restored after a command that was killed" {
    enter "gym run -q -- sh -c 'stty -echo; kill -KILL \$\$'; stty -a | grep -ow -e '-\?echo'"
    see '^echo$'
}

@test "closing the terminal ends the sandbox and keeps the session" {
    enter "gym run -n work -- sh -c 'touch a; echo ready; sleep 600'"
    see '^ready'
    terminal kill-server
    wait_until inside 'test -f a' -n work
}

@test "the command cannot type into the terminal" {
    cat >type.py <<'END'
import errno, fcntl, termios
for name in "TIOCSTI", "TIOCLINUX":
    try:
        fcntl.ioctl(0, getattr(termios, name), b"#")
    except OSError as error:
        print(name, errno.errorcode[error.errno])
END
    enter 'gym run -q -- python3 type.py'
    see '^TIOCSTI EPERM'
    see '^TIOCLINUX EPERM'
}

# Its init keeps the time, and a timer that is not set has no time left.
has_timer() {
    grep -h ^it_value "/proc/$(pgrep -P "$1" -x init)/fdinfo/"* | grep -qvF '(0, 0)'
}

@test "at a terminal there is no time limit but one that was set" {
    local script="--mode none -- sh -c 'echo ready; read line'"
    enter "sh -c 'echo \$\$ >../pid; exec \"\$@\"' - gym run $script"
    see '^ready'
    refute has_timer "$(<../pid)"
    enter ''
    clear_screen
    enter "sh -c 'echo \$\$ >../pid; exec \"\$@\"' - gym run --timeout 1h $script"
    see '^ready'
    wait_until has_timer "$(<../pid)"
    enter ''
    start_run 'echo ready; sleep 600 & wait' --mode none
    wait_until has_timer "$GYM_PID"
    kill "$GYM_PID"
    finish 143
}
