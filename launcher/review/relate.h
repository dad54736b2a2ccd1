/* What changes mean to each other: directories and their contents, and the ends of renames. */
#pragma once

#include "review/change.h"

/* Links the changes, corrects the conflicts that this explains, and drops what is left to do
 * nothing. */
void relate_changes(struct snapshot *snapshot, struct vec *changes);
