/*
 * Which versions of the project's files the session has read. A program that has read a file may
 * write it out again much later, over an edit that the user has made meanwhile. Review then needs
 * the version that was read, which the project no longer has.
 *
 * The session's file "reads" lists the versions. If git has a version, the list names its blob. The
 * bytes of the others are in "versions", if they are small text and there is room. A lost version
 * only makes review more careful, so nothing here is synced, and no operation fails for it.
 */
#pragma once

#include "git/objects.h"
#include "lib/stat_data.h"
#include "overlay/overlay.h"

enum read_kind {
    READ_FILE,
    READ_MERGED, /* the session's own version, which a merge has taken */
    READ_NONE,   /* an undo has taken the file from the project, which voids the earlier versions */
    READ_HEAD,   /* no file: `id` is the HEAD of a git directory when it was pinned */
    READ_MARKED, /* no bytes: the session has read this version's lines between conflict markers */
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

/* Notes that the session reads `fd`, a node's contents, if those are still the project's. */
void read_log_note(struct overlay *overlay, const struct node *node, int fd);
/* Does what read_log_note() does without a system call, given all of the file's bytes. */
void read_log_note_whole(struct overlay *overlay, const struct node *node, const struct stat *st,
                         const char *bytes);
/* Notes the commit that a git directory's HEAD names now, unless the session's pin has that. */
void read_log_note_head(struct overlay *overlay, struct lower *git_dir);

/* False for a session of format 1 that has not been written since. */
bool read_log_exists(struct overlay *overlay);
/* Appends the versions of a project path, oldest first. The overlay owns them. */
void read_log_find(struct overlay *overlay, const char *path, struct read_version_vec *found);
/* Compares only the size and the mtime, since a rename or a chmod leaves those alone. */
bool read_is_of(const struct read_version *read, const struct stat_data *file);
/* Appends the version's bytes; -ENODATA if they were not kept, or are lost. */
int read_log_load_bytes(const struct overlay *overlay, const struct read_version *read,
                        struct buf *out);
/* What read_log_note_head() noted for this absolute path; of size 0 if nothing. */
struct object_id read_log_find_head(struct overlay *overlay, const char *git_dir);
