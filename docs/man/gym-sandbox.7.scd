gym-sandbox(7)

# NAME

gym-sandbox - what a command under gym can see and do

# MODES

*--mode*, or *mode* in *[sandbox]*, chooses how the command is isolated. If the machine cannot
provide that mode, gym names the cause and the fix, runs nothing, and exits with 125. The time
limit, signals and clean-up work in every mode.

*process*
	The default, which most of this page describes. The command runs in namespaces of its own, and
	sees the view at the project's path. It needs Linux 5.12, user namespaces and /dev/fuse.

*docker*
	Like *process*, but in a container, whose image takes the place of the system and your
	toolchains. See *gym-container*(7).

*e2b*, *daytona*, *sprites*, *auto*
	The agent runs as in *process*, and its commands in a cloud. See *gym-cloud*(7).

*directory*
	The command sees the view at a temporary path, and can still reach the rest of the machine. It
	needs /dev/fuse, and *fusermount3* or root. See DIRECTORY MODE.

*none*
	The command writes the real project, so there is nothing to review. It has your own home
	directory, TMPDIR and environment. There are no quotas, no hidden files and no system call
	filter. Command rules still apply.

The modes *directory* and *none* cannot limit the network. With them, *--no-network* or an allowed
host is an error, unless *--network* overrides it.

# FILES IN THE SANDBOX

The project's own path
	Holds the view. /workspace links to it.

The system: /usr, /bin, /lib and the like, /nix/store and /gnu/store
	Are the host's, read-only. For your own tools and their caches, see TOOLS.

/etc
	Has only what programs need: alternatives, the linker's cache, the time zone, the locale,
	certificates without private keys, and the settings of compilers, editors and browsers. passwd
	names only you. gitconfig and gitignore hold a few of your git settings; see GIT.

/sys and /var
	Have only what describes the processors and the memory, the font cache, dpkg's database, and
	the parts of languages that Debian keeps there.

/proc and /dev
	Are the sandbox's own.

The home directory, and the directory around the project
	Start empty, and are kept in the session; see WRITES OUTSIDE THE PROJECT.

/tmp, /var/tmp, /run and /dev/shm
	Start empty, are held in memory up to *tmp_size* each, and are lost at exit.

## Binds

*--bind-ro* and *--bind-rw* show a file or directory of the host. A socket in either kind of bind
can be connected to.

No bind uncovers the real project or gym's state. In a read-only bind of a directory above them,
they are covered. A writable bind of such a directory is refused, and so is a bind from inside them.
$TMPDIR/gym-UID, which holds the views of directory and docker mode, is covered too.

A bind does show any view that *gymfs mount* has in it, and any other session that is kept there
with *--session-dir*. The sockets of such a session answer no sandbox.

## The rest of the machine

With *allow_outside_sandbox = true*, the command can read nearly all that you can. That includes the
secrets of your other projects, and other sessions that are kept with *--session-dir*.

- Your files in the home directory are read-only. New entries in it, and beside the project, are
  kept in the session.
- Your dot-directories in the home directory take writes, which stay in the session. /tmp and
  /var/tmp take writes, which are lost at exit.
- The usual logins are empty: ~/.ssh, ~/.gnupg, ~/.aws, ~/.kube, ~/.docker, ~/.netrc, ~/.npmrc,
  ~/.gitconfig and the like.
- The real project and gym's state are still covered, even where a bind mount shows them at a second
  path. /run, /dev and /proc are still the sandbox's own.
- All else is read-only, so the _DEST_ of a bind there has to exist.
- Sockets and FIFOs lead nowhere, so Docker, an SSH agent and the desktop stay out of reach.
- A file system that overlayfs cannot read, such as FAT, shows as empty.
- While something is mounted beneath /tmp, only the directories in /tmp show, and they are
  read-only.

# TOOLS

Whatever PATH, the command and a language's standard variables lead to comes in at its own path,
read-only. *variables* in *gym.ini*(5) lists those, such as VIRTUAL_ENV, JAVA_HOME, PYTHONPATH and
CFLAGS.

- A program comes with what its symlinks and its #! line lead to.
- A bin, lib or include directory comes with the bin, lib, libexec, include and share beside it. A
  virtual environment, a conda environment, a JDK, a node_modules and a directory in /opt come
  whole. So does an unpacked release: a bin beside a licence, outside git. A program that lies in
  any other directory comes alone.
