/* What a session holds beside its HEAD: other branches, tags, stashes and abandoned commits. */
#pragma once

#include "review/export/repo_export.h"

/*
 * Adds a move for each that has something new. A tag is a name in everyone's repository once it is
 * pushed, so none is made: its object goes to `tags`, as a revision, and the report has the
 * command.
 */
int extra_refs_plan(struct repo_export *export, struct buf *tags);
