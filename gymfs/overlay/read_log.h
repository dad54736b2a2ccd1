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
#include "overlay/node.h"

enum read_kind {
    READ_FILE,
    READ_MERGED, /* the session's own version, which a merge has taken */
    READ_NONE,   /* an undo has taken the file from the project, and so voids those before */
    READ_HEAD,   /* no file: `id` is the HEAD of a git directory when it was pinned */
};

struct read {
    enum read_kind kind;
    uint64_t size;
    struct timespec mtime;
    struct object_id id;
    bool has_bytes;
    uint64_t offset;
    uint64_t checksum;
};

/* Makes the list if there is none. A session of format 1 has then seen all that it covers. */
int reads_begin(struct layer *layer);
/* Called before each change, so that the list is never behind the journal. */
void reads_flush(struct layer *layer);
void reads_close(struct layer *layer);

/* The session reads `fd`, the contents of a node. It counts if those are the project's. */
void reads_note(struct layer *layer, const struct node *node, int fd);
/* The same without a system call, where all of the project's file is at hand. */
void reads_note_whole(struct layer *layer, const struct node *node, const struct stat *st,
                      const char *bytes);
/* `fd` has the bytes, or is negative. */
void reads_note_merged(struct layer *layer, const char *path, const struct identity *version,
                       int fd);
void reads_note_none(struct layer *layer, const char *path);
void reads_note_head(struct layer *layer, const struct source *git_dir);

/* False for a session of format 1 that has not been written since. */
bool reads_are_known(struct layer *layer);
/* Appends the `struct read`s of a project path, the oldest first. They stay the layer's. */
void reads_find(struct layer *layer, const char *path, struct vec *found);
/* The size and the modification time tell a version, since a move or a chmod leaves them alone. */
bool read_is_of(const struct read *read, const struct identity *file);
/* Appends the version's bytes; -ENODATA if they were not kept, or are lost. */
int reads_load_bytes(const struct layer *layer, const struct read *read, struct buf *out);
/* Of size 0 if that git directory, given by its absolute path, was not pinned. */
struct object_id reads_find_head(struct layer *layer, const char *git_dir);
