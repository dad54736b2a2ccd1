/*
 * The trash on disk, in $XDG_STATE_HOME/gym/trash. Each entry is a directory:
 *
 *   contents/    a whole session; or its session.json, steps.json and the files that those name
 *   about.json   written last and removed first; its modification time is when the entry was made
 *
 * An entry is complete before anything is dropped, so a crash leaves two copies at worst. Whoever
 * makes, restores or removes an entry holds a lock on its directory.
 */
#pragma once

#include "overlay/update/update.h"

#define TRASH_CONTENTS "contents"
/* In the contents of TRASH_CHANGES: the session's record of the versions that it had read. */
#define TRASH_READ_LOG "seen"
/* In a session: the files that are about to become its changes again. */
#define RESTORING_DIR "merges/restoring"

enum {
    TRASH_DAYS = 7
};

enum trash_kind {
    TRASH_SESSION,
    TRASH_CHANGES,   /* changes that were discarded by path */
    TRASH_DISPLACED, /* the project's files that a merge replaced or deleted */
    TRASH_HOME,      /* a whole session that wrote only in HOME's dot-directories: mostly caches */
    TRASH_KINDS,
};

struct trash_entry {
    char *dir;
    int fd;
    int contents_fd;
    enum trash_kind kind;
    char *name;        /* of the session that the entry came from */
    char *session_dir; /* where that session was */
    char *project;
    time_t made;
    uint64_t bytes;
    uint64_t changes;
    bool is_unfinished; /* this process is making the entry; trash_entry_clear() removes it */
    bool has_copies;    /* copied bytes need a sync of the whole disk, and links do not */
};

#define NO_TRASH_ENTRY ((struct trash_entry){.fd = -1, .contents_fd = -1})
#define AUTO_TRASH_ENTRY AUTO(trash_entry_clear)

/* Appends the entries' directories, the newest first, complete or not. */
void trash_list(struct strvec *dirs);
/* `entry` starts as NO_TRASH_ENTRY. -ENOENT if it is not complete; it can still be removed then. */
int trash_entry_open(const char *dir, struct trash_entry *entry);
/* Opens the entry's session as it was then. Only its fields are of use. Logs its failures. */
int trash_entry_session(const struct trash_entry *entry, struct session **session);
time_t trash_entry_expiry(const struct trash_entry *entry);
const char *trash_kind_name(enum trash_kind kind);
/* -EWOULDBLOCK if another process holds the entry's lock. */
int trash_entry_remove(struct trash_entry *entry);
void trash_entry_clear(struct trash_entry *entry);

/* Makes an entry with empty contents. It counts only after trash_entry_finish(). */
int trash_entry_begin(const struct session *session, enum trash_kind kind,
                      struct trash_entry *entry);
int trash_entry_finish(struct trash_entry *entry);
/* Finishes an entry that is no whole session, with the update steps that restore its files. */
int trash_entry_finish_with_steps(struct trash_entry *entry, const struct session *session,
                                  const struct buf *steps);
int trash_entry_load_steps(const struct trash_entry *entry, struct update_storage *storage,
                           struct update_request *request);
