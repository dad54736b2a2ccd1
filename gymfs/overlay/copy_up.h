/*
 * Moving a project file into the session before it is changed. *Recording* its node is enough for a
 * new name or new attributes. New contents need a *copy-up*.
 *
 * The copy is made in work/, and one rename publishes it in upper/. Until then, and after a kill or
 * a failure, the view shows the old contents. A copy-up has three steps, so that the slow one can
 * run on another thread. The node may be renamed, changed or removed meanwhile, so only the last
 * step decides where the copy goes.
 */
#pragma once

#include "overlay/node.h"

/* Records a lower-only node, and the directories above it. The view shows no difference. */
int node_record(struct overlay *overlay, struct node *node);
/* Replaces the attributes of a node that is recorded or unlinked. */
int node_store(struct overlay *overlay, struct node *node, const struct attrs *attrs);

struct copy_up {
    struct node *node;
    struct stat original;
    off_t length;    /* counts in the overlay's usage from the first step on */
    bool durable;    /* whether copy_up_run() syncs the copy */
    bool skips_base; /* the copy is made to preserve the bytes, so no merge base is needed */
    int from;
    int to;
    int result;
    char temp_name[24]; /* in work/ */
};

/* Opens both files. `max_length` limits the copy of a file that is about to be truncated. */
int copy_up_begin(struct overlay *overlay, struct node *node, off_t max_length,
                  struct copy_up *copy);
/* Copies the bytes. It touches nothing but `copy`, so any thread may run it. */
void copy_up_run(struct copy_up *copy);
/* Publishes the copy, or removes it after a failure. Must follow each successful first step. */
int copy_up_finish(struct overlay *overlay, struct copy_up *copy);
/* Takes all three steps, for the whole file. */
int copy_up_now(struct overlay *overlay, struct node *node);

/*
 * A batch makes many copy-ups with one wait for the disk. This copies a recorded node's contents
 * into work/; the view stays as it is, and no merge base is kept.
 */
int copy_batch_add(struct overlay *overlay, struct node *node);
/*
 * Syncs and publishes the batch. Call it before the next request is served, even after a failure.
 * -ESTALE if all that went wrong is that the user removed an original.
 */
int copy_batch_publish(struct overlay *overlay);

/*
 * Opens a node's file in upper/. The overlay owns the descriptor, which is good until about a
 * hundred others have been used. It is O_PATH for all but regular files.
 */
int upper_fd(struct overlay *overlay, struct node *node);
