/* The steps of layer_open(), and their counterpart. */
#pragma once

#include "overlay/node.h"

/* Builds both trees from the journal. Logs its failures. */
int layer_replay(struct layer *layer);
/* Finds out what is in upper/. Where that contradicts the journal, the written files win. */
int layer_scan(struct layer *layer);
/* While no request is served: seals the journal, with the times that only memory had. */
void layer_compact_at_rest(struct layer *layer);
