/*
 * What the session did at one path. Three versions of the path decide that:
 *
 *   base   the project's entry that the session's derives from: as a rule, the one that it covered
 *   view   the session's entry
 *   host   the project's entry now
 *
 * There is a change if the view differs from both others, and a conflict if the host has moved on
 * from the base too and the two cannot be combined.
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

/* In the order in which they are shown. */
enum change_group {
    GROUP_SENSITIVE,
    GROUP_SOURCE,
    GROUP_IGNORED,
    GROUP_COUNT,
};

enum conflict {
    CONFLICT_NONE,
    CONFLICT_PROJECT_CHANGED,
    CONFLICT_PROJECT_ADDED,
    CONFLICT_PROJECT_DELETED,
    CONFLICT_PROJECT_FILLED, /* the directory to be replaced holds more than the session deleted */
    CONFLICT_OBSTRUCTED,
    CONFLICT_UNREADABLE,
    CONFLICT_ORIGIN_LOST,
    CONFLICT_REVERTS,
    CONFLICT_FILTERED, /* it may be a revert */
    CONFLICT_UNSEEN,
    CONFLICT_DATABASE,
    CONFLICT_HIDDEN,
};

/* What a command is to do with a change. */
enum selection {
    SELECT_SKIP,
    SELECT_MERGE,
    SELECT_WITHHELD,     /* asked for, but held back */
    SELECT_TAKE_PROJECT, /* the project's side wins: nothing is written, and the session lets go */
};

/*
 * What a merge writes in place of the view's version of a text file: that version combined with the
 * host's edits, or only some of its hunks.
 */
struct merged_text {
    struct buf result;
    mode_t mode; /* 0 until there is a result */
    /* The session's side, with nothing of the host's: the view's file as it was read. */
    struct buf session_text;
    mode_t session_mode;
    /*
     * If so, `taken` is the base with the chosen hunks instead. It becomes the new base, which
     * leaves the other hunks as the session's change.
     */
    bool is_partial;
    bool is_three_way; /* the host has moved on from the base too */
    bool has_markers;
};

struct change {
    const struct touched_path *touched;
    const char *path;
    mode_t mode;         /* the view's; 0: it has no entry */
    char *target;        /* of the view's symlink, read once: what was judged is what lands */
    struct stat project; /* mode 0: it has no entry */

    enum change_kind kind;
    enum change_group group;
    enum conflict conflict;
    enum selection selection;
    struct merged_text
        *merged_text;    /* the change's own; NULL if the view's version lands as it is */
    struct buf old_text; /* with CONFLICT_REVERTS: what the session's text derives from, if known */
    size_t ignored_top;  /* if git ignores it: how much of `path` is the topmost ignored entry */

    struct change *parent;    /* the change to the directory that holds it */
    struct change *origin;    /* the change to the path that this file was moved from */
    struct change *successor; /* a change whose origin this is */
    struct change *database;  /* the first of the changes to a database and its side files */
    bool holds_changes;
    bool host_is_base;      /* whatever its identity says, the host has done no work on it */
    bool is_already_merged; /* the session made it, and the project has come to the same */
    bool is_moot;           /* its base was revised, to the very version that the view has */
    bool base_was_seen;
    bool base_holds_users_work; /* that git lacks */
    bool stays; /* a deleted directory in which the project has more than the session deleted */
};

DEFINE_VEC(change_vec, struct change);

void change_free(struct change *change);
void change_drop_merged_text(struct change *change);
/* Looks a path up in changes that are sorted by path. */
struct change *change_find(const struct change_vec *changes, const char *path);
/* Puts a change among them. */
void change_insert(struct change_vec *changes, struct change *change);
/* Whether one of such changes is at or beneath `dir`. */
bool change_any_within(const struct change_vec *changes, const char *dir);

/* Also if it is sensitive, and so in that group. */
bool change_is_ignored(const struct change *change);
bool change_makes_dir(const struct change *change);
bool change_removes_dir(const struct change *change);
/* Whether it is a directory that comes or goes with the changes in it. */
bool change_is_implied(const struct change *change);
/* The other end of a rename, or NULL. */
struct change *change_other_end(const struct change *change);
/* The change that has this one's base: the old end of a rename, or else itself. */
struct change *change_old_end(struct change *change);
/* The mode of that base. */
mode_t change_base_mode(const struct change *change);
/* The end of a change at which the host has put something else. */
struct change *change_contested_end(struct change *change);

/* People see neither implied directories nor the old end of a rename. The new end speaks for it: */
bool change_is_listed(const struct change *change);
enum change_group change_listed_group(const struct change *change);
enum conflict change_listed_conflict(const struct change *change);

const char *change_kind_name(enum change_kind kind);
const char *change_group_name(enum change_group group);
const char *conflict_reason(enum conflict conflict);
