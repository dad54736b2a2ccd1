/* What the diff pane shows, line by line, before it is wrapped to a width. */
#pragma once

#include "review/notes/comments.h"
#include "review/ui/screen/file_sides.h"

enum line_kind {
    LINE_NOTE,
    LINE_WARNING,
    LINE_ALERT,
    LINE_HEADING,
    LINE_HUNK, /* the "@@" before each */
    LINE_CONTEXT,
    LINE_REMOVED,
    LINE_ADDED,
    LINE_COMMENT,
};

struct diff_line {
    enum line_kind kind;
    const char *bytes; /* without the line's end */
    size_t length;
    size_t number;                  /* from 1, in the new text unless it is removed; or 0 */
    size_t part;                    /* see file_parts.h */
    const struct comparison *texts; /* of a removed or added line, as is `edit` */
    const struct edit *edit;
    const struct comment *comment; /* of LINE_COMMENT; it belongs to the caller */
    bool is_projects; /* it is the project's line, and not the base's or the session's */
};

DEFINE_VEC(diff_line_vec, struct diff_line);

struct diff_lines {
    struct diff_line_vec items;
    struct strvec texts; /* of the lines that are not a file's */
    size_t added;
    size_t removed;
};

/* The lines point into `sides`. */
void diff_lines_of_file(struct diff_lines *lines, const struct listed_file *file,
                        const struct file_sides *sides, bool ignores_space);
/* What is shown for a group's heading. With GROUP_COUNT, what is shown if there is no change. */
void diff_lines_of_group(struct diff_lines *lines, const struct review *review,
                         enum change_group group);
/* Puts each comment on `path` beneath its line, or at the top if that line is gone. */
void diff_lines_add_comments(struct diff_lines *lines, const char *path,
                             const struct comment_vec *comments);
void diff_lines_clear(struct diff_lines *lines);

bool line_is_changed(const struct diff_line *line);
/* Appends the line as a comment quotes it. A line that is not a file's adds nothing. */
void line_quote(const struct diff_line *line, struct buf *out);

/* The rest is shared with diff_notes.c, which words what the lines of text do not tell. */

/* Adds a line for each line of the message, and returns the last. */
struct diff_line *diff_lines_say(struct diff_lines *lines, enum line_kind kind, const char *format,
                                 ...) PRINTF(3, 4);
void diff_lines_describe(struct diff_lines *lines, const struct listed_file *file,
                         const struct file_sides *sides);
