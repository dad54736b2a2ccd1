/*
 * A merge, or the undoing of one, as a list of steps. Each is one rename or one chmod, and can be
 * taken back.
 *
 * A step's *temporary name* is a temporary name in the nearest directory that outlasts the merge.
 * What is to land is staged there, and what is to go is parked there, so nothing is destroyed until
 * every step has been taken.
 */
#pragma once

#include "lib/vec.h"
#include "overlay/update/update.h"
#include "review/changes/review.h"

#include <stdio.h>

/* In the order in which they are taken. */
enum action {
    ACTION_MAKE_WRITABLE, /* make a directory writable for the duration; it ends with `mode` */
    ACTION_REMOVE,        /* path -> temporary name */
    ACTION_CREATE,        /* temporary name -> path */
    ACTION_REPLACE,       /* temporary name <-> path, neither of them a directory */
    ACTION_CHMOD,         /* of a file */
    ACTIONS,
};

struct step {
    enum action action;
    char *path;
    char *temp_path;           /* NULL for ACTION_MAKE_WRITABLE and ACTION_CHMOD */
    uint64_t number;           /* names what it displaces; in an undo, what it brings back */
    mode_t mode;               /* what `path` ends with; 0 if it goes */
    struct stat_data before;   /* what must be at `path` */
    struct stat_data after;    /* what the step puts there */
    struct stat_data original; /* in an undo: `after`, as it was before the merge */
    uint64_t hash;             /* of the bytes that land, or 0 if they are too many */
    bool is_linked;            /* `before` has other names */
    bool
        in_new_parent; /* it is staged inside its new directory, and comes with that one's rename */

    /* The rest is not recorded. */
    const struct change *change; /* NULL for a directory that the merge merely needs */
    struct stat_data other_link; /* `before` with its new ctime, if it lives on */
    bool taken;
    bool was_taken;     /* and perhaps taken back */
    bool is_kept_ahead; /* what it displaces was in the merge's folder before it was taken */
    bool temp_is_removed;
};

DEFINE_VEC(step_vec, struct step);

/* A change that the session gives up, with what it takes to give it back. */
struct merged_change {
    char *path;
    char *from;        /* or NULL */
    struct step *step; /* that leaves `path` as it ends; NULL if the change yields */
    enum unmerge_how unmerge;
    enum remake remake;
    bool is_cut_short;
    mode_t mode; /* of the session's version */
    struct stat_data base;
    char *version_file; /* these two are named from the session's folder, or NULL */
    char *base_file;
    const struct change *change; /* not recorded */
};

DEFINE_VEC(merged_change_vec, struct merged_change);

/* How far the record on the disk says that it has come. */
enum plan_state {
    PLAN_UNRECORDED,
    PLAN_WRITING_TEMP, /* no entry of the project has moved */
    PLAN_PUBLISHING,   /* all is staged and synced, and any of the steps may have been taken */
    PLAN_APPLIED,      /* all were, and there is no way back */
    PLAN_STATES,
};

struct merge_plan {
    struct session *session;
    int project_fd;
    int merge_dir_fd; /* of this merge, in the session (merge_log.h); -1 until there is one */
    uint64_t number;
    struct timespec time;
    enum plan_state state;
    bool is_undo;
    bool no_undo;
    struct step_vec steps;
    struct merged_change_vec merged_changes; /* sorted by path */

    /* The rest is not recorded. */
    bool session_update_pending; /* see merge_log.h */
    struct review *review;       /* of a merge that is being made */
    struct merged_change_vec
        unmerges; /* of an undo that is being made: the merge's merged changes that go back */
    struct strvec quiet_dirs; /* in which it writes, and the host has not during the session */
};

#define AUTO_MERGE_PLAN AUTO(merge_plan_clear)

/* Makes `plan`, which starts as all zeros, an empty one. Logs its failures. */
int merge_plan_begin(struct session *session, struct merge_plan *plan);
void merge_plan_clear(struct merge_plan *plan);

struct step *merge_plan_add(struct merge_plan *plan, enum action action, const char *path,
                            mode_t mode);
void merge_plan_sort(struct merge_plan *plan);
/* In steps that are sorted; NULL if there is none. */
struct step *step_find(const struct step_vec *steps, enum action action, const char *path);

/* Whether another step answers for `path` being free: one that empties it, or brings its parent. */
bool step_has_way_cleared(const struct merge_plan *plan, const struct step *step);

/*
 * A small merge syncs file by file. For a large one, syncing the whole file system is cheaper. An
 * undo does that too, as nothing else keeps the times that it gives back to a symlink.
 */
bool merge_plan_syncs_in_bulk(const struct merge_plan *plan);
/* "merge" or "undo" */
const char *merge_plan_name(const struct merge_plan *plan);

static inline bool step_installs(const struct step *step)
{
    return step->action == ACTION_CREATE || step->action == ACTION_REPLACE;
}

static inline bool step_displaces(const struct step *step)
{
    return step->action == ACTION_REMOVE || step->action == ACTION_REPLACE;
}

/* Completes a plan with what its steps need of the directories in which they are taken. */

/*
 * Gives each step its temporary name, adds steps for the directories that must be opened or made,
 * and sorts them all. Writes nothing. Logs its failures.
 */
int parent_dirs_arrange(struct merge_plan *plan);

/* A plan as bytes. docs/internals/formats.md has the format. */

void plan_format_encode(const struct merge_plan *plan, enum plan_state state, struct buf *out);
/* Fills an empty plan. -EUCLEAN if the bytes are not a whole one. */
int plan_format_decode(const struct buf *bytes, struct merge_plan *plan);
/* The time of the plan in a file, without reading the rest; all zeros if there is none. */
struct timespec plan_format_read_time(int fd);

/* Makes what a plan has written so far outlast a power cut. These log their failures. */

/* In the project and in the plan's folder. */
int merge_plan_sync(const struct merge_plan *plan);
/*
 * The session's side of each merged change, which the agent need never have synced. Half of it, or
 * one that came back from before the settling, would show as a change against what has landed.
 */
int merge_plan_sync_session(const struct merge_plan *plan);
