/* All that a command has started, found through /proc, for the modes without a PID namespace. */
#pragma once

/* Makes orphans fall to this process, so that they stay its descendants. Logs its failures. */
int become_subreaper(void);
/* Signals every descendant. Returns how many there were that it may signal. */
unsigned proc_tree_signal(int signal);
/* Kills and reaps them all. */
void proc_tree_kill(void);
/* For those whose adopter was killed: kills the processes that began with this NAME=VALUE. */
void proc_tree_kill_marked(const char *entry);
