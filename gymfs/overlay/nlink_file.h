/*
 * A file with several names in the project has a node for each. A name *leaves* the file when the
 * session deletes or changes it, and the others then count one link less.
 */
#pragma once

#include "overlay/node.h"

/* The link count of the names that have not left the file that was seen. */
nlink_t hard_links_count(struct layer *layer, const struct sighting *seen);
/* These two tell the observer that the file's other names may have another count. */
void hard_links_note_leaving(struct layer *layer, const struct node *node);
void hard_links_note_return(struct layer *layer, struct source *source);
