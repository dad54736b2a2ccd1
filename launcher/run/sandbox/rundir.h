/*
 * The temporary folder of a run outside process mode: $TMPDIR/gym-UID/HASH. Its path is the same
 * for every run of a session, because tools remember absolute paths.
 *
 * gym and init both hold its lock, and whichever is left removes it. If both were killed, the next
 * gym command does.
 */
#pragma once

#include "session/session.h"

/* Holds the run directory's path in the command's environment, which marks its processes. */
#define RUNDIR_VARIABLE "GYM_STAGE"

struct rundir {
    char *dir;
    int fd; /* locked, or -1 */
};

/* Absolute and without symlinks, for the caller to free. It need not exist. */
char *rundir_locate(const struct session *session);
/* Makes an empty run directory. Logs its failures. rundir_remove() follows in any case. */
int rundir_create(const struct session *session, struct rundir *rundir);
/* Kills the processes that bear its mark, and removes its container. */
void rundir_end_processes(const struct rundir *rundir);
/* Detaches all that is mounted in it. Returns whether nothing is left. */
bool rundir_unmount(const struct rundir *rundir);
/*
 * Unmounts it, saves what belongs in the session (kept_rundir.h), and deletes it. If either fails,
 * the run directory stays, with a warning, and this returns false.
 */
bool rundir_remove(struct rundir *rundir);
/*
 * Clears away this user's abandoned run directories, with their processes and mounts, or waits for
 * the init that is doing so. Call it before any session is looked at: they may hold its lock.
 */
void rundir_sweep(void);
