/*
 * What the journal says. Each record states a fact about one id. The running daemon changes its
 * memory by applying the very records that it has written, so a replay cannot end up elsewhere.
 */
#pragma once

#include "overlay/node.h"

/* A path of the project gets its id. */
void record_lower(struct buf *out, const struct lower *lower);
/* NULL unmasks. */
void record_mask(struct buf *out, const struct lower *lower, const struct mask *mask);
/* Creates the node, or replaces its origin and attributes. */
void record_node(struct buf *out, uint64_t id, mode_t type, const struct lower *origin,
                 const struct attrs *attrs);
/* An id of 0 removes the name. */
void record_name(struct buf *out, const struct node *dir, const char *name, uint64_t id);

/* The records of one frame. -EUCLEAN if they make no sense. */
int records_apply(struct overlay *overlay, const char *bytes, size_t length);

/* The step that an intent announces has happened if `name` in upper/ is no longer file `ino`. */
struct intent_check {
    uint64_t dir;
    uint64_t ino; /* 0: the name did not exist */
    char name[256];
};

void intent_check_encode(struct buf *out, const struct node *dir, const char *name, uint64_t ino);
/* Returns how many bytes it took up, or -EUCLEAN. */
int intent_check_decode(const char *bytes, size_t length, struct intent_check *intent_check);
