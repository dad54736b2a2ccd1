gym-git(7)

# NAME

gym-git - how an agent's commits reach your repository

# DESCRIPTION

*gym merge* takes files. The agent's commits stay in the session until *gym branch* brings them to
your repository, or *--sync* does so all along.

Both write objects, those of Git LFS too, and branches under gym/ with their reflogs. Your work
tree, your index, your other refs and the session stay as they are. *gym branch* exits with 1 if a
branch could not be written.

Both name the sensitive paths that any commit on the branches touches, because a checkout does not
hold those back as a merge does. A directory that is shaped like a bare repository is named only if
the view or the project has it.

# BRANCHES

*gym/*_NAME_
	The commits of the session's HEAD, whether it is on a branch, detached or unborn. One more
	commit holds its uncommitted changes.

*gym/*_NAME_*-*_BRANCH_
	Another branch of the session, if it has commits that your branches lack.

*gym/*_NAME_*-stash-*_ID_
	A stash, or the autostash of an unfinished rebase or merge. *git stash apply* takes it.

*gym/*_NAME_*-left-*_ID_
	Commits that HEAD left on no branch, as by a reset, a checkout or an unfinished rebase.

*gym/*_NAME_*-tag-*_TAG_
	Commits that only a tag leads to. gym makes no tag, since *git push --tags* would publish it. It
	brings the tag's object, and prints the *git tag* command.

Work in a submodule or a nested repository of yours goes to the same branches in that repository.
gym's commit points a submodule at its gym/_NAME_.

Some work does not reach a branch:

- Uncommitted files in a linked work tree inside the project, or in a submodule that you have not
  checked out. gym names their directory, and *gym merge* takes them.
- The commits of a repository that only the session has. Its files count as plain files.
- Fetched refs, notes, commits that an amend or a rebase replaced, and the other work in .git that
  *gym-review*(7) lists.

*gym branch* names the refs that stay behind, and they keep the session from being spent. So do the
session's files, until the project holds the same, by *gym merge* or by *git merge gym/*_NAME_.

A commit counts as brought as long as a ref of yours leads to it. If you delete its branch, even
after a squash or a cherry-pick, *gym status* lists the commit again, and *gym branch* brings it
again. *gym discard* ends that.

# GYM'S OWN COMMIT

This commit has what the session has changed and not merged, as *git add -A* would take it. *-m*
gives its message. Its author is your *user.name* and *user.email*, or else gym <gym@localhost>. It
is not signed, and no hook runs. With *--only-dir*, everything outside that directory is as your
HEAD has it.

- Hidden files are never added, changed or deleted. Nor is a file added that the agent made under a
  hidden name.
- Files that the project's or the view's rules ignore are left out, unless the session's HEAD has
  them.
- Files that a full quota or disk has cut short are left out, and named.
- A file that Git LFS tracks is committed as a pointer, and its bytes go to your LFS store. Changed
  files that have another filter of yours, or a *working-tree-encoding*, are left out and named.
  *gym merge* takes them.
- Line endings are converted as the project's attributes and *core.autocrlf* say.

# YOUR UNCOMMITTED WORK

The view shows your uncommitted work, but gym keeps it off the branches, so that a push does not
publish it. For a file that you have edited, added or deleted:

- If the session left it alone, the branch has it as you last committed it, or not at all.
- If the session edited other lines of it, the branch has the session's edits alone.
- If the session edited your lines or those next to them, or edited a binary, LFS or untracked file
  of yours, the file is left out and named. *gym merge* takes it. Or commit your part, and run gym
  again.

That also holds for the agent's own commits, which take your files along after a *git add -A*. Such
a commit, and those after it, come as copies without your work, and gym names the files. A copy
keeps the author, date and message, but has a new id and no signature. All other commits keep their
ids.

refs/gym/originals/_ID_ keeps each original, and refs/gym/copies/_ID_ keeps its copy, so these
commits still count as brought if you delete their branch. Only *git push --mirror* sends those
refs. If you had asked the agent to commit your work, merge the original.

gym recognizes your work by the project's files, and by the copies that the session keeps of what it
read. It keeps no copy of a symlink, or of a binary, large or staged file. So if the agent commits
such a file of yours, and you remove it from the project before gym has seen the commit, the file
stays in that commit.

# RUNNING GYM BRANCH AGAIN

The branches follow the session, even through an amend, a rebase or a reset, and gym's commit
replaces its previous one. Earlier tips are in the branch's reflog. If nothing has changed, nothing
moves. Commands that bring the same session take turns.

gym leaves a branch where it is in three cases, and still moves the others:

The move would drop a commit that gym did not put there for this session
	Rename the branch, as in *git branch -m gym/NAME mine*, and run gym again.

The branch is checked out or being rebased, in any work tree
	Run *git switch --detach* there, or finish the rebase.

You have a branch named gym, so no branch under gym/ can exist
	Rename that branch.

gym recognizes its own commits by the branch's reflog. Once that has expired, they count as yours. A
commit that you added stays yours, even if the agent builds on it.

# COMMITTING ALL ALONG

Every command that starts a sandbox takes *--sync*. gym then commits the view to gym/_NAME_ two to
three seconds after writes stop, once a minute if they never stop, and at exit. An idle session
makes no commit.

```
gym --sync -n fix-login
git log --first-parent -p HEAD..gym/fix-login   # in another terminal
git worktree add --detach ../look gym/fix-login # to build, test or bisect
```

- These commits are never rewritten. Each has the previous one as its first parent, and the agent's
  new commits come in as a second parent. *gym branch* then adds to them too, and so does *--sync*
  in a later session of the same name.
- Stashes, tags and abandoned commits come at exit. The summary then names the branches and their
  sensitive paths.
- Look at the branch in a detached work tree. While the branch is checked out it cannot move, and it
  catches up afterwards. A checkout in the project itself changes what the agent sees.
- If you delete the branch, the next commit makes it again, without the earlier ones.
- *--sync* is refused at the start in the mode *none*, without a repository, if the branch could not
  move, or if git cannot be confined.
- A commit that fails is tried again, and is logged as *sync_failed*. gym says so at exit, and
  leaves the exit status alone.
- The session is kept in spite of *--discard* if the last commit fails, if a changed file was left
  out and named, or if commits or a work tree's files stay behind. Ignored files, and new files
  under hidden names, are discarded with the session.

Ctrl-C stops gym's git. When a *--sync* run ends you may have to press it twice: once for the commit
in progress, and once for the final one.

# GIT IN THE VIEW

At a session's first write in a git directory, which even *git status* makes, gymfs copies HEAD, the
index, the refs and their logs together, under the quota. Otherwise the session's index would go
with a HEAD that follows yours, and the agent's next commit would revert your commits. From then on:

- Your new commits appear in the view as uncommitted edits.
- Your repository's objects still show. The session takes its own copy of what you had only staged,
  and of each object that its git writes again, as long as half of its quota stays free. To make git
  write them, the view refuses to set the time of one of your packs to now.
- *git gc* in the project is safe, unless it prunes commits that you have rewritten or dropped and
  that the session still builds on. That takes *--prune=now* with an expired reflog.

Your own git's \*.lock files never show in the view. git's automatic maintenance never runs on your
repository there, since a repack would copy your history into the session. *git maintenance run* is
skipped too, but *git gc* works.

If the project is on another branch or commit than when the session began, *gym status*, *gym merge*
and the summary at exit say so.

# PINNED SESSIONS

A view follows the project. If you switch branches meanwhile, the agent sees that as uncommitted
edits, and its next commit may take them along. With *--pin*, the view stays as the project was when
the session began, whether it runs or is stopped:

- Files keep their bytes, modes and times, and git keeps its HEAD, index, refs and stashes. That
  holds in submodules and linked work trees too.
- What git ignored then stays live. Any other name that you add later never shows.
- Committed files are not copied. They are read from the project, and from git or the store of Git
  LFS once you change them.
- What no commit holds is saved in the session at the start: your uncommitted edits, untracked files,
  and files that another filter has changed. No filter is run.
- Some untracked entries stay live instead: hidden files, nested repositories, dependency
  directories, files over 1 MiB, and all beyond 16 MiB or 10,000 entries.

A review lists only what the session changed, and a merge combines that with the project as it is
now. The view then shows the merged files as the merge left them, and *gym undo* takes that back.
*gym branch* builds on the commit that the session began on.

The session has hard links to your repository's objects, so *git gc* takes none of them from it. That
needs both on one file system. Without the links, a file whose pinned version git has pruned follows
the project again, with a warning. The session's changes still merge.

A session that began without *--pin* is pinned by the first run that has it.

# TRUST

git never runs on a session's .git, so no filter, hook or other command that is set there runs on
the host. gym reads the refs itself, be they files or a reftable. *gym status*, *list*, *merge* and
*gc* never open a session's objects. *gym branch* and *--sync* bring them in four steps:

. gym offers the session's loose objects, packs and pack indexes to a temporary repository in
  *TMPDIR*, whose config it has written itself. It offers only regular files. Alternates, symlinks,
  FIFOs, commit-graphs and replacement refs have no effect.
. A confined git reads them, and makes gym's commit and one pack. It has the namespaces and the
  system call filter of process mode, and no terminal. It sees the system's programs, the session's
  objects and yours, all read-only, and writes only the temporary repository.
. Your git hashes each object of that pack again and checks it with fsck, as in a fetch from a
  stranger. After one bad object, that repository gets no object and no branch.
. Your git moves the branches. A pack's index can pass one object off as another, so your own
  repository decides whether a move keeps your commits and the earlier ones of *--sync*, and which
  paths are sensitive.

gym hashes each LFS object again too, and refuses one that is not what its name says.

The confined git is the first on PATH that belongs to the system, as in /usr or /nix/store. Each of
its commands is killed after an hour of processor time, and then no branch moves. Its memory and its
room in *TMPDIR* are not limited. It needs no view, so it works on a stopped session too.

## Without user namespaces

Where git cannot be confined, gym says why, and does not go on by itself.

- *gym merge* works as usual. So does *gym branch* for a session that has written no object.
- *gym branch* fails for any other session, and the commits stay in the session.
- *gym branch --unconfined* lets your git read the objects on the host. The other guards hold. That
  is safe for a session that only your own programs wrote, as under *gymfs mount*. For one that a
  sandbox wrote, it trusts git's parsers with those files.
- *--sync* in directory mode runs unconfined, since that command can reach the machine anyway.
- *--sync* in docker mode is refused at the start.

# LIMITS

- gym fetches nothing. In a partial clone, a commit that needs a missing object is refused.
- Once *git gc* in the session has packed a commit, gym cannot tell it from one of yours. It then
  counts as brought as long as your repository has it at all, even on no branch.
- The confined git has no privileges, even for root. Another user's repository must let it read the
  objects.
- Objects that the session borrows from outside the project's repository are not followed.

# SEE ALSO

*gym*(1), *gym-review*(7), *gym-sandbox*(7), *git*(1)
