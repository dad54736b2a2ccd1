/* What became, in a later text, of the edits that had led to a text. */
#pragma once

#include "review/text/line_diff.h"

/* Numbers of edits. */
struct line_survival {
    size_t kept;
    size_t undone;  /* the later text has the earlier lines there again */
    size_t changed; /* it has something else there */
};

/* Both comparisons start from the text in the middle. */
struct line_survival line_survival_trace(const struct comparison *to_earlier,
                                         const struct comparison *to_later);
/* Whether the new text has at least half of the old one's lines. */
bool comparison_keeps_half(const struct comparison *comparison);
