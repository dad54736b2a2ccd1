# A terminal for a test to type in and to read: an interactive bash in tmux, with the prompt
# "host>".

# shellcheck shell=bash

terminal_setup() {
    need_command tmux
    terminal new-session -d -x 150 -y 50 env PS1='host> ' SHELL=/bin/bash bash --norc 3>&-
    see_prompt
}

# bats shows the last screen if the test has failed.
terminal_teardown() {
    screen
    terminal kill-server 2>/dev/null || true
}

terminal() {
    tmux -f /dev/null -S "$SCRATCH/tmux" "$@"
}

# Without its empty lines, and the echo of a key such as ^C where that starts a line.
screen() {
    terminal capture-pane -p 2>/dev/null | sed -E 's/^\^.//; /^$/d' || true
}

# shows REGEX
shows() {
    screen | grep -qE -- "$1"
}

ends_with() {
    [[ $(screen | tail -1) == *"$1" ]]
}

# see REGEX
see() {
    wait_until shows "$1"
}

# The next thing that is typed goes to the user's shell.
see_prompt() {
    wait_until ends_with 'host>'
}

enter() {
    terminal send-keys -l -- "$1"
    terminal send-keys Enter
}

# answer PROMPT TEXT: waits for the prompt on the last line, and types a line.
answer() {
    wait_until ends_with "$1"
    enter "$2"
}

clear_screen() {
    answer 'host>' clear
    wait_until refute shows 'clear'
}

# A line that is typed while the shell's editor has the terminal never ends for anyone else.
has_left_prompt() {
    [[ $(screen | tail -1) != *'host>'* ]]
}

# Ctrl-Z and fg.
suspend_and_resume() {
    terminal send-keys C-z
    see Stopped
    answer 'host>' fg
    wait_until has_left_prompt
}
