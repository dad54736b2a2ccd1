/* What the files of this directory share: a pin in memory. formats.md describes it on disk. */
#pragma once

#include "git/blob_reader.h"
#include "git/ignore.h"
#include "overlay/lower.h"
#include "overlay/pin/pin.h"
#include "session/session_dir.h"

/* A session has a pin of its project, and may have one of a git directory outside that. */
#define PROJECT_PIN "project"
#define GITDIR_PIN EXTERNAL_GITDIR_SESSION
#define LFS_LINKS "lfs" /* in PIN_LINKS_DIR, beside a directory for each pin */

/* These numbers are stored. */
enum pin_kind {
    PIN_ABSENT,
    PIN_LIVE,       /* the project's own entry shows, with all beneath it */
    PIN_LINKED,     /* likewise, and once the project has lost it, the session's hard link */
    PIN_SAVED,      /* the bytes are in the pin's data file */
    PIN_BLOB,       /* they are in git */
    PIN_BLOB_CRLF,  /* they are in git, less the CR before each LF */
    PIN_LFS,        /* they are in the store of Git LFS */
    PIN_DIR,        /* of the names that the pin lacks, the ignored ones show */
    PIN_CLOSED_DIR, /* none of them shows */
    PIN_OPEN_DIR,   /* all of them show */
    PIN_KINDS,
};

/* These numbers are stored. */
enum pin_flag {
    PIN_NO_SECRET = 1 << 0, /* see pin_vouches_for() */
    PIN_AS_IN_HEAD = 1 << 1,
    PIN_REVISION = 1 << 2, /* a merge or an undo has made this version */
};

struct pin_version {
    enum pin_kind kind;
    unsigned flags; /* enum pin_flag */
    struct stat_data stat;
    uid_t uid;
    gid_t gid;
    size_t repository;   /* that holds `id` */
    struct object_id id; /* of the blob, or of the LFS object */
    uint64_t offset;     /* in the data file */
    struct pin_version *older;
};

struct pin_entry {
    struct table_link link;
    struct table_link by_ino; /* in use while pin_kind_has_stat() */
    struct pin_entry *parent;
    struct table children;
    struct pin_version version;
    uint64_t number; /* from 1, in the order of storing; 0 until then */
    char name[];
};

DEFINE_VEC(pin_entry_vec, struct pin_entry);

/* The repository around the project, or a submodule. */
struct pin_repository {
    struct overlay *overlay;
    char *top;     /* in the project; "" for the repository around it */
    char *git_dir; /* these two are relative to the project if they lie in it */
    char *common_dir;
    char *links; /* its object directory in PIN_LINKS_DIR, or "" */
    struct object_id head;

    /* Set up at their first use. */
    char *dir; /* `top`, as an absolute path */
    struct repository found;
    struct ignore ignore;
    struct blob_reader *blobs;
    struct blob_reader *linked_blobs;
};

DEFINE_VEC(pin_repository_vec, struct pin_repository);

struct pin {
    struct overlay *overlay;
    char *session_dir; /* of the session that stores it */
    const char *name;  /* PROJECT_PIN or GITDIR_PIN */
    int dir_fd;
    int empty_fd; /* stands in for a directory that the project has lost */
    int data_fd;  /* for appending; -1 until then */

    struct pin_entry *root;
    struct pin_entry_vec entries; /* parents first */
    struct pin_entry_vec stored;  /* by number */
    struct table by_ino;
    struct pin_repository_vec repositories;

    struct buf pending; /* records */
    off_t length;       /* of the good frames in the list */
    bool has_warned;
};

#define AUTO_PIN AUTO(pin_free)

static inline bool pin_kind_has_stat(enum pin_kind kind)
{
    return kind >= PIN_SAVED;
}

static inline bool pin_kind_is_dir(enum pin_kind kind)
{
    return kind >= PIN_DIR;
}

/* pin_entries.c */

