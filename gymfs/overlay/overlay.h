/*
 * The overlay lays a session over its project. The result is the *view*: reads fall through to the
 * project, and changes go to the session. Nothing here writes to the project, or knows of FUSE.
 *
 * The overlay keeps two trees in memory, one for each side.
 *
 * A *lower path* (lower.h) is a path in the project. It is only a path: the user goes on editing
 * the project, and the lower path means whichever file is there now. When the session deletes,
 * renames or changes that file, the lower path gets a *mask*, and no longer shows in its directory.
 *
 * A *node* (node.h) is a file or directory of the view, like an inode. Its *origin* is the lower
 * path that it came from; a file that the session created has none. A *dentry* is a name that the
 * session has given to a node. A directory lists its dentries, and then whatever is not masked in
 * its origin.
 *
 * *Upper* is the directory upper/ in the session. It holds the files whose contents the session
 * has written, each at its path in the view. Masks, dentries and changed attributes are records in
 * the session's journal, from which both trees are rebuilt when the overlay is opened. For example:
 *
 *     cat a           a node for as long as it is in use; no mask, no dentry
 *     rm a            a mask on a
 *     mv a b          a mask on a, and a dentry b for the node whose origin is a; nothing is copied
 *     echo x >>a      a mask on a, a dentry a, and a copy in upper/ (a *copy-up*)
 *     echo x >new     a dentry, a node without origin, and a file in upper/
 *
 * Where to go next:
 *
 *     view.h             looking up, listing, creating, renaming and removing, as the daemon does
 *     copy_up.h          moving a project file into the session before it is changed
 *     changeset.h        listing what a session has touched, as a review does
 *     update/update.h    changing a session for a merge, an undo or a discard
 *     history/           checkpoints, and rewinding to one
 *     secrets/secrets.h  which of the project's files the view hides
 *     pin/pin.h          how the lower side can stay as it was at the start
 *     graft.h            how the view of HOME shows chosen directories of the host
 *     journal/journal.h  how a change is made atomic
 *
 * An overlay is used by one thread.
 */
#pragma once

#include "lib/fd_cache.h"
#include "lib/pattern.h"
#include "lib/table.h"
#include "lib/vec.h"
#include "session/journal_file.h"

struct node;
struct lower;

/* What counts against a session's limits. */
struct usage {
    uint64_t bytes; /* the apparent size of the files in upper/, and of unlinked ones still open */
    uint64_t files; /* the names of those files, and the directories that the session made */
};

/* Which quota a file's bytes count toward; see usage.h. */
enum usage_class {
    USAGE_UNJUDGED,
    USAGE_REVIEWED,
    USAGE_IGNORED,
    USAGE_CLASSES,
};

/* The daemon's callbacks, with which it keeps the kernel's caches true. */
struct overlay_observer {
    /* A project directory is about to be read for the first time. Sets `lower->watch`. */
    void (*watch)(void *context, struct lower *lower, int fd);
    void (*unwatch)(void *context, struct lower *lower);
    /* Only the changes that the kernel did not ask for are reported. */
    void (*name_changed)(void *context, struct node *dir, const char *name);
    void (*node_changed)(void *context, struct node *node);
    void (*attrs_changed)(void *context, struct node *node); /* but not its contents */
    void (*node_leaving)(void *context, struct node *node);  /* see node_detach() */
};

DEFINE_VEC(deferred_backup_vec, struct deferred_backup);
DEFINE_VEC(copy_up_vec, struct copy_up);

struct overlay {
    struct session *session;
    bool writable; /* if not, changes stay in memory */
    bool changed;  /* since the last overlay_compact() */
    uid_t uid;
    gid_t gid;

    int project_fd;
    dev_t project_dev;
    bool is_git_dir; /* the project is a bare repository, or what linked work trees share */
    /* A kept session may have grafts (graft.h). It is never merged, so it keeps no versions. */
    bool is_kept;
    struct table absent_names; /* the hashes of those that graft_note_absent() has logged */
    int upper_fd;
    int work_fd; /* work/, where files are prepared before a rename puts them in place */
    int bases_fd;
    struct fd_cache lower_fds;
    struct fd_cache node_fds;

    struct lower *project; /* the root of the lower paths */
    struct node *root;
    struct table lowers;        /* id map of the lower paths that the journal mentions */
    struct table nodes;         /* id map of the recorded nodes */
    struct table kept_inos;     /* id map of the nodes with OVERRIDE_INO, by that number */
    struct table open_unlinked; /* id map of the unlinked nodes, by address */
    struct table by_inode_key;  /* nodes; the hard links of one project file share a key */
    struct table masks;         /* by the inode number that was masked, if any */
    uint64_t last_id;

    struct journal journal;
    bool intent_open; /* the journal's last frame is an intent */
    off_t compact_at; /* the journal's length at which it is next compacted */

    struct copy_up_vec copy_batch;
    struct usage usage;
    uint64_t class_bytes[USAGE_CLASSES]; /* they add up to `usage.bytes` */
    struct ignore_rules *ignore_rules;   /* the project's; NULL until they are needed */
    uint64_t base_bytes;
    uint64_t backup_bytes;
    struct deferred_backup_vec deferred_backups;
    struct patterns large;
    struct index_table *index; /* see overlay_index() */
    struct read_log *reads;
    struct secrets *secrets;
    struct pin *pin;              /* NULL unless the session is pinned (pin/pin.h) */
    struct history *history;      /* NULL if it keeps none */
    struct version_reader *image; /* NULL unless it shows a checkpoint */
    struct strvec repairs;        /* what was found wrong on opening, as sentences */

    const struct overlay_observer *observer; /* NULL unless a daemon serves the view */
    void *observer_context;
};

#define AUTO_OVERLAY AUTO(overlay_close)

enum overlay_access {
    OVERLAY_READ,
    OVERLAY_WRITE, /* needs the session's lock */
    /* For the history alone: */
    OVERLAY_READ_STORED,  /* the journal and upper/, even in the middle of a rewind */
    OVERLAY_READ_NOTHING, /* only the project */
};

/* Loads a session. Writes nothing to one that it refuses. Logs its failures. */
int overlay_open(struct session *session, enum overlay_access access, struct overlay **overlay);
void overlay_close(struct overlay **overlay);
/* Compacts the journal once it is mostly history. Call it between operations. */
void overlay_maybe_compact(struct overlay *overlay);
/* Writes the backups that were deferred (rename_backups.c). Call it before anyone reads the
 * session. */
void backups_finish(struct overlay *overlay);

/*
 * Makes a damaged session usable again. Every file in upper/ stays, and so does as much of the
 * journal as can be trusted. Needs the session's lock. Logs what it finds, and its failures.
 */
int session_repair(struct session *session);
