gym-review(7)

# NAME

gym-review - a session's changes, their groups, the review screen, the patch and the trash

# CHANGES

gym compares three versions of each path that the session has touched: the view's, the project's as
it is now, and the _base_. The base is the project's version that the session started from; see
*gym-merge*(7). A _change_ is a path where the view differs from both others, in contents, type or
mode.

The kind of a change is *added*, *modified*, *deleted*, *renamed*, *mode* or *type*. A directory is
listed only if it is empty, or if its mode or type has changed.

These are not changes:

- Your own edits in the project, and whatever the project already holds
- A file that was only touched, or rewritten with the same bytes
- The store of a version control system: .git, .jj, .hg, .sl, .svn, .bzr, .pijul, \_darcs,
  \_MTN, .got, .plastic and Fossil's databases, in any spelling that some file system takes for it,
  such as .GIT, ".git." or GIT~1
- Sockets and devices
- opencode's housekeeping: the $schema line in opencode.json, and the .gitignore and plugin package
  that it installs in .opencode/

## Renames

A moved file is a rename, however much it was edited in place. A moved directory is a rename of each
file in it. A file that was saved by renaming another over it is *modified*.

A deleted and an added file of the same group are a rename too, if they hold the same bytes, or hold
text and share about half of their distinct lines. That does not apply to empty files or to the
ignored group. Text is judged by a sample of its first 256 KiB, and only while each side has at most
400 unpaired files.

# GROUPS

*source*
	Every change that is in no other group. *gym merge* takes these by default.

*sensitive*
	What a tool on the host runs without asking. It is merged with *--sensitive*, or by its exact
	path.

*ignored*
	Untracked files that the project's or the view's git rules ignore. They are listed by top
	directory. They are merged with *--ignored*, or by a path at or inside what is ignored. They
	do not count as work: a session that has nothing else is spent.

Sensitive wins over ignored, except inside dependency directories such as node_modules/ and .venv/.

## What is sensitive

- Files that match the *sensitive* patterns of *gym.ini*(5)
- git's hooks directory and config files
- Set-id files
- Directories that are shaped like a bare repository
- Symlinks that lead out of the project, or into a store such as .git

A path is also sensitive, even in a dependency directory, if one of these leads to it or through it:

- A symlink with a sensitive name, as in .envrc -> env.sh, or a symlink inside a sensitive directory
- The hooks directory, or a symlink in it
- A git config file, or an *include* or *includeIf* in one
- A word of *hook.*_NAME_*.command* or of *core.fsmonitor* that is not a directory

gym does not read scripts, so a file that a hook merely calls is in the source group.

*gym merge* and *gym branch* look for such symlinks everywhere but in dependency directories. To
stay quick in a big project, *gym status*, *gym diff* and the summary at exit skip ignored
directories, and look only at:

- All symlinks in git's index, and in the index of each nested repository that has a change
- The first 10,000 names in each directory above a change, and beyond those the names that the
  patterns spell out
- The sensitive directories among those names, and the directories that such a symlink leads to, to
  any depth
- Up to 300 directories and 10,000 names of the rest of the project, from the top down

So a merge can hold back a file that *gym status* listed as source, and it then names that file. If
you gave the file's exact path, the merge takes it and says that it is sensitive. *gym
merge --dry-run* tells you beforehand.

# WORK IN .GIT

A merge takes files, and nothing from the store of a version control system. If the session has
written something there that the project lacks, the session is not spent, and *gym status* and *gym
merge* list that work under one of these names:

A ref, or *logs/HEAD*
	Commits and stashes, in the project's repository, a submodule or a nested repository. Also a new
	branch or tag on one of your commits. Run *gym branch*, or make that ref yourself.

*index:*_PATH_
	Staged contents that no file has any more. Check them out or commit them in *gym shell*.

*index*
	Other staging, such as *git rm --cached*. It is listed until your own index changes. Stage the
	same yourself.

*objects*
	Any other object, such as a dropped stash, or a commit that an amend or a rebase left behind.
	*git fsck --no-reflogs* in *gym shell* names them.

*lfs/objects*
	What Git LFS has stored for a commit. Run *gym branch*.

The name of a hook or config file
	The agent may have planted it, so read it first. Copy it from upper/.git in the session's
	directory.

The name of any other file, directory or store
	An unfinished rebase, a linked work tree, or .jj. Copy it from upper/ in the session's
	directory.

git's own bookkeeping is not work: a refreshed index, the logs of refs, and what git derives from
its objects. So *git status*, *git diff* and *git log* leave a session empty.

# THE SCREEN

*gym review* lists the changes by group, beside the diff of the one at the cursor. The letter before
a name is its kind: A, M, D, R, T, or P for permissions. The screen follows a running session. Long
lines wrap, and characters that are invisible or could act on a terminal are spelled out. Without a
UTF-8 locale, so is all that is not ASCII.

