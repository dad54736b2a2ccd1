/*
 * The temporary folder of a run outside process mode: $TMPDIR/gym-UID/HASH. Its path is the same
 * for every run of a session, because tools remember absolute paths.
 *
 * gym and init both hold its lock, and whichever is left removes it. If both were killed, the next
 * gym command does.
 */
#pragma once

#include "session/session.h"

/* Holds the stage's path in the command's environment, which marks its processes. */
#define STAGE_VARIABLE "GYM_STAGE"

struct stage {
    char *dir;
    int fd; /* locked, or -1 */
};

/* Absolute and without symlinks, for the caller to free. It need not exist. */
char *stage_locate(const struct session *session);
/* Makes an empty stage. Logs its failures. stage_remove() follows in any case. */
int stage_create(const struct session *session, struct stage *stage);
/* Kills the processes that bear its mark, and removes its container. */
void stage_end_processes(const struct stage *stage);
/* Detaches all that is mounted in it. Returns whether nothing is left. */
bool stage_unmount(const struct stage *stage);
/*
 * Unmounts it, saves what belongs in the session (kept_rundir.h), and deletes it. If either fails,
 * the stage stays, with a warning, and this returns false.
 */
bool stage_remove(struct stage *stage);
/*
 * Clears away this user's abandoned stages, with their processes and mounts, or waits for the init
 * that is doing so. Call it before any session is looked at: they may hold its lock.
 */
void stage_sweep(void);
