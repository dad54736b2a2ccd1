/* The questions about one change, and their answers. */
#pragma once

#include "review/changes/change.h"
#include "review/text/line_diff.h"

enum {
    CONTEXT_LINES = 3
};

enum hunk_kind {
    HUNK_LINES,
    HUNK_MODE,
    HUNK_WHOLE, /* all of a change that cannot be taken in part */
};

enum answer {
    ANSWER_OPEN,
    ANSWER_YES,
    ANSWER_NO,
};

/* What the user wrote in a hunk's place. */
struct rewrite {
    struct buf bytes;
    struct text text;
    struct edit edit;
};

struct hunk {
    enum hunk_kind kind;
    enum answer answer;
    const struct edit *edits; /* from the base's lines to those of `source` */
    size_t count;
    const struct text *source;
    struct rewrite *rewrite; /* or NULL */
};

struct sheet {
    struct change *change;
    bool is_text; /* then the comparisons hold its lines, as they were when the sheet was made */
    struct buf base;
    struct buf host;
    struct comparison by_session;
    struct comparison by_host; /* only if some of the hunks clash with it */
    struct vec hunks;
};

#define AUTO_SHEETS AUTO(sheets_clear)

/* Appends a sheet for each change. Logs its failures. */
int sheets_make(struct snapshot *snapshot, const struct vec *changes, struct vec *sheets);
void sheets_clear(struct vec *sheets);

/* Whether the session could keep any part that is taken, as the base of the rest. */
bool sheet_is_divisible(const struct sheet *sheet);
/* How many edits, from the first on, are close enough to share their context. */
size_t edits_together(const struct edit *edits, size_t count);
/* The base's lines that a hunk may be shown with: all up to the edits of its neighbours. */
struct span sheet_room(const struct sheet *sheet, size_t index);
bool sheet_clashes(const struct sheet *sheet, const struct hunk *hunk);
/* Makes a hunk of each edit. */
void sheet_split(struct sheet *sheet, size_t index);
/* Takes `rewrite` over. */
void hunk_rewrite(struct hunk *hunk, struct rewrite *rewrite);
void rewrite_free(struct rewrite *rewrite);

/* Whether anything was accepted. If the change has a blend, that then holds just this. */
bool sheet_conclude(struct sheet *sheet);
