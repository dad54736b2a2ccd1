/*
 * A session laid over its project, in memory. There are two trees:
 *
 *   lower paths  (lower.h)  paths in the project. A lower path is *masked* once the session has
 * taken its entry out of its place, by deleting, renaming or changing it. entries  (node.h)    the
 * names that the session holds in the view.
 *
 * A node is a file of the view. Its *origin* is the lower path that it came from, if any. A
 * directory shows its entries, and then those children of its origin that are not masked. So a
 * deletion is a mask, and a rename is a mask and an entry, whatever the size of what is renamed.
 *
 * One thread uses an overlay. The rest of this folder, from the bottom up:
 *
 *   the directory   session.h, event_log.h, control_client.h, repair.h
 *   the journal     varint.h, record.h, frame.h, journal.h; txn.h writes it and load.h reads it
 *   the view        view.h and stat.h read it; ops.h and copy_up.h change it, after record_node.h
 *   the project     secrets.h hides parts of it, and merge_base.h keeps its old bytes; prune.h,
 *                   nlink_dir.h and nlink_file.h keep names and link counts true as the host edits
 * it what is kept    read_log.h lists the versions that the session has seen, backups.h holds what
 * it has renamed, and cut_short.h marks what it had no room to finish review          changeset.h
 * reads a session, and update.h has it give up what was merged
 */
#pragma once

#include "lib/fd_cache.h"
#include "lib/pattern.h"
#include "lib/table.h"
#include "lib/vec.h"
#include "session/journal_file.h"
#include "session/session.h"

#include <stdint.h>

/* What counts against a session's limits. */

struct usage {
    uint64_t bytes; /* the apparent size of what is in upper/, and of unlinked files still in use */
    uint64_t files; /* the names of those, and the directories that the session made */
};

struct node;
struct lower;

/* How the daemon hears of what the kernel must hear of. */
struct overlay_observer {
    /* A project directory is about to be read for the first time. Sets `lower->watch`. */
    void (*watch)(void *context, struct lower *lower, int fd);
    void (*unwatch)(void *context, struct lower *lower);
    /* These three report only changes that the kernel did not ask for. */
    void (*name_changed)(void *context, struct node *dir, const char *name);
    void (*node_changed)(void *context, struct node *node);
    void (*attrs_changed)(void *context, struct node *node); /* and not its contents */
};

DEFINE_VEC(due_backup_vec, struct due_backup);

DEFINE_VEC(copy_up_vec, struct copy_up);

struct overlay {
    struct session *session;
    bool writable; /* if not, changes stay in memory */
    bool changed;  /* since the journal was last compacted at rest */
    uid_t uid;
    gid_t gid;

    int project_fd;
    dev_t project_dev;
    bool is_git_dir;
    int upper_fd;
    int work_fd;
    int bases_fd;
    struct fd_cache lower_fds;
    struct fd_cache node_fds;

    struct lower *project;
    struct node *root;
    struct table lowers;        /* id map, by id */
    struct table nodes;         /* id map, by id */
    struct table kept_inos;     /* id map of the nodes that keep an inode number, by that number */
    struct table open_unlinked; /* id map of the nodes that are gone but still in use, by address */
    struct table by_inode_key;  /* nodes by inode key: the names of one file in the project */
    struct table masks;         /* by the inode number that was masked, if any */
    uint64_t last_id;

    struct journal journal;
    bool intent_open; /* the journal's last frame is an intent */
    off_t compact_at;

    struct copy_up_vec copy_batch; /* see copy_batch.h */
    struct usage usage;
    uint64_t base_bytes;
    uint64_t backup_bytes;
    struct due_backup_vec due_backups;
    struct patterns large;
    struct index_table *index; /* see overlay_index() */
    struct read_log *reads;
    struct secrets *secrets;
    struct strvec repairs; /* what loading found amiss, as sentences */

    const struct overlay_observer *observer;
    void *observer_context;
};

#define AUTO_OVERLAY AUTO(overlay_close)

enum overlay_access {
    OVERLAY_READ,
    OVERLAY_WRITE, /* needs the session's lock */
};

/* Writes nothing to a session that it refuses. Logs its failures. */
int overlay_open(struct session *session, enum overlay_access access, struct overlay **overlay);
void overlay_close(struct overlay **overlay);
/* What git holds of the project. It is read at the first call. */
const struct index_table *overlay_index(struct overlay *overlay);
/* Call between operations: compacts the journal once it is mostly history. */
void overlay_maybe_compact(struct overlay *overlay);

/* The way on for a damaged session. */

/*
 * Makes a session that is refused usable again, and one with findings clean. Every file in upper/
 * stays, and so does as much of the journal as can be trusted. Needs the lock. Logs what it finds,
 * and its failures.
 */
int session_repair(struct session *session);
void backups_finish(struct overlay *overlay);
