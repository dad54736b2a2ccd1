gym-acp(7)

# NAME

gym-acp - gym as an editor's agent

# DESCRIPTION

*gym acp* runs opencode in a sandbox for JetBrains IDEs, Zed and any other client of the Agent
Client Protocol, version 1 (https://agentclientprotocol.com). The agent's edits go to a session, so
the editor's files stay as they are until you merge. You can review and merge in a terminal while
the chat goes on. A turn that changed files ends with a line like this:

```
gym: 2 changes wait in the sandbox. Review: gym diff -n editor-3fa2c
```

It takes the options for running of *gym*(1). There is no time limit, unless *--timeout* or a
settings file sets one. Log in beforehand, with opencode or with *gym auth login*.

It is tested with opencode 1.19.5, and with the protocol's npm SDK 2.12.1 as the client. It is
untested with an editor.

# SET-UP

Give the editor gym's absolute path, and put options in *args*. In a JetBrains IDE, "Add Custom
Agent" in AI Chat's menu opens ~/.jetbrains/acp.json, which takes this entry:

```
{"agent_servers": {"gym": {"command": "/usr/bin/gym", "args": ["acp"], "env": {}}}}
```

Zed takes the same entry in its settings.json, with "type": "custom" beside "command". Its command
"dev: open acp logs" shows the messages. To try a set-up without an editor:

```
echo '{"jsonrpc": "2.0", "id": 1, "method": "initialize",' \\
     '"params": {"protocolVersion": 1}}' | gym acp
```

An editor may pass on little of your shell's environment. Set what is missing in the entry's *env*:

*PATH*
	gym adds /usr/local/bin, /usr/bin and /bin, and finds *gymfs* and *gymsh* beside itself. Set
	PATH if *rg* or your toolchains are elsewhere.

*OPENCODE_BIN*
	If opencode is not on PATH, gym tries bin in ~/.opencode, ~/.local, ~/.npm-global, ~/.bun, nvm's
	versions, ~/.nix-profile and Homebrew. Set this variable if it is elsewhere.

*HOME*
	If it is missing, gym takes your account's.

The XDG variables
	gym takes their defaults. Set those that your shell sets: with a different *XDG_STATE_HOME*, gym
	in your terminal does not find the session.

An API key
	Set its usual variable.

# PROJECT AND SESSIONS

One *gym acp* serves one project: that of *-C* _DIR_, or else that of the directory that it starts
in. If it starts in / or your home directory, it waits for the first directory that the editor
opens. A directory outside the project gets an error.

New conversations share the session of this start, which is a new one unless *-n* names it. Even a
conversation without a prompt keeps its session, until *gym gc* or *gym discard* removes it.

The editor's history also lists the project's earlier conversations. One that you open again runs in
the session that holds it, on that session's unmerged files, in a sandbox of its own. *--discard*
and *--publish* do not apply there. With *-n*, no other session is listed or opened.

*gym resume* _NAME_ continues an editor's conversation in a terminal. A conversation from a terminal
can be loaded in the editor by its id, but is listed only if *-n* names its session.

# WHAT REACHES THE EDITOR

An editor does what its agent asks, on the host and with your rights. So gym parses each message
outside the sandbox, writes it anew, and lets through only what it knows to be harmless.

Updates for the chat, requests for permission, and answers to the editor's open requests
	Are passed on, without *\_meta* extensions.

The methods fs/\* and terminal/\*, any other method, and any unknown kind of update
	Are refused, and noted in *gym log*.

A tool's locations and diffs, and listed conversations
	Are left out if they lie outside the project. An editor opens such paths, sometimes without
	asking, and on the host they mean other files.

Ways to log in
	Are replaced by a hint at *gym auth login*, because they can name a command for the editor to
	run.

The agent is told that the editor has no files or terminals, so it uses its own tools, under the
quotas, hidden files and command rules. opencode still sends fs/write_text_file after each approved
edit. Refusing that loses nothing, because opencode also writes the file itself, in the view.

The chat displays the agent's text. That text can imitate gym's own line, and its links can lead
anywhere. An editor that fetches the images in Markdown reaches hosts that the sandbox cannot.

A file that you open from the chat is the project's, and not the view's. So a button that applies or
reverts a diff in the chat writes the project, without a review.

# WHAT REACHES THE AGENT

The editor's MCP servers
	Are left out, with a warning. They come with tokens, and an IDE's own server edits and runs
	things on the host. The servers in opencode's config run in the sandbox.

The directory, and links to files
	Lead into the view, also through a symlink and in directory mode. A hidden file stays hidden.

Contents that the editor embeds in a prompt
	Are passed on, unless they are those of a hidden file. The agent does not see unsaved buffers.

Additional directories
	Are an error, unless they are in the project. Use *--bind-ro* to show one.

# LIMITS AND ERRORS

A message is one line of JSON-RPC 2.0, of at most 32 MiB, 100 levels and a million values. A message
that is larger, is malformed, has a key twice or is a batch is refused, in either direction. Whoever
waits for it gets an error, and the next message is read as usual.

Standard output carries the protocol alone. If the sandbox cannot start, or the agent dies, gym
answers the editor's request with the cause, and prints it on standard error too.

When its input ends, gym gives an agent that is still starting 10 seconds to answer. It then closes
the agents' input, sends TERM after 3 seconds, and sends KILL 5 seconds later. If gym gets a signal,
even one that kills it, the agents get TERM at once. The sessions are kept as after any run. gym
also exits when its last agent does, with that agent's status.

# SEE ALSO

*gym*(1), *gym-opencode*(7)
