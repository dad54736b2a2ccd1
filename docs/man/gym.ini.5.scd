gym.ini(5)

# NAME

gym.ini - the settings of gym and gymfs

# DESCRIPTION

No settings file is needed. *gym config* prints the settings in force, each with its origin.
Settings come from these places. A later one wins, and lists add up.

. The defaults, which are compiled in
. /etc/gym/gym.ini
. ~/.config/opencode/opencode-bwrap.conf; see COMING FROM OPENCODE-BWRAP
. $XDG_CONFIG_HOME/gym/gym.ini, by default ~/.config/gym/gym.ini
. .gym.ini in the project's top directory; see A PROJECT'S SETTINGS
. The file that *--config* names
. The variables OPENCODE_BWRAP_PASSTHROUGH and SANDBOX_DOCKER_IMAGE
. The options that the session remembers; see *gym*(1)
. Flags

# SYNTAX

Lines of _key_ = _value_ stand under a [_section_]. A list is a key that is repeated, with one entry
on each line. An unknown key, a bad value or a bad regex stops the program before it does anything.

A comment starts with # or ;, on a line of its own or after a value and a space. An unquoted pattern
or regex runs to the end of its line, so a comment after it is an error.

A file is UTF-8, of at most 1 MiB and 10,000 settings. The letter case of sections, keys and units
does not matter. Neither do indentation, line ends, or quotes around a value.

_SWITCH_
	true or false; also yes, no, on, off, 1 and 0.

_SIZE_
	A number of bytes, or one with a unit, as in 512K, 10MB or 1.5GiB. Every unit is a power
	of 1024. 0 means no limit.

_TIME_
	Such as 90s, 30m, 1h30m or 1d. A bare number is milliseconds, and gym points that out if it is
	under 10000. 0 means no limit.

_PATH_
	Starts with /, ~/ or $HOME/. No other variable is expanded.

