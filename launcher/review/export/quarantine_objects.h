/*
 * The files of a workshop. Its scratch folder holds two repositories whose config, refs and
 * alternates gym has written:
 *
 *   theirs.git   the object files that the session wrote, and nothing else of its .git
 *   bench.git    those and the target's, and the commits that gym makes
 *   lent/N       what is too large to copy: the target's objects, and the session's packs
 *
 * N is a descriptor, since a running sandbox could put a symlink at a pack's path. A cell has the
 * same three in its root, and can write only bench.git.
 */
#pragma once

#include "lib/tmpdir.h"
#include "review/export/dest_repo.h"

#define THEIRS "theirs.git"
#define BENCH "bench.git"

enum {
    MOST_LENT = 200 /* packs beyond these are copied */
};

struct stock {
    struct scratch scratch;
    int lent[MOST_LENT];
    size_t lent_count;
    bool has_session_objects;
};

/* Fills `stock`, which starts as all zeros. Logs its failures. */
int stock_gather(const struct target *target, const struct git_files *files, struct stock *stock);
/* Opens a cell for git that shows it. Logs its failures, but for -EAGAIN: a pack has just gone. */
int stock_confine(const struct stock *stock, const struct session *session, struct cell *cell);
void stock_remove(struct stock *stock);
