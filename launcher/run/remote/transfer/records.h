/*
 * What gym-transfer knows of each path, and the file in the session that keeps it for a later run.
 * That file is only appended to, and a torn end is dropped, so a kill leaves an earlier state.
 */
#pragma once

#include "lib/buf.h"
#include "lib/path.h"
#include "lib/stat_data.h"
#include "lib/table.h"

enum {
    DIGEST_SIZE = 32,
    PERMISSIONS = 0777,
    MODE_REPOSITORY = 0xe000, /* of a .git in the listing; its inode number is a checksum */
};

/* What is at a path. All zeros is nothing. */
struct path_version {
    uint32_t mode;
    unsigned char digest[DIGEST_SIZE]; /* of a file's bytes, or of a symlink's target */
};

/* What both sides last agreed on. A side that differs from it has a change. */
struct agreed {
    struct path_version version;
    struct stat_data view;    /* stands for `version` in the view, as long as it matches */
    struct stat_data remote;  /* likewise in the listing */
    struct path_version sent; /* by an upload whose outcome is unknown */
    uint16_t has_sent;
    uint16_t is_remotes; /* a repository that the view has only from the remote side */
    uint32_t copy;       /* the number of the name beside it that has the remote version, or 0 */
};

struct record {
    const char *path;
    struct record *parent; /* NULL for the project itself */
    struct agreed agreed;

    /* The remote side. */
    struct stat_data listed;
    bool stays_remote; /* a folder that is not walked */
    bool is_unknown;   /* it lies in a directory that is not walked, or cannot be */
    bool is_wanted;    /* the fetch under way has yet to receive it */
    int error;         /* why the listed version is not in the view */
    int64_t tried_at;
    int64_t retry_at;

    /* The view, as of the last scan. */
    struct stat_data seen;
    bool is_walked;
    bool is_offered;     /* it may go up */
    bool is_left_behind; /* a folder that is gone remotely, but was not empty in the view */
    bool is_users;       /* the view shows the real project's version */

    uint64_t users_upload; /* the number of the upload that last sent an edit of the user's */
    bool is_told;          /* why it does not go up */
    bool is_announced;     /* that it stays remote */
    bool is_error_told;
    bool is_marked; /* for any one pass */
};

DEFINE_VEC(record_vec, struct record);

struct records {
    char *sandbox;         /* NULL if there is none */
    struct record_vec all; /* each after its parent */
    struct strmap notes;   /* other texts to keep, by key */
    size_t bytes;          /* of memory */

    /* Private. */
    struct strmap by_path;
    struct buf unwritten;
    int fd;
    off_t length;
};

int records_load(struct records *records, int fd);
/* Forgets everything, and begins again for `sandbox`, which may be NULL. Logs its failures. */
int records_reset(struct records *records, const char *sandbox);
struct record *records_find(const struct records *records, const char *path);
/* Finds the record, or adds it with its parents. */
struct record *records_get(struct records *records, const char *path);

/* These two take effect in the file at the next records_flush(). */
void records_agree(struct records *records, struct record *record, const struct agreed *agreed);
void records_set_note(struct records *records, const char *key, const char *text);
/* "" if there is none. */
const char *records_note(const struct records *records, const char *key);
/* Logs its failures. */
int records_flush(struct records *records);

static inline bool is_ignore_file(const struct record *record)
{
    return strcmp(path_basename(record->path), ".gitignore") == 0;
}

static inline bool same_content(const struct path_version *a, const struct path_version *b)
{
    return same_type(a->mode, b->mode) && memcmp(a->digest, b->digest, DIGEST_SIZE) == 0;
}

static inline bool same_version(const struct path_version *a, const struct path_version *b)
{
    return a->mode == b->mode && same_content(a, b);
}

/* The part of a mode that is transferred; 0 for a type that is not. */
static inline uint32_t transferred_mode(uint32_t mode)
{
    if (S_ISLNK(mode))
        return S_IFLNK | PERMISSIONS;
    return S_ISREG(mode) || S_ISDIR(mode) ? mode & (S_IFMT | PERMISSIONS) : 0;
}
