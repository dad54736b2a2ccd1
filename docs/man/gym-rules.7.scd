gym-rules(7)

# NAME

gym-rules - the rules that block an agent's commands

# DESCRIPTION

gym checks each command that the agent runs, and the command of *gym run --* _COMMAND_, against
rules. If any part of a command line is blocked, no part runs, and the exit status is 126. *gym
check* tries a line without running it:

```
$ gym check 'make && sudo make install'
```

Rules guard against accidents. The namespaces and the view are the security boundary. A script, a
Makefile, a variable or *python -c* can do whatever a rule forbids, and what you type in *gym shell*
is not checked. The modes *directory* and *none* have no namespaces, so there such a command reaches
your machine.

A project's opencode plugins and MCP servers run inside the sandbox, but outside the rules. If a
plugin's *config* hook sets another shell, gym sets it back with a plugin of its own. gym leaves
that plugin out with *--pure*. It also leaves it out where npm can be reached (*--network*,
*--allow-host npm*, and the modes *directory* and *none*), because opencode would then wait for the
registry at each start.

# THE DEFAULT RULES

*remove-root*
	Blocks rm -r of / or /\*, and find / -delete. Allows rm -rf /tmp/build.

*remove-home*
	Blocks those commands for ~, $HOME, /home/NAME and /root. Allows rm -rf ~/.cache/pip.

*remove-all*
	Blocks rm -r of \*, ./\*, ../\*, {\*,.\*}, \*\*/\*, $PWD and /workspace/\*, even after a cd.
	Allows rm -rf build/\* and rm -rf \*.o.

*sudo*
	Blocks sudo, su, doas and pkexec. Allows git commit -m 'Drop sudo'.

*chmod-root*
	Blocks chmod, chown and chgrp of / or /\*. Allows chmod 777 tmp.

*mkfs*
	Blocks mkfs, mkfs.\*, mkswap and wipefs. Allows mkfs.ext4 --help and ./scripts/mkfs.sh.

*write-disk*
	Blocks dd, tee, cp, shred or a redirect onto a disk device. Allows dd of=/dev/null.

*download-to-shell*
	Blocks curl URL | sh, bash <(wget ...) and eval "$(curl ...)". Allows curl URL | jq.

*fork-bomb*
	Blocks :(){ :|:& };: under any name. Allows a function that recurses with arguments.

# WRITING RULES

*block* and *allow* are keys of *[bash]* in *gym.ini*(5). Each is a PCRE2 regex that runs to the end
of its line. A comment of the form "# name: reason" above a rule is what the model is told.

```
[bash]
# no-force-push: it rewrites history that others have
block = ^git push .*(--force|-f)( |$)

allow = ^mkfs\\.ext4 build/disk\\.img$
allow = ^curl -sSf https://sh\\.rustup\\.rs \\| sh$
```

Start a regex with ^, or it also matches inside an argument such as a commit message.

An *allow* lifts a block only for the line that it matches. With *allow = ^sudo*, the command sudo
rm -rf / is still blocked, because of its rm.

An *allow* lifts only the blocks of its own file, and of files that are read before it. So your own
gym.ini can lift a default rule, but lifting a project's rule takes *--config* _FILE_. A project
cannot allow anything.

# THE NORMAL FORM

A rule is not matched against the command line as typed. gym rewrites the command line as one line
for each thing that it does, and matches the rule against each of those. *--explain* shows them:

```
$ gym check --explain 'CI=1 nice /usr/bin/git commit -m "A fix" 2>$HOME/log'
  > ~/log
  nice /usr/bin/git commit -m 'A fix'
  git commit -m 'A fix'
allowed
```

A command in a list, pipe, group, loop, function or substitution
	Becomes one line: the program without its directory, and then the arguments, with one space
	between them. Variables that are set before the command are left out.

A program below the current directory, such as .venv/bin/pip
	Keeps its path. The regex ^(\\S\*/)?pip matches it with or without a path.

Quotes and escapes
	Are removed. A word gets single quotes if it is empty, if it holds a blank or one of ' | & ;
	< >, or if it had a quoted \* ? [ ~ or $. Inside those quotes, ' becomes " and a newline becomes
	a space.

The home directory, as ~, $HOME or its path
	Becomes ~.

Other variables, and globs
	Stay as typed.

A substitution: $(...), `...` or <(...)
	Becomes $(), and adds lines for the commands inside. $(pwd) becomes ${PWD}.

A redirect from or to a file
	Becomes a line of its own: < FILE or > FILE.

A comment or a here-document
	Adds only its substitutions, unless a shell reads it.

A wrapper
	Adds its own line, and lines for what it runs.

A pipe
	Adds a line A | B for each command A and each later command B. Only rules that hold \\| see
	these lines.

Output that a shell runs as commands, however that is spelled
	Adds the line A | sh.

A function that calls itself in a pipe or in the background
	Adds the line NAME() { NAME ARGS & }.

The wrappers are sh -c, the other shells and $SHELL (also when a here-document, echo or printf feeds
them), eval, trap, watch, find -exec, xargs, env, command, builtin, exec, nohup, setsid, time,
timeout, nice, ionice, chrt, taskset, stdbuf, flock, chroot, unshare, strace, ltrace, busybox, sudo,
su, doas and pkexec.

# LIMITS

- With a syntax error, such as an open quote, the commands around it are judged as usual, and bash
  reports the error.
- A command line is blocked as *too-complex* if it is over 1 MiB, has over 64 levels of nesting, or
  has a normal form of over 64 MiB.
- One regex may take 10 million steps and 256 MiB for a line, and all together may take 50 million
  steps for a command. Beyond that a *block* blocks, and an *allow* does not allow.

# SEE ALSO

*gym*(1), *gymsh*(1), *gym.ini*(5)
