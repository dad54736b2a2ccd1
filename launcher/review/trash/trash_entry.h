/*
 * The trash, in $XDG_STATE_HOME/gym/trash. Each entry is a folder:
 *
 *   contents/    a whole session; or its session.json, steps.json and the files that those name
 *   about.json   written last and removed first; its modification time is when the entry was made
 *
 * An entry is complete before anything is dropped, so a crash leaves two copies at worst. Whoever
 * makes, restores or removes one holds a lock on its folder.
 */
#pragma once

#include "overlay/update/update.h"

#define TRASH_CONTENTS "contents"
/* In the contents of changes: their session's files on what it had seen, for a new one to have. */
#define TRASH_SEEN "seen"

enum {
    TRASH_DAYS = 7
};

enum trash_kind {
    TRASH_SESSION,
    TRASH_CHANGES,   /* that were discarded by path */
    TRASH_DISPLACED, /* the project's files that a merge replaced or deleted */
    TRASH_HOME,      /* a whole session that wrote only in the dot-folders of HOME: mostly caches */
    TRASH_KINDS,
};

struct trash_entry {
    char *dir;
    int fd;
    int contents_fd;
    enum trash_kind kind;
    char *name;        /* of the session that it came from */
    char *session_dir; /* where that was */
    char *project;
    time_t made;
    uint64_t bytes;
    uint64_t changes;
    bool
        is_unfinished; /* this process is making it, and removes it again unless it gets that far */
    bool has_copies;   /* of bytes, which take longer than links to reach the disk */
};

#define NO_TRASH_ENTRY                                                                             \
    {                                                                                              \
        .fd = -1, .contents_fd = -1                                                                \
    }
#define AUTO_TRASH_ENTRY AUTO(trash_entry_clear)

/* Appends the entries' folders, the newest first, complete or not. */
void trash_list(struct strvec *dirs);
/* `entry` starts as NO_TRASH_ENTRY. -ENOENT if it is not complete; it can still be removed then. */
int trash_entry_open(const char *dir, struct trash_entry *entry);
/* The session that it came from, as it was then; only its fields are of use. Logs its failures. */
int trash_entry_session(const struct trash_entry *entry, struct session **session);
time_t trash_entry_expiry(const struct trash_entry *entry);
const char *trash_kind_name(enum trash_kind kind);
/* -EWOULDBLOCK if someone else is at work on it. */
int trash_entry_remove(struct trash_entry *entry);
void trash_entry_clear(struct trash_entry *entry);

/* Makes an entry with empty contents, which counts once it is finished. */
int trash_entry_begin(const struct session *session, enum trash_kind kind,
                      struct trash_entry *entry);
int trash_entry_finish(struct trash_entry *entry);

/* For the two kinds that are no whole session: `steps` bring the files in contents/ back. */
int trash_entry_store_steps(struct trash_entry *entry, const struct session *session,
                            const struct buf *steps);
int trash_entry_load_steps(const struct trash_entry *entry, struct update_storage *storage,
                           struct update_request *request);
