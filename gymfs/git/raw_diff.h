/* What git's diff commands say of the files that a commit or an index adds or changes. */
#pragma once

#include "lib/buf.h"
#include "lib/vec.h"

/* After a diff command, these make it print what is read here, whatever the config says. */
#define RAW_DIFF "--raw", "-z", "--no-abbrev", "--no-ext-diff", "-M100%", "--diff-filter=d"

struct raw_change {
    const char *path;
    const char *id; /* of the new version */
    bool is_added;  /* and not merely moved */
};

DEFINE_VEC(raw_change_vec, struct raw_change);

struct raw_diff {
    struct buf text;
    struct raw_change_vec changes; /* they point into `text` */
};

#define AUTO_RAW_DIFF AUTO(raw_diff_clear)

/* Runs the command in a git directory of the host, and fills `diff`. `input` may be NULL. */
int raw_diff_read(const char *git_dir, const char *const *command, const struct buf *input,
                  struct raw_diff *diff);
/* The same for commits, one id a line. */
int raw_diff_of_commits(const char *git_dir, const struct buf *ids, struct raw_diff *diff);
void raw_diff_clear(struct raw_diff *diff);
