/* Finds all that a command has started through /proc, where there is no PID namespace. */
#pragma once

/* Makes orphans fall to this process, so that they stay its descendants. Logs its failures. */
int become_subreaper(void);
/* Signals every descendant. Returns how many there were that it may signal. */
unsigned proc_tree_signal(int signal);
/* Kills and reaps every descendant. */
void proc_tree_kill(void);
/* Kills the processes that began with this NAME=VALUE, for when their subreaper was killed. */
void proc_tree_kill_marked(const char *entry);
