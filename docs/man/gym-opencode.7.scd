gym-opencode(7)

# NAME

gym-opencode - opencode's config, logins and history under gym

# DESCRIPTION

gym runs *$OPENCODE_BIN*, or else opencode from PATH, or else ~/.opencode/bin/opencode. It is tested
with opencode 1.19.5. opencode needs *rg*, on PATH or in its own cache.

*--attach* is refused, because opencode's tools would then run outside the sandbox. opencode adds
piped input to the prompt and waits for its end, so a script that has no input should use
</dev/null.

With *--mode none*, opencode uses its own directories, logins and history, as it does without gym.
Only WHAT GYM ADDS applies then.

# YOUR CONFIG

Nothing that is written in the sandbox gets back to opencode's directories on the host. A plugin, a
config or even a login could otherwise make opencode run code there.

Shown, and writes stay in the session
	~/.config/opencode, ~/.cache/opencode, ~/.opencode and *$OPENCODE_CONFIG_DIR*.

Shown, and writes are lost at exit
	opencode.json, opencode.jsonc and config.json in those directories: opencode rewrites them
	without asking, and the session must not get a copy of a key. Also copies of the last model
	used, and of the interface's theme and toggles.

Shown read-only
	~/.claude/CLAUDE.md, ~/.claude/skills, ~/.agents, /etc/opencode, *$OPENCODE_CONFIG* and
	*$OPENCODE_TUI_CONFIG*. Also the targets of symlinks in all the directories above, four levels
	deep, and the files that the config names in *instructions* or with {file:_PATH_}.

Passed on
	*OPENCODE_CONFIG_CONTENT*, *OPENCODE_PERMISSION*, and the variables whose names start with
	*OPENCODE_DISABLE\_*, *OPENCODE_ENABLE\_* or *OPENCODE_EXPERIMENTAL*.

Absent
	Conversations from outside gym. Any other path that the config names, such as an MCP server's
	program, needs *--bind-ro*.

If ~/.config/opencode/opencode.bwrap.json exists, it replaces opencode.json, opencode.jsonc and
config.json of that directory.

Without *--network*, opencode does not fetch its list of models or language servers, and it installs
npm packages only with *--allow-host npm*. It uses what is in your cache, so run it once outside gym
after you add a plugin.

# WHAT GYM ADDS

These settings go on top of your *OPENCODE_CONFIG_CONTENT*, and so they win over the project's
config.

The shell
	Is *gymsh*(1), which applies the command rules and *max_timeout*. gym does not start opencode
	without it.

*timeout* in *[bash]*
	Is the time limit of a command for which the model names none.

A few lines of instructions
	Tell the agent that it is in a sandbox, and its quotas, time limits and allowed hosts. Your
	instructions and the project's stay.

*enabled = false* in *[bash]*
	Removes the bash tool.

*enabled = false* in *[write]*
	Removes the tools edit, write and apply_patch, and makes the view read-only.

*enabled = false* in *[read]*
	Removes the tools read, grep, glob and lsp. A command can still read files, so turn bash off
	too.

The three switches hold for every agent and subagent, whatever permissions a project gives them. A
small plugin enforces that, so *--pure* is refused while one of them is off. A project's own
plugins, tools and MCP servers are code that runs in the sandbox, and only the sandbox limits them.

# LOGINS

The sandbox gets a copy of your logins, auth.json and mcp-auth.json. The agent can read them, for
all providers. It can also read any key in your config, or in a variable that you pass on. The
closed network limits where it can send them.

A key in a variable needs *--env* _NAME_. gym says so if opencode would have no other credential. A
login that is made inside the sandbox is not kept.

Some providers retire a refresh token when it is used. A refresh in the sandbox then logs out
opencode on the host, and gym says so at exit. *gym auth login* avoids that. It runs *opencode auth
login* on the host with a data directory of gym's own, so that gym and opencode each have their own
token.

For each provider, a sandbox gets gym's own login if there is one, or else opencode's. It gets the
tokens that a sandbox last refreshed from that login, unless the login's own refresh token has
changed since. So a new login, a refresh on the host or a logout always wins.

gym stores logins in $XDG_STATE_HOME/gym/auth, which no sandbox sees. Once a second, and at exit, it
saves refreshed tokens there under a lock, and hands them to the other running sandboxes. It saves
only the access token, the refresh token and their expiry, only for a login that it gave to the
sandbox, and only as printable ASCII of at most 16 KiB. gym cannot tell whether the tokens are
genuine. To forget them, delete tokens.json in that directory.

# HISTORY

A conversation lives in opencode/ in its session, with opencode's snapshots and logs. So *gym
resume* and *gym run -c* find it together with its files. At exit opencode suggests *opencode -s*
_ID_, but that would start outside the sandbox and not find the conversation.

The history may take as much space as *max_disk_usage*, counted separately, and at least 64 MiB. gym
measures it once a second, so a fast writer can overshoot. Past the limit gym sends opencode TERM,
and kills the run if it is still going 10 seconds later. Nothing is deleted: you can review and
merge the session as usual, and *gym limit --max-disk* _SIZE_ lets the conversation go on.

# SEE ALSO

*gym*(1), *gymsh*(1), *gym-acp*(7), *gym-network*(7), *gym-rules*(7)
