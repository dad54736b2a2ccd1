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
#pragma once

#include "overlay/node.h"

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
