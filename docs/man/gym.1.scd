gym(1)

# NAME

gym - let a coding agent work on a view of your project, and keep what you like

# SYNOPSIS

*gym* [_DIR_] [_OPTIONS_] [_opencode's arguments_]++
*gym* _COMMAND_ [_OPTIONS_] [_ARGUMENTS_]++
*gym* *--help* | *--version*

# DESCRIPTION

*gym* runs opencode, or any command, in a sandbox. The command sees the _project_ at its usual path,
but every write goes to a _session_, under quotas. Afterwards you read the changes and merge them.

The project is the git work tree around the current directory, or else that directory. Only *merge*,
*undo*, *branch* and *--sync* write to it. The sandbox has the system and your toolchains,
read-only. It lacks the rest of your home directory, the project's secrets, and all of the network
but your model's provider. What is written in its own home, or beside the project, is kept in the
session and named at exit, but never merged.

A session is _spent_ when it has no unmerged change, and nothing in .git that the project lacks.
Only an unnamed session that holds no work at all is removed when its command ends.

Without a _COMMAND_, gym starts opencode's terminal interface. _DIR_ comes first, and a command of
the same name wins: *gym ./log* is the folder. Options are never abbreviated. Every command takes
*-h* and *--help*, which prints its options and examples.

# COMMANDS THAT RUN

## gym run [OPTIONS] PROMPT [opencode's arguments]

One shot of opencode. Arguments that gym does not know go to opencode unchanged.

## gym run [OPTIONS] -- COMMAND [ARG...]

One shot of any command, or any other agent. Standard output is the command's alone.

## gym shell [OPTIONS]

Your shell, in the sandbox.

## gym resume [NAME] [OPTIONS]

opencode's interface again, on a session and its conversation: by default the project's last used.

## gym acp [OPTIONS]

The Agent Client Protocol on standard input and output, for editors.

# OPTIONS FOR RUNNING

Most have a key in *gym.ini*(5). A _SIZE_ is bytes, or like 512K, 10M or 1.5GiB. A limit of 0 means
none.

*-n*, *--name* _NAME_
	Start this session, continue it, or join it if it is running. Without a name, each start is a
	new session.

*--session-dir* _DIR_
	The same, for a session on any disk.

*-C* _DIR_
	Start in _DIR_. opencode's *--dir* and *--cwd* mean the same.

*--only-dir*
	The project is that directory alone, not the work tree around it.

*--mode* _MODE_
	*process*, the default, gives the command a private root, PIDs, IPC, host name and network.
	*docker* runs it in a Podman or Docker container. *directory* has the view but no namespaces,
	so the machine and the network stay reachable. *none* has no view either. A mode that cannot
	be had is an error.

*--image* _IMAGE_
	The container's image, for *--mode docker*.

*--allow-host* _HOST_[:_PORT_]
	Reach this host too. Also \*.example.org, and *npm* for your own npm's registry.

*--network*, *--no-network*
	Reach every host; or none, not even the model.

*--publish* [_HOSTPORT_:]_PORT_
	Serve a port of the sandbox on the host's loopback, and print its URL.

*--timeout* _TIME_
	End the run after 90s, 30m or 2h; a bare number is milliseconds. The default is 1h, and none
	at a terminal or for *acp*. gym warns a minute ahead. The session is kept.

*--persist*
	Keep the session even when it is empty, and from *gym gc*.

*--discard*
	Put the session in the trash at exit; see *gym restore*.

*--sync*
	Commit the view to the branch gym/_NAME_ a few seconds after writes stop, and at exit.

*--bind-ro* _SRC_[:_DEST_], *--bind-rw* _SRC_[:_DEST_]
	Show a file or folder of the host. Writes to a *--bind-rw* go straight to the host.

*--env* _NAME_[=_VALUE_]
	Pass on or set a variable.

*--hide* _PATTERN_, *--show* _PATTERN_, *--hide-ignored*
	Keep these untracked files out of the view; show these even if they look like secrets; hide
	all that git ignores.

*--max-file-size* _SIZE_, *--max-disk* _SIZE_, *--max-files* _N_
	Limit each written file, all of them together, and their number. The session remembers these.

*--config* _FILE_
	Read these settings last.

*-q*
	No summary and no question at exit.

# COMMANDS THAT REVIEW

They work on running sessions too. Every change is in one group:

*sensitive*
	What a tool on the host runs unasked, such as .envrc, git hooks and CI workflows.

*ignored*
	Untracked files that git ignores, such as node_modules/.

*source*
	All the rest.

## gym list [--all] [--json]

The sessions that are running or hold work. *--all* adds the spent ones, and the trash.

## gym status [--json]

A session's changes by group, their conflicts, and the commits that only it has.

## gym diff [--stat | --name-status] [--ignored] [PATH...]

The changes as a patch that *git apply* takes, the sensitive ones first. On a terminal it goes
through your pager.

*--stat*
	Only the lines added and removed in each file.

*--name-status*
	Only the names, each behind a letter for its kind.

*--ignored*
	Also the ignored group.

## gym merge [OPTIONS] [PATH...]

Brings the source group into the project, merged three-way with your own edits. It lands whole or
not at all: with any conflict, nothing is written. What is not taken stays in the session.

*-p*, *--patch*
	Choose hunk by hunk, with the keys of *git add -p*.

*--dry-run*
	Only say what would be merged.

*--ignored*, *--sensitive*
	Also that group. A sensitive file is also taken by its exact path.

*--prefer* *host*|*session*
	Settle conflicts for the project's side, or the session's.

*--markers*
	Write conflicts into the files, between git's markers.

*--no-undo*
	Keep nothing for *gym undo*. What the merge displaces goes to the trash.

## gym undo

Takes the project's last merge back, and returns its changes to the session. It refuses if a merged
file was edited since.

## gym discard [-y] [--now] [PATH...]

Drops these changes, or the whole session. It asks first, unless you give *-y* or *--yes*. They go
to the trash, less dependency and build folders; with *--now* they go for good.

## gym restore [--json]

Brings back the newest entry of the trash: the project's, or with *-n* that session's. The trash
keeps, for 7 days, what was discarded or collected, and what a merge displaced that can no longer be
undone. It returns as a session's changes, in a session such as _NAME_-2 if its place is taken.
*--json* prints that session as *list* does.

## gym branch [-m MESSAGE] [--unconfined]

Brings the agent's commits, and one of its uncommitted changes, to the branch gym/_NAME_ of the real
repository, without your own uncommitted work. The work tree and the index stay as they are.

*-m*, *--message* _MESSAGE_
	The message for the commit of the uncommitted changes.

*--unconfined*
	Let git read the session's objects outside a sandbox, as is needed where user namespaces are
	denied. Only for a session that you trust.

## gym log [--json]

What happened in a session: commands, refusals, hosts and quota hits.

## gym limit [--max-file-size SIZE] [--max-disk SIZE] [--max-files N]

Changes a session's quotas, and shows them.

## gym gc [--dry-run] [--now]

Moves to the trash the sessions that have been spent and unused for 7 days, with their conversations
and the means to undo their merges. One that is running, unavailable or started with *--persist*
stays. *--now* then empties the trash. *--dry-run* only names what would go.

# OPTIONS FOR REVIEWING

All of those commands but *list* and *gc* work on one session. By default it is the project's newest,
those with changes first; in a mounted view, it is that view's. Where several have changes, *merge*
and *discard* ask for a name. *undo* takes the one that was merged last.

*-n*, *--name* _NAME_
	This session.

*--session-dir* _DIR_
	The session in this directory. gym finds it in no other way, and *list* omits it.

*-C* _DIR_
	Run as if started in _DIR_.

# OTHER COMMANDS

## gym auth login | list | logout

Provider logins of gym's own, made on the host. A token that is renewed in the sandbox then cannot
log opencode out.

## gym check [--explain] [-C DIR] [--only-dir] [--config FILE] 'COMMAND LINE'

Whether the command rules block this line, and which rule does. Nothing is run. *--explain* shows the
lines that rules are matched against.

## gym config [OPTIONS]

The settings in force, each with its origin. It takes *-C*, *--only-dir*, *--config*, and the options
for running that have a key.

## gym doctor [--mode MODE] [--image IMAGE]

What this machine lacks, and the fix. With *--mode docker* it also tries the engine and the image.

# EXIT STATUS

The commands that run exit with the command's own status, or:

*124*
	The time limit was reached.

*125*
	gym could not start it; also wrong usage or settings.

*126*
	It is blocked, or not executable.

*127*
	It was not found.

*128*+_N_
	Signal _N_ ended it.

The commands that review exit with 0 when done, 1 on a conflict or a failure, and 2 on wrong usage.
*check* exits with 0 for allowed and 1 for blocked, *config* with 1 for wrong settings, and *doctor*
with 1 if gym cannot run. For all three, wrong usage is 2.

# ENVIRONMENT

*GIT_PAGER*, *PAGER*
	The pager of *gym diff*. Between the two comes *core.pager* of your own git config, and after
	them *less*. An empty one, or *cat*, means none.

*GIT_EDITOR*, *VISUAL*, *EDITOR*
	The editor of *gym merge -p*. After the first comes *core.editor*, and after all *vi*.

*NO_COLOR*
	If it is set and not empty, gym prints no colour. It is passed on to the sandbox.

*OPENCODE_BIN*
	The opencode program, ahead of PATH.

*OPENCODE_BWRAP_PASSTHROUGH*
	Names of variables to pass on, with spaces between them.

*SANDBOX_DOCKER_IMAGE*
	The image for *--mode docker*.

*HTTPS_PROXY*, *HTTP_PROXY*, *ALL_PROXY*, *NO_PROXY*
	Your own proxy, through which gym sends the allowed requests.

# FILES

_$XDG_CONFIG_HOME/gym/gym.ini_, _/etc/gym/gym.ini_, _.gym.ini_
	Your settings, the machine's and the project's.

_$XDG_STATE_HOME/gym/sessions/NAME/_
	A session. Its upper/ holds the written files, as plain files.

_$XDG_STATE_HOME/gym/trash/_
	What *gym restore* can bring back.

# EXAMPLES

Let the agent try, read what it did, and take it:

```
gym run 'fix the failing test'
gym diff
gym merge
```

Upgrade the dependencies in a named session, and take only the manifests:

```
gym run -n upgrade --allow-host npm -- npm update
gym merge -n upgrade package.json package-lock.json
```

# SEE ALSO

*gymfs*(1), *gym.ini*(5), *gymsh*(1), *git*(1)

The manual is in share/doc/gym under the installation's prefix. Its docs/security.md says what the
sandbox protects, and what it does not.
