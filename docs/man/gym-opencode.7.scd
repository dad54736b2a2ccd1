gym-opencode(7)

# NAME

gym-opencode - opencode's config, logins and history under gym

# DESCRIPTION

gym runs *$OPENCODE_BIN*, or else opencode from PATH, or else ~/.opencode/bin/opencode. It supports
opencode 1 and 2, and asks the program once which it is. opencode needs *rg*, on PATH or in its own
cache. The tests run opencode 1.19.5 and 2.2.5 against mocks; no real provider was contacted.

opencode 2 gets a server of its own, and never uses your background server. *--attach* and
*--server* are refused, because opencode's tools would then run outside the sandbox. opencode adds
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
	Copies of opencode.json, opencode.jsonc and config.json in those directories and /etc/opencode,
	with placeholders for their keys. Likewise for any other file there that holds a secret, such as
	a backup. Also copies of the last model used, and of the interface's theme and toggles.

Shown read-only
	~/.claude/CLAUDE.md, ~/.claude/skills, ~/.agents, /etc/opencode, *$OPENCODE_CONFIG* and
	*$OPENCODE_TUI_CONFIG*. Also the targets of symlinks in all the directories above, four levels
	deep, and the files that the config names in *instructions* or with {file:_PATH_}.

Passed on
	The variables that your config names with {env:_NAME_}, *OPENCODE_CONFIG_CONTENT*,
	*OPENCODE_CLI_CONFIG_CONTENT*, *OPENCODE_PERMISSION*, and the variables whose names start with
	*OPENCODE_DISABLE\_*, *OPENCODE_ENABLE\_* or *OPENCODE_EXPERIMENTAL*.

Absent
	Conversations from outside gym, and a .git in those directories. Any other path that the config
	names, such as an MCP server's program, needs *--bind-ro*.

If ~/.config/opencode/opencode.bwrap.json exists, it replaces opencode.json, opencode.jsonc and
config.json of that directory.

Without *--network*, opencode does not fetch its list of models or language servers, and it installs
npm packages only with *--allow-host npm*. It uses what is in your cache, so run it once outside gym
after you add a plugin. opencode 2 then knows only the models of its own release and of your config.
An MCP server that starts with npx or uvx may need *--allow-host npm* or *pypi*, and gym says so.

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

No permission prompts
	opencode does not ask about paths outside the project, .env files or repeated calls, except in
	the modes *directory* and *none*. An *ask* or *deny* in a config still holds.

The tool *getPreviewURL*
	Gives you a URL for a server in the sandbox; see *gym-network*(7).

In a cloud mode
	Files are transferred both ways when a turn ends; see *gymsh*(1).

Prompts in the log
	*gym log* has the first line of each.

*enabled = false* in *[bash]*
	Removes the tool bash, which opencode 2 calls shell.

*enabled = false* in *[write]*
	Removes the tools edit, write and apply_patch or patch, and makes the view read-only.

*enabled = false* in *[read]*
	Removes the tools read, grep, glob and lsp. A command can still read files, so turn bash off
	too.

The three switches hold for every agent and subagent, whatever permissions a project gives them. A
small plugin enforces that. While one of them is off, gym refuses *--pure*, and with opencode 2 also
*OPENCODE_CONFIG*. It turns read off in no other major version. A project's own plugins, tools and
MCP servers are code that runs in the sandbox, and only the sandbox limits them.

# KEYS AND LOGINS

In the sandbox, each key and token is a placeholder; see *gym-keys*(1). gym finds them here:

Logins
	auth.json and mcp-auth.json for opencode 1, and opencode.db for opencode 2.

Your config
	A provider's *apiKey* and *headers*, and the *headers* of a remote MCP server, also from
	{env:_NAME_} and {file:_PATH_}. A key in a project's config is refused on a host for which you
	have a credential.

Variables
	A provider's usual one, such as *ANTHROPIC_API_KEY*, with those that say where the provider is.
	One that other tools use too, such as *GITHUB_TOKEN* or *HF_TOKEN*, counts only if its provider
	is chosen in another way. Otherwise *--env* passes it on as it is.

gym renews the logins of ChatGPT, xAI, opencode 2's Console and MCP servers outside, right where
opencode keeps them, so opencode on the host stays logged in. A login that is made inside the
sandbox is not kept. A Claude subscription is never given to opencode.

*gym auth login* makes a login that only gym uses, and that wins over opencode's. It runs *opencode
auth login* on the host, with $XDG_STATE_HOME/gym/auth for its data. No sandbox sees that directory.

# WHAT NEEDS --lend-logins

No placeholder can stand for the credentials below. gym leaves them out, and names them at the
start. With *--lend-logins* the agent can read them, and opencode 2 may save them in the session.

Amazon Bedrock with a profile or an access key
	*gym --lend-logins* lends ~/.aws and the *AWS\_* variables, and allows Bedrock, STS and SSO in
	your region. Run *aws sso login* first if you use that. A key in *AWS_BEARER_TOKEN_BEDROCK*
	needs no lending.

```
export AWS_PROFILE=work AWS_REGION=eu-west-1
gym run --lend-logins -m amazon-bedrock/MODEL PROMPT
```

Google Vertex
	Lends gcloud's application default credentials, or the file in *GOOGLE_APPLICATION_CREDENTIALS*.

```
gcloud auth application-default login
export GOOGLE_CLOUD_PROJECT=mine GOOGLE_CLOUD_LOCATION=global
gym run --lend-logins -m google-vertex/MODEL PROMPT
```

Azure with Microsoft Entra
	Lends ~/.azure to the program az, which must be on PATH. An API key needs no lending.

```
az login
opencode auth login    # Azure, and then Microsoft Entra ID
gym run --lend-logins -m azure/MODEL PROMPT
```

Other logins
	Those of GitLab, SAP AI Core and watsonx, of Snowflake by OAuth, of a plugin or provider that
	gym does not know, and an organisation's *wellknown* login. The providers that an organisation
	names need *--allow-host*. If opencode renews a lent token, the new one is lost at exit, and you
	may have to log in again.

Secrets of local MCP servers and of plugins
	If one goes to a single host, *--secret* _NAME_=_HOST_ keeps it out instead.

The providers of an organisation in opencode's Console never come in, because their config may hold
keys. Put them in your own config.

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
