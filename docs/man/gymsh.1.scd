gymsh(1)

# NAME

gymsh - the shell through which an agent under gym runs its commands

# SYNOPSIS

*gymsh* *-c* _COMMAND_++
*gymsh* *--prompt*|*--title* [_TEXT_]++
*gymsh* *--check*|*--command*

# DESCRIPTION

*gym*(1) makes *gymsh* the agent's shell. You need not run it yourself: *gym check* says what the
rules make of a command line. For each command, *gymsh* does this:

. It refuses the command if a rule blocks it, or if *enabled* is false in *[bash]*. It prints the
  rule and the reason for the model. See *gym-rules*(7).
. It has gym add the first 4 KiB of the command to the session's log.
. It waits until the view shows every edit that you have made in the project so far, and until gym
  has taken a checkpoint. If you have rewound the session, it prints that for the model.
. It runs the command with *bash*, or with *sh* if there is no bash, and passes signals on.

A command that is still running after *max_timeout* gets a message. Then, or when the agent ends the
command, every process that it has started gets TERM, and KILL 2 seconds later.

What a finished command has left in the background lives on until the sandbox ends. If such a
process keeps the command's output open, the agent waits for it, and *max_timeout* does not end that
wait. Send its output to a file:

```
server >log 2>&1 &
```

The rules are those that were in force when gym started. In process mode they are read-only, in
/.gym, and the sandbox can only add commands, refusals and time-outs to the log.

With *--prompt*, it has gym log the first line of a prompt, and returns once that is done. An
agent's hook runs it. Without _TEXT_, it reads JSON on standard input, and takes its *prompt*.
*--title* does the same for the *title* of a conversation.

*--check* is for a hook that runs before a command. It takes *tool_input.command* from the JSON on
standard input, and exits with 2 if the rules refuse that. *--command* also logs what they allow.

# EXIT STATUS

The shell's own status, 128+N for signal N, 124 for a time-out, or 126 for a refusal.

# SEE ALSO

*gym*(1), *gym.ini*(5), *gym-rules*(7)
