/* Makes one tree of plain files hold what another does. */
#pragma once

#include "lib/vec.h"

/*
 * The paths in `excluded`, which is sorted, are left as they are on both sides, and the directories
 * above them are never removed. Files become hard links where they can, and else copies.
 * Their owner can read and write all that arrives; special files are left out. Returns 1 if
 * anything but those directories has changed, else 0. It may be cut off and called again.
 */
int mirror_tree(int from, int to, const struct strvec *excluded);
/* Like mirror_tree(), but what `to` alone has, or has in a later version, stays. */
int mirror_newer(int from, int to, const struct strvec *excluded);
