/*
 * The three-way merge of texts: two sets of edits to one base, made into one text. As in git, edits
 * conflict if they overlap or touch, unless they have the same result.
 */
#pragma once

#include "review/text/line_diff.h"

/* What is done about a conflict. */
enum conflict_strategy {
    STRATEGY_NONE,
    STRATEGY_PROJECT,
    STRATEGY_SESSION,
    STRATEGY_MARKERS,
};

/*
 * Appends the merged text to `out`, and returns the number of conflicts. Both comparisons start
 * from the base. With STRATEGY_NONE, the text is of use only if there were no conflicts.
 */
size_t merge3(const struct comparison *project, const struct comparison *session,
              enum conflict_strategy strategy, struct buf *out);
/* For texts that have no base: puts conflict markers around each place where they differ. */
void merge3_without_base(const struct comparison *project_to_session, struct buf *out);

/* Counts the lines that begin or end a conflict, as the functions above write them. */
size_t merge3_count_markers(const struct buf *bytes);
/*
 * Replaces each marked conflict with its STRATEGY_PROJECT or STRATEGY_SESSION side. Returns false,
 * and changes nothing, if a marker is missing or out of place.
 */
bool merge3_take_side(struct buf *bytes, enum conflict_strategy side);
