gym-merge(7)

# NAME

gym-merge - how gym merge combines changes with your edits, and how gym undo takes them back

# WHAT IS MERGED

*gym merge* takes the source group of *gym-review*(7), or the part of it under the paths that you
give. It always names what it holds back. What it does not take stays in the session.

- A file that a full quota or disk has emptied or cut short is marked. It is held back until it is
  written again, or until you give its exact path.
- An SQLite database and its -wal, -shm and -journal files count as one. They are in the database's
  group, are merged together, and are in conflict together. Rows that only your -wal file has count
  as your uncommitted work.
- Choosing paths never loses content. One end of a rename brings the other. A file that replaces a
  directory waits until everything in that directory may go.
- A directory that is deleted, or renamed file by file, stays if it holds something that the session
  did not delete, such as a hidden file. The merge names what stays, and the view shows the
  directory again.
- A file that the session rewrote with its old bytes, as *git stash; git stash pop* does, is not a
  change. But the view stops following your edits of it. A merge of a stopped session releases such
  files. In a running session, use *gym discard* _PATH_.

With every option, a hidden file is never overwritten or removed, and nothing is written through a
symlink.

# WHEN BOTH SIDES CHANGED A FILE

A text file is merged line by line against its _base_, the project's version that the session's text
derives from. As in git, two edits clash if they overlap or touch, unless they have the same result.
If the session renamed the file, your edit follows it, even if the session edited it too.

The mode is merged separately. It clashes if the two sides gave it different new values, or if you
added a set-id bit.

Merging by lines needs the *git* program, but no repository. No git config, attribute or merge
driver affects it. These files are not merged by lines, so a change on both sides is a conflict:

- Binary files, symlinks, and files over 16 MiB
- Files without a base: untracked files under the *large* patterns, and any file that git lacks once
  the bases add up to the session's disk limit
- A file that the session renamed and then edited, if you changed it between those two steps
- A file that the session moved over another one. Your edit stays under the old name.

# WHEN THE SESSION RENAMED A DIRECTORY

A merge renames the directory as *mv* would, and then it has the session's changes inside. All else
goes along, and keeps its times: ignored files, hidden files, and files that you have added. The
session's own changes to ignored files stay in the session, as always.

That needs the merge to take the whole directory, and the rename to change nothing but names.
Otherwise each file is merged by itself, and those that the merge does not take stay under the old
name. So it goes file by file if:

- a change in the directory is left out, is held back other than as ignored, or is given up for the
  project's side;
- a file that the session does not know would become sensitive, be less hidden or ignored, or meet a
  file of the session's. A nested repository counts as such;
- an ignored file would no longer be ignored, as when the session's .gitignore is not merged;
- either name is in a nested repository or submodule, and an ignored or hidden file would go along;
- the session has deleted an ignored file in it, and that deletion is not merged;
- a directory in it is read-only or another user's, or the session has changed its mode;
- the session has deleted or renamed the directory above it, or is pinned;
- the new name exists in the project, or is on another mount.

*gym undo* renames the directory back, with what you have since edited or added in it. If the old
name exists again, an added file could not go along by the rule above, or a hidden file would be
uncovered, the undo goes file by file. Files that the session does not know then stay under the new
name. If you have deleted or renamed the directory, a file that only went along comes back unless
git has it or it is under the *large* patterns. gym names those.

# WHEN YOU RENAMED A FILE

A merge follows your renames, as git's does. *gym status* shows where each such change will go.

- The session's edit of a file goes to that file's new name, and merges with your edits there.
- A file that the session added goes to where most files of its directory have moved, if nothing but
  ignored files is left of that directory.
- If the session deleted the file, or gave it another name than you did, that is a conflict.

A file counts as renamed if it is the very file that you moved, as with *mv* or *git mv*. If it was
ever committed, so does a new file that git finds at least half the same. With over 1,000 new or
removed files, that file must have kept its last name. Ignored files and databases do not follow,
nor does a change whose new path the session has touched too.

# SETTLING CONFLICTS IN THE SESSION

*gym update* merges the other way: your edits go into the session's files, and your version becomes
their base. A file that you renamed gets its new name in the view, unless that is pinned. Where
lines clash, the file gets the markers of *--markers*, and is in conflict until they are gone. Such
a file gets no further update meanwhile. A conflict that markers cannot show, as in a binary or a
deleted file, stays as it is.

