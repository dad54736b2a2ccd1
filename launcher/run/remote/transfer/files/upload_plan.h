/*
 * The shell commands that put an unpacked upload into place. They first compare each path with the
 * listing, and end with STATUS_CHANGED, having done nothing, if a remote process has changed one.
 */
#pragma once

#include "run/remote/transfer/transfer.h"

/* Where an upload's files lie in its archive. */
#define STAGED_FILES "new"

struct plan_step {
    struct record *record;
    struct path_version version; /* what the path is to have */
    struct stat_data view;       /* as agreed.view */
    bool is_staged;              /* the archive has it */
    bool is_touched;             /* it gets the remote time, in place of its own */
};

DEFINE_VEC(plan_step_vec, struct plan_step);

/*
 * `staging` is where the archive is unpacked, in the project.
 * Appends the script, and the lines that it compares with the file "expected" of the archive. Once
 * that has passed, it prints the `describe` line of a touched file, or else an empty line.
 */
void plan_write(struct transfer *transfer, const char *staging, const struct plan_step_vec *steps,
                struct buf *script, struct buf *expected);
