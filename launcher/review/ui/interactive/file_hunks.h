/* One change of `gym merge -p`, as hunks that the user accepts, declines, splits or edits. */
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
    bool is_text; /* the comparisons then hold the lines, as they were when the hunks were made */
    struct buf base;
    struct buf project;
    struct comparison by_session;
    struct comparison by_project; /* only if some of the hunks conflict with the project's edits */
    struct hunk_vec hunks;
};

DEFINE_VEC(file_hunks_vec, struct file_hunks);

#define AUTO_FILE_HUNKS AUTO(file_hunks_clear_all)

/* Appends the hunks of each change. Logs its failures. */
int file_hunks_make_all(struct changeset *changeset, const struct change_vec *changes,
                        struct file_hunks_vec *files);
void file_hunks_clear_all(struct file_hunks_vec *files);
/* Whether the session could keep any part that is merged, as the base of the rest. */
bool file_hunks_is_divisible(const struct file_hunks *file);
/* How many edits, from the first on, are close enough to share their context. */
size_t edits_together(const struct edit *edits, size_t count);
/* Replaces the hunk at `index` with a hunk for each of its edits. */
void file_hunks_split(struct file_hunks *file, size_t index);
/* Returns whether any hunk was accepted. The change's merged text then holds only those hunks. */
bool file_hunks_apply_answers(struct file_hunks *file);
void rewrite_free(struct rewrite *rewrite);

/* Showing hunks (hunk_print.c). Nothing that is printed can act on a terminal, even by a pipe. */

/* Appends the lines of a hunk as a patch has them, from "@@" on. */
void hunk_format(const struct file_hunks *file, size_t index, struct buf *out);
/* The base's lines that hunk_format() shows, for a hunk whose edits share their context. */
struct span hunk_extent(const struct file_hunks *file, size_t index);
/* If all texts are, their CRs are not worth showing. */
bool text_is_all_crlf(const struct text *text);
void hunk_print_title(const struct file_hunks *file);
void hunk_print(const struct file_hunks *file, size_t index);
/* Prints a line for each hunk: its answer, its number and its first changed line. */
void hunk_print_overview(const struct file_hunks *file);

/* Editing a hunk (hunk_edit.c). */

enum hunk_edit_result {
    HUNK_EDIT_DONE,      /* the hunk is replaced, and accepted unless it now changes nothing */
    HUNK_EDIT_CANCELLED, /* the user has emptied the patch, or the editor has failed */
    HUNK_EDIT_INVALID,   /* the patch does not fit the base */
};

/* Lets the user edit a hunk. `patch` starts empty, and keeps the text for another try. */
enum hunk_edit_result hunk_edit(struct file_hunks *file, size_t index, const char *project,
                                struct buf *patch);

/*
 * Asks about each hunk, with the keys of `git add -p` (prompt.c). Answers are lines of standard
 * input. Returns false if the user has quit or the input has ended; the answers so far stand.
 */
bool prompt_for_hunks(struct file_hunks *file, const char *project);
