gym(1)

# NAME

gym - let a coding agent work on a view of your project, and keep what you like

# SYNOPSIS

*gym* [_DIR_] [_OPTIONS_] [_the agent's arguments_]++
*gym* _AGENT_ [_OPTIONS_] [*--*] [_its arguments_]++
*gym* _COMMAND_ [_OPTIONS_] [_ARGUMENTS_]++
*gym* *--help* | *--version*

# DESCRIPTION

*gym* runs an agent, or any command, in a sandbox. The command sees a _view_ of your _project_ at
the project's usual path, but every write goes to a _session_, under quotas. Afterwards you read the
changes and merge them. Only *merge*, *undo*, *branch* and *--sync* write to the project.

The project is the git work tree around the current directory. Without one, it is the current
directory. It is never your home directory, or a directory above that.

The sandbox has the system, your tools and their caches. It lacks the rest of your home directory,
the project's secrets, and all of the network but your model provider.

Without a _COMMAND_, gym starts the agent's terminal interface. _DIR_ must come first. If a
directory has the name of a command, write it as a path: *gym ./log*.

Options may stand anywhere before *--*, as *--name* _VALUE_ or *--name=*_VALUE_. They are never
abbreviated, and *-n* may be given only once. Every command takes *-h* and *--help*, which prints
its options and examples.

This page lists the commands and options. SEE ALSO names the page for each topic.

# COMMANDS THAT RUN

## gym run [OPTIONS] PROMPT [the agent's arguments]

Runs the agent on one prompt. Arguments that gym does not know go to the agent. opencode's
*-c* continues the project's last used conversation, in the session that holds it. Its *-s* _ID_
does the same for the conversation _ID_.

## gym run [OPTIONS] -- COMMAND [ARG...]

Runs any command, or any other agent. Standard output is the command's alone. An option that gym
does not know is an error.

## gym try [OPTIONS] PROMPT [the agent's arguments]

Runs several attempts at one task side by side, and ends with a table: how each run and its check
ended, the files and lines that it changed, its time, and the command that merges it. *--* _COMMAND_
may take the prompt's place.

Each attempt is a *gym run* in a session of its own, with no input, and with its number in
*GYM_ATTEMPT*. Its output is in the session, as attempt.out. If the project has a repository, all
attempts are pinned to the same start, as with *--pin*. An attempt has _passed_ if its run and its
check both exit with 0. Ctrl-C stops all attempts, and keeps their sessions.

It takes the OPTIONS FOR RUNNING, except *--session-dir*, *--existing*, *--publish* and *--discard*.
An option that gym does not know goes to the agent, unless it is one typo away from one of gym's.
These are its own:

*--count* _N_
	Make _N_ attempts, at most 100. The default is one for each agent or model if you give several,
	and else 3.

*-m*, *--model* _MODEL_, *--agent* _AGENT_
	Each may be repeated. The attempts take the models in turn, and likewise the agents, so the
	second model goes with the second agent.

*--check* _COMMAND_
	Run this shell command when an attempt has ended, even one that failed. It runs in a sandbox, on
	a fork of the attempt that is then removed, so nothing that it writes is kept. Its output is in
	the session, as check.out.

*--from* _NAME_
	Start each attempt as a fork of this session. With *-c*, each continues its conversation.

*--jobs* _N_
	Run at most _N_ attempts at once. The default is 8.

*-n*, *--name* _STEM_
	Call the sessions _STEM_-1, _STEM_-2 and so on. By default gym makes a stem up from the prompt.

*--json*
	Print JSON in place of the table; see *gym-json*(7).

*-q*
	Show no progress.

## gym shell [OPTIONS]

Runs your *$SHELL* in the sandbox. An option that gym does not know is an error.

## gym resume [NAME] [OPTIONS]

Opens the agent's interface again, on a session and its conversation. The default is the project's
last used conversation. If the session _NAME_ has no conversation, one starts on that session's
files.

## gym acp [OPTIONS]

Serves an editor with the Agent Client Protocol, on standard input and output. See *gym-acp*(7).

## gym stop

Ends every command of a running session as the time limit does, and waits until the session has
stopped. Each of those runs exits with 143. A view of *gymfs mount* is unmounted. The default is the
project's one running session, and the OPTIONS FOR REVIEWING choose another. If the session that you
name is not running, that is no error.

# OPTIONS FOR RUNNING

Most of these have a key in *gym.ini*(5). A _SIZE_ is a number of bytes, or has a unit, as in 512K,
10M or 1.5GiB. A limit of 0 means no limit.

*-n*, *--name* _NAME_
	Start this session, continue it, or join it if it is running. Without a name, each start makes a
	new session. *gym-sandbox*(7) says what joined commands share.

*--session-dir* _DIR_
	Start, continue or join the session in this directory, which may be on any disk.

*--agent* _AGENT_
	Run claude, codex, gemini, opencode or an agent of your own. *gym* _AGENT_ does the same for the
	terminal interface. See *gym-agents*(7).

*--existing*
	Fail with 125 if the named session does not exist yet, so that a mistyped name tests nothing.

*-C* _DIR_
	Start in _DIR_. opencode's *--dir* and *--cwd* mean the same.

*--only-dir*
	Take the starting directory alone as the project, and not the work tree around it.

*--mode* _MODE_
	How to isolate the command. *process*, the default, gives it a private root, PIDs, IPC, host
	name and network. *docker* runs it in a Podman or Docker container. *directory* has the view but
	no namespaces, so the machine and the network stay reachable. *none* has no view either.
	*e2b*, *daytona* and *sprites* run the commands in a cloud, and *auto* chooses one of those or
	*docker*; see *gym-cloud*(7). A mode that the machine cannot provide is an error.

*--image* _IMAGE_
	The container's image, or the cloud's template or snapshot. With another mode it is an error.

*--allow-host* _HOST_[:_PORT_]
	Let the sandbox reach this host too. \*.example.org allows subdomains, and a preset such as
	*npm* or *pypi* allows a package registry. See *gym-network*(7).

*--lend-logins*
	Let the sandbox read those of the agent's credentials that gym cannot use from outside.

*--secret* _NAME_=_HOST_
	Allow this host, and let requests to it use your variable _NAME_. The sandbox gets only a
	placeholder. See *gym-keys*(1).

*--network*, *--no-network*
	Let the sandbox reach every host; or no host, not even the model provider. The last one given
	wins.

*--publish* [_HOSTPORT_:]_PORT_
	Serve a port of the sandbox on the host's loopback, and print its URL.

*--timeout* _TIME_
	End the run after a time such as 90s, 30m or 2h. A bare number is milliseconds. The default is
	1h, but there is none for *acp* or when a standard stream is a terminal. gym warns a minute
	ahead, and keeps the session.

*--persist*
	Keep the session even when it is empty, and never let *gym gc* remove it.

*--discard*
	Put the session in the trash at exit, with what earlier runs wrote in it. A session that existed
	before this run stays if the exit status is 126 or 127.

*--pin*
	Keep the project's tracked files, and git's HEAD, index and refs, as they are now, while you pull
	or switch branches. Ignored files stay live. The session stays pinned. See *gym-git*(7).

*--sync*
	Commit the view to the branch gym/_NAME_ a few seconds after writes stop, and at exit. See
	*gym-git*(7).

*--bind-ro* _SRC_[:_DEST_], *--bind-rw* _SRC_[:_DEST_]
	Show a file or directory of the host. Writes to a *--bind-rw* go straight to the host.

*--env* _NAME_[=_VALUE_]
	Pass on a variable of yours, or set one.

*--hide* _PATTERN_, *--show* _PATTERN_, *--hide-ignored*
	Keep these untracked files out of the view; show these even if they look like secrets; hide all
	that git ignores. See *gym-secrets*(7).

*--max-memory* _SIZE_, *--max-processes* _N_
	Bound the memory of the command with all that it starts, and the number of their processes and
	threads. The defaults are 75% of the machine's memory, and 4096. See *gym-limits*(7).

*--max-file-size* _SIZE_, *--max-disk* _SIZE_, *--max-files* _N_
	Limit the size of each written file, the size of all together, and their number. The session
	remembers these quotas. See *gym-limits*(7).

*--max-history* _SIZE_
	The budget for checkpoints. See *gym-history*(7).

*--config* _FILE_
	Read this settings file after all others.

*-q*
	Print no summary and ask no question at exit.

## What a session remembers

A session remembers its options, except for *-C*, *-q*, *--discard* and *--existing*. Each later
run has them as if they stood before its own. So an option that can be repeated adds to them, and
any other replaces its earlier value. An option also replaces its opposite, as *--hide* _X_ does
*--show* _X_. *gym options* shows and drops them. A command that joins a running
session has them too, but adds none.

Of *--env*, only the name is stored. The variable is passed on again if it is set, unless you had
given another value in place of your own; otherwise gym warns. If a *--config* file has been edited
since, or the source of a bind leads elsewhere, the run stops until you give that option again.

# WHEN A RUN ENDS

gym prints a summary on standard error: what was hidden or refused, what has changed, and the
commands that you can run next. Ignored files alone get one line.

If work is left and you are at a terminal, *gym*, *gym resume* and *gym shell* then ask:

```
review, merge, keep or discard? [r/m/K/d]
```

*r* runs *gym review*, or *gym diff* if the terminal cannot show that. *m* runs *gym merge*, and *d*
runs *gym discard*, which asks again. Enter, Ctrl-C, Ctrl-D and a closed terminal all keep the
session.

gym removes an empty session, unless you named it, it holds a conversation, a label, a rewind or a
merge to undo, it is to persist, it hit a quota or the time limit, or its summary names a refused host. It keeps every
other session, even if the project happens to have the same changes or commits, since you may yet
revert those. Files that were written outside the project keep a session too; see *gym-sandbox*(7).

# COMMANDS THAT REVIEW

These work on running and stopped sessions, with or without a git repository. *gym-review*(7)
defines changes, and puts each in one of three groups:

*sensitive*
	Files that a tool on the host runs without asking, such as .envrc, git hooks and CI workflows.

*ignored*
	Untracked files that git ignores, such as node_modules/.

*source*
	All other files.

A session is _spent_ when it has no unmerged change but ignored files, and nothing in .git that the
project lacks. *gym-json*(7) describes the output of *--json*.

## gym list [--all] [--json]

Lists the sessions of all projects that are running or hold work, with their state, age, number of
changes, size as the quota counts it, project and title. This project's come first, and each part
has the newest first. The title is that of the session's last conversation, or else its first prompt
or command. *--all* adds the spent sessions, and the trash.

A session is *unavailable* if its project is gone, if it is damaged, or if a newer gym made it.
Standard error says which. *gym discard -n* _NAME_ drops such a session. gym never removes one whose
session.json it cannot read.

If you have moved the project, run gym in its new place, and its stopped sessions follow it there.
That takes the same directory. After a move to another disk, it takes the same repository and
nothing left at the old path.

## gym status [--from CHECKPOINT] [--to CHECKPOINT] [--json]

Lists a session's changes by group, their conflicts, and the commits that only the session has. With
*--from* or *--to*, it lists the changes between two checkpoints, as *gym diff* does.

## gym diff [OPTIONS] [PATH...]

Prints the changes as a patch that *git apply* takes, with the sensitive ones first. On a terminal
the patch goes through your pager. A line that begins with "# CONFLICT" comes before each file that
is in conflict.

*--against* _NAME_
	Compare with the session _NAME_, and not with the project. The patch leads from that session's
	files to this one's.

*--from* _CHECKPOINT_, *--to* _CHECKPOINT_
	Print the changes from one checkpoint to another. By default they run from the start to now.

*--stat*
	Print only the number of lines added and removed in each file.

*--name-status*
	Print only the names, each behind a letter for its kind: A, M, D, R or T.

*-w*, *--ignore-all-space*
	Take lines that differ only in white space for the same.

*-U*, *--unified* _N_
	Show _N_ unchanged lines around each edit, and not 3.

*--word-diff*
	Show each edit within its line, as [-old-]{+new+}. The result is no patch.

*--color*, *--no-color*
	Give a pipe what a terminal would get, as for *less -R*; or use no colour. git's spellings,
	*--color=always*, *never* and *auto*, work too.

*--tool* _COMMAND_
	For each file, run the command with read-only copies of its two sides, as in *--tool vimdiff*
	or *--tool 'code --wait --diff'*. A name that has a *difftool.*_NAME_*.cmd* in your own git
	config runs that.

*--ignored*
	Include the ignored group.

*--exit-code*
	Exit with 1 if there is a change to show, 0 if there is none, and 2 on a failure.

## gym review

Shows the changes on a full screen, each file beside its diff. There you take or drop files, hunks
and lines, settle conflicts, and write comments for the agent. *?* lists the keys, and
*gym-review*(7) explains them. It needs a terminal.

## gym update [--ignored] [--json] [PATH...]

Merges your later edits and renames into the files that the session has changed, which otherwise
stop following the project. Lines that clash get conflict markers in the view, for the agent to
settle. The project is not touched. It exits with 1 if a conflict is left that markers cannot show.
See *gym-merge*(7).

*--ignored*
	Update the ignored group too.

*--json*
	Print what was updated, has markers, or is left in conflict as one object.

## gym merge [OPTIONS] [PATH...]

Brings the source group into the project, and combines it with your own edits. With any conflict,
nothing is written. What is not merged stays in the session. See *gym-merge*(7).

*-p*, *--patch*
	Choose hunk by hunk, with the keys of *git add -p*.

*--dry-run*
	Only say what would be merged.

*--ignored*, *--sensitive*
	Merge that group too. A sensitive file is also merged if you give its exact path.

*--prefer* *host*|*session*
	Settle conflicts for the project's side, or for the session's.

*--markers*
	Write conflicts into the files, between git's markers.

*--no-undo*
	Keep nothing for *gym undo*. The files that the merge replaces go to the trash.

*--json*
	Print what was merged, dropped, held back or in conflict as one object.

## gym undo

Takes the project's last merge back, or with *-n* that session's last merge. The project gets its
old files, and the session gets its changes. Run it again for the merge before that. It refuses if a
merged file has been edited since.

## gym history [--json]

Lists a session's checkpoints: the number, the time, the files and lines that have changed, and the
prompt or command that has changed them. *gym-history*(7) explains this and the next four commands.

## gym checkpoint [-m LABEL]

Takes a checkpoint, and prints its number. If nothing has changed, it prints that of the last.

*-m*, *--label* _LABEL_
	Take one in any case, give it this name, and keep it for as long as the session.

## gym rewind CHECKPOINT [PATH...]

Makes the session's files, or only these, as they were at a checkpoint. The project is not touched,
and the rewind can be taken back.

## gym fork [--at CHECKPOINT] NEW

Makes the session _NEW_ from this one, as it is now or was at a checkpoint, with its conversation.

## gym cat [--at CHECKPOINT] PATH

Prints a file as the session has it, or had it at a checkpoint. A terminal gets only text, with its
control characters escaped. Anything else gets the very bytes.

## gym discard [-y] [--now] [--all | PATH...]

With paths, drops those changes, and the other end of each rename; commits stay. Without paths,
removes a stopped session or empties a running one. The work goes to the trash, except for
dependency and build directories. A running session keeps the dot-directories of its home, and in
directory mode all that is outside the project.

*--all*
	Remove every stopped session of the project. Running ones stay as they are.

*-y*, *--yes*
	Do not show what would go and ask first. This is required when there is no terminal.

*--now*
	Delete the work for good, and keep nothing in the trash.

## gym restore [--json]

Brings back the project's newest entry in the trash, or with *-n* or *--session-dir* that session's
newest. Run it again for the entry before that. It overwrites nothing, and never touches the
project. *--json* prints the session that now holds the work. See *gym-review*(7).

## gym branch [-m MESSAGE] [--unconfined] [--json]

Brings the agent's commits to the branch gym/_NAME_ of your repository, with one more commit for its
uncommitted changes. Your own uncommitted work is left out, and your work tree and index stay as
they are. See *gym-git*(7).

*-m*, *--message* _MESSAGE_
	The message for the commit of the uncommitted changes.

*--unconfined*
	Let git read the session's objects outside a sandbox. This is needed where user namespaces are
	denied. Use it only for a session that you trust.

*--json*
	Print the branches, and what was left out, as one object.

## gym log [--json]

Shows what happened in a session: commands with their status and duration, refusals, hosts, hidden
files and quota hits. *gym-json*(7) lists the events.

## gym limit [--max-file-size SIZE] [--max-disk SIZE] [--max-files N] [--max-history SIZE]

Sets the given quotas for the rest of the session's life, and shows them all. A running session
gets them at once. Lowering a quota removes nothing; it only stops growth.

## gym allow [HOST...]

Lets a session reach these hosts or presets: at once if it is running, and in its later runs.
Without any, lists what the session was refused and still lacks. The default session is the
project's running one, or else its newest. See *gym-network*(7).

## gym options [--forget OPTION[=VALUE]]

Lists the options that a session remembers. The default session is as for *allow*.

*--forget* _OPTION_[=_VALUE_]
	Drop an option of a stopped session, named without its dashes, as in *--forget show* or
	*--forget allow-host=npm*. *all* drops every one.

## gym gc [--dry-run] [--now]

Moves to the trash the sessions of all projects that have been spent and unused for 7 days, with
their conversations and the means to undo their merges. A session always stays if it holds work, is
running or unavailable, was started with *--persist*, or is in a *--session-dir*. Nothing runs *gym
gc* for you.

The days count from the last time that the session was run, merged, branched or partly discarded, or
that an edit in the project made one of its changes needless. Looking at a session does not count,
and neither does fetching its commits by other means than *gym branch*.

*--dry-run*
	Only name what would go.

*--now*
	Then empty the trash, for all projects.

# OPTIONS FOR REVIEWING

All of those commands but *list* and *gc* work on one session. By default it is the project's newest
session that has changes, or else its newest. Ignored files count as changes here only with
*--ignored*. Inside a view that *gymfs mount* shows, it is that view's session. *merge* and
*update* ask for a name if several sessions have changes, and *discard* asks if several hold
anything at all. *undo* takes the session that was merged last. A command that is about checkpoints
takes the project's running session, or else the one whose last checkpoint is the latest.

A _PATH_ is a file, a directory or a glob, as in git. It starts at the current directory, or at the
project's root if you are outside the project and its view. A path that matches no change is an
error. Quote globs and prefixes, so that your shell leaves them alone.

\*, ?, [...]
	Wildcards, which match slashes too: '\*.c' is every C file. A path that is the very name of a
	change, as app/[id].tsx may be, is no glob. A glob is never the exact path of a sensitive file,
	and takes ignored files only if it begins inside what is ignored.

:!_PATH_, :^_PATH_
	Leave this out, with the other end of its rename. Alone, it starts from all changes.

:/_PATH_
	Start at the project's root.

:(exclude), :(top), :(literal), :(glob)
	The long forms of those two; no wildcards; and wildcards as in .gitignore. Write ./ before a
	name that begins like a prefix.

*-n*, *--name* _NAME_
	Use this session.

*--session-dir* _DIR_
	Use the session in this directory. gym keeps no list of such sessions, so every command needs
	this option for them, *undo* too, and *list* omits them.

*-C* _DIR_
	Run as if started in _DIR_.

# OTHER COMMANDS

## gym auth login | list | logout

Manages provider logins that only gym uses, and that win over opencode's own. See *gym-opencode*(7).

## gym check [--explain] [-C DIR] [--only-dir] [--config FILE] 'COMMAND LINE'

Says whether the command rules block this line, and which rule does. Nothing is run. *--explain*
shows the lines that the rules are matched against. See *gym-rules*(7).

## gym config [OPTIONS]

Prints the settings in force, each with its origin. It takes *-C*, *--only-dir*, *--config*, and the
options for running that have a key. With *-n* or *--session-dir* it adds what that session
remembers. It never prints the value of an *env*.

## gym trust [--revoke] [-C DIR] [--only-dir]

Shows the project's .gym.ini, and lets it set all that your own settings may, until it is edited or
you give *--revoke*. See *gym.ini*(5).

## gym doctor [--mode MODE] [--image IMAGE]

Tries user namespaces, /dev/fuse and a whole run with your settings, and prints the fix for each
thing that is missing. A *warn* line costs only the feature that it names. With *--mode docker* it
also tries the engine and the image. With a cloud's mode it makes a sandbox there, sends it a file
of its own, and deletes it.

# EXIT STATUS

The commands that run exit with the command's own status, or with one of these:

*124*
	The time limit was reached.

*125*
	The usage or the settings are wrong, the sandbox could not start, gymfs died, or opencode's
	history is full. A failed start leaves no new session.

*126*
	A rule blocks the command, or it is not executable.

*127*
	The command, or the agent, was not found.

*128*+_N_
	Signal _N_ ended the command.

*try* exits with 0 if any attempt has passed, and with 1 if none has. If it cannot start, or a signal
stops it, its status is one of those above.

The commands that review exit with 0 when done, 1 on a conflict or a failure, and 2 on wrong usage.

*check* exits with 0 for allowed, 1 for blocked, and 2 for wrong usage or settings. *config* exits
with 1 for wrong settings, *doctor* with 1 if gym cannot run, and both with 2 for wrong usage.

A process of gym's that runs out of memory says "out of memory" and ends with 137.

# ENVIRONMENT

*GIT_PAGER*, *PAGER*
	The pager of *gym diff* is the first of *GIT_PAGER*, *core.pager* in your own or the system's
	git config, *PAGER* and *less*. The repository's config is never used. An empty value, or *cat*,
	means no pager.

*LESS*
	Defaults to FRX, as in git.

*GIT_EDITOR*, *VISUAL*, *EDITOR*
	The editor of *gym merge -p* is the first of *GIT_EDITOR*, *core.editor*, *VISUAL*, *EDITOR* and
	*vi*.

*NO_COLOR*
	If it is set and not empty, gym prints no colour. It is passed on to the sandbox.

*OPENCODE_BIN*
	The opencode program, ahead of PATH. *gym-opencode*(7) lists opencode's own variables.

*OPENCODE_BWRAP_PASSTHROUGH*
	Names of variables to pass on, with spaces between them.

*SANDBOX_DOCKER_IMAGE*
	The image for *--mode docker*.

*SANDBOX_PROVIDER*
	What *--mode auto* chooses. *gym-cloud*(7) lists the clouds' own variables.

*HTTPS_PROXY*, *HTTP_PROXY*, *ALL_PROXY*, *NO_PROXY*
	Your own proxy, through which gym sends the allowed requests. *gym-network*(7) also lists the
	variables for certificates.

*XDG_CONFIG_HOME*, *XDG_STATE_HOME*
	Where gym keeps settings and sessions: by default ~/.config and ~/.local/state.

*TMPDIR*
	Holds the views of the modes *directory* and *docker*, and the temporary repository of *gym
	branch*.

# FILES

_$XDG_CONFIG_HOME/gym/gym.ini_, _/etc/gym/gym.ini_, _.gym.ini_
	Your settings, the machine's and the project's.

_$XDG_STATE_HOME/gym/sessions/NAME/_
	A session. Its upper/ holds the written files, as plain files.

_$XDG_STATE_HOME/gym/trash/_
	What *gym restore* can bring back.

_$XDG_STATE_HOME/gym/auth/_
	The logins of *gym auth*.

_$XDG_STATE_HOME/gym/trusted/_, _$XDG_STATE_HOME/gym/options/_
	The files that *gym trust* has accepted, and the options of each session in a *--session-dir*.

_$XDG_STATE_HOME/gym/locks/_
	The locks by which merges into one project take turns.

_PREFIX/bin/_
	*gym*, *gymfs* and *gymsh*, which must stay in one directory.

_PREFIX/share/bash-completion/_, _PREFIX/share/zsh/_, _PREFIX/share/fish/_
	Completions of commands, options, their values and the names of sessions. bash needs the
	bash-completion package, or else *source PREFIX/share/bash-completion/completions/gym*. zsh
	needs *compinit*, and for a prefix of your own *fpath+=(PREFIX/share/zsh/site-functions)* before
	it. fish needs version 3.4, and for a prefix of your own _PREFIX/share_ in *XDG_DATA_DIRS*.

_PREFIX/share/gym/apparmor/gym.profile_
	The AppArmor profile; see *gym-sandbox*(7).

_PREFIX/share/doc/gym/_
	The guide, in docs/guide/, and the default settings, in conf/gym.ini.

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

*gym.ini*(5)
	Every setting.

*gym-keys*(1)
	How keys and tokens stay out of the sandbox.

*gym-review*(7), *gym-merge*(7), *gym-history*(7), *gym-git*(7)
	Changes, groups and the trash; conflicts and undo; checkpoints; commits and branches.

*gym-sandbox*(7), *gym-container*(7), *gym-cloud*(7), *gym-network*(7), *gym-secrets*(7),
*gym-rules*(7)
	What a command can see, reach and run.

*gym-agents*(7), *gym-opencode*(7), *gym-acp*(7)
	The agents, and how to add one; opencode's config, logins and history; editors.

*gym-limits*(7), *gym-json*(7)
	Quotas and other limits; JSON output and log events.

*gymfs*(1), *gymsh*(1)
	The file system, and the agent's shell.
