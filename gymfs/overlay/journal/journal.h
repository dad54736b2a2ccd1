/*
 * What the journal says, and how a change gets into it. session/journal_file.h has its bytes.
 *
 * The journal is a list of records, each of which states a fact about one lower path, node or
 * dentry. A transaction gathers records, writes them as one frame, and only then applies them to
 * memory. A replay applies the very same records, so it cannot end up in another state.
 *
 * A transaction takes at most one step in upper/, and that step is a single system call:
 *
 *     r = txn_prepare(&txn, dir, name);
 *     if (r < 0)
 *         return r;
 *     return txn_complete(&txn, checked(unlinkat(...)));
 *
 * txn_prepare() writes the records as an *intent*. If the daemon dies before its next frame, the
 * replay checks `name` to see whether the step was taken. Either answer is right, since the caller
 * was never told.
 */
#pragma once

#include "overlay/node.h"

/* txn.c */

struct txn {
    struct overlay *overlay;
    struct buf records;
    enum reserve_level reserve;
};

#define AUTO_TXN AUTO(txn_release)
void txn_release(struct txn *txn);

/* Sets the lower path's mask. NULL unmasks. */
void txn_mask(struct txn *txn, struct lower *lower, const struct mask *mask);
/* Returns the id of the node that the transaction will create. */
uint64_t txn_new_node(struct txn *txn, mode_t type, struct lower *origin,
                      const struct attrs *attrs);
/* Replaces a recorded node's origin and attributes. */
void txn_update(struct txn *txn, const struct node *node, struct lower *origin,
                const struct attrs *attrs);
/* Gives the name to the node with this id. An id of 0 removes the name. */
void txn_name(struct txn *txn, const struct node *dir, const char *name, uint64_t id);

/* -ENOSPC if the journal would refuse the transaction. */
int txn_check_room(struct txn *txn);
/* Writes and applies a transaction that has no step in upper/. */
int txn_commit(struct txn *txn);
/* Applies a transaction that the view does not show, and leaves it to be written with the next. */
void txn_queue(struct txn *txn);
/* Writes the intent. The step must make `name` in upper/ appear, vanish or become another file. */
int txn_prepare(struct txn *txn, struct node *dir, const char *name);
/* Applies or cancels the intent, according to `step`, the system call's result. Returns `step`. */
int txn_complete(struct txn *txn, int step);
/*
 * Call before changing upper/ outside a transaction. Such a change could mislead a replay about the
 * last intent, or show it a directory whose record was only queued.
 */
int txn_flush(struct overlay *overlay);
/* Commits a transaction that only sets the mask. */
int mask_store(struct overlay *overlay, struct lower *lower, const struct mask *mask,
               enum reserve_level reserve);
/* Gives the lower path an id, which keeps it in memory, and names its merge base and backup. */
void lower_assign_id(struct overlay *overlay, struct lower *lower);

/* record.c */

/* Appends a record that gives a lower path its id. */
void encode_lower(struct buf *out, const struct lower *lower);
/* Appends a record that masks a lower path, or with NULL unmasks it. */
void encode_mask(struct buf *out, const struct lower *lower, const struct mask *mask);
/* Appends a record that creates a node, or replaces its origin and attributes. */
void encode_node(struct buf *out, uint64_t id, mode_t type, const struct lower *origin,
                 const struct attrs *attrs);
/* Appends a record that sets a dentry, or with an id of 0 removes it. */
void encode_name(struct buf *out, const struct node *dir, const char *name, uint64_t id);
/* Applies the records of one frame. -EUCLEAN if they make no sense. */
int records_apply(struct overlay *overlay, const char *bytes, size_t length);

/* An intent's step has been taken if `name` in upper/ is no longer the file `ino`. */
struct intent_check {
    uint64_t dir;
    uint64_t ino; /* 0: the name did not exist */
    char name[256];
};

void intent_check_encode(struct buf *out, const struct node *dir, const char *name, uint64_t ino);
/* Returns how many bytes the check took up, or -EUCLEAN. */
int intent_check_decode(const char *bytes, size_t length, struct intent_check *check);

/* replay.c: builds the lower paths and the nodes from the journal. Logs its failures. */
int overlay_replay(struct overlay *overlay);
/* repair.c: finds out what is in upper/. Where that contradicts the journal, the files win. */
int overlay_scan_upper(struct overlay *overlay);
/* compact.c: rewrites the journal, with the times that only memory had. Not during a request. */
void overlay_compact(struct overlay *overlay);
