/*
 * A file with several names in the project has a node for each. A name *leaves* the file when the
 * session deletes or changes it, and the others then count one link less.
 */
#pragma once

#include "overlay/node.h"

/* The link count of the names that have not left the file that was seen. */
nlink_t nlink_file_count(struct overlay *overlay, const struct lower_status *seen);
/* These two tell the observer that the file's other names may have another count. */
void nlink_file_note_leaving(struct overlay *overlay, const struct node *node);
void nlink_file_note_return(struct overlay *overlay, struct lower *lower);
