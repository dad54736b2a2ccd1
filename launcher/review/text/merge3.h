/*
 * Two sets of edits to one text, made into one. As in git, edits clash if they overlap or touch,
 * unless they come to the same.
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
 * Both comparisons start from the base. Appends the merged text to `out`, and returns the number of
 * clashes. Without a strategy, the text is of use only if there were none.
 */
size_t merge3(const struct comparison *host, const struct comparison *session,
              enum conflict_strategy strategy, struct buf *out);
/* For want of a base: puts markers around each place where the host's text and the session's
 * differ. */
void merge3_without_base(const struct comparison *host_to_session, struct buf *out);