- The programs of classic snaps run without snapd, and so without the arguments and variables that
  it would add. Nix's store shows, but its daemon is out of reach.

Package and tool caches come in whenever they exist. Examples are those of npm, pnpm, Yarn, Bun,
Corepack, pip, uv, cargo, Go, Maven, Gradle and Playwright. They can be written, and the writes stay
in the session. The tools' settings, such as ~/.npmrc and Maven's settings.xml, come as copies
without comments and without anything that looks like a credential. pnpm's copy names the store that
it uses on the host, so a node_modules that you merge works there.

Some things never come in this way:

- Your home directory as a whole, ~/.config, ~/.cache or ~/.local/share as a whole, and whatever
  holds one of those or gym's state.
- Logins, such as ~/.ssh, and the files that *gym-secrets*(7) hides by name or content. A script or
  settings file that spells out a password or a token is hidden too. In a cache only the top entries
  and the scripts that activate an environment are searched, and in the toolchains that the settings
  know only the *secret* globs apply.
- What a symlink in the project, or in a *--bind-rw*, leads to, because a session may have written
  it. The exception is the Python installation that a virtual environment in the project was made
  by. gym finds those on PATH, at the top of the project and of the start directory, and as .venv or
  venv one level below.

Docker mode has none of this; its image takes the place of your tools.

## When something is missing

If the command fails, or one of the agent's commands does, the summary names what the host has and
the sandbox lacked, with the *--bind-ro* that lets it in. It knows of what was looked for in the
home directory or beside the project, of the paths in the command, and of the symlinks in the top
three levels of the project. In the command's scripts, Makefile or package.json, it finds paths in
/opt, /srv, /mnt, /media, /data and /snap. It suggests nothing that looks like a login.

# WRITES OUTSIDE THE PROJECT

What the command writes in its home directory, or in the directory that holds the project, stays in
the session and is there again on resume. Examples are ~/notes.md, and the work tree of *git
worktree add ../wt*. Such files are never merged. The summary at exit and *gym status* name them,
and say where they lie as plain files. They keep their session until you discard it.

Entries of the home directory whose names start with a dot are kept too, but not named. An unnamed
session that holds nothing else goes to the trash at exit.

Each of the two directories may hold the allowance of *gym-limits*(7), or *max_disk_usage* if you
have set that, and *max_files*. They are counted separately from the project's files, and *gym
limit* changes their limits while the command runs. If a later run needs a name in them for a mount,
the entry of that name becomes NAME.moved-1.

Writes to your caches and to opencode's directories reach the session as they happen, wherever those
lie. They count as dot-directories of the home directory, and in its quota. What you change there on
the host shows within 2 seconds. Commands that join a session see each other's caches.

Writes in /tmp are lost at exit, and that includes ../wt of a project that lies directly in /tmp.
Writes to a *--bind-rw* go to the host. A write anywhere else fails, such as one beside a project
that lies in / or /usr/src, or one further up from a project that lies outside your home directory.

# ENVIRONMENT

The environment is cleared. The command gets these, and each *--env*:

- HOME, PATH, USER, LOGNAME, TMPDIR, XDG_RUNTIME_DIR, GIT_CONFIG_SYSTEM and NO_COLOR.
- The other XDG directories, only if you have set them, so that no tool's default path moves.
- SHELL, EDITOR, VISUAL and PAGER, if their programs can run inside. SHELL and EDITOR otherwise name
  ones that can.
- The variables of the locale and the terminal. TERMINFO leads to your terminal's description, if
  the system lacks it.
- The proxy and certificate variables of *gym-network*(7).
- The variables of your tools. A URL in one loses its login, and one that holds another credential
  stays out. So does a mirror whose URL has a token in its path; *--env* passes it on.

# GIT

The repository's own config applies. Of your global and system config, only this comes in:

- *user.name* and *user.email*
- *core.autocrlf*, *core.eol* and *init.defaultBranch*
- A copy of the patterns in *core.excludesFile*, or else in ~/.config/git/ignore
- *filter.lfs*, with the commands that *git lfs install* writes. git-lfs has to be among the
  system's programs or your toolchains.

