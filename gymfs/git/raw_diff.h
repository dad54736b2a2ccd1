/* The files that a commit, a stash or an index adds or changes, as `git diff --raw` lists them. */
#pragma once

#include "lib/buf.h"
#include "lib/vec.h"

#include <sys/types.h>

/* After a diff command, these options make git print what raw_diff_read() parses. */
#define RAW_DIFF_OPTIONS "--raw", "-z", "--no-abbrev", "--no-ext-diff", "-M100%", "--diff-filter=d"

struct raw_change {
    const char *path;
    const char *id;        /* of the new version */
    mode_t mode;           /* of the new version; 0 if the file is deleted */
    bool is_added;         /* and not merely moved */
    size_t commits_before; /* how many ids of commits git has printed so far */
};

DEFINE_VEC(raw_change_vec, struct raw_change);

struct raw_diff {
    struct buf text;
    struct raw_change_vec changes; /* they point into `text` */
};

#define AUTO_RAW_DIFF AUTO(raw_diff_clear)

/* Fills `diff->changes` from `diff->text`, which git has printed with -z. */
void raw_diff_parse(struct raw_diff *diff);
/* Runs the command in a git directory of the host, and fills `diff`. `input` may be NULL. */
int raw_diff_read(const char *git_dir, const char *const *command, const struct buf *input,
                  struct raw_diff *diff);
/* Fills `diff` with what these commits, one id a line, add or change. */
int raw_diff_of_commits(const char *git_dir, const struct buf *ids, struct raw_diff *diff);
void raw_diff_clear(struct raw_diff *diff);

typedef void added_file_visitor(void *context, struct raw_change *added, const struct buf *text);

/*
 * Visits the new contents of each change, loose or packed, in no order. Contents of over `max_size`
 * bytes are either cut after one more byte, or empty.
 */
void added_files_read(const char *git_dir, const struct raw_change_vec *changes, size_t max_size,
                      added_file_visitor *visit, void *context);
