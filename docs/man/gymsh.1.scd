gymsh(1)

# NAME

gymsh - the shell through which an agent under gym runs its commands

# SYNOPSIS

*gymsh* *-c* _COMMAND_++
*gymsh* *--prompt*|*--title* [_TEXT_]++
*gymsh* *--check*|*--command*++
*gymsh* *--preview* _PORT_++
*gymsh* *--mcp*|*--transfer*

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

*--preview* prints the URL at which you can open a _PORT_ of the sandbox, and a line for the model.
*--mcp* is an MCP server on the standard streams, whose tool *getPreviewURL* does the same. See
*gym-network*(7).

# IN A CLOUD MODE

The model's command runs in the remote sandbox of *gym-cloud*(7). The lines that an agent has put
around it run on your machine, and get its status. If they ask for *pwd*, they also get the
directory in which it ended, so *cd* lasts for Claude Code. gymsh makes that directory in the view,
empty, if it exists only remotely. At a terminal, the view's changes go up before each typed line.

Of the agent's variables, a command gets only these, and only with these values: *PAGER*,
*GIT_PAGER* and *GH_PAGER* as cat, *GIT_EDITOR=true*, *GIT_TERMINAL_PROMPT=0*,
*GH_PROMPT_DISABLED=1*, *GCM_INTERACTIVE=never*, *COREPACK_ENABLE_AUTO_PIN=0*,
*COREPACK_ENABLE_DOWNLOAD_PROMPT=0*, *NO_COLOR=1*, *TERM=dumb*, *LANG=C.UTF-8*, and *AGENT*,
*CLAUDECODE*, *CODEX_CI*, *GEMINI_CLI* and *OPENCODE* as 1.

*--transfer* is for a hook at the end of a turn. It uploads the view's changes and fetches the
remote sandbox's, so a dev server sees the last edits, and a background process's files arrive. It
never makes a sandbox, does nothing in the other modes, and always exits with 0.

# EXIT STATUS

The shell's own status, 128+N for signal N, 124 for a time-out, or 126 for a refusal.

# SEE ALSO

*gym*(1), *gym.ini*(5), *gym-rules*(7)
