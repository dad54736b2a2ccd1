/* What changes mean to each other: directories and their contents, and the ends of renames. */
#pragma once

#include "review/changes/review.h"

/* Links the changes, revises their conflicts, fills `staying`, and drops what has nothing to do. */
void link_changes(struct review *review);
