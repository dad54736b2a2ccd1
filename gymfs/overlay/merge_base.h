/*
 * What the overlay notes for a later review: merge bases, and marks on how a file came about.
 *
 * A *merge base* is the bytes that a project file had when the session changed or replaced it. With
 * it, review can tell the session's edits from the user's. Without it review still sees a conflict,
 * from the mask's stat data, so no operation fails for want of a base.
 *
 * Bases live in bases/, and do not count against the quota. There is at most one for each lower
 * path, only for text that may be source code, and in all no more than the limit on disk usage.
 */
#pragma once

#include "lib/stat_data.h"
#include "overlay/overlay.h"

enum {
    MAX_BASE_SIZE = 16 << 20
};

/* How the view's file at a masked path came about. These numbers are stored. */
enum remake {
    REMAKE_NONE,     /* the project's file was changed, or another was renamed over it */
    REMAKE_CHECKOUT, /* it was deleted and created again, perhaps by a git checkout */
    REMAKE_PLAIN, /* it was deleted and created again by no checkout, or the checkout was undone */
    REMAKE_REFUSED, /* it was deleted, and there was no room for the new one */
};

struct lower_vec;

/* Appends the lower paths whose base cannot be read, or has the wrong checksum. */
void merge_bases_find_lost(struct overlay *overlay, struct lower_vec *lost);
/* Call when a written file is read: it may have markers, or `git stash pop` may have written it. */
void merge_base_note_read(struct overlay *overlay, struct node *file);

/*
 * A program that is refused room has usually emptied or deleted its file first. Nobody meant what
 * is left, so it is marked as *cut short*, and review withholds it. Pass the result of each write
 * and of each creation through these functions, which return it.
 */
int cut_short_note_write(struct overlay *overlay, struct node *file, int result);
int cut_short_note_create(struct overlay *overlay, const struct node *dir, const char *name,
                          int result);
/* Sets or clears the mark. A truncation clears it, since that is how a rewrite begins or ends. */
void cut_short_set(struct overlay *overlay, struct node *file, bool is_cut_short);
