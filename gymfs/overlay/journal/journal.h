#pragma once

#include "overlay/node.h"

/*
 * What the journal says. Each record states a fact about one id. The running daemon changes its
 * memory by applying the very records that it has written, so a replay cannot end up elsewhere.
 */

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

/*
 * One atomic change of a session: gather records, then write them, and only then apply them.
 *
 * A change takes at most one step in upper/, and that step is a single system call:
 *
 *     r = txn_prepare(&txn, dir, name);
 *     if (r == 0)
 *         r = txn_complete(&txn, checked(unlinkat(...)));
 *
 * If the daemon dies in between, the next load looks at `name` to see whether the step was taken.
 * Either answer is right, since the caller was never told.
 */

struct txn {
    struct overlay *overlay;
    struct buf records;
    enum reserve_level claim;
};

#define AUTO_TXN AUTO(txn_release)
void txn_release(struct txn *txn);

/* NULL unmasks. */
void txn_mask(struct txn *txn, struct lower *lower, const struct mask *mask);
/* Returns the id of the node that the change will create. */
uint64_t txn_new_node(struct txn *txn, mode_t type, struct lower *origin,
                      const struct attrs *attrs);
void txn_update(struct txn *txn, const struct node *node, struct lower *origin,
                const struct attrs *attrs);
/* An id of 0 removes the name. */
void txn_name(struct txn *txn, const struct node *dir, const char *name, uint64_t id);

/* -ENOSPC if the journal would refuse the change. */
int txn_check_room(struct txn *txn);
/* For a change with no step in upper/. */
int txn_commit(struct txn *txn);
/* For a change that the view does not show: applies it now, and writes it with the next one. */
void txn_queue(struct txn *txn);
/* The step must make `name` in upper/ appear, vanish or become another file. */
int txn_prepare(struct txn *txn, struct node *dir, const char *name);
/* Returns `step`, the result of that system call. */
int txn_complete(struct txn *txn, int step);

/*
 * Call before changing upper/ outside a txn, which could mislead a load about the last intent, or
 * show it a directory whose record was only queued.
 */
int txn_flush(struct overlay *overlay);
/* Gives the lower path an id, which also names its merge base. */
void lower_assign_id(struct overlay *overlay, struct lower *lower);

/* The steps of overlay_open(), and their counterpart. */

/* Builds both trees from the journal. Logs its failures. */
int overlay_replay(struct overlay *overlay);
/* Finds out what is in upper/. Where that contradicts the journal, the written files win. */
int overlay_scan_upper(struct overlay *overlay);
/* While no request is served: seals the journal, with the times that only memory had. */
void overlay_compact(struct overlay *overlay);
