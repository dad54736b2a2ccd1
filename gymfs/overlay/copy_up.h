/*
 * Gives a file of the project contents of its own. The copy is made in work/, out of sight, and one
 * rename publishes it: until then, and after a kill or a failure, the view shows the old contents.
 *
 * It comes in three steps so that the slow one can run on another thread. The node may be renamed,
 * changed or removed meanwhile; only the last step decides where the copy goes.
 */
#pragma once

#include "lib/vec.h"
#include "overlay/journal/journal.h"
#include "overlay/node.h"

struct copy_up {
    struct node *node;
    struct stat original;
    off_t length;      /* counted in the overlay's usage from the first step on */
    bool durable;      /* whether the second step syncs it */
    bool forgoes_base; /* for a copy that is made to keep the bytes, not to change them */
    int from;
    int to;
    int result;
    char staged[24];
};

/* Takes no more than the first `most` bytes, for a file that is about to be truncated. */
int copy_up_begin(struct overlay *overlay, struct node *node, off_t most, struct copy_up *copy);
/* Touches nothing but `copy`. */
void copy_up_run(struct copy_up *copy);
int copy_up_finish(struct overlay *overlay, struct copy_up *copy);

/* All three steps, for the whole file. For many files there is copy_batch.h. */
int copy_up_now(struct overlay *overlay, struct node *node);

/*
 * Many copy-ups for the price of one wait for the disk. No copy is published before its bytes are
 * synced, or a power cut could leave an empty file in place of the project's.
 */

/* Copies a held node's contents into work/. The view stays as it is, and no base is kept. */
int copy_batch_add(struct overlay *overlay, struct node *node);
/*
 * Syncs and publishes all that was added. Call it before the next request is served, even after
 * a failure. -ESTALE if all that went wrong is that the host removed an original.
 */
int copy_batch_publish(struct overlay *overlay);

/* The first steps of every change: they make the session hold what is about to be changed. */

/* Makes a plain node, and the directories above it, held. The view shows no difference. */
int node_record(struct overlay *overlay, struct node *node);
/* Adds a mask of the node's origin to the change, unless it has one or is missing. */
int txn_mask_origin(struct txn *txn, struct node *node);
/* Replaces the attributes of a node that is held or gone. */
int node_store(struct overlay *overlay, struct node *node, const struct attrs *attrs);

/* These two go around any change of a directory's names. */
int dir_begin_change(struct overlay *overlay, struct node *dir);
void dir_end_change(struct overlay *overlay, struct node *dir);
/* Gives a held directory its counterpart in upper/, if it has none yet. */
int copy_up_dir(struct overlay *overlay, struct node *dir);

/*
 * The tree of written files. They all belong to the daemon's user, who can always read and write
 * them and who never gets a set-id file: where the view shows otherwise, that is in the journal.
 */

static inline mode_t upper_mode(mode_t mode)
{
    return (mode & ACCESSPERMS) | (S_ISDIR(mode) ? S_IRWXU : S_IRUSR | S_IWUSR);
}

/* Adds to `attrs` whatever a file in upper/ cannot carry of this mode and owner. */
void upper_attr_overrides(const struct overlay *overlay, const struct stat *wanted,
                          struct attrs *attrs);

/*
 * For a node that is in upper/. The descriptor stays the overlay's, and is good until some hundred
 * others have been used. It is O_PATH for all but regular files.
 */
int upper_fd(struct overlay *overlay, struct node *node);
/* The inode number of `name` in the directory's counterpart, or 0 if there is none. */
int upper_ino(struct overlay *overlay, struct node *dir, const char *name, uint64_t *ino);
/* Makes a file of any type, and returns a descriptor as upper_fd() would, for the caller. */
int upper_make(int dir_fd, const char *name, const struct stat *wanted, const char *target);
