/*
 * `gym update`, the reverse of a merge: the project's later edits are merged into the files that
 * the session has changed, with markers where they clash, and the project's version becomes their
 * base. A file that the project has renamed gets the new name, unless the session is pinned.
 * Nothing is written to the project.
 */
#pragma once

#include "review/changes/select.h"

/* What there is to bring into one file. */
struct incoming {
    struct change *change;
    const struct change *contested; /* the end of the change at which the project has its version */
    const char *path;               /* in the view, afterwards */
    bool is_unchanged;              /* the session has only rewritten it, and gives it up */
};

DEFINE_VEC(incoming_vec, struct incoming);

/*
 * Selects changes, and appends those for which the project has something. The other selected ones
 * keep their conflicts. A file that still has markers gets no more. The caller frees the items.
 */
void incoming_find(struct review *review, const struct change_filter *filter,
                   struct incoming_vec *files);
/*
 * Changes the session, one file at a time. A file that either side has written since the review is
 * left as it is, and another review finds it again. Needs the review locks. Logs its failures.
 */
int incoming_apply(const struct review *review, const struct incoming_vec *files);
