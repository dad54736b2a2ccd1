/*
 * The run directory is the temporary directory of a run that has no mount namespace to keep its
 * mounts in: $TMPDIR/gym-UID/HASH. Its path is the same for every run of a session, because tools
 * remember absolute paths.
 *
 * gym and init both hold its lock, and whichever is left removes it. If both were killed, the next
 * gym command does.
 */
#pragma once

#include "run/backend/backend.h"
#include "run/spec/spec.h"

/* Holds the run directory's path in the command's environment, which marks its processes. */
#define RUNDIR_VARIABLE "GYM_STAGE"
/* Without a root of its own, a command finds mounts at their targets beneath this subdirectory. */
#define RUNDIR_ROOT "root"

struct rundir {
    char *dir;
    int fd; /* locked, or -1 */
};

/* The run directory's real path, for the caller to free. It need not exist. */
char *rundir_locate(const struct sandbox_spec *spec);
/* The absolute `path` as it lies beneath RUNDIR_ROOT, for the caller to free. */
char *rundir_root_path(const struct sandbox_spec *spec, const char *path);
/* Makes an empty run directory. Logs its failures. rundir_remove() follows in any case. */
int rundir_create(const struct sandbox_spec *spec, struct rundir *rundir);
/* Makes a mount's text, or an empty directory, at its target beneath the subdirectory `top`. */
int rundir_make_entry(const struct rundir *rundir, const char *top, const struct mount *mount);
/*
 * Mounts the spec's mount `number` at `path`, with mount(2) if that is allowed and else through
 * fusermount3, and sends its descriptor to gym over `channel`. Logs its failures.
 */
int rundir_mount_view(const struct sandbox *sandbox, size_t number, const char *path,
                      bool allow_other, int channel);

/* Kills the processes that bear the run directory's mark, and what else its backend has started. */
void rundir_end_processes(const struct rundir *rundir);
/* Detaches all that is mounted in the run directory. Returns whether nothing is left. */
bool rundir_unmount(const struct rundir *rundir);
/*
 * Unmounts the run directory, saves what belongs in the session, and deletes it. If either step
 * fails, the run directory stays, with a warning, and this returns false.
 */
bool rundir_remove(struct rundir *rundir);
/* Removes this user's run directories in `temporary`, which may be NULL, whose runs were killed. */
void rundirs_remove_abandoned(const char *temporary);