## Moving

*j*, *k*, *g*, *G*, and the arrows
	Move the cursor. *Enter* goes into the diff or folds a group, *Esc* goes back, and *Tab* goes
	to the next pane. *J* and *K* go from edit to edit, *]* and *[* from file to file, and Ctrl-D and
	Ctrl-U scroll the diff.

*/*, *n*, *N*
	Search the names and the diffs of the listed files for plain text. Letter case counts only if
	you type a capital.

*w*
	Ignore white space, or show it. While it is ignored, only whole files can be chosen.

*s*
	Switch to another attempt of the same *gym try*, or to another session that has changes.

Ctrl-L
	Read the session and the project anew.

## Choosing

*Space*, *d*
	Take or drop what the cursor is on: a group, a file, or in the diff the lines beside the bar.
	The same key takes the choice back. *v* selects lines, and *a* takes all source files. A choice
	for a group overrides no other. Only added and modified text files can be chosen in part.

*!*
	Take a file that is sensitive or was cut short. No other key does.

*<*, *>*, *b*
	Settle a conflict for the project's side, the session's, or both. In the diff that holds for
	the conflict at the cursor, and in the list for all of the file's. Where the sides are not two
	texts, *<* drops the session's change.

*m*
	After asking, merge what is taken, and drop what is dropped. The rest stays in the session.
	*u* runs *gym undo*. A file goes to the trash whole before any of it is dropped, as with *gym
	discard*.

A choice holds for the change as it was then. If that changes, the choice is cleared, and *m* does
nothing until you have been told. Choices end when you quit with *q*.

## History

The history pane lists the checkpoints. *,* and *.* step back and forward, and the other panes then
show what that checkpoint has changed. *R* runs *gym rewind* to it, *F* runs *gym fork* from it and
switches to the new session, and *Esc* returns to the present.

## Read marks

*r* marks a file or a group as read, and the session keeps that. A dot stands before each file that
is not read. If a file changes again it is listed as "new", and its new edits get a dot too.

## Comments

*c* writes a comment on the line at the cursor, on the selected lines, or from the list on the whole
file. On a comment it edits that, and an empty one is removed.

The session keeps the comments for the agent. Each *gym resume*, and each *gym run* with a prompt,
of that session adds them to its prompt, with their paths and lines. They are removed once such a
run ends with status 0.

*S* runs *gym resume* at once, and returns to the screen afterwards. For an agent that is still
running, *y* copies the comments to the clipboard, if the terminal supports OSC 52.

# THE PATCH

*gym diff* prints a patch against the base, with binary files, modes, symlinks and renames. No git
config or attribute affects it. A file over 16 MiB counts as binary.

A pipe gets the exact bytes. A terminal gets colour, one line for a binary file, and octal escapes
for control characters, including C1 and bidi controls. CRLF endings show there only where a file's
hunks mix them with LF.

What a patch cannot carry is named on standard error: empty directories, FIFOs, and modes other than
the executable bit. So is a file that you have changed too, if the session did not keep its base.

# THE TRASH

Work that gym drops stays in $XDG_STATE_HOME/gym/trash for 7 days. *gym list --all* shows the
entries, in one of four states, and *gym restore* brings one back.

*discarded*
	Came from *gym discard*, *--discard* or *gym gc*. It returns as the whole session, with its
	commits, conversations and merges to undo.

*discarded-paths*
	Came from *gym discard* _PATH_. It returns as changes of its session, against the same bases.

*displaced*
	Your old files, from a merge that was made with *--no-undo* or is older than its session's last
	ten. They return as changes of that session. Merging those changes puts your old files back.

*home-only*
	Came from an unnamed run that wrote nothing but dot-directories in its home. It returns as the
	session, but only if you name it with *-n*.

If a session's name or directory is taken, it returns as _NAME_-2. So does the work that a running
session was emptied of, as long as that session exists. Changes also get a session of their own if
theirs is gone, or has changed one of their paths since. A restore is never refused because of the
quota.

A dependency or build directory, such as node_modules/ or target/, is deleted at once if git ignores
all that the session changed in it. So is a directory of packages that the project did not have,
even if no rule ignores it, unless it is named vendor or deps.

*gym discard --now* keeps nothing. Without *--now*, a discard fails if the trash cannot take the
work, and the session keeps it.

Any gym command removes the entries that are 7 days old. The trash holds at most 5 GiB, and at most
a tenth of its disk. Beyond that the oldest entries go early, with a warning, but the newest never
does. *home-only* entries get only the room that the others leave. *gym gc --now* empties the trash.

# SEE ALSO

*gym*(1), *gym-merge*(7), *gym-git*(7), *gym-json*(7)
