#compdef gym gymfs
# Commands and options come from the program's own --help.

_gym_sessions() {
    local state=${XDG_STATE_HOME-} expl
    [[ $state == /* ]] || state=~/.local/state
    local -a names=($state/gym/sessions/[[:alnum:]._-]##/session.json(N:h:t))
    _wanted sessions expl session compadd -a names
}

# Fills `known`, with NAME:SUMMARY for each command.
_gym_read_commands() {
    local line
    for line in ${(f)"$($program --help 2>/dev/null | sed -n '/^Commands:/,/^$/p')"}; do
        [[ $line =~ '^  ([a-z]+)( [^ ]+)*  +(.*)' ]] && known+=("$match[1]:$match[3]")
    done
}

# _gym_choose_action NAME: sets `action`, for the value that --help calls NAME.
_gym_choose_action() {
    case $1 in
    NAME) action=_gym_sessions ;;
    NAME\[*) action='_parameters -g "*export*"' ;;
    DIR) action=_directories ;;
    FILE | SRC* | PATTERN) action=_files ;;
    AGENT) action='(claude codex gemini opencode)' ;;
    MODE) action='(process directory docker none e2b daytona sprites auto)' ;;
    HOST*) action='(npm pypi cargo go maven rubygems github)' ;;
    SIDE) action='(host session)' ;;
    *) action=' ' ;;
    esac
}

# _gym_read_options [COMMAND]: adds to `specs`, in the form that _arguments takes.
_gym_read_options() {
    local form='^ {2,6}(-[-[:alpha:]]+)(, (-[-[:alpha:]]+))?( ([^ ]+))? *(.*)'
    local line flag value summary action
    for line in ${(f)"$($program "$@" --help 2>/dev/null)"}; do
        [[ $line =~ $form ]] || continue
        value=$match[5] summary=${match[6]//\]/\\]}
        _gym_choose_action "$value"
        for flag in $match[1] $match[3]; do
            if [[ -z $value ]]; then
                specs+=("${flag}[$summary]")
            else
                [[ $flag == --* ]] && flag+='=' || flag+='+'
                specs+=("*${flag}[$summary]:${value//:/\\:}:$action")
            fi
        done
    done
}

_gym_first_word() {
    local expl
    _describe command known
    [[ $service == gym ]] || return
    _wanted agents expl agent compadd claude codex gemini opencode
    _directories
}

# _gym_add_operands COMMAND
_gym_add_operands() {
    case $service:$1 in
    gym:diff | gym:update | gym:merge | gym:discard | gym:rewind | gym:cat) specs+=('*:path:_files') ;;
    gym:allow) specs+=('*:host:(npm pypi cargo go maven rubygems github)') ;;
    gym:resume) specs+=('1:session:_gym_sessions') ;;
    gym:auth) specs+=('1:action:(login list logout)') ;;
    gym:run | gym:try | gym:check) specs+=('*:text: ') ;;
    gymfs:mount | gymfs:unmount | gymfs:status) specs+=('*:folder:_directories') ;;
    *:) specs+=('1:command:_gym_first_word') ;;
    esac
}

_gym() {
    local program=${${(Q)words[1]}/#\~\//$HOME/} command= MATCH MBEGIN MEND
    local -a known names specs match mbegin mend
    local -i separator=$words[(ie)--]

    _gym_read_commands
    names=(${known%%:*})
    if [[ $CURRENT -gt 2 && -n ${names[(re)$words[2]]} ]]; then
        command=$words[2]
        shift words
        ((CURRENT--, separator--))
    fi
    if [[ $command == (run|try) ]] && ((separator < CURRENT)); then
        shift $separator words
        ((CURRENT -= separator))
        _normal
        return
    fi
    _gym_read_options $command
    [[ -z $command ]] || specs+=('--help[the options and examples]')
    # Without a command, gym takes the options of gym run.
    [[ -n $command || $service != gym ]] || _gym_read_options run
    _gym_add_operands "$command"
    _arguments -S : $specs
}

_gym "$@"