/* Takes `dir_fd`, which is the session's PIN_NAME, over. */
struct pin *pin_new(struct overlay *overlay, const char *session_dir, const char *name, int dir_fd);
void pin_free(struct pin **pin);
/* NULL if there is none, or if `dir` is NULL or no directory. */
struct pin_entry *pin_child(const struct pin_entry *dir, const char *name);
struct pin_entry *pin_entry_at(const struct pin *pin, const char *path);
/* Finds or adds a child. A new one is PIN_ABSENT. */
struct pin_entry *pin_get(struct pin *pin, struct pin_entry *dir, const char *name);
/* A revision keeps the present version as an older one. Any other replaces it. */
void pin_set(struct pin *pin, struct pin_entry *entry, const struct pin_version *version);
struct pin_version pin_version_of(enum pin_kind kind, const struct stat *st);
/* The latest version that `file` describes, or NULL. */
const struct pin_version *pin_find_version(const struct pin_entry *entry,
                                           const struct stat_data *file);
/* For the caller to free. */
char *pin_entry_path(const struct pin_entry *entry);

/* pin_store.c */

/* Queues the entry's present version. Its parent must be stored or queued. */
void pin_queue(struct pin *pin, struct pin_entry *entry);
/* Stores all of a new pin, durably. */
int pin_store(struct pin *pin);
/* Opens the data file for the caller to read and close. */
int pin_open_data(const struct pin *pin);
/* Appends all of the file to the data file, and notes in `version` where it is, and its size. */
int pin_save(struct pin *pin, int fd, struct pin_version *version);

/* pin_bytes.c */

/* Opens a file with the version's bytes, or its symlink's target. */
int pin_open_version(struct pin *pin, const struct pin_entry *entry,
                     const struct pin_version *version);
/* Like pin_open_version(), from git or the session alone. Logs nothing. */
int pin_open_stored(struct pin *pin, const struct pin_version *version);
/* Whether the project still has the version at `path`. */
bool pin_is_in_project(const struct pin *pin, const char *path, const struct pin_version *version);
/* Opens the LFS object of a version, in the repository or else by the session's link. */
int pin_open_lfs(const struct pin *pin, const struct pin_version *version);
/* The repository's directory of links, for the caller to free; or NULL if it has none. */
char *pin_links_of(const struct pin *pin, const struct pin_repository *repository);
/* Whether a descriptor from pin_open_version() is the project's file, and has been edited. */
bool pin_fd_is_stale(int fd, const struct pin_version *version);
/* The absolute path of the session's link to a file of this pin, for the caller to free. */
char *pin_link_path(const struct pin *pin, const char *path);
/* The absolute path of an LFS object, or of the session's link to it, for the caller to free. */
char *pin_lfs_path(const struct pin *pin, const struct pin_version *version, bool is_link);
/* Makes the directories above `path`, and a hard link there to the open file. */
int pin_link(int fd, const char *path);

/* pin_pruned.c: makes the files live, in memory, whose bytes nobody has any more. */
void pin_release_pruned(struct pin *pin);

/* pin_rules.c */

/* Like pin_ignores(), for a pin that need not be its overlay's yet. */
bool pin_rules_ignore(struct pin *pin, const char *path, bool is_dir);

/* pin_save_entry.c. These read the project, so the overlay must not have the pin meanwhile. */

/*
 * Describes the project's entry as the view shows it now, and saves its bytes. A directory becomes
 * a PIN_DIR. What is hidden, redacted, unreadable or of another type stays live.
 */
int pin_save_entry(struct pin *pin, struct lower *lower, struct pin_version *version);

/* pin_work_tree.c */

/* Adds the project's files, and its repositories without their `links`. */
int pin_add_work_tree(struct pin *pin);

/* pin_git_dir.c */

/* Adds the state of the git directory at `path` in the pin's project. */
int pin_add_git_dir(struct pin *pin, const char *path);
/* Adds the objects of a repository whose git directories were added. `git_dir` has the index. */
int pin_add_objects(struct pin *pin, const char *common_dir, const char *git_dir);
