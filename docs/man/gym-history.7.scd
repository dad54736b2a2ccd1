gym-history(7)

# NAME

gym-history - checkpoints of a session, and how to rewind or fork it

# DESCRIPTION

A _checkpoint_ holds all that a session has changed at one moment: ignored files and the session's
git state too, with or without a repository. Checkpoints are numbered from 1, and 0 is the start.
Wherever a command takes a _CHECKPOINT_, give its number or its label.

The project is no part of a checkpoint. Where the session had changed nothing, a checkpoint shows
the project as it is now, so your own edits are never rewound. HOME, /tmp and running programs are
no part of it either, nor is what a program has changed in a mapped file and not yet synced.

# WHEN ONE IS TAKEN

gym takes a checkpoint at each of these moments, if anything has changed since the last:

- before each prompt of an agent, and before and after each of its commands;
- before and after each *gym run*, *gym shell*, *gym merge*, *gym undo*, *gym update*, *gym
  discard* and *gym rewind*;
- when writes have paused for 2 seconds.

A new time on a file is no change. *gym checkpoint* takes one when you say, and with *-m* _LABEL_
even if nothing has changed. If several have one label, it means the newest.

# READING THE HISTORY

*gym history* has a row for each checkpoint. It shows what has changed since the row before, and the
command (*$*) that was running then, or else the prompt (*>*) that the agent was working on:

```
   3  2027-01-05 10:12:09  2 files +14 -3             > Fix the login
   4  2027-01-05 10:12:31  412 ignored                $ npm install
   5  2027-01-05 10:12:40  9 files +0 -310, git       $ git rm -r tests
```

So to take back what a row did, rewind to the row before it. *gym diff --from 4 --to 5* shows that
row's changes, and *gym cat --at 4* _PATH_ prints a file as it was.

# REWINDING

*gym rewind* _CHECKPOINT_ makes the session's files as they were then. With paths, it rewinds only
those, and a .git that they take in is rewound whole. A rewind is a checkpoint like any other, and
removes none: it prints the command that takes it back.

- It works while the session runs. Watchers get their events, and a directory that stays remains a
  program's working directory. A program that has a rewound file open keeps the file that it had,
  so restart a server whose database you rewind.
- Files that come back get the present time, so that builds see them. Only a whole rewind leaves
  ignored and binary files their old times, or old build output would look newer than its source.
- The agent is told, in the output of its next command. Its conversation is not rewound.
- What you have merged since then belongs to the project, and stays. Run *gym undo* first to rewind
  that too. After an undo, the checkpoints since the merge have its files again.
- A lock file that git held at the checkpoint does not come back.

# FORKING

*gym fork* _NEW_ makes a session with the files and git state of this one, as they are now or were
*--at* a checkpoint. It also gets the settings, the pin, HOME and the conversations, so *gym resume*
_NEW_ goes on where the agent was. A conversation comes whole; after *--at*, the agent is told that
the files are earlier ones.

A fork copies what the session holds, and nothing of the project. Its history starts anew.

# THE BUDGET

A checkpoint copies nothing. It takes room only once a file that it holds is overwritten or removed.
That room does not count toward the quotas. It has a budget of its own: *--max-history*, by default
10 GiB, and never more than a quarter of the free disk.

Over the budget, on a full disk, or beyond 10,000 checkpoints, the oldest go first. No write fails
for their sake. Those with a label always stay, and so does the one that takes back the last rewind.
If those fill the budget, the others get half of it on top.

The last two checkpoints stay too while the disk has room, if need be without their largest files.
A file that is larger than the budget is not kept. Name paths to rewind the rest, as in *gym rewind
4 ':!.venv'*.

*gym discard* puts the history in the trash with its session, less dependency and build directories,
and less the oldest checkpoints if it is over 64 MiB. So does a run that ends with no changes, if it
had some on the way.

# AFTER A CRASH

A kill or a power cut in a rewind or a fork leaves the old state or the new one. A checkpoint with a
label is synced to the disk. The others are as safe as files that nobody has synced. If a checkpoint
has lost a file, a rewind that needs that file is refused, and names it.

# SEE ALSO

*gym*(1), *gym-review*(7), *gym-limits*(7), *gym-json*(7)
