/*
 * What the session did at one path. Three versions of the path decide that:
 *
 *   base      the project's entry that the session's derives from; as a rule, the one it masked
 *   view      the session's entry
 *   project   the project's entry now
 *
 * There is a change if the view differs from both others. There is a conflict if the project
 * differs from the base too, and the two cannot be combined.
 */
#pragma once

#include "lib/vec.h"
#include "overlay/changeset.h"

enum change_kind {
    CHANGE_ADDED,
    CHANGE_MODIFIED,
    CHANGE_DELETED,
    CHANGE_RENAMED, /* added, and its origin is deleted */
    CHANGE_MODE,
    CHANGE_TYPE,
    CHANGE_KINDS,
};

/* The groups, in the order in which they are shown. */
enum change_group {
    GROUP_SENSITIVE,
    GROUP_SOURCE,
    GROUP_IGNORED,
    GROUP_COUNT,
};

/* conflict_reason() has each in words, and gym-merge(7) explains them. */
enum conflict {
    CONFLICT_NONE,
    CONFLICT_PROJECT_CHANGED,
    CONFLICT_PROJECT_ADDED,
    CONFLICT_PROJECT_DELETED,
    CONFLICT_PROJECT_FILLED,
    CONFLICT_OBSTRUCTED,
    CONFLICT_UNREADABLE,
    CONFLICT_ORIGIN_LOST,
    CONFLICT_REVERTS,
    CONFLICT_FILTERED,
    CONFLICT_UNSEEN,
    CONFLICT_DATABASE,
    CONFLICT_HIDDEN,
    CONFLICT_PROJECT_MOVED,
    CONFLICT_MARKERS,
};

/* What a command is to do with a change. */
enum selection {
    SELECT_SKIP,
    SELECT_MERGE,
    SELECT_WITHHELD,     /* asked for, but not permitted, or in need of a change that is not */
    SELECT_TAKE_PROJECT, /* nothing is written, and the session drops its version */
};

/*
 * What a merge writes in place of the view's version of a text file: that version combined with the
 * project's edits, or only some of its hunks.
 */
struct merged_text {
    struct buf result;
    mode_t mode;             /* of the result; 0 until there is one */
    struct buf session_text; /* the session's side: the view's file, as it was read */
    mode_t session_mode;
    /*
     * `session_text` is the base with only the chosen hunks. It becomes the new base, which leaves
     * the other hunks as the session's change.
     */
    bool is_partial;
    bool is_three_way; /* the project differs from the base too */
    bool has_markers;
};

struct change {
    const struct touched_path *touched; /* has the base, and the view's stat */
    const char *path;
    mode_t mode;         /* the view's; 0 if the view has no entry */
    char *target;        /* of the view's symlink; read once, so what was reviewed is merged */
    struct stat project; /* of mode 0 if the project has no entry */
    char *moved_to;      /* where that entry is, if not at `path`; see moves/follow_moves.h */

    enum change_kind kind;
    enum change_group group;
    enum conflict conflict;
    enum selection selection;
    struct merged_text *merged_text; /* NULL if the view's version is merged as it is */
    struct buf older_base; /* with CONFLICT_REVERTS: what the view's text derives from, if known */
    size_t ignored_top;    /* if git ignores the path: the length of its topmost ignored part */

    struct change *parent;    /* the change to the directory that holds this entry */
    struct change *origin;    /* the change to the path that this file was moved from */
    struct change *successor; /* a change whose origin this is */
    struct change *database;  /* the first of the changes to a database and its side files */
    /* Its other end, if the merge's rename of a whole directory takes the entry along. */
    struct change *carried_with;
    bool moves_dir;     /* it is the new end of that directory itself */
    bool may_be_hidden; /* it is a carried file, which the view may hide under its new name */
    bool holds_changes; /* it is another change's parent */
    bool stays; /* a deleted directory in which the project has more than the session deleted */
    bool is_already_merged; /* the session made this change, and the project has the same */
    bool is_unchanged;      /* its base was revised, to the very version that the view has */
    bool project_is_base;   /* the project has the base's contents, whatever its stat data says */
    bool base_was_seen;     /* the session has read the base */
    bool base_holds_users_work; /* the base has work that no commit has */
};

DEFINE_VEC(change_vec, struct change);

void change_free(struct change *change);
/* Empties the vector, and frees each change. */
void changes_clear(struct change_vec *changes);
void change_drop_merged_text(struct change *change);

/* Looks a path up in changes that are sorted by path. Returns NULL if it has no change. */
struct change *change_find(const struct change_vec *changes, const char *path);
/* Adds a change to changes that are sorted by path. */
void change_insert(struct change_vec *changes, struct change *change);
/* Whether any of the changes, which are sorted by path, is beneath `dir`. */
bool change_any_beneath(const struct change_vec *changes, const char *dir);
/* Whether any of the changes, which are sorted by path, is at or beneath `dir`. */
bool change_any_within(const struct change_vec *changes, const char *dir);

/* Where the project has its version of the change, and a merge writes. */
const char *change_project_path(const struct change *change);
/* Whether git ignores the path, even if the change is in the sensitive group. */
bool change_is_ignored(const struct change *change);
bool change_makes_dir(const struct change *change);
bool change_removes_dir(const struct change *change);
/* Whether the change is to a directory that comes or goes with the changes in it. */
bool change_is_implied(const struct change *change);

/* Returns the other end of a rename, or NULL. */
struct change *change_other_end(const struct change *change);
/* Returns the change that has this one's base: the old end of a rename, or else itself. */
struct change *change_old_end(struct change *change);
/* Returns the mode of the base of change_old_end(). */
mode_t change_base_mode(const struct change *change);
/* Returns the end that has the conflict: the change itself if it has one, or else its old end. */
struct change *change_contested_end(struct change *change);

/* Whether people see the change. They see neither implied directories nor a rename's old end. */
bool change_is_listed(const struct change *change);
/* The group and the conflict that people see. For a rename, they speak for both ends. */
enum change_group change_listed_group(const struct change *change);
enum conflict change_listed_conflict(const struct change *change);

const char *change_kind_name(enum change_kind kind);
const char *change_group_name(enum change_group group);
const char *conflict_reason(enum conflict conflict);
