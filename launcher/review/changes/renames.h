/*
 * The renames that the session's journal does not know of: a file that was copied and then deleted,
 * or moved and then saved by rename, as sed -i and many editors do. Only contents can tell.
 */
#pragma once

#include "review/changes/review.h"

/*
 * Pairs deleted and added files of one group that hold the same bytes, or that are text and share
 * half of their lines. It passes over conflicts, but for a host's edit that
 * content_merge.h can carry to the new name, so a wrong guess loses nobody's lines.
 */
void renames_find(struct review *review);