Each file is replaced in one step, as an editor saves it, so a kill leaves it updated or as it was.
In a running session, gym waits until a file has not been written for a moment. An update is never
refused because of the quota. It has a checkpoint before it, so *gym rewind* takes it back. The
agent is told of it with its next command.

# YOUR OWN WORK

A merge removes nothing of yours, unless the session saw it and changed that very thing. It never
deletes work that no commit has, or resets it to git's version, without asking.

To find the base, gym notes which version of each file the session has read, and which files the
session's git has checked out. That has these results:

You write a line, and the agent reads it and improves it
	The merge takes the improvement.

You edit a file that the agent has read, and it writes the whole file from its old copy
	The merge has both edits. If the agent had read the file again in between, as a search does, it
	is a conflict.

You commit or pull, and the agent runs *git checkout* or *git stash* and goes on editing
	The merge has both edits, as git's own merge would.

You change a file's mode, and the agent's git writes the file anew
	The merge keeps your mode.

You have uncommitted work, and the agent resets it, deletes it or overwrites it unread
	The merge reports a conflict. If you had asked for that, use *--prefer session*. If you stash or
	commit your edits instead, the agent's edits of a file that it has reset merge with what you
	then have.

What the session's own merges wrote does not count as your work, so the agent is free to take it
back.

Without a repository, and for files that git ignores, your work is what you changed or moved into
place after the session began. An ignored file may be overwritten unread, as builds do.

# CONFLICTS

With any conflict, *gym merge* writes nothing. It lists the conflicts, and the commands that settle
them. *gym status* shows them beforehand. Each has one of these reasons:

*changed in the project too*
	Both sides changed the same lines, the mode, or something that is not merged by lines. Or the
	session deleted what you edited. *--prefer session* takes the session's side.

*added to the project too*
	Both sides made the path. *--prefer session* takes the session's side.

*gone from the project*
	You deleted what the session edited. *--prefer session* makes it again.

*renamed in the project, and deleted or renamed in the session*
	*--prefer session* deletes the file under your new name.

*still has conflict markers*
	*gym update* put them there. *--prefer* takes that side of each, and *--markers* merges them.

*would undo an edit made in the project*
	The session deletes or resets your own work. *--prefer session* undoes that edit, and keeps your
	later edits of other lines.

*may undo an edit made in the project, behind a git filter*
	The session may have reset your work, but only running the filter could tell. *--prefer session*
	takes the session's side.

*would overwrite work in the project that the session never read*
	The session wrote the whole file without looking at yours. *--prefer session* takes the
	session's side.

*the project's database has changed too, or is open*
	You wrote to the database or a side file, or a program has it locked. *--prefer session* takes
	the session's files, and removes your other side files. Close the database first.

*its original is gone from the project*
	The session renamed something, or changed its mode, and you have since moved or removed it.
	*--prefer session* makes it again if it is a directory, or if the session has a backup. Restore
	any other file from git first.

*a parent is no longer a directory in the project*
	A file or a symlink has taken the place of a directory above the path. *--prefer session* has no
	effect.

*the project's directory holds other files*
	The session puts a file in place of a directory that holds more than the session deleted.
	*--prefer session* has no effect.

*the project has a hidden file of this name*
	The session made or changed a path that the view hides. *--prefer session* has no effect.

*cannot be read in the project*
	You lack the permission to read it. *--prefer* has no effect, for either side.

## Settling them

You can give paths to use an option for some files only, or to merge the other files first.

*--prefer host*
	In a file that is merged by lines, the clashing lines stay yours, and the session's other lines
	are merged. Any other entry stays as you have it. The session drops the changes that lost.

*--prefer session*
	The clashing lines, or the whole entry, become the session's. This never replaces a directory
	that has files of yours, and never deletes an entry of another type than the one that the
	session deleted.

*--markers*
	Clashing lines are written between "<<<<<<< project", "=======" and ">>>>>>> session", and gym
	names the files. Every difference is marked if there is no base, as when both sides added the
	file, or if the session undid an edit of yours. A file that is not text on both sides, or whose
	mode clashes, is still a conflict.

# HUNK BY HUNK

*gym merge -p* shows each change and asks. A mode change, an addition, a deletion, a rename, a
binary file and a symlink are one question each. Answers are lines of standard input, so they can
come from a pipe.

*y*, *n*
	Merge this hunk; leave it in the session.

