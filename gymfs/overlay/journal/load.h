/* The steps of overlay_open(), and their counterpart. */
#pragma once

#include "overlay/node.h"

/* Builds both trees from the journal. Logs its failures. */
int overlay_replay(struct overlay *overlay);
/* Finds out what is in upper/. Where that contradicts the journal, the written files win. */
int overlay_scan_upper(struct overlay *overlay);
/* While no request is served: seals the journal, with the times that only memory had. */
void overlay_compact(struct overlay *overlay);
