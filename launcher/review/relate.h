/* What changes mean to each other: directories and their contents, and the ends of renames. */
#pragma once

#include "review/change.h"

/* Links the changes, revises their conflicts, and drops those that have nothing left to do. */
void relate_changes(struct snapshot *snapshot, struct vec *changes);