*a*, *d*
	Merge, or leave, this hunk and the later hunks of the file.

*q*
	Merge what you have accepted so far, and leave the rest. The end of the input means the same.

*j*, *k*, *J*, *K*
	Go to the next or the previous undecided hunk. The capitals include decided hunks.

*g*, */*
	Go to a hunk by its number, or by an extended regex.

*s*
	Split the hunk at its unchanged lines.

*e*
	Edit the hunk, or a new file, in your editor.

*?*
	Print help.

Nothing is written until the last answer, so Ctrl-C merges nothing. What you accept becomes the
file's new base, and a later merge takes the rest. After *e*, the session still has its own version
of those lines, as a change to yours. *gym discard* _PATH_ drops it.

gym points out a hunk that clashes with an edit of yours. Accepting it is a conflict, unless you
gave *--prefer* or *--markers*.

The session, your editor and other merges may go on while you think. Text is merged as it was shown,
combined with your edits up to that moment, and the session's later writes stay as changes. Anything
else that the session has changed again is left out, with a warning.

# HOW FILES ARE WRITTEN

A merge or an undo happens completely or not at all. gym writes every file under a temporary name
that starts with .gym-, checks the project once more, and then renames the files into place. After
that the session's copies stop counting against its quota. A long merge or undo shows a progress
bar on a terminal.

- If a step fails, the disk fills or you press Ctrl-C, the earlier steps are taken back, and the
  session keeps all its changes.
- If gym is killed or the power fails, the next gym command, in any directory, finishes the merge or
  takes it back, and says which. Edits that you make in the meantime stay.
- A replaced file keeps its ACL and extended attributes, and its owner where you may set that. Other
  hard links to it are untouched.
- Merged files get the time of the merge, so that a build sees them as new. Ignored files keep
  their own, so that a build also sees which of its results are out of date. Holes are kept. Hard
  links that were made in the view become separate files.
- A read-only directory of yours is made writable for the moment, unless you made it read-only
  during the session.

Your merges into one project take turns. A command that has to wait, for a merge or for a suspended
daemon, names the process that it waits for. Ctrl-C or TERM ends the wait. The start and the end of
a run wait only for a command that is working on their own session.

You can merge while the session runs. The view shows no temporary name, and open descriptors keep
working. The view changes only if the merge brings your edits into a file, or a deleted directory
stays for your files. A file that the session writes or deletes during the merge stays a change. If
the file is gone before the merge has opened it, nothing is merged, and you merge again.

# UNDO

*gym undo* brings back the entries that a merge replaced or deleted, with their contents, mode,
owner, ACL, extended attributes and modification time. Since that time is the old one, a build may
need *touch* or a clean start. Directories that were there all along keep their new time.

The session gets its changes back, against the same bases. After a merge by lines, *--prefer* or
*--markers*, each side has its own version again, so a conflict is a conflict again. A change that
the merge found already in place, as from another session, comes back too. If the session has worked
on a path since the merge, that work stays. An undo is never refused because of the quota, and can
leave the session above it.

An undo names the files and writes nothing if, since the merge, you have:

- edited or deleted a file that the merge changed, or changed that file's mode;
- edited a file that the merge added;
- made a new file in place of one that the merge deleted;
- hidden a file that the merge changed or added. Start the session with *--show* for that file
  first.

An undo goes ahead if you have:

- put a path back as it was, as *git checkout* and *git clean* do. The session gets that change
  again.
- edited a file of which the merge changed only the mode. The mode goes back, and your edit stays.
- written the same bytes again, as *git stash; git stash pop* does. But a file over 1 MiB, or one
  with holes, counts as edited once its modification time has changed.
- put other files in a directory that the merge added. That directory stays, and gym says so.
- committed the merge. The commit stays, so git shows the undo as uncommitted changes.

## What is kept for it

A session keeps what its last ten merges replaced or deleted, and its own copy of each file that
they brought. That is outside its quota, and goes to the trash with the session. What an older merge
replaced goes to the trash by itself.

If the session is on the project's file system, the old files are moved, which costs nothing and
keeps their hard links. Otherwise they are copied, and only root can keep another user as their
owner. If that copy fails, the merge fails.

After *gym merge --no-undo*, no earlier merge of that session can be undone either. It puts the old
files in the trash, and goes on with a warning if it cannot.

# SEE ALSO

*gym*(1), *gym-review*(7), *gym-git*(7)
