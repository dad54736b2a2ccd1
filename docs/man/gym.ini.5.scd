gym.ini(5)

# NAME

gym.ini - the settings of gym and gymfs

# DESCRIPTION

No settings file is needed. *gym config* prints the settings in force, each with its origin. Later
wins, and lists add up:

. The defaults, which are compiled in
. /etc/gym/gym.ini
. ~/.config/opencode/opencode-bwrap.conf, if you come from that wrapper
. $XDG_CONFIG_HOME/gym/gym.ini, by default ~/.config/gym/gym.ini
. The project's .gym.ini, in its top folder
. The file that *--config* names
. The variables OPENCODE_BWRAP_PASSTHROUGH and SANDBOX_DOCKER_IMAGE
. Flags

A project's .gym.ini comes with a clone, so it is not trusted. It may lower a size, a count or a time
(not to 0), turn *enabled* off in *[bash]*, *[write]* and *[read]*, turn *hide_ignored* on,
and add *block*, *hide*,
*hide_key*, *hide_content* and *sensitive* entries that do not start with "!". Anything else in it is skipped with a
warning, unless *--config* names the file. If it cannot be read, the run stops.

# SYNTAX

Lines of _key_ = _value_ stand under a [_section_]. A comment starts with # or ;, on a line of its
own or after a value and a space. An unquoted pattern or regex runs to the end of its line. A list is
a key that is repeated. An unknown key or a bad value stops the program before it does anything.

_SWITCH_
	true or false; also yes, no, on, off, 1 and 0.

_SIZE_
	Bytes, or like 512K, 10MB or 1.5GiB. Every unit is a power of 1024. 0 means no limit.

_TIME_
	Like 90s, 30m, 1h30m or 1d. A bare number is milliseconds. 0 means no limit.

_PATTERN_
	As in *gitignore*(5), relative to the project. One that starts with "!" takes an earlier one
	back. In *[read]* and *[merge]*, a space, comma, brace, quote, $, ; or | is an error unless a
	backslash comes before it. Quotes around the whole value allow spaces.

_PATH_
	Starts with /, ~/ or $HOME/. No other variable is expanded.

# KEYS

## [sandbox]

*enabled* = _SWITCH_ (true)
	false means *mode = none*, unless *--mode* is given.

*mode* = process | docker | directory | none (process)
	How the command is isolated. Flag: *--mode*.

*persist* = _SWITCH_ (false)
	Keep a session even when nothing in it is left to merge. Flag: *--persist*.

*image* = _IMAGE_ (ubuntu:22.04)
	The container's image, for *mode = docker*. Flag: *--image*.

*bind_ro* = _PATH_[:_DEST_] (a list)
	Show a file or folder of the host, read-only. Flag: *--bind-ro*.

*bind_rw* = _PATH_[:_DEST_] (a list)
	The same, but writes go straight to the host, with no review. Flag: *--bind-rw*.

*path* = _PATH_ (a list)
	A folder for the end of PATH. It is shown read-only.

*env* = _NAME_[=_VALUE_] (a list)
	Pass on or set a variable. Flag: *--env*.

## [toolchains]

*folders* = _WORD_... (a list)
	One toolchain. If PATH leads into one of its folders, all come in, read-only.
	_VARIABLE_=_FOLDER_ lets that variable move the folder, _FOLDER_/{a,b} takes only those parts,
	and a + behind either takes writes, which stay in the session. A _VARIABLE_ alone is passed on. The
	defaults cover nvm, pyenv, cargo, Go and many more.

*secret* = _GLOB_ (a list)
	Files that read as empty, from the top of any of those folders.

## [bash]

*enabled* = _SWITCH_ (true)
	Whether the agent may run commands.

*timeout* = _TIME_ (30s)
	For one command, unless the model asks for more.

*max_timeout* = _TIME_ (10m)
	The most that a command gets.

*block* = _REGEX_ (a list)
	Refuse the commands that this PCRE2 regex matches. The defaults are commands that wreck a
	machine. *gym check --explain* shows what is matched.

*allow* = _REGEX_ (a list)
	An exception to *block*.

## [write]

*enabled* = _SWITCH_ (true)
	Whether the agent may change files.

*max_file_size* = _SIZE_ (10M)
	A write that makes a file larger fails with EFBIG. Flag: *--max-file-size*.

*large* = _PATTERN_ (a list)
	Files that are free of *max_file_size*: by default .git/, and dependency and build folders.

## [read]

*enabled* = _SWITCH_ (true)
	Whether the agent has its tools for reading files.

*allow_outside_sandbox* = _SWITCH_ (false)
	Show the rest of the machine, but for the usual logins. It is read-only, except for /tmp, where
	writes are lost at exit, and the dot-folders of your home, where they stay in the session.

*hide* = _PATTERN_ (a list)
	Untracked files to leave out of the view: by default .env files, private keys and logins.
	Flag: *--hide*.

*hide_key* = _PATTERN_ (a list)
	Files that are hidden only if they hold a private key, such as \*.pem.

*hide_content* = _REGEX_ (a list)
	Outside dependency folders, an untracked file of up to 64 KiB that holds a match is hidden: by
	default private keys and well-known kinds of token.

*hide_ignored* = _SWITCH_ (false)
	Hide all that git ignores. Flag: *--hide-ignored*.

*show* = _PATTERN_ (a list)
	Wins over those four. Flag: *--show*.

## [limits]

*max_disk_usage* = _SIZE_ (500M)
	All that a session may write. Beyond it, EDQUOT. Flag: *--max-disk*.

*max_files* = _N_ (1000000)
	How many files a session may hold. Beyond it, EDQUOT. Flag: *--max-files*.

*timeout* = _TIME_ (1h)
	How long one run may take. The default does not apply at a terminal or in an editor.
	Flag: *--timeout*.

*tmp_size* = _SIZE_ (2G)
	The size of each folder that the sandbox holds in memory, such as its /tmp. Unless
	*max_disk_usage* is set, also the quota of its home, which is kept in the session.

## [network]

*enabled* = _SWITCH_ (false)
	Open the whole network. Flag: *--network*.

*allow* = _HOST_[:_PORT_] (a list)
	Reach this host too; also \*.example.org, and npm. Flag: *--allow-host*.

## [merge]

*sensitive* = _PATTERN_ (a list)
	Files that *gym merge* holds back, because a tool on the host would run them unasked: by
	default the settings of agents, editors, git hooks and CI.

# EXAMPLES

```
[sandbox]
bind_rw = ~/.gradle
env = DATABASE_URL=postgres://localhost/test

[network]
allow = npm

[limits]
max_disk_usage = 4G
timeout = 3h
```

# SEE ALSO

*gym*(1), *gymfs*(1)

share/doc/gym, under the installation's prefix, has the defaults in full in conf/gym.ini, and more
on each key in docs/settings.md.
