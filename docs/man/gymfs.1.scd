gymfs(1)

# NAME

gymfs - mount a view of a project in which every change goes to a session

# SYNOPSIS

*gymfs* _COMMAND_ [_OPTIONS_] [_ARGUMENTS_]++
*gymfs* *--help* | *--version*

# DESCRIPTION

*gymfs* is the FUSE file system underneath *gym*(1). It mounts a _view_ of a project. Reads fall
through to the project, which is only ever opened for reading. Changes land in a _session_, under
quotas, where *gym diff* and *gym merge* find them. Untracked secrets, such as .env files, are left
out of the view.

Every command takes *-h* and *--help*, which prints its options and examples.

# COMMANDS

## gymfs mount PROJECT MOUNTPOINT [OPTIONS]

Creates the mount point if it is missing, returns once the view answers, and prints the session's
name. Neither the mount point nor the session may lie inside the project. A session has one daemon
at a time. A _SIZE_ is a number of bytes, or has a unit, as in 512K, 10M or 1.5GiB. A limit of 0
means no limit. The session remembers the quotas that you give; see *gym-limits*(7).

*-n*, *--name* _NAME_
	The session to create or resume. By default its name follows from _PROJECT_ and _MOUNTPOINT_, so
	the same command resumes the same session.

*--session-dir* _DIR_
	Create or resume the session in this directory, which may be on any disk.

*-f*, *--foreground*
	Do not detach. Without this option, messages go to daemon.log in the session.

*--read-only*
	Refuse all changes.

*--allow-other*
	Let other users in. Without root this needs *user_allow_other* in /etc/fuse.conf.

*--xattrs*
	Support user.\* extended attributes, up to 4 KiB a file. Each write then costs one more request.

*--max-file-size* _SIZE_
	How much one file may grow, by default 10M, unless the project ignores it. A write beyond it
	fails with EFBIG.

*--max-disk* _SIZE_, *--max-files* _N_
	The limits on the size of all written files and on their number, by default 500M and 1000000. A
	write beyond them fails with EDQUOT. By default, ignored files have a larger allowance of their
	own; see *gym-limits*(7).

*--max-history* _SIZE_
	The budget for checkpoints, by default 10G. See *gym-history*(7).

*--hide* _PATTERN_, *--show* _PATTERN_, *--hide-ignored*
	Leave these untracked files out; never leave these out; leave out all that git ignores. See
	*gym-secrets*(7).

*--config* _FILE_
	Read this settings file after all others.

## gymfs unmount MOUNTPOINT

Returns once the session is free again. The session keeps its changes. *fusermount3 -u* and *umount*
work too.

## gymfs status MOUNTPOINT [--json]

Shows usage, limits, refusals and request counts. When it returns, the view shows every edit that
was made in the project before it. *gym-json*(7) describes *--json*.

## gymfs fsck -n NAME | --name NAME | --session-dir DIR [--repair]

Verifies a stopped session, and changes nothing. With *--repair* it makes a damaged session usable
again; see REPAIR.

# EDITS IN THE PROJECT

Whatever you edit, create, rename or delete in the project shows in the view within moments. The
exception is a path of which the session has its own version: a file that it wrote, or a name that
it made or deleted.

- Programs that watch the view get inotify events for these edits, and for what *gym discard* and
  *gym undo* change. Hidden paths and the session's own versions raise none. A read-only view gets
  no events, and nor does a project on which inotify would miss edits.
- gymfs learns of edits through inotify. Where inotify would miss some, as on NFS, SMB, FUSE or
  WSL's /mnt/c, and when watches run out, gymfs looks at the project again after 50 ms. That is
  slower, but just as correct.
- inotify does not report an edit through a hard link in another place, so gymfs looks at a file
  with several names again after a second. If the file got its other name after gymfs last looked at
  it, the edit shows only after a remount.
- The project is whatever directory lies at its path. If that directory is moved or removed, gymfs
  warns, and the view stays with it. Once another is there, such as a new clone, the view shows that
  within a second, with the session's changes on top.
- If you replace a project file that is open in the view, a reader keeps the old file as far as it
  was cached or recently read, and gets ESTALE beyond that. A writer gets ESTALE at once.
- If you remove a project file that the session has only renamed or given another mode, a merge
  reports a conflict. The file leaves the view, unless it is a renamed file that git lacks, of which
  the session has a backup.
- If you remove a file that the session has only touched, or one in a directory that the session has
  renamed, it leaves the view without a conflict.

# DIFFERENCES FROM EXT4

- Hard links that are already in the project separate when one of them is first changed, as in
  overlayfs. The changed one gets a new inode number. All other inode numbers are the project's own,
  and last through copying, renaming and remounting.
- Opening a file for writing does not reach the daemon, so a refusal comes from the first write.
- The view can read only what its user can read in the project, whatever *chmod* in the view says.
- Locks exclude other processes in the same view, but not those that use the project directly.
- There are no ACLs, no O_TMPFILE and no reflinks. Reading does not change access times.

# CRASHES

If the daemon is killed, every operation that has returned is kept. The operation under way is
either whole or absent. Calls in the view then fail with "Transport endpoint is not connected". The
dead mount stays until the next *gymfs mount* or *gymfs unmount*, so that no program writes into the
bare mount point.

A power cut keeps what was synced. *fsync*(2) of a file keeps its bytes, its mode and its path, as
on ext4, and of a directory keeps its names. *sync*(1) keeps everything. FUSE does not pass
*syncfs*(2) (*sync -f*) on, and unmounting does not sync the written files. The next mount warns of
anything that was only half kept.

If a call fails with EIO, ENOSPC, EMFILE or ENOMEM, the program that writes gets that error. Its
file is wholly old or wholly new, and it can try again.

If the daemon and its child process are both killed, as with their whole cgroup, the daemon can stay
in the state D. *sudo umount -f* _MOUNTPOINT_ frees it, and so does a write to the view's abort file
in /sys/fs/fuse/connections/.

# REPAIR

A session's journal records all that is not in its written files. A session with a damaged journal,
or from a newer gym, is refused and left as it is. Its written files are still plain files in its
upper/. After *gymfs fsck --repair*:

- All written files stay at their paths. Those that the journal no longer knows count as added.
- An edited project file that the journal no longer knows is a conflict, because its base is
  unknown. Read *gym diff*, and then run *gym merge --prefer session*.
- Deletions, renames of project files and changes of mode stay if they came before the damage. None
  stays if the damage is in the compacted part of the journal, which is all of it after a clean
  stop. The project's files show in place of those that are lost.
- The damaged journal is kept as journal.damaged in the session's directory. Later repairs add
  journal.damaged.2, and so on.

# EXIT STATUS

0 on success, 1 on failure, and 2 on wrong usage.

# FILES

_$XDG_STATE_HOME/gym/sessions/NAME/_
	A session. Its upper/ holds the written files, as plain files.

# EXAMPLES

```
gymfs mount ./project /mnt/gym -n try
make -C /mnt/gym
gymfs unmount /mnt/gym
gym diff -n try
```

# SEE ALSO

*gym*(1), *gym.ini*(5), *gym-limits*(7), *gym-secrets*(7), *fusermount3*(1)
