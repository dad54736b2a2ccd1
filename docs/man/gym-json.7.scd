gym-json(7)

# NAME

gym-json - the JSON output and the log events of gym and gymfs

# DESCRIPTION

Times are Unix seconds, and sizes are bytes. If a text is not UTF-8, its exact bytes are also given
under its key plus *\_base64*, as in *path_base64*.

# GYM STATUS

*gym status --json* prints one session object:

```
{
  "name": "fix-login",
  "project": "/home/me/app",
  "dir": "/home/me/.local/state/gym/sessions/fix-login",
  "created": 1798200000,
  "running": false,
  "available": true,
  "spent": false,
  "usage": {"bytes": 8192, "max_bytes": 524288000,
            "ignored_bytes": 4096, "max_ignored_bytes": 21474836480,
            "files": 2, "max_files": 1000000},
  "commits": [{"git_dir": ".git", "ref": "refs/heads/fix",
               "id": "3f786850e387550fdab836ed7e6dc881de23001b"}],
  "store_files": [{"path": ".git/hooks/pre-commit", "hook_or_config": true}],
  "outside": [{"path": "/home/me/notes.md",
               "stored": "/home/me/.local/state/gym/sessions/..."}],
  "changes": [
    {"path": "src/a.c", "kind": "modified", "group": "source",
     "conflict": true, "reason": "changed in the project too"},
    {"path": "src/c.c", "kind": "renamed", "from": "src/b.c",
     "group": "source", "conflict": false}
  ]
}
```

*name*, *project*, *dir*, *created*
	The session's name, its project, its own directory, and when it began.

*usage*
	What the session has written, and its quotas. *ignored_bytes* is the part of *bytes* that counts
	toward *max_ignored_bytes* and not toward *max_bytes*. Both are absent if *max_disk_usage* is
	set.
	*gymfs status* has *ignored_bytes* only while *bytes* is above *max_bytes*.

*prompt*
	The prompt or command that the session began with, if it has one.

*running*, *available*, *spent*
	Whether a command is using the session, whether it can be reviewed, and whether nothing but
	ignored files is left to take from it.

*pinned*
	Present, and true, if the session is pinned; see *gym-git*(7).

*branch_changed*
	Present if the project is on another branch or commit than when the session began. Its *from*
	and *to* each have the branch's *ref* and the commit's *id*, where there is one.

*usage*
	What the quotas count, and their limits.

*commits*
	The work in git that only the session has; see *gym-review*(7).

*store_files*
	Other files that the session wrote in .git, or in the store of another version control system.

*outside*
	What was written outside the project. *stored* is where it lies as plain files.

*changes*
	One object for each change. Ignored files are listed one by one.

A change has these keys:

*path*, *from*
	The path in the project, and for a rename the old path.

*kind*
	*added*, *modified*, *deleted*, *renamed*, *mode* or *type*.

*group*
	*source*, *sensitive* or *ignored*.

*conflict*, *reason*
	Whether the change is a conflict, and if so why, in the words of *gym-merge*(7).

*moved_to*
	Present if you have renamed the file or its directory: the path that a merge writes.

*cut_short*
	Present, and true, if a full quota or disk has cut the file short.

# GYM LIST AND GYM RESTORE

*gym list --json* prints an array of session objects, without *changes*. *gym restore --json* prints
one such object, for the session that now holds the work.

In a list, *title* is the first line of the conversation's title, or else of the first prompt or
command, up to 200 bytes. It is absent if there is none. The sandbox may have written it.

If *available* is false, the object has no *usage*, *commits*, *store_files* or *outside*. If the
session's session.json cannot be read, it has only *name*, *dir*, *available* and *spent*.

With *--all*, each entry of the trash is a session object in which *available* is false, and which
has one more key:

```
"trash": {"kind": "session", "dir": "/home/me/.local/state/gym/trash/...",
          "time": 1798200000, "expires": 1798804800,
          "changes": 2, "bytes": 1069056}
```

*kind* is *session*, *changes*, *displaced* or *home*. The plain listing calls these *discarded*,
*discarded-paths*, *displaced* and *home-only*; see *gym-review*(7).

# GYM UPDATE

*gym update --json* prints one object. It has *name*, *project*, *branch_changed*, *commits* and
*store_files* as above, and these arrays. If either of the last two has an item, gym exits with 1.

*updated*, *marked*
	The files that got your edits, and all that have conflict markers now. Each has a *path*.

*busy*
	The files that one side kept writing, and that are as they were. Each has a *path*.

*conflicts*
	The changes whose conflict markers cannot show.

# GYM MERGE

*gym merge --json* prints one object, also when conflicts stop it. It has *name*, *project*,
*branch_changed*, *commits* and *store_files* as above, *dry_run*, and these arrays of changes:

*merged*
	What went into the project. A file that got conflict markers has *markers*, which is true.

*dropped*
	What *--prefer host* has dropped.

*held_back*
	What stays in the session, as sensitive, ignored or cut short.

*conflicts*
	If there is any, nothing was merged or dropped, and gym exits with 1.

