gym-agents(7)

# NAME

gym-agents - Claude Code, Codex, Gemini CLI and agents of your own under gym

# SYNOPSIS

*gym* *claude*|*codex*|*gemini*|*opencode* [_OPTIONS_] [*--*] [_ARGUMENTS_]++
*gym run* *--agent* _AGENT_ _PROMPT_++
*gym resume*

# CHOOSING AN AGENT

A run has the agent that you name, else the one that its session last had, else *agent* in
*[sandbox]*, which is opencode. A project has no say. *gym acp* and *gym auth* are always for
opencode, which *gym-opencode*(7) describes.

gym takes its own options wherever they stand, and the agent gets the rest. Once you have named an
agent, all that follows *--* is the agent's, as in *gym claude -- --help*. An *--agent* that names
none of gym's agents is passed on. *-m* _MODEL_ and *gym run -c* work with each agent.

*gym doctor* shows each installed agent's version and login. *CLAUDE_BIN*, *CODEX_BIN* and
*GEMINI_BIN* name a program that is not on PATH.

# WHAT AN AGENT GETS

Your settings, instructions and the documents that they import, skills, commands, hooks and MCP
servers are there. Other projects' conversations and history are not. Nothing that the agent writes
gets back to your directories: its conversations stay in the session, and changes to its settings
end with the run. The hosts of your remote MCP servers are allowed. So that a local one starts from
a directory of yours, show that with *--bind-ro*.

In the modes process and docker, and in a cloud mode, it asks for no permission, and its own sandbox
is off. Your rules that deny or ask still hold; Codex refuses a command about which it would ask. In
the modes directory and none its own questions and sandbox stay as you have set them. If gym cannot
read your settings for the agent, it does not start.

Each command passes the rules of *gym-rules*(7), and *gym log* has it with its status, and the first
line of each prompt. *enabled = false* in *[bash]*, *[write]* or *[read]* takes those tools away.
gym refuses options that would run tools elsewhere, such as *--cloud*, *--remote* and *--ide*.

An MCP server named gym adds the tool *getPreviewURL* of *gym-network*(7), which needs no approval.
gym leaves it out if your config has a server of that name.

In a cloud mode the model's commands run remotely, whichever shell it names, and a hook transfers
files when a turn ends. Your hooks and MCP servers run on your machine. See *gymsh*(1).

# KEYS

Keys are found without *--env*, and stay outside; see *gym-keys*(1). They go to the provider's host,
or to the base URL in your variables or your own settings, and never to a project's.

*claude*
	*ANTHROPIC_API_KEY*, *ANTHROPIC_AUTH_TOKEN*, *CLAUDE_CODE_OAUTH_TOKEN*, the same in *env* of
	settings.json, or the key or login that Claude Code has stored. For Bedrock,
	*AWS_BEARER_TOKEN_BEDROCK*.

*codex*
	*OPENAI_API_KEY*, *CODEX_API_KEY*, the key or ChatGPT login in auth.json, or a provider's
	*env_key*. The variables may be in ~/.codex/.env. gym renews the login in that file, so Codex on
	the host stays logged in.

*gemini*
	*GEMINI_API_KEY* or *GOOGLE_API_KEY*, also in ~/.gemini/.env or ~/.env.

A Claude subscription is used only in a run of Claude Code, and gym never renews its login, which
lasts some hours. For a token that lasts, run *claude setup-token* outside gym, and export what it
prints as *CLAUDE_CODE_OAUTH_TOKEN*.

A token in a remote MCP server's headers counts for that server, and one in
*ANTHROPIC_CUSTOM_HEADERS* or *GEMINI_CLI_CUSTOM_HEADERS* for the model's. Any other credential
stays out, and one message names it: a local MCP server's token, a helper such as *apiKeyHelper*, a
cloud profile, Gemini's Google login. *--secret* _NAME_=_HOST_ lets a token count for one host, and
*--lend-logins* lets the sandbox read them all.

The same goes for the files beside the config, up to four levels deep: scripts, hooks, skills,
backups and .env files. In a script or a document, gym knows a secret by a format of *hide_content*,
or as a random value with a name such as *API_KEY*. A helper's script is empty.

# YOUR OWN AGENT

~/.config/gym/agents/_NAME_.ini adds an agent. For a built-in one, it is read after
conf/agents/_NAME_.ini of gym's source: a list grows, a single value is replaced, and an empty value
clears the key.

