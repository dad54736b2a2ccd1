/* The two trees that review compares, read in the same way. No symlink is ever followed. */
#pragma once

#include "overlay/changeset.h"

enum side {
    SIDE_HOST, /* the project as it is now */
    SIDE_VIEW,
};

/* 0 and a mode of 0 if nothing is there; -ENOTDIR and the same if a parent is no directory. */
int host_stat(int project_fd, const char *path, struct stat *st);
/* 0 if nothing is there, or if it cannot be seen. */
mode_t side_mode(struct changeset *changeset, enum side side, const char *path);
/* A regular file, for reading; the caller closes it. Nothing else is ever opened. */
int side_open(struct changeset *changeset, enum side side, const char *path);
/* Appends a regular file's bytes; -EFBIG if they are too many for the text files that gym reads. */
int side_read(struct changeset *changeset, enum side side, const char *path, struct buf *out);
/* The same, as the `rules_reader` of ignore.h. */
int side_read_host(void *changeset, const char *path, struct buf *out);
int side_read_view(void *changeset, const char *path, struct buf *out);
/* Of a file in the view, without its ending. NULL if the file is empty or cannot be read. */
char *side_first_line(struct changeset *changeset, const char *path);
int side_read_link(struct changeset *changeset, enum side side, const char *path, char **target);

/* What follows the path's first ".git", in any spelling: "" or "/...". NULL if it has none. */
const char *after_dot_git(const char *path);
/* The same for the store of any version control system, such as ".jj" or ".hg". */
const char *after_store(const char *path);
