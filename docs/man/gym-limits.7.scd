gym-limits(7)

# NAME

gym-limits - the quotas of a session, and the limits on a command and on what gym reads

# QUOTAS

The quotas bound what you would review, and leave room for builds. A file is *ignored* if it lies in
a .git directory, or if the ignore rules of the real project match it and git does not track it.
Rules that the session wrote count only once they are merged. A project without git can have
a .gitignore too.

*--max-file-size*, or *max_file_size* (10 MiB)
	The size of a new file, or the growth of a project file. It spares ignored files, and those that
	match a *large* pattern. The error is EFBIG.

*--max-disk*, or *max_disk_usage* (500 MiB)
	The sizes of all written files and symlinks. The error is EDQUOT. By default, ignored files are
	counted apart, toward an *allowance* of 20 GiB, or half the free disk if that is less. A value
	that you set, in a file or by a flag, bounds them all together.

*--max-files*, or *max_files* (1,000,000)
	The names of written files, and the directories that the session made. The error is EDQUOT.

Checkpoints count toward none of these. *gym-history*(7) has their budget.

The call that would cross a limit fails, and is logged with its path and the limit. The summary at
exit then prints the *gym limit* command that doubles the quota. *df* in the view shows the quota,
with the allowance added. A session remembers the quotas that were given by flag or by *gym limit*.

- A file is charged at its apparent size, holes included, until its last descriptor is closed.
- Writing to a project file, or linking to it, copies it and charges all of it. Reading, renaming,
  deleting, *chmod* and *touch* charge nothing.
- A rename or a link that gives an ignored, written file a name that is not ignored is checked like
  writing it there. No quota refuses any other rename.
- Tools such as *ar* and *sed -i* write beside their output first. So the size of a temporary file
  is checked only when it gets another name. That is a file made as by *mkstemp*(3), or with O_EXCL
  and ".tmp" in its name.
- The first write to an SQLite database or its log copies the database with all its side files. From
  then on, the view shows none of the project's versions of them.
- *fallocate*(2) with FALLOC_FL_KEEP_SIZE is checked as if the file grew, and reserves nothing past
  the file's end.
- A file can be over a limit, if the limit was lowered or the file was moved out of a *large*
  directory. It can then be rewritten and shrunk, but cannot grow.
- The write-back of a mapped page is never refused, because its writer can no longer be told. If the
  copy that it causes passes a limit, that is logged as an overshoot, and further growth fails.
- If you append to a project file just as it is copied, your bytes are copied too, even past a
  limit.

The sandbox's home directory and the git directory of a linked work tree are counted separately,
each toward an allowance or the *max_disk_usage* that you set; see *gym-sandbox*(7). So is
opencode's history; see *gym-opencode*(7).

# MEMORY AND PROCESSES

These bound a command with all that it starts, in every mode. A command that joins has limits of its
own. gymfs and the proxy are outside them, so the session outlives a runaway. gym says at exit which
limit was reached. 0 means no limit.

*--max-memory*, or *max_memory* (75% of the machine's)
	Past it, the largest process is killed. Files in the sandbox's /tmp and /dev/shm count, and each
	of those directories may take half of the limit.

*--max-processes*, or *max_processes* (4096)
	Each thread counts as one. If the limit is passed, or stays reached for a second, gym kills the
	process that started most of them, with all beneath it. If their parents have exited, it kills
	the orphans that run the most common program.

*gym doctor* names the method that keeps them:

A cgroup
	The kernel keeps both limits exactly, and allows no swap. That takes cgroup version 2, and a
	cgroup above gym's own that is yours, as in a desktop's terminal. Over SSH, start gym with
	*systemd-run --user --scope*. gym stays in a cgroup that limits its memory or CPU, and polls. In
	docker mode the engine makes the cgroup.

Polling
	gym adds up the processes in /proc, once in 10 ms to 1 s, and the more often the nearer a limit
	is. So a limit can be passed for a moment, and memory that no process maps, such as a full pipe,
	is not seen. In process mode RLIMIT_NPROC also refuses an ordinary user more tasks, from Linux
	5.14 on. It binds the session's first command, and counts the tasks of those that join too.

# THE SESSION'S OWN FILES

These are not charged to the quotas, but each has a bound.

The journal
	Takes at most about 800 bytes for each written name and each project path touched. It is
	compacted when it has grown to twice that plus 4 MiB. It keeps 1 MiB in reserve, so that on a
	full disk some 10,000 project files can still be deleted or renamed, and written files after
	that.

Merge bases
	One for each changed project file that is text of up to 16 MiB, except for untracked files in
	*large* directories. Together they take no more than *--max-disk*. Your edit of a file without a
	base is still found, as a conflict.

The record of reads
	Takes about 70 bytes for each version of a project file that the session has read. Text of up to
	1 MiB that git lacks is kept too, 64 MiB in all, as a base in case you edit it.

Backups
	A copy of each renamed file that git lacks, outside *large* directories. Together they take no
	more than *--max-disk*. A file over 1 MiB is copied at the next review or stop.

The log
	Takes at most 12 MiB.

Undo
	Keeps the files of the last ten merges; see *gym-merge*(7).

# WHAT GYM READS

gym reads what a sandbox, a cloned repository or a damaged disk has written, so each kind of input
has limits. They are well above real use.

The journal
	16 GiB, and 255 bytes for a name. A larger one is refused unread. A journal never gets there by
	itself: past 8 GiB a change fails with ENOSPC, unless it deletes a written file.

A settings file
	1 MiB, 10,000 settings, and 250 nested groups in a regex. More is an error that names the file.
	A comment is cut at 1 KiB.

A pattern
	128 names between slashes. More is an error in the settings, and matches nothing in
	a .gitignore.

The ignore rules for one directory, with those from above
	4 MiB, 200,000 lines and slashes, and 128 files. The file that passes a limit is skipped with a
	warning, so it ignores nothing. A file below the first 2,048 levels is not read. Within these
	limits, the time to judge a path grows with the rules and with the path's depth.

A command line
	See *gym-rules*(7).

A request to the proxy
	A head of 64 KiB, or else the status is 431. A host name of 253 bytes, or else the status
	is 403. A body is not held in memory. An answer with a longer head passes unchanged.

A message to or from an editor
	See *gym-acp*(7).

A message on the daemon's control socket
	1 GiB, because a merge sends all its paths in one. Beyond that the connection is closed.

git's index
	A path of 32 KiB, and 64 extensions. Beyond that the index counts as damaged from there on. For
	the project's own index, gym then asks git.

git's refs, logs and pack indexes in a session
	64 MiB a file. A larger one is not read, and counts as work that the project lacks. The tables
	of a reftable may unpack to 256 MiB together.

A git config or reflog from which credentials are removed
	256 MiB. A larger one cannot be opened in the view.

opencode's config, and a login from the sandbox
	64 MiB for the config, 1 MiB for a login, and 16 KiB for a token. A larger one is not used.

session.json
	16 MiB. A session with a larger one is refused. Settings that would make it so large are not
	stored.

JSON in a control message, opencode's config, a login or session.json may nest 2,048 levels deep.

# SEE ALSO

*gym*(1), *gymfs*(1), *gym.ini*(5), *gym-network*(7)
