/*
 * Reading what a review compares: any file of the project or the view, and the three versions of a
 * change. No symlink is ever followed.
 */
#pragma once

#include "lib/tmpdir.h"
#include "review/changes/change.h"

enum side {
    SIDE_PROJECT, /* in a comparison of two views (review_between()), the earlier one */
    SIDE_VIEW,
};

/* Gives a mode of 0 if nothing is there, and then returns -ENOTDIR if a parent is no directory. */
int project_stat(int project_fd, const char *path, struct stat *st);
/* Does the same for SIDE_PROJECT. */
int project_side_stat(struct changeset *changeset, const char *path, struct stat *st);
/* Returns 0 if nothing is there, or if the entry cannot be seen. */
mode_t side_mode(struct changeset *changeset, enum side side, const char *path);
/* Opens a regular file for reading, and never anything else. The caller closes it. */
int side_open(struct changeset *changeset, enum side side, const char *path);
/* Appends a regular file's bytes; -EFBIG if they are too many for the text files that gym reads. */
int side_read(struct changeset *changeset, enum side side, const char *path, struct buf *out);
/* side_read() for each side, in the form of a `tree_reader` (git/tree_reader.h). */
int side_read_project(void *changeset, const char *path, struct buf *out);
int side_read_view(void *changeset, const char *path, struct buf *out);
/* Returns the first line of a file in the view, or NULL if the file is empty or unreadable. */
char *side_first_line(struct changeset *changeset, const char *path);
int side_read_link(struct changeset *changeset, enum side side, const char *path, char **target);

enum {
    MAX_TEXT_SIZE = 16 << 20 /* a bigger file is never held in memory, and so counts as binary */
};

/* The versions of a change. The contents of one are a file's bytes, or a symlink's target. */
enum version {
    VERSION_BASE,
    VERSION_PROJECT,
    VERSION_VIEW,
};

/* Gives a mode of 0 if that version has no entry. */
struct stat_data content_stat_data(const struct change *change, enum version version);
/* Whether the session never wrote the bytes, and left them at their path. */
bool content_is_untouched(const struct change *change);
/* Whether two versions have one type and the same contents. One that cannot be read differs. */
bool content_same(struct changeset *changeset, const struct change *change, enum version a,
                  enum version b);
/* Whether the session has written other bytes to `new` than the base of `old` had. */
bool content_differs(struct changeset *changeset, const struct change *old,
                     const struct change *new);
/* Fills the empty file `to`, and keeps holes. Returns -ENODATA for a base that nobody has. */
int content_copy(struct changeset *changeset, const struct change *change, enum version version,
                 int to);
/* Appends the contents to `out`; -EFBIG if they are more than `limit` bytes. */
int content_read(struct changeset *changeset, const struct change *change, enum version version,
                 size_t limit, struct buf *out);
/*
 * Makes the regular file `name` from `bytes`, or else from a version of the change, and returns its
 * descriptor. Fails as content_copy() does, and then leaves no file.
 */
int content_save(int dir_fd, const char *name, struct changeset *changeset,
                 const struct change *change, enum version version, const struct buf *bytes);
/* Saves a version in `dir`, unless a signal is waiting. */
int content_store(const struct tmpdir *dir, const char *name, struct changeset *changeset,
                  const struct change *change, enum version version);
/*
 * True only if neither the view nor the project has a file at the path. That takes one system call,
 * where a lookup in the view takes some for each directory.
 */
bool neither_side_has_file(struct changeset *changeset, const char *path);