Credentials, aliases, hooks, global attributes and all other global filters stay out. Files that
need such a filter show as changed, and are checked out in their stored form. To use the filter in
the sandbox, set it in the repository's config.

A repository that borrows objects, as after *git clone --shared*, needs a *--bind-ro* of each
objects directory that it borrows from. gym names them when it starts. With *--only-dir* in a
subdirectory, the repository above stays out of sight.

## Linked work trees and submodules

If the project is a linked work tree or a submodule, its git directory lies outside it. That
directory gets a view of its own, so *git commit* works and the real repository is untouched.
Nothing else of the main work tree shows, and no bind uncovers the real git directory.

- What git writes there goes to git-dir/ in the session. *max_disk_usage* and *max_files* apply to
  it separately, and *gym limit* changes them while the command runs. *max_file_size* does not
  apply.
- Commits that only the session has keep the session, and *gym status* lists them.
- gym follows the .git file only if your git accepts it, and if it does not name the directory of
  another work tree. Otherwise gym says that git will not work.

# THE PROCESS

The command runs under your user and group ids, and inherits only the three standard streams. In
process mode it has user, mount, PID, IPC, UTS and network namespaces of its own. In process and
directory mode it has no capabilities, even when root starts it, and cannot gain any through set-uid
programs. A seccomp filter denies some system calls:

ENOSYS, as from a kernel that lacks them
	Keyrings, bpf, perf_event_open, userfaultfd, io_uring, fanotify, modify_ldt and clone3.

EPERM
	Mounts, chroot, setns, new user namespaces, modules, kexec, the kernel's log and setting the
	clock. Also pushing input into the terminal (TIOCSTI, TIOCLINUX), and changing its line
	discipline.

EAFNOSUPPORT
	Sockets other than Unix, IPv4, IPv6 and netlink.

The process is killed
	Calls of another ABI, such as x32. 32-bit x86 and Arm programs do run, under the same rules.

Compilers, debuggers, strace and language runtimes work. perf, rr and tools that make a sandbox of
their own do not, so Chromium needs *--no-sandbox*. A 32-bit x86 program that opens its sockets
through socketcall gets none.

## Streams and signals

Output that you redirect to a file reaches the file through a pipe, so that >/dev/stdout cannot
empty a log. If the file cannot be written, the run fails. A file on standard input is read-only. It
comes through a pipe in directory mode, or if it is open for writing.

Ctrl-C, Ctrl-Z, *fg*, resizing and pipelines work as they do without gym. If gym gets TERM, USR1,
USR2 or ALRM, it passes the signal to the command. It passes INT, QUIT, HUP, WINCH, TSTP and CONT to
the command's process group.

## How a run ends

The command exits
	All that it left running is killed, detached or not, before the summary.

The time limit is reached
	Every process gets TERM, and then KILL once the command has exited or 5 seconds have passed. The
	session is kept. A minute earlier, gym warns and rings the terminal's bell.

gym is killed
	The command and all that it started die, and the session is kept. The view is unmounted, unless
	another command has joined.

gym and its init process are both killed, in the mode *directory* or *none*
	The command dies. The next gym command ends the processes that still have its *GYM_STAGE*, and
	removes the mounts.

The gymfs daemon is killed
	The command is ended, and gym exits with 125.

# SEVERAL SESSIONS

Sessions on one project do not see each other. Each has its own quota and its own loopback, so all
of them can serve port 3000, and *--publish 0:3000* gives each a free port on the host.

A session uses one inotify instance, or two in a linked work tree. Linux allows a user 128 by
default. Without one the view is still right, but slower, and gym says so.

# JOINING A RUNNING SESSION

A command whose *-n* names a running session joins it. That needs no root.

Joined commands share the view and its quota, the loopback with its servers and allowed hosts, the
home directory, the directory around the project, /tmp, and opencode's history. All use the settings
of the first command, including its binds and command rules.

Each has its own terminal, signals, time limit, exit status, environment and processes. *ps* and
*kill* do not reach the others' processes.

*--timeout*, *--max-memory*, *--max-processes*, *--env*, *--publish*, *--sync*, *-C* and *-q*
apply to the command that joins. Any
other option, or line of a *--config* file, must agree with what is in force, or gym exits with 125.
Use *gym limit* to change the quotas. If opencode joins a session that may not reach its model
provider, it gets a loopback of its own and a warning, so that the other commands gain no access.

