/*
 * The files of a quarantine. Its scratch folder holds two repositories whose config, refs and
 * alternates gym has written:
 *
 *   theirs.git   the object files that the session wrote, and nothing else of its .git
 *   bench.git    those and the destination's, and the commits that gym makes
 *   lent/N       what is too large to copy: the destination's objects, and the session's packs
 *
 * N is a descriptor, since a running sandbox could put a symlink at a pack's path. A tool sandbox
 * has the same three in its root, and can write only bench.git.
 */
#pragma once

#include "lib/tmpdir.h"
#include "review/export/dest_repo.h"

#define SESSION_GIT "theirs.git"
#define WORK_GIT "bench.git"

enum {
    MAX_ALTERNATES = 200 /* packs beyond these are copied */
};

struct quarantine_objects {
    struct tmpdir scratch;
    int alternates[MAX_ALTERNATES];
    size_t alternates_count;
    bool has_session_objects;
};

/* Fills `store`, which starts as all zeros. Logs its failures. */
int quarantine_objects_gather(const struct dest_repo *dest, const struct git_files *files,
                              struct quarantine_objects *store);
/* Opens a tool sandbox for git that shows it. Logs its failures, but for -EAGAIN: a pack has just
 * gone. */
int quarantine_objects_confine(const struct quarantine_objects *store,
                               const struct session *session, struct tool_sandbox *sandbox);
void quarantine_objects_remove(struct quarantine_objects *store);
