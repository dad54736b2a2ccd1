/*
 * A merge, or the undoing of one, as a list of steps. Each step is one rename or one chmod in the
 * project, and can be taken back.
 *
 * A step that renames has a temporary name, in the nearest directory that outlasts the merge. A new
 * entry is written under that name first, and an old one is moved to it. So nothing is destroyed
 * until every step has been taken.
 *
 * One step may rename a whole directory. In a merge it is the creation of the new name, and in an
 * undo the removal of that name; the old name stands in for the temporary one. So what is removed
 * from the directory goes before it moves, and what is new in it comes after. The entries that go
 * along are *carried*. They have steps that are never taken, and that only say what became of them.
 */
#pragma once

#include "lib/vec.h"
#include "overlay/update/update.h"
#include "review/changes/review.h"
#include "review/merge/progress_bar.h"

#include <stdio.h>

/* Steps are taken in the order of their actions. Stored plans depend on the values. */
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
    uint64_t number;           /* names the saved copy of the old entry (undo_files.h) */
    mode_t mode;               /* what `path` ends with; 0 if it is removed */
    struct stat_data before;   /* what must be at `path` */
    struct stat_data after;    /* what the step puts there */
    struct stat_data original; /* in an undo: the entry that comes back, as the merge found it */
    uint64_t hash;             /* content_hash() of the new entry, or 0 if it is too big */
    bool is_linked;            /* `before` has other hard links */
    bool in_new_parent;        /* the rename of its new directory brings the entry along */
    bool moves_dir; /* `temp_path` is the old name of a directory that is renamed as a whole */
    bool is_carried;

    /* The fields below are not stored. */
    const struct change *change; /* NULL for a directory that the merge merely needs */
    struct stat_data other_link; /* `before` with its new ctime, if another link to it remains */
    bool taken;
    bool was_taken;      /* and perhaps taken back */
    bool is_saved_ahead; /* the old entry was saved before the step was taken */
    bool temp_is_removed;
    bool source_is_gone; /* a running session has taken the reviewed file away */
};

DEFINE_VEC(step_vec, struct step);

/* A change that the session drops after the merge, with all that an undo needs to give it back. */
struct merged_change {
    char *path;
    char *from;        /* the path that it was renamed from, or NULL */
    struct step *step; /* the last step at `path`; NULL if the project's version stays */
    enum unmerge_how unmerge;
    enum remake remake;
    bool is_cut_short;
    bool was_carried; /* stored with its step */
    mode_t mode;      /* of the session's version */
    struct stat_data base;
    char *version_file;          /* relative to the session's directory, or NULL */
    char *base_file;             /* relative to the session's directory, or NULL */
    const struct change *change; /* not stored */
};

DEFINE_VEC(merged_change_vec, struct merged_change);

/* How far a plan has come, according to its stored copy (merge_log.h). */
enum plan_state {
    PLAN_UNRECORDED,
    PLAN_WRITING_TEMP, /* no entry of the project has moved */
    PLAN_PUBLISHING,   /* all new entries are written and synced; any step may have been taken */
    PLAN_APPLIED,      /* all steps were taken, and there is no way back */
    PLAN_STATES,
};

struct merge_plan {
    struct session *session;
    int project_fd;
    int merge_dir_fd; /* merges/N in the session; negative until that exists */
    uint64_t number;
    struct timespec time;
    enum plan_state state;
    bool is_undo;
    bool no_undo;
    struct step_vec steps;
    struct step_vec carried; /* sorted like `steps`; one of mode 0 at a new name was not reviewed */
    struct merged_change_vec merged_changes; /* sorted by path */

    /* The fields below are not stored. */
    struct progress_bar *bar;
    bool session_update_pending; /* the plan is stored as merges/behind */
    bool only_as_reviewed; /* it fails if a running session writes a file before that is copied */
    struct review *review; /* NULL for an undo, and for a plan that was loaded */
    struct merged_change_vec unmerges; /* of an undo: the merge's changes that it gives back */
    struct strvec unedited_dirs; /* written by the plan, and not by the user during the session */
};

#define AUTO_MERGE_PLAN AUTO(merge_plan_clear)

/* Makes `plan`, which starts as all zeros, an empty plan for the session. Logs its failures. */
int merge_plan_init(struct session *session, struct merge_plan *plan);
void merge_plan_clear(struct merge_plan *plan);
struct step *merge_plan_add(struct merge_plan *plan, enum action action, const char *path,
                            mode_t mode);
struct step *merge_plan_add_carried(struct merge_plan *plan, enum action action, const char *path,
                                    mode_t mode);
/* Puts the steps in the order in which they are taken. */
void merge_plan_sort(struct merge_plan *plan);
/* Returns "merge" or "undo", for messages. */
const char *merge_plan_name(const struct merge_plan *plan);

/* Looks a step up in sorted steps. Returns NULL if there is none. */
struct step *step_find(const struct step_vec *steps, enum action action, const char *path);
/* Whether another step frees this step's path, by removing the entry or creating the parent. */
bool step_path_is_freed(const struct merge_plan *plan, const struct step *step);

/* Whether the step puts a new entry at its path. */
static inline bool step_installs(const struct step *step)
{
    return step->action == ACTION_CREATE || step->action == ACTION_REPLACE;
}

/* Whether the step takes an old entry from its path. */
static inline bool step_displaces(const struct step *step)
{
    return step->action == ACTION_REMOVE || step->action == ACTION_REPLACE;
}

/* dir_moves.c */

/*
 * Sets `carried_with` and `moves_dir` in the changes of the plan's review, and selects the ignored
 * files that go along. Adds the carried steps of the entries that are no changes.
 */
void merge_plan_find_dir_moves(struct merge_plan *plan);

/* parent_dirs.c */

/*
 * Gives each step its temporary name, adds steps for the directories that must be created or made
 * writable, and sorts the steps. Writes nothing. Logs its failures.
 */
int merge_plan_add_parent_dirs(struct merge_plan *plan);

/* plan_format.c; docs/internals/formats.md has the format. */

void plan_format_encode(const struct merge_plan *plan, enum plan_state state, struct buf *out);
/* Fills an empty plan. Returns -EUCLEAN if the bytes are not a whole plan. */
int plan_format_decode(const struct buf *bytes, struct merge_plan *plan);
/* Reads only the time of the plan in a file. It is all zeros if the file has none. */
struct timespec plan_format_read_time(int fd);

/* durability.c */

/*
 * Whether the plan syncs whole file systems, and not file by file. That is cheaper for a large
 * merge. An undo needs it, as nothing else syncs the times that it gives back to a symlink.
 * So does a merge that moves a directory, in which the paths of its steps do not last.
 */
bool merge_plan_syncs_in_bulk(const struct merge_plan *plan);
/* Syncs what the plan has written in the project and in merges/N. Logs its failures. */
int merge_plan_sync(const struct merge_plan *plan);
/*
 * Call before and after a step is taken, or taken back. If it moves a directory that other steps
 * depend on, this keeps a power cut from changing their order. Logs its failures.
 */
int merge_plan_sync_move(const struct merge_plan *plan, const struct step *step);
/*
 * Syncs the session's side of each merged change, which the agent need never have synced. After a
 * power cut, a partial or outdated copy would show as a change. Logs its failures.
 */
int merge_plan_sync_session(const struct merge_plan *plan);
