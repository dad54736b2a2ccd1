/* Texts as lines, and git's account of how two of them differ. */
#pragma once

#include "lib/buf.h"
#include "lib/vec.h"

#include <stdbool.h>

/* Lines, counted from 0. `end` is the first that is not among them. */
struct span {
    size_t start;
    size_t end;
};

/* An index of bytes that are someone else's. A line includes its newline; the last may lack one. */
struct text {
    const char *bytes;
    size_t *starts; /* of each line, and then the end */
    size_t count;
};

#define AUTO_TEXT AUTO(text_clear)

struct text text_of(const struct buf *bytes);
size_t text_size(const struct text *text, struct span span);
void text_copy(const struct text *text, struct span span, struct buf *out);
bool text_same_line(const struct text *a, size_t in_a, const struct text *b, size_t in_b);
void text_clear(struct text *text);

/* A run of old lines that gave way to a run of new ones. Either may be empty. */
struct edit {
    struct span old;
    struct span new;
};

/* Narrows an edit to what lies between the lines that both runs start with and end with. */
struct edit edit_trim(struct edit edit, const struct text *old, const struct text *new);

struct comparison {
    struct text old;
    struct text new;
    struct edit *edits; /* in order, with at least one line between any two */
    size_t count;
};

DEFINE_VEC(comparison_vec, struct comparison);

/* Where an edit goes that could be told in several ways. */
enum edit_style {
    EDITS_AS_IN_MERGE, /* as in `git merge-file` */
    EDITS_AS_IN_DIFF,
};

/* The bytes must outlive it. It has no edits until comparisons_run(). */
struct comparison comparison_of(const struct buf *old, const struct buf *new);
/* One git process serves them all, and no config or attribute affects it. Logs its failures. */
int comparisons_run(const struct comparison_vec *comparisons, enum edit_style style);
void comparison_clear(struct comparison *comparison);

/* What became, in a later text, of the edits that had led to a text. */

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
