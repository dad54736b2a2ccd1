gym-cloud(7)

# NAME

gym-cloud - running an agent's commands at E2B, Daytona or Fly Sprites

# DESCRIPTION

In a cloud mode the agent, its model key and the review stay on your machine, in the sandbox of
*gym-sandbox*(7). Each of its commands runs in a *remote sandbox*. So do *gym shell* and a
command that you give to *gym run*. Status, diff, merge, checkpoints, *gym branch* and *--sync* work
as ever.

```
export E2B_API_KEY=...
gym doctor --mode e2b
gym --mode e2b --allow-host npm
gym try --mode e2b -n fix 'fix the failing test'
```

*gym was tested only against mocks of the three services*, which their official SDKs accept. It has
never contacted a real one. Run *gym doctor --mode* first: it makes a sandbox, sends a file there
and back, and deletes the sandbox.

# CHOOSING A CLOUD

*--mode e2b*
	Takes *E2B_API_KEY*, and honours *E2B_API_URL* and *E2B_SANDBOX_URL*. *--image* names a template.

*--mode daytona*
	Takes *DAYTONA_API_KEY*, and honours *DAYTONA_API_URL* (or *DAYTONA_SERVER_URL*) and
	*DAYTONA_TARGET*. *--image* names a snapshot. gym speaks Daytona's first API, and not v2.

*--mode sprites*
	Takes *SPRITES_TOKEN*, and honours *SPRITES_API_URL*. It has one image only.

*--mode auto*
	Takes *SANDBOX_PROVIDER*, which is daytona, e2b, sprites or docker. Without that it takes the
	first of *DAYTONA_API_KEY*, *E2B_API_KEY* and *SPRITES_TOKEN* that is set, and else *docker*. It
	says which, and the session stays with that choice.

Only *--mode* and your own settings choose a cloud. A key alone uploads nothing, and a project's
.gym.ini cannot choose one, even if you trust it.

An image needs a POSIX shell and the usual utilities, GNU's or BusyBox's. Its user must be able to
make the project's directory, if need be with *sudo*. Commands run in bash if the image has it.

# FILES

The agent's file tools work on the view, and its commands on a copy at the same path. What has
changed in the view goes up before each command. What a command changes comes back after it, and
every few seconds while it runs. The first upload shows its size and progress.

What goes up
	The files that git tracks or does not ignore, as the view has them. A file that is ignored or
	hidden never does, nor does an untracked dependency folder such as node_modules. A tracked file
	is never hidden, so it goes up whatever it holds.

What comes back
	All changes in the project, within the session's quotas, except for dependency and build
	folders. Those are the folders that git ignores or that *large* names (see *gym.ini*(5)), unless
	they hold a file that is tracked or has gone up. They stay remote, and end with the sandbox.

If both sides change a file
	As when you edit it during a command. The view's version stays, and the command's lands beside
	it as _NAME_.remote. The agent is told. A deletion never wins over an edit.

If a command removes or moves a folder
	Your ignored and hidden files in it stay where they are, since the command never had them. The
	folder's .gitignore stays with the ignored ones.

At a merge
	gym cannot see what a remote command reads. So a file with uncommitted work of yours counts as
	read only if the session's version keeps half of its lines, and is else a conflict. So is an
	older version that the agent has written over your edit. See YOUR OWN WORK in *gym-merge*(7).

Modes, symlinks and modification times are kept. Owners, extended attributes, hard links and special
files are not.

# GIT

Each repository in the project has a remote one, with the same HEAD and index. Commits, branches,
tags, stashes and the index come back to the view. A merge can begin on one side and end on the
other.

The history is shallow: 20 commits of HEAD, of main or master, and of the 10 latest branches. It
reaches back to where such a branch has left HEAD's line, if that takes under 500 commits. Your
name, email and excludes go up. Your stashes, hooks, remotes and other settings do not. Where the
history has a file that gym would hide, or that you now have and ignore, a short note takes its
place.

If a branch moves on both sides, yours stays, and the agent's becomes _BRANCH_.remote.

An unfinished rebase stays on its own side, and gym says so. A commit that no ref leads to when its
command ends does not come back.

# COMMANDS

A command streams both outputs, takes input, keeps its exit status, and obeys the rules and time
limits. Signals such as Ctrl-C reach all that it has started. At a terminal it gets a terminal.

It has the image's variables, and of yours only those of *--env*. A model's or a cloud's key is
never passed on. Binds, *--secret*, your toolchains and the limits on memory and processes apply to
the agent on your machine, and so do its hooks, language servers and MCP servers.

Commands that join a session share its remote sandbox. Each attempt of *gym try* has its own, and
so has its check, which must therefore install what it needs.

# THE NETWORK

The remote sandbox reaches only the hosts of *--allow-host* and *gym allow*, and not your model
provider. The cloud enforces that. If your account cannot, as on Daytona's lower tiers, gym stops;
*--network* then leaves the network to the cloud's own rules.

A cloud's policy has no ports, and gym does not learn what it has refused. A preset stands for its
public hosts, and not for your mirror. Your machine's loopback is out of reach.

*--publish* serves a port of the remote sandbox on your machine's loopback, as in the other modes,
and so does the agent's tool *getPreviewURL*; see *gym-network*(7). No URL of the sandbox is open to
the public. At E2B and Daytona, only HTTP and WebSocket pass.

# THE SANDBOX'S LIFE

The sandbox is made for the first command, kept alive while gym runs, and deleted when the session's
last command ends. Its name is in the session before it exists, and *gym log* shows it.

If gym is killed
	Its helpers fetch the last changes and delete the sandbox. If they are killed too, the next gym
	command does both. Failing that, E2B and Daytona delete it after 30 minutes. Sprites never does.

If the sandbox expires
	The next command gets a new one, with the session's files. What stayed remote is gone. A
	command that was running fails, and is not run again. E2B's free plan ends a sandbox after an
	hour.

If the last fetch fails
	As when the quota is full, or the cloud is out of reach. gym keeps the sandbox, names it and
	exits with 125. The session's next run in that mode fetches the changes, as *gym resume* does.
	*gym discard* deletes the sandbox with the session, and *gym restore* does not bring those
	changes back. Ctrl-C during the last fetch keeps the sandbox too. If the cloud could not be told
	to keep it, gym says so, and the 30 minutes still run.

If the key or the API's address has changed
	A key of another account does not see the sandbox. So gym takes a sandbox for gone only on the
	word of the key that last reached it, and else keeps its record and says how to go on.

# FAULTS

gym repeats a request a few times after a rate limit or a server's error, and then says what failed.
A refused key or an unknown image ends the run.

A command never runs twice. If its stream breaks, gym reads the rest from a copy in the sandbox,
which holds the first 32 MiB of each output. It waits a minute for a cloud that is out of reach. If
output is lost all the same, or the command's changes cannot be fetched, gym says so, and the status
is 125 and not 0.

If input may have been lost, gym kills the command, so that it never reads past a gap. At Daytona
and Sprites that is any input of the 15 seconds or so before the break.

# SEE ALSO

*gym*(1), *gym-sandbox*(7), *gym-network*(7), *gymsh*(1)
