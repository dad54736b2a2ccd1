/* All that a command has started, found through /proc, for the modes without a PID namespace. */
#pragma once

/* Makes orphans fall to this process, so that they stay its descendants. Logs its failures. */
int kin_adopt(void);
/* Signals every descendant. Returns how many there were that it may signal. */
unsigned kin_signal(int signal);
/* Kills and reaps them all. */
void kin_end(void);
/* For those whose adopter was killed: kills the processes that began with this NAME=VALUE. */
void kin_end_marked(const char *entry);
