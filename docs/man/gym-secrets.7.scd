gym-secrets(7)

# NAME

gym-secrets - which of a project's files the view hides

# HIDDEN FILES

A hidden file is not listed in the view and cannot be opened, under both *gym* and *gymfs mount*. A
file is hidden if git does not track it, and one of these keys of *[read]* in *gym.ini*(5) matches
it:

*hide*, or *--hide* _PATTERN_
	By default .env files, SSH keys, and credential files such as .npmrc. Templates such
	as .env.example are not hidden, and neither is a directory named .env.

*hide_key*
	By default \*.pem, \*.key and other usual names of keys, if they hold a private key or are
	empty.

*hide_content*
	By default any file of up to 64 KiB, outside dependency directories, that holds a private key or
	a token of a well-known shape, such as GitHub's, AWS's, Anthropic's or Slack's.

*hide_ignored*, or *--hide-ignored*
	All that git ignores. This is off by default.

*show*, or *--show* _PATTERN_, wins over all of them. A session remembers what it was told to hide,
but *--show* lasts for one start. *gym config* prints the rules in force.

A new file that you have staged but not committed counts as untracked. Without a repository, every
file does.

A secret in a tracked file or in git's history is not hidden. Neither is a secret of no known shape,
in a file that no pattern names.

# WHEN A FILE IS JUDGED

gym goes by the file's path and bytes in the real project, and by the real index and ignore rules.
So no rename, .gitignore or *git add* in the view uncovers a file. A file leaves the view as soon as
you write a token into it. It comes back when you take the token out, or commit the file.

A file is judged when it is first listed or looked up, so that no start has to wait for a search.
The summary at exit, *gym log* and *gymfs status* therefore name hidden files only in the
directories that the command, or gym's own reading ahead, has looked at.

# WRITING UNDER A HIDDEN NAME

The agent may make a file under a hidden name, and then sees its own file. A merge reports a
conflict rather than overwrite yours.

If you had no such file and merge the agent's, the agent keeps seeing its own version, and never
sees your edits of it. Its later edits can be merged until you edit the file yourself.

If the agent deletes a directory, the hidden files in it stay where they are. If it renames one, a
merge takes them along, provided that they stay hidden: see *gym-merge*(7).

# CREDENTIALS IN .GIT

The view shows a repository's config, the files that it includes, its reflogs, and its hooks and
other small files with blanks in place of these:

- The login and query of a URL, as in https://me:PASSWORD@host/ or ?private_token=...
- An entry that is named like a credential or sets one, such as http.extraHeader, openai.apikey or
  !API_KEY=... ./deploy
- Anything that matches *hide_content*

A reftable compresses its logs, so a table whose logs quote such a URL is shown without them.

*--show .git/config* shows that file as it is. A file named credentials beside the config is hidden.
A merge never overwrites an included file of which the view showed only a part.

# GIT'S COPIES OF A HIDDEN FILE

*git add* and *git stash -u* store a file's bytes, and those stay in the repository after *git
reset* or *git stash pop*. The view leaves such copies out:

A hidden file in your index
	The view has an index without it, so the agent's commits lack it.

A hidden file in a stash, even a dropped one
	The view lacks that file's blob. While that stash is in your list, the view lists none of your
	stashes.

Such a blob in a pack, after *git gc*
	The view has a copy of the pack without it.

A loose blob that no commit, stash or index leads to
	The blob is in no listing, but whoever knows its id can read it.

The copy of a pack is made in *TMPDIR*, once in each run, and takes as long as a *git repack*. To
avoid that wait, drop the stash and run *git gc --prune=now*.

That command also removes two kinds of blob that gym cannot trace, and which therefore show to
whoever lists all objects. One is the packed blob of a file that you have since unstaged. The other,
until the next *git gc*, is that of a stash which you dropped after it was packed.

# SEE ALSO

*gym*(1), *gymfs*(1), *gym.ini*(5), *gym-git*(7)
