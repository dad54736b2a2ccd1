# fish completion for gym and gymfs, installed under both names. Commands and options come from the
# program's own --help.

function __gym_sessions
    set -l state $XDG_STATE_HOME
    string match -q '/*' -- "$state"; or set state ~/.local/state
    for file in $state/gym/sessions/*/session.json
        string match -rg '/([[:alnum:]._-]+)/session\.json$' -- $file
    end
end

function __gym_folders
    __fish_complete_directories (commandline -ct | string replace -r '^--[-a-z]+=' '')
end

# Prints NAME, a tab and SUMMARY for each command.
function __gym_commands -a program
    $program --help 2>/dev/null | sed -n '/^Commands:/,/^$/p' |
        string replace -rf '^  ([a-z]+)(?: \S+)*  +(.*)' '$1\t$2'
end

# Whether the command line has this command; with "", whether it has none of the others.
function __gym_command_is -a wanted
    set -l word (commandline -opc)[2]
    contains -- "$word" $argv[2..]; or set word ''
    test "$word" = "$wanted"
end

function __gym_is_past_separator
    contains -- -- (commandline -opc)
end

function __gym_command_line
    set -l words (commandline -opc | string escape)
    set -e words[1..(contains -i -- -- $words)]
    complete -C (string join -- ' ' $words (commandline -ct))
end

# Prints the arguments of `complete` for the value that --help calls NAME.
function __gym_value -a name
    switch $name
        case ''
        case NAME
            printf '%s\n' -xa '(__gym_sessions)'
        case 'NAME[*'
            printf '%s\n' -xa '(set -nx)'
        case DIR
            printf '%s\n' -xa '(__gym_folders)'
        case FILE 'SRC*' PATTERN
            printf '%s\n' -rF
        case AGENT
            printf '%s\n' -xa 'claude codex gemini opencode'
        case MODE
            printf '%s\n' -xa 'process directory docker none e2b daytona sprites auto'
        case 'HOST*'
            printf '%s\n' -xa 'npm pypi cargo go maven rubygems github'
        case SIDE
            printf '%s\n' -xa 'host session'
        case '*'
            printf '%s\n' -x
    end
end

# __gym_add_options PROGRAM CONDITION [COMMAND]
function __gym_add_options -a program condition
    set -l form '^ {2,6}(?<flags>-[-\w]+(?:, -[-\w]+)?)(?: (?<value>\S+))? *(?<summary>.*)'
    for line in ($program $argv[3..] --help 2>/dev/null)
        string match -qr $form -- $line; or continue
        set -l names (string split ', ' -- $flags | string replace -r '^--' -- --long-option= |
            string replace -r '^-(\w)$' -- '--short-option=$1')
        complete -c $program -n $condition $names -d "$summary" (__gym_value "$value")
    end
end

function __gym_add_operands -a program condition command
    switch $program:$command
        case gym:diff gym:update gym:merge gym:discard gym:rewind gym:cat
            complete -c $program -n $condition -F
        case gym:allow
            complete -c $program -n $condition -a 'npm pypi cargo go maven rubygems github'
        case gym:resume
            complete -c $program -n $condition -a '(__gym_sessions)'
        case gym:auth
            complete -c $program -n "$condition; and __fish_is_nth_token 2" -a 'login list logout'
        case gym:run gym:try
            complete -c $program -n "$condition; and __gym_is_past_separator" \
                -a '(__gym_command_line)'
        case gymfs:mount gymfs:unmount gymfs:status
            complete -c $program -n $condition -a '(__fish_complete_directories)'
    end
end

function __gym_add -a program
    set -l commands (__gym_commands $program | string split -f 1 \t)
    set -l is_first 'test (count (commandline -opc)) = 1'
    complete -c $program -f
    complete -c $program -l help -d 'the options and examples'
    complete -c $program -n $is_first -l version -d 'the version'
    complete -c $program -n $is_first -a "(__gym_commands $program)"
    for command in $commands
        __gym_add_options $program "__gym_command_is $command $commands" $command
        __gym_add_operands $program "__gym_command_is $command $commands" $command
    end
    # Without a command, gym takes a folder or an agent, and the options of gym run.
    if test $program = gym
        complete -c gym -n $is_first -a '(__fish_complete_directories)'
        complete -c gym -n $is_first -a 'claude codex gemini opencode'
        __gym_add_options gym "__gym_command_is '' $commands" run
    end
end

__gym_add (status basename | string replace .fish '')
