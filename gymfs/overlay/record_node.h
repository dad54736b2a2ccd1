/* The first steps of every change: they make the session hold what is about to be changed. */
#pragma once

#include "overlay/journal/txn.h"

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
