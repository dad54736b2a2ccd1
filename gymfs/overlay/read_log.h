/*
 * Which versions of the project's files the session has seen. A program that has read a file may
 * write it out again much later, over an edit that the host has made meanwhile; review then needs
 * the version that it read, which the project no longer has.
 *
 * The file "reads" lists the versions. Where git holds one, the list names its blob. The bytes of
 * the others are in "versions", if they are small text and the allowance lasts. A version that is
 * lost only makes review more careful, so nothing here is synced, and nothing is worth failing for.
 */
#pragma once

#include "git/object_id.h"
#include "lib/vec.h"
#include "overlay/node.h"

enum read_kind {
    READ_FILE,
    READ_MERGED, /* the session's own version, which a merge has taken */
    READ_NONE,   /* an undo has taken the file from the project, and so voids those before */
    READ_HEAD,   /* no file: `id` is the HEAD of a git directory when it was pinned */
};

struct read_version {
    enum read_kind kind;
    uint64_t size;
    struct timespec mtime;
    struct object_id id;
    bool has_bytes;
    uint64_t offset;
    uint64_t checksum;
};

DEFINE_VEC(read_version_vec, struct read_version);

/* Makes the list if there is none. A session of format 1 has then seen all that it masks. */
int read_log_begin(struct overlay *overlay);
/* Called before each change, so that the list is never behind the journal. */
void read_log_flush(struct overlay *overlay);
void read_log_close(struct overlay *overlay);

/* The session reads `fd`, the contents of a node. It counts if those are the project's. */
void read_log_note(struct overlay *overlay, const struct node *node, int fd);
/* The same without a system call, where all of the project's file is at hand. */
void read_log_note_whole(struct overlay *overlay, const struct node *node, const struct stat *st,
                         const char *bytes);
/* `fd` has the bytes, or is negative. */
void read_log_note_merged(struct overlay *overlay, const char *path,
                          const struct stat_data *version, int fd);
void read_log_note_none(struct overlay *overlay, const char *path);
void read_log_note_head(struct overlay *overlay, const struct lower *git_dir);

/* False for a session of format 1 that has not been written since. */
bool read_log_exists(struct overlay *overlay);
/* Appends the `struct read_version`s of a project path, the oldest first. They stay the overlay's.
 */
void read_log_find(struct overlay *overlay, const char *path, struct read_version_vec *found);
/* The size and the modification time tell a version, since a move or a chmod leaves them alone. */
bool read_is_of(const struct read_version *read, const struct stat_data *file);
/* Appends the version's bytes; -ENODATA if they were not kept, or are lost. */
int read_log_load_bytes(const struct overlay *overlay, const struct read_version *read,
                        struct buf *out);
/* Of size 0 if that git directory, given by its absolute path, was not pinned. */
struct object_id read_log_find_head(struct overlay *overlay, const char *git_dir);
