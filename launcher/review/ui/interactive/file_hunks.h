/* The questions about one change, and their answers. */
#pragma once

#include "lib/vec.h"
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

DEFINE_VEC(hunk_vec, struct hunk);

struct file_hunks {
    struct change *change;
    bool is_text; /* then the comparisons hold its lines, as they were when the sheet was made */
    struct buf base;
    struct buf host;
    struct comparison by_session;
    struct comparison by_host; /* only if some of the hunks clash with it */
    struct hunk_vec hunks;
};

DEFINE_VEC(file_hunks_vec, struct file_hunks);

#define AUTO_FILE_HUNKS AUTO(file_hunks_clear_all)

/* Appends a sheet for each change. Logs its failures. */
int file_hunks_make_all(struct changeset *changeset, const struct change_vec *changes,
                        struct file_hunks_vec *files);
void file_hunks_clear_all(struct file_hunks_vec *files);

/* Whether the session could keep any part that is taken, as the base of the rest. */
bool file_hunks_is_divisible(const struct file_hunks *file);
/* How many edits, from the first on, are close enough to share their context. */
size_t edits_together(const struct edit *edits, size_t count);
/* The base's lines that a hunk may be shown with: all up to the edits of its neighbours. */
struct span file_hunks_room(const struct file_hunks *file, size_t index);
bool file_hunks_clashes(const struct file_hunks *file, const struct hunk *hunk);
/* Makes a hunk of each edit. */
void file_hunks_split(struct file_hunks *file, size_t index);
/* Takes `rewrite` over. */
void hunk_rewrite(struct hunk *hunk, struct rewrite *rewrite);
void rewrite_free(struct rewrite *rewrite);

/* Whether anything was accepted. If the change has a merged text, that then holds just this. */
bool file_hunks_conclude(struct file_hunks *file);
