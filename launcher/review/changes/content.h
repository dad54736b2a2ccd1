/* The contents of a change's three versions: a file's bytes, or a symlink's target. */
#pragma once

#include "lib/tmpdir.h"
#include "overlay/changeset.h"
#include "review/changes/change.h"

enum {
    MAX_TEXT_SIZE = 16 << 20 /* a bigger file is never held in memory, and so counts as binary */
};

enum version {
    VERSION_BASE,
    VERSION_PROJECT,
    VERSION_VIEW,
};

/* A mode of 0 if there is no such entry. */
struct stat_data content_stat_data(const struct change *change, enum version version);
/* Whether the session never wrote the bytes, and left them where they were. */
bool content_is_untouched(const struct change *change);
/* Whether two versions have one type and the same contents. One that cannot be read differs. */
bool content_same(struct changeset *changeset, const struct change *change, enum version a,
                  enum version b);
/* Whether the session has written other bytes to `new` than the base of `old` had. */
bool content_differs(struct changeset *changeset, const struct change *old,
                     const struct change *new);
/* Fills the empty file `to`, and keeps holes. -ENODATA for a base that nobody has any more. */
int content_copy(struct changeset *changeset, const struct change *change, enum version version,
                 int to);
/* Appends the contents to `out`; -EFBIG if they are more than `limit` bytes. */
int content_read(struct changeset *changeset, const struct change *change, enum version version,
                 size_t limit, struct buf *out);
/* Stores one version of a change as the regular file `name`. Fails as content_copy() does. */
int content_store(const struct tmpdir *scratch, const char *name, struct changeset *changeset,
                  const struct change *change, enum version version);

/* The two trees that review compares, read in the same way. No symlink is ever followed. */

enum side {
    SIDE_PROJECT, /* the project as it is now */
    SIDE_VIEW,
};

/* 0 and a mode of 0 if nothing is there; -ENOTDIR and the same if a parent is no directory. */
int project_stat(int project_fd, const char *path, struct stat *st);
/* 0 if nothing is there, or if it cannot be seen. */
mode_t side_mode(struct changeset *changeset, enum side side, const char *path);
/* A regular file, for reading; the caller closes it. Nothing else is ever opened. */
int side_open(struct changeset *changeset, enum side side, const char *path);
/* Appends a regular file's bytes; -EFBIG if they are too many for the text files that gym reads. */
int side_read(struct changeset *changeset, enum side side, const char *path, struct buf *out);
/* The same, as the `rules_reader` of ignore.h. */
int side_read_project(void *changeset, const char *path, struct buf *out);
int side_read_view(void *changeset, const char *path, struct buf *out);
/* Of a file in the view, without its ending. NULL if the file is empty or cannot be read. */
char *side_first_line(struct changeset *changeset, const char *path);
int side_read_link(struct changeset *changeset, enum side side, const char *path, char **target);