```
[files]
dir = ~/.robot
config = config.toml
conversations = chats/*.json

[key openai]
provider = openai
from = $OPENAI_API_KEY

[run]
env = SHELL=${shell}

[run resume]
when = resume
arguments = --last
```

A _file_ is relative to *dir*, or starts with ~/ or /. A _source_ is $_VARIABLE_, a URL, or
_file_:_MEMBER_/_MEMBER_ of a config file. Lists are words, and quotes join words.

*[program]*
	*name*, if it differs from the file's; the *variable* that overrides it; *install_dir* in HOME;
	the *install* command and advice on a *login*, for messages; the known major *versions*; the
	*tools* that it needs. *driver* and *acp* are for opencode.

*[options]*
	Patterns of the agent's options: those *with_value*; those that *continue* the last
	conversation or name a *conversation*, a *model* or a *prompt*; those that would run tools
	*outside*, and such subcommands. *once* stands before the prompt of *gym run*.

*[files]*
	Its *dir*, and the variable by which you may have *moved* that. Patterns of the files to *show*,
	of the *config* files to copy without their secrets (JSON, TOML or .env), and of its
	*conversations*, whose last \* covers the ID. *named* are sources whose values are more
	files to show. *helpers* are members that fetch a credential. *titles* are _file_:_MEMBER_ of
	files with a JSON object on each line; *gym list* shows the last value in the newest such file.

*[shell]*
	${shell} is a bash that checks and logs commands. It may also be *found_by* PATH or passwd, and
	under more *names*. A call is the agent's own, and unchecked, if it matches the regex *own* or
	lacks the variable *marker*. The first group of the regex *command* is the model's command; one
	named word is unquoted. An agent that has only hooks can use *gymsh*(1).

	In a cloud mode, what passes ${shell} and is not the agent's own runs remotely, less the text
	around that group. *All else runs on your machine.* *cloud_names* are more names for those
	modes. With a *marker*, /bin/sh may be one.

*[key* _NAME_*]*
	A *provider* of conf/providers.ini, whose *url*, *header*, *api*, *request*, *lend* and *files*
	it may replace. The sources that a key comes *from*, those of your *base_url*, and that of
	*custom_headers*, whose keys count there too. For tokens
	that change, the source of the *login*, and its members *access*, *refresh*, *id* and
	*expires_ms*.

*[run]*, *[run* _NAME_*]*
	*arguments* before yours; *env* as _NAME_=_VALUE_; sources of *hosts* to allow; sources to
	*keep*, of a config file that has more; a reason to *refuse* the run. *set* and *default* take a
	file and a JSON object, which is merged over or under your config. *[run]* may list *variables*
	to pass on.

A *[key]* or *[run]* section counts if all of its *when* holds: *once*, *tui*, *resume*, *confined*
(every mode but directory and none), *cloud*, *bash*, *write*, *read*, *lend*, an option that you
gave, a path from / or ~/ that exists, a source that is set, or _source_=_PATTERN_. A ! negates. gym
refuses to start with a switch off unless a section with !bash, !write or !read counts.

In *arguments*, *env*, *keep*, *set* and *default*, gym fills in ${project}, ${start_dir}, ${shell},
${gymsh}, ${timeout_ms}, ${max_timeout_ms} and the sandbox's variables. ${gym} is a directory for
generated files. ${instructions}, also in ${gym}/instructions.md, tells the model about the sandbox.

# LIMITS

- The tests run Claude Code 2.1.358, Codex 0.177.3 and Gemini CLI 0.72.0 against mocks of their
  APIs. No real provider was contacted. Bedrock, Vertex and Foundry have no such test.
- Codex reads files through its shell, so it starts with *[read]* off only if *[bash]* is off too.
- In the modes directory and none, Codex's commands are logged without a status or a time limit, and
  it runs hooks without asking you to trust each.
- Gemini CLI's prompts are not logged in the mode none, or if a project turns its hooks off. The
  latter also stops the transfer at the end of a turn.
- Gemini CLI lacks *getPreviewURL* in the mode none, and in a folder that it does not trust. Claude
  Code lacks it with *--strict-mcp-config*, and may under an organization's settings.
- In a cloud mode, the process ids that Gemini CLI reports are your machine's, and Codex's
  *apply_patch* works only as a command of its own.

# SEE ALSO

*gym*(1), *gym-keys*(1), *gym-opencode*(7), *gymsh*(1), *gym.ini*(5)