# GYM BRANCH

*gym branch --json* prints one object. It has *name*, *project* and *branch_changed* as above,
*commits* and *store_files* for what stays in the session, and these arrays:

*branches*
	Each has its name in *branch*, the path of its *repository* in the project, and a *state*:
	*moved*, *up_to_date* or *refused*. *id* is its commit, unless it was refused. *old_id* is where
	it was, unless it is new.

*sensitive*, *rewritten*
	Each has a *path*: one that is sensitive, or one where your uncommitted work was taken out of
	the agent's commits.

*left_out*
	Each has a *path* and a *reason*: *inseparable* from your own edits, *filtered*, *unreadable*,
	*cut_short*, or a *work_tree* that gets no branch.

# GYM TRY

*gym try --json* prints an array, with one object for each attempt:

*number*, *name*, *merge*
	Its number from 1, its session, and the command that merges it.

*agent*, *model*
	Present if *--agent* or *-m* was given.

*passed*
	Whether the run, and the check if there is one, have exited with 0.

*run*, *check*
	Each is null if it did not start. Otherwise it has the exit *status*, its time in *ms*, the path
	of its *output*, and *stopped*, which is true if a signal to *gym try* has ended it.

*files*, *added*, *removed*
	The files and lines that *gym diff --stat* counts. They are absent if the attempt did not start,
	or cannot be reviewed.

# GYM HISTORY

*gym history --json* prints an array, with one object for each checkpoint, the oldest first:

*number*, *time*, *label*
	The label is there only if it has one.

*prompt*, *command*
	What the agent was working on, and what was running, while the changes were made. Either may be
	absent.

*files*, *added*, *removed*
	The files and lines that have changed since the checkpoint before, apart from ignored ones.

*ignored_files*, *git*
	How many ignored files have changed, and whether anything in .git has.

# GYM LOG

*gym log --json* prints an array of objects. Each has *time*, *event*, and the keys that follow the
event's name here.

*start*: command, mode
	A run began.

*rewind*: command
	You rewound the session.

*join*: command, mode
	A command joined the running session.

*exit*: status, ms
	A run or a joined command ended, after that many milliseconds.

*command*: command, status, ms
	The agent ran a command through *gymsh*(1). One that is still running, or was killed together
	with gymsh, has no *status* or *ms*.

*blocked*: command, rule, reason
	A rule refused a command.

*timeout*: command, ms
	A command was ended for taking too long.

*host*: host, port
	A run reached this host for the first time.

*host_refused*: host, port, reason, preset
	A run was refused this host. *preset* is there if one would allow it.

*preview*: port, url
	The agent asked for a preview of this port of the sandbox, and gym opened one.

*request*: host, port, method, path, status, reason
	A request went to a host that has a credential. *reason* is there if gym itself gave the answer.

*hidden*: path, reason
	The view left something out. The reason is *secret*, *ignored* or *credentials*.

*quota*: path, limit, max
	A quota refused a call.

*overshoot*: path, limit, max
	The write-back of a mapped page passed a quota.

*project_gone*: path
	The project's directory was moved or removed.

*project_replaced*: path
	Another directory took the project's place, and the view shows that one.

*remote_made*, *remote_deleted*, *remote_expired*, *remote_kept*: cloud, name, id
	What became of a sandbox in a cloud. *name* is gym's for it, and *id* the cloud's.

*sync_failed*: reason
	*--sync* could not commit.

*prompt*: text, conversation, dir
	The agent got a prompt. *text* is its first line, up to 80 bytes. Only an editor's prompt has
	the other two.

*title*: text
	opencode has given its conversation this title.

*acp_refused*: method, reason
	A message from the agent was kept from the editor. A run logs the first 1000.

*gap*
	Events were dropped here.

The log's first 8 MiB always stay, so that a flood of events cannot erase them. Beyond those, the
latest 2 to 4 MiB are kept.

The log is written on the host, and the sandbox cannot reach it. But a process in the sandbox can
keep commands out of the log by not using *gymsh*, and can report commands that it never ran.

# GYMFS STATUS

*gymfs status --json* prints one object. *requests* counts the kernel's requests by kind.
*refusals*, *overshoots* and *hidden* hold log events.

```
{
  "name": "app-1f0c9a3e",
  "project": "/home/me/app",
  "dir": "/home/me/.local/state/gym/sessions/app-1f0c9a3e",
  "mountpoint": "/mnt/gym",
  "pid": 4242,
  "usage": {"bytes": 8192, "max_bytes": 524288000, "files": 3,
            "max_ignored_bytes": 21474836480,
            "max_files": 1000000, "max_file_size": 10485760},
  "requests": {"total": 212, "lookup": 80, "getattr": 31},
  "refusals": [{"time": 1798200000, "event": "quota", "path": "dump.sql",
                "limit": "max_file_size", "max": 10485760}],
  "overshoots": [],
  "hidden": []
}
```

# SEE ALSO

*gym*(1), *gymfs*(1), *gym-review*(7)