_PATTERN_
	As in *gitignore*(5), from the project's top directory. ./NAME and a full path in the project
	work too, while ~/ and ../ are errors. A pattern that starts with ! takes an earlier one back,
	as in *large = !vendor/*. As in git, it cannot take back a file inside a directory that is
	matched.

One line or flag holds one pattern. In *hide*, *hide_key*, *show* and *sensitive*, anything that
could be meant as a list, a comment, a variable or a Windows path stops the run: a space, a comma, a
brace, a quote, $, ; or |, or a backslash before any other character. To match a name that has such
a character:

- Put a backslash before the character: *hide = a\\,b*
- In a file, put quotes around a value that has spaces: *hide = "my notes.txt"*
- In a flag, give the path of a file that exists: *--hide 'my notes.txt'*

# KEYS

The default of each key is in parentheses.

## [sandbox]

*enabled* = _SWITCH_ (true)
	false means *mode = none*, unless *--mode* is given.

*mode* = process | docker | directory | none | e2b | daytona | sprites | auto (process)
	How the command is isolated; see *gym-sandbox*(7). Not even a trusted project can choose a
	cloud, or *auto*. Flag: *--mode*.

*persist* = _SWITCH_ (false)
	Keep a session even when nothing in it is left to merge. Flag: *--persist*.

*image* = _IMAGE_ (ubuntu:22.04)
	The container's image. If you set it, also the cloud's template or snapshot. Flag: *--image*.

*agent* = _NAME_ (opencode)
	The agent of a new session. A project cannot set it, even if it is trusted.

*lend_logins* = true|false (false)
	Let the sandbox read the agent's credentials for which no placeholder can stand. Flag:
	*--lend-logins*.

*bind_ro* = _PATH_[:_DEST_] (a list)
	Show a file or directory of the host, read-only, at its own path or at _DEST_. Flag:
	*--bind-ro*.

*bind_rw* = _PATH_[:_DEST_] (a list)
	Show a file or directory of the host, and let writes go straight to it, with no review. Flag:
	*--bind-rw*.

*path* = _PATH_ (a list)
	A directory for the end of PATH. It is shown read-only.

*env* = _NAME_[=_VALUE_] (a list)
	Pass on a variable, or set one. Flag: *--env*.

## [toolchains]

*variables* = _NAME_... (a list)
	Variables that are passed on, and whose paths come in read-only. A name may be a shell pattern.

*cache* = _WORD_... (a list)
	Directories and settings files that come in whenever they exist; see TOOLCHAINS.

*folders* = _WORD_... (a list)
	The directories and variables of one toolchain; see TOOLCHAINS.

*secret* = _GLOB_ (a list)
	A shell glob, from the top of any toolchain's directory. The files that it finds read as empty.

## [bash]

*enabled* = _SWITCH_ (true)
	Whether the agent may run commands.

*timeout* = _TIME_ (2m)
	The time limit of one command, unless the model asks for more.

*max_timeout* = _TIME_ (10m)
	The longest time limit that a command can get.

*block* = _REGEX_ (a list)
	Refuse the commands that this PCRE2 regex matches. The defaults block commands that wreck a
	machine. See *gym-rules*(7).

*allow* = _REGEX_ (a list)
	An exception to *block*.

## [write]

*enabled* = _SWITCH_ (true)
	Whether the agent may change files.

*max_file_size* = _SIZE_ (10M)
	How much a file may grow, unless the project ignores it. A write beyond it fails with EFBIG.
	Flag: *--max-file-size*.

*large* = _PATTERN_ (a list)
	More files to which *max_file_size* does not apply: by default dependency and build directories,
	ignored or not. Unless they are ignored, they still count toward *max_disk_usage*.

## [read]

*enabled* = _SWITCH_ (true)
	Whether the agent has its tools for reading files.

*allow_outside_sandbox* = _SWITCH_ (false)
	Let the agent read the rest of the machine, except for the usual logins. See *gym-sandbox*(7).

*hide* = _PATTERN_ (a list)
	Untracked files to leave out of the view: by default .env files, private keys and logins. See
	*gym-secrets*(7). Flag: *--hide*.

*hide_key* = _PATTERN_ (a list)
	Untracked files that are hidden only if they hold a private key or are empty: by default \*.pem,
	\*.key and other usual names of keys.

*hide_content* = _REGEX_ (a list)
	Hide an untracked file of up to 64 KiB, outside dependency directories, if it holds a match for
	this PCRE2 regex. The defaults match private keys and well-known kinds of token.

*hide_ignored* = _SWITCH_ (false)
	Hide all that git ignores. Flag: *--hide-ignored*.

*show* = _PATTERN_ (a list)
	Files that are never hidden, whatever the other keys say. Flag: *--show*.

## [limits]

*max_disk_usage* = _SIZE_ (500M)
	All that a session may write. A write beyond it fails with EDQUOT. Until you set it, ignored
	files, .git and HOME have a larger allowance of their own; see *gym-limits*(7). Flag:
	*--max-disk*.

*max_files* = _N_ (1000000)
	How many files a session may hold. One more fails with EDQUOT. Flag: *--max-files*.

*max_history* = _SIZE_ (10G)
	The budget for checkpoints; see *gym-history*(7). Flag: *--max-history*.

*max_memory* = _SIZE_ (75%)
	The memory of one run, as a size or as a share of the machine's. Flag: *--max-memory*.

*max_processes* = _N_ (4096)
	The processes and threads of one run. Flag: *--max-processes*.

*timeout* = _TIME_ (1h)
	How long one run may take. The default does not apply at a terminal or in an editor. Flag:
	*--timeout*.

*tmp_size* = _SIZE_ (2G)
	The size of each directory that the sandbox holds in memory, such as its /tmp. It is never more
	than half of *max_memory*.

## [network]

*enabled* = _SWITCH_ (false)
	Open the whole network. Flag: *--network*.

*allow* = _HOST_[:_PORT_] (a list)
	Let the sandbox reach this host too; also \*.example.org, or a preset. See *gym-network*(7).
	Flag: *--allow-host*.

*secret* = _NAME_=_HOST_ (a list)
	Let requests to this host use your variable _NAME_, which the sandbox never sees. See
	*gym-keys*(1). Flag: *--secret*.

## [merge]

*sensitive* = _PATTERN_ (a list)
	Files that *gym merge* holds back, because a tool on the host would run them without asking: by
	default the settings of agents, editors, git hooks and CI.

# A PROJECT'S SETTINGS

A project's .gym.ini comes with a clone, so gym does not trust it. It may only:

- lower a size, a count or a time, but not to 0;
- turn *enabled* off in *[bash]*, *[write]* and *[read]*, and turn *hide_ignored* on;
- add *block* regexes;
- add *hide*, *hide_key*, *hide_content* and *sensitive* entries that do not start with !.

Any other setting in it is skipped with a warning. The file may be a symlink. If it cannot be read,
or is too large, the run stops.

*gym trust* shows the file, and accepts those very bytes for that project. It may then set all that
your own file may, such as *show = .env* or *allow = npm*. Any edit ends the trust, with a warning,
and so does *gym trust --revoke*. *--config .gym.ini* trusts the file for one session.

# TOOLCHAINS

Most tools need no setting: see TOOLS in *gym-sandbox*(7). A *folders* line describes a toolchain
that needs more than that rule finds, as nvm, pyenv, mise and Homebrew do. If PATH, a variable or a
program leads into any of its words, all come in. The words of a *cache* line come in whenever they
exist. Writes to a cache stay in the session; with *bind_rw* they reach the host.

```
[toolchains]
folders = ZIG_HOME=~/.zig/{bin,lib,cache+} ~/.zig-version ZIG_TARGET
cache = ZIG_GLOBAL_CACHE_DIR=~/.cache/zig+
secret = lib/login.json
```

*~/.zig*
	That directory or file. A program counts when its directory is on PATH. Any other file comes as
	a copy without its credentials, and stays out if it has a multi-line string. ~/.cache, ~/.config
	and ~/.local/share also stand for the places that the XDG variables give.

*ZIG_HOME=~/.zig*
	If the variable is set, it gives the directory's place, and is passed on. It cannot name a
	shared directory, such as your home or /usr/local.

*~/.zig/{bin,lib}*
	Only these parts of the directory.

*cache+*
	This directory or part takes writes, which stay in the session.

*~/kits/\**
	Only the matches that PATH leads into.

*ZIG_TARGET*
	A variable that is passed on.

# COMING FROM OPENCODE-BWRAP

These keep the meaning that they have in that wrapper. The one difference is that gym also shows the
directory of a *path*, if no bind does.

*OPENCODE_BIN*
	The opencode program, ahead of PATH.

*OPENCODE_BWRAP_PASSTHROUGH*
	Names of variables to pass on, with spaces between them.

_~/.config/opencode/opencode-bwrap.conf_
	Lines of *bind-ro* _SRC_ [_DEST_], *bind-rw* _SRC_ [_DEST_], *path* _ENTRY_ and *env*
	_NAME_=_VALUE_, and # comments. A _SRC_ that is not a directory is an error.

_~/.config/opencode/opencode.bwrap.json_
	Replaces opencode's global config inside the sandbox.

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

*gym*(1), *gymfs*(1), *gym-limits*(7)

The defaults are listed in full in share/doc/gym/conf/gym.ini, under the installation's prefix.
