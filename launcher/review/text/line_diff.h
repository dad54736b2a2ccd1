/* Texts as lines, and the edits that lead from one text to another, as git finds them. */
#pragma once

#include "lib/buf.h"
#include "lib/vec.h"

#include <stdbool.h>

/* A run of lines, counted from 0. `end` is the first line after the run. */
struct span {
    size_t start;
    size_t end;
};

/* An index of the lines in borrowed bytes. A line includes its newline; the last may lack one. */
struct text {
    const char *bytes;
    size_t *starts; /* the offset of each line, and then of the end */
    size_t count;
};

#define AUTO_TEXT AUTO(text_clear)

struct text text_of(const struct buf *bytes);
size_t text_size(const struct text *text, struct span span);
void text_copy(const struct text *text, struct span span, struct buf *out);
bool text_same_line(const struct text *a, size_t in_a, const struct text *b, size_t in_b);
void text_clear(struct text *text);

/* A run of old lines that was replaced with a run of new ones. Either may be empty. */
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

/* Which lines count as the same, and where to place an edit that fits in several places. */
enum edit_style {
    EDITS_AS_IN_MERGE, /* as in `git merge-file` */
    EDITS_AS_IN_DIFF,
    EDITS_IGNORING_SPACE, /* as in `git diff -w`: the lines between edits may differ in white space
                           */
};

/* The bytes must outlive the comparison. It has no edits until comparisons_run(). */
struct comparison comparison_of(const struct buf *old, const struct buf *new);
/* Finds all edits with one git process, which no config or attribute affects. Logs its failures. */
int comparisons_run(const struct comparison_vec *comparisons, enum edit_style style);
void comparison_clear(struct comparison *comparison);
/* The number of the old text's lines that the new one lacks. */
size_t comparison_lost_lines(const struct comparison *comparison);

/* Counts what a later text has made of the edits that led from an earlier text to a middle one. */
struct line_survival {
    size_t kept;
    size_t undone;  /* the later text has the earlier lines there again */
    size_t changed; /* the later text has something else there */
};

/* Both comparisons start from the middle text. */
struct line_survival line_survival_trace(const struct comparison *to_earlier,
                                         const struct comparison *to_later);
