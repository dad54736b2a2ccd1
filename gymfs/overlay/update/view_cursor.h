/*
 * Looks up many paths of the view, and each directory that neighbours share only once. So sorted
 * paths cost no more in a deep tree than in a flat one. No directory may be removed meanwhile.
 */
#pragma once

#include "overlay/node.h"

/* Set `overlay`, and leave the rest as zeros. */
struct view_cursor {
    struct overlay *overlay;
    struct node_vec nodes; /* referenced: one for each of the first names of `path` */
    char *path;
};

#define AUTO_VIEW_CURSOR AUTO(view_cursor_clear)

/* Like view_walk(), for a path other than the root. The node lasts until the next call. */
int view_cursor_find(struct view_cursor *cursor, const char *path, struct node **node);
void view_cursor_clear(struct view_cursor *cursor);
