# The commands and flags of gym and gymfs, as their own --help tells them.

# shellcheck shell=bash

bats_load_library common.bash

# commands_of PROGRAM
commands_of() {
    "$1" --help | sed -nE '/^Commands:/,/^$/s/^  ([a-z]+) .*/\1/p' | grep .
}

# Each as "PROGRAM COMMAND", on a line.
all_commands() {
    commands_of gym | sed 's/^/gym /'
    commands_of gymfs | sed 's/^/gymfs /'
}

# flags_of PROGRAM [COMMAND]: those in the usage lines, and at the start of an option's line.
flags_of() {
    "$@" --help | sed -nE '1,/^$/p; s/^ {2,6}(-[^ ]+( [^ ]+)*).*/\1/p' |
        grep -oE '(^|[[ ])--?[a-zA-Z][-a-z]*' | tr -d '[ ' | sort -u
}

# assert_has_words TEXT WHERE WORD...
assert_has_words() {
    local word
    for word in "${@:3}"; do
        [[ " $1 " =~ [^-_[:alnum:]]"$word"[^-_[:alnum:]] ]] || fail "$2 lacks $word" || return
    done
}