- When a command ends or is killed while others run, its processes end, servers included. The view,
  the allowed hosts, and the first command's published ports and *--sync* go on.
- The last command to end prints the one summary, unless it has *-q*, and keeps or removes the
  session. Its *gym resume* line has the first command's options. If it is killed, the session is
  kept.
- If two commands start at the same instant, one starts the session and the other joins it.
- *--discard* is refused when joining. The first command's *--discard* has no effect once another
  has joined, and gym says so.

The agent cannot open the terminal of a joined shell, or read its environment. But it can write the
programs and settings in the shared directories, and connect to your command's servers. For that
reason *gym shell* reads no start-up file from the home directory, except one that you bind there,
and keeps no history.

## Joining in other modes

A session that *gymfs mount* serves is joined in process mode. The mount's quotas and hidden files
hold, the other options are those of the first command to join, and gym never removes the session.
*gymfs unmount* takes the view off the host, and waits up to a minute for the joined commands to
end. They keep working in any case.

A session in directory mode is joined in process mode too, and only while the first command runs.
The joined command has the first one's settings, and the host's network, where the first one's
servers are. Only the views are shared, so it has a home directory of its own, which is also kept
and named. On resume, its files move to the session's home directory where their names are free.
Nothing protects it from the first command. Without user namespaces, *cd* to the view that gym
names.

A session in docker mode cannot be joined, because a container ends with its command. *gym diff*
still shows its work. The mode *none* has no view to join.

# DIRECTORY MODE

This mode is for machines that deny user namespaces. It guards against accidents only: by an
absolute path, a command still reaches the real project and everything else that you can. Quotas and
hidden files apply inside the view. The environment is cleared, and the network is open.

The run's files lie in $TMPDIR/gym-UID/HASH/root, each under its usual path. That directory is the
same for every run of a session, and is removed at exit. *GYM_STAGE* names the directory above it.
The command's own TMPDIR is lost at exit.

- The home directory is a view at $TMPDIR/gym-UID/HASH/home, and the caches lie in it.
- The directory around the project is a plain directory, because fusermount3 cannot mount one view
  in another. No quota stops a write there. It is saved to the session at exit, or after a kill by
  the next gym command. If the machine goes down first and empties $TMPDIR, that run's new files in
  it are lost.
- The home directory holds symlinks to your real tools, which a command can therefore write, and in
  which no secret is hidden. git has the settings that are listed under GIT.
- Changes to the caches, opencode's directories, ~/.agents and ~/.claude/skills stay in the session.
  So do those to the directories that symlinks in the top two levels of opencode's config directory
  lead to, unless they hold the project or your home. Any other absolute symlink can lead to the
  real file.
- git in a work tree or submodule inside the project uses the view; gym searches the project for
  those at each start. It warns of one that still leads to a real repository. That is one of another
  repository, or any that has an absolute .git file while *[write]* is off. *git worktree list* and
  *git worktree repair* go by the real paths.
- Entries of PATH in the project, and variables that name a path in it, lead to the view. A path in
  an argument, a symlink or a script is left as it is, and leads to the real project. A Python
  environment holds such paths.
- A bind in the home directory becomes a symlink, so *--bind-ro* does not make it read-only. A bind
  to another _DEST_ that lies outside the home directory or in the project is refused.

# APPARMOR

On Ubuntu 24.04 and later, only a program with an AppArmor profile may use user namespaces. The
Debian package puts gym's profile at /etc/apparmor.d/gym and loads it, as soon as the machine has
AppArmor 4.0 or later. Older versions cannot parse it. If a different file is already there, the
package leaves it alone. Put your own rules in /etc/apparmor.d/local/gym.

The profile confines nothing. It lifts the restriction for whatever program is at gym's path, so
install gym where only root can write. It also lifts the restriction for what gym starts with
*--mode none*, which any user can do. apparmor_parser 4.1 accepts the profile; it is untested under
a kernel that enforces AppArmor.

# SEE ALSO

*gym*(1), *gym.ini*(5), *gym-container*(7), *gym-network*(7), *gym-secrets*(7)

share/doc/gym/docs/guide/security.md, under the installation's prefix, says what is not protected.
