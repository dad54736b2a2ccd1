# bash completion for gym and gymfs. Commands and options come from the program's own --help.

# shellcheck shell=bash

# _gym_offer WORD...: those that begin with what is typed. Not compgen -W, which expands them.
_gym_offer() {
    local word
    for word; do
        [[ $word != "$typed"* ]] || COMPREPLY+=("$word")
    done
}

# Readline knows best how to unquote and quote a name: with no reply, it completes one itself.
_gym_offer_files() {
    compopt -o default
}

_gym_offer_folders() {
    compopt -o plusdirs
}

_gym_offer_sessions() {
    local state=${XDG_STATE_HOME-} file name
    [[ $state == /* ]] || state=~/.local/state
    for file in "$state"/gym/sessions/*/session.json; do
        name=${file%/*}
        name=${name##*/}
        [[ $name == *[^[:alnum:]._-]* ]] || _gym_offer "$name"
    done
}

_gym_offer_commands() {
    local names
    mapfile -t names < <("$program" --help 2>/dev/null |
        sed -nE '/^Commands:/,/^$/s/^  ([a-z]+) .*/\1/p')
    _gym_offer "${names[@]}"
}

# _gym_read_options [COMMAND]: fills `options`, from each flag to the name of its value.
_gym_read_options() {
    local form='^ {2,6}(-[-[:alpha:]]+)(, (-[-[:alpha:]]+))?( ([^ ]+))?' line
    while IFS= read -r line; do
        [[ $line =~ $form ]] || continue
        options[${BASH_REMATCH[1]}]=${BASH_REMATCH[5]}
        [[ -z ${BASH_REMATCH[3]} ]] || options[${BASH_REMATCH[3]}]=${BASH_REMATCH[5]}
    done < <("$program" "$@" --help 2>/dev/null)
}

# _gym_offer_value NAME: NAME is what --help calls the value.
_gym_offer_value() {
    local words=()
    case $1 in
    NAME) _gym_offer_sessions ;;
    NAME\[*) mapfile -t words < <(compgen -e) ;;
    DIR) _gym_offer_folders ;;
    FILE | SRC* | PATTERN) _gym_offer_files ;;
    AGENT) words=(claude codex gemini opencode) ;;
    MODE) words=(process directory docker none e2b daytona sprites auto) ;;
    HOST*) words=(npm pypi cargo go maven rubygems github) ;;
    SIDE) words=(host session) ;;
    esac
    _gym_offer "${words[@]}"
}

# _gym_offer_operand COMMAND
_gym_offer_operand() {
    case ${program##*/}:$1 in
    gym:diff | gym:update | gym:merge | gym:discard | gym:rewind | gym:cat) _gym_offer_files ;;
    gym:allow) _gym_offer_value HOST ;;
    gym:resume) _gym_offer_sessions ;;
    gym:auth) ((COMP_CWORD > 2)) || _gym_offer login list logout ;;
    gym: | gymfs:mount | gymfs:unmount | gymfs:status) _gym_offer_folders ;;
    esac
}

# _gym_offer_after_separator COMMAND COUNT: COUNT words stand between "--" and this one.
_gym_offer_after_separator() {
    if [[ ($1 == run || $1 == try) && $2 == 0 && $typed != */* ]]; then
        mapfile -t COMPREPLY < <(compgen -c -- "$typed")
    else
        _gym_offer_files
    fi
}

_gym() {
    local program=${1/#\~\//$HOME/} typed=$2 previous=$3 command='' i
    local -A options=([--help]='')
    COMPREPLY=()

    if ((COMP_CWORD == 1)) && [[ $typed != -* ]]; then
        _gym_offer_commands
        _gym_offer_operand ''
        [[ ${program##*/} != gym ]] || _gym_offer_value AGENT
        return
    fi
    typed='' _gym_offer_commands
    [[ " ${COMPREPLY[*]} " != *" ${COMP_WORDS[1]} "* ]] || command=${COMP_WORDS[1]}
    COMPREPLY=()
    for ((i = 1; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- ]]; then
            _gym_offer_after_separator "$command" $((COMP_CWORD - i - 1))
            return
        fi
    done

    _gym_read_options ${command:+"$command"}
    # Without a command, gym takes the options of gym run.
    [[ $command || ${program##*/} != gym ]] || _gym_read_options run
    # Readline splits --name=VALUE into three words.
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    if [[ $previous == -* && ${options[$previous]-} ]]; then
        _gym_offer_value "${options[$previous]}"
    elif [[ $typed == -* ]]; then
        _gym_offer "${!options[@]}"
    elif [[ $command ]]; then
        _gym_offer_operand "$command"
    fi
}

complete -F _gym gym gymfs
