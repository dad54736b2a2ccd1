/* What the files of this directory share with each other. Start at overlay_history.h. */
#pragma once

#include "lib/varint.h"
#include "overlay/history/overlay_history.h"
#include "overlay/overlay_internal.h"

#define HISTORY_FILES "files"
#define HISTORY_PLAN "rewind"
#define HISTORY_NOTICE "notice"

enum {
    MAX_NOTICE = 2048
};

/* entry.c */

/* What the session has at one path. With neither a mask nor a mode, it has nothing. */
struct entry {
    struct table_link link;
    char *path;
    struct mask mask; /* of the project's entry at `path`; none if its mode is 0 */
    /* The rest is about the dentry at `path`. */
    mode_t mode;    /* 0 if there is none; has no permissions if those are the origin's */
    uint32_t flags; /* enum attr_flag */
    uid_t uid;
    gid_t gid;
    char *origin;
    /* Of a written file. In a plan, any file gets this mtime, unless that is 0. */
    struct written_version version;
    uint64_t merged_at; /* of the last merge that took the path and is not undone, or 0 */
    bool is_put_back;   /* of a rewind's target: an undo has since put back the project's entry */
};

DEFINE_VEC(entry_vec, struct entry);

#define AUTO_ENTRY AUTO(entry_release)
#define AUTO_ENTRIES AUTO(entries_clear)

struct entry *entry_new(const char *path);
struct entry *entry_copy(const struct entry *entry);
void entry_release(struct entry **entry);
void entries_clear(struct entry_vec *entries);
void entry_encode(struct buf *out, const struct entry *entry);
/* Appends entries to the end of the input. Sets `in->bad` if they make no sense. */
void entries_decode(struct varint_reader *in, struct entry_vec *entries);
/* What the overlay has at the path now. A written file may lack a version. */
int entry_capture(struct overlay *overlay, const char *path, struct entry **entry);
/* The attributes of a node that stands for the entry, but for its times. */
struct attrs entry_attrs(const struct overlay *overlay, const struct entry *entry);
void entry_clear_dentry(struct entry *entry);
/* Whether it is at or beneath one of the sorted `dirs`. */
bool entry_is_within_any(const struct entry *entry, const struct strvec *dirs);

/* These take NULL for an entry that has nothing. */
bool entry_same_dentry(const struct entry *a, const struct entry *b);
bool entry_same_mask(const struct entry *a, const struct entry *b);
/* Whether it stands for no change: nothing, a directory that leads to changes, or a touched file.
 */
bool entry_is_plain(const struct entry *entry);
/* Whether it is a directory that shows the project's directory of the same path. */
bool entry_is_merged_dir(const struct entry *entry);

/* A *state* is all entries of one moment, as a table by path. It owns them. */

#define AUTO_STATE AUTO(state_clear)

struct entry *state_find(const struct table *state, const char *path);
/* Takes the entry over, in place of any with its path. */
void state_put(struct table *state, struct entry *entry);
/* Appends the entries, which the state still owns, sorted by path. */
void state_list(const struct table *state, struct entry_vec *entries);
void state_clear(struct table *state);
/* Appends every path that has a mask or a dentry, in no order. Some come twice. */
void overlay_list_paths(struct overlay *overlay, struct strvec *paths);

/* history_log.c */

/* Appends the entries in which the checkpoint differs from the one before. */
void checkpoint_entries(const struct checkpoint *checkpoint, struct entry_vec *entries);
/* Fills the empty `state` with that of the checkpoint. */
void log_state_at(const struct history_log *log, uint64_t number, struct table *state);
/* Appends a checkpoint's frame. With a number and no time, that only keeps the counters. */
void log_add_frame(struct buf *frames, const struct checkpoint *checkpoint, uint64_t last_version,
                   const struct buf *entries);
/* Rewrites the log without the entries in the sorted `dirs`, where the view has none either. */
int log_leave_out(struct overlay *overlay, const struct strvec *dirs);
int log_append(struct history *history, const struct buf *frame);
int log_replace(struct history *history, const struct buf *frames, bool durable);

/* undone_merges.c */

/* Like log_state_at(), with the work of the merges before `number` that were undone after it. */
void log_view_at(const struct history_log *log, uint64_t number, struct table *state);

/* The state before one merge, kept for the next path of that merge. All zeros is an empty one. */
struct before_merge {
    uint64_t merge;
    struct table state;
};

/* The entry that the path had before its `merged_at`, which is not 0; or NULL. */
const struct entry *before_merge_find(struct before_merge *before, const struct history_log *log,
                                      const struct entry *merged);
void before_merge_clear(struct before_merge *before);

/* open.c and take.c */

struct history {
    int dir_fd; /* both are negative until there is something to store */
    int files_fd;
    off_t log_length; /* 0 until there is a log */
    uint64_t last_number;
    uint64_t last_version;
    size_t expirable; /* the checkpoints that may be dropped, or a few more */
    /* Of the newest checkpoint that is left. */
    uint64_t newest;
    uint64_t same_as;
    uint64_t git_number;

    struct table state;     /* the view's, as of history_refresh() */
    struct strmap unlogged; /* the paths at which that differs from the log's last state */
    bool has_change;        /* at one of them, the difference is worth a checkpoint */
    struct strmap dirty;    /* the paths that may have changed since history_refresh() */
    bool is_all_dirty;
    bool is_refreshing;
    uint64_t activity;
    char *prompt;
    char *command;

    int64_t saved_bytes;    /* in files/; negative until they are first needed */
    uint64_t staying_bytes; /* of those, for checkpoints that must stay, when last counted */
    bool has_grown;         /* since the budget was last checked */
};

/* Makes history/ and files/, if they are missing. */
int history_make_dirs(struct overlay *overlay);
/* Brings `history->state` up to date, and gives each written file a version. */
int history_refresh(struct overlay *overlay, enum checkpoint_kind kind);
/* history_take(), but with a `label` that is not NULL even if nothing has changed. */
int history_take_labelled(struct overlay *overlay, char *label);
/* Takes a checkpoint with the kind and texts of `wanted`, and for a whole rewind its `same_as`. */
int history_take_as(struct overlay *overlay, const struct checkpoint *wanted, bool is_whole_rewind);

/* request.c: has the session of an external git directory take one. Gives its `same_as`, or 0. */
int git_dir_checkpoint(const struct overlay *overlay, const char *label, uint64_t *number);

/* save.c */

struct saved_file_name {
    char text[24];
};

struct saved_file_name saved_version_name(uint64_t version);
struct saved_file_name saved_base_name(uint64_t hash);
/* The node's version, or one with an id of 0. */
struct written_version node_version(const struct node *node);
/* Sets the node's version, as txn_queue() does. An id of 0 leaves it with none. */
void node_queue_version(struct overlay *overlay, struct node *node, struct written_version version);
/* Fills an id map with the nodes in the view that have a version, by that. */
void versions_in_view(struct overlay *overlay, struct table *nodes);
/* Copies the entry's version from `from`, which begins with it, into files/. */
int version_copy(struct overlay *overlay, int from, const struct entry *entry);
/* After a crash, makes the journal's versions agree with files/, the log and a rewind's plan. */
int versions_reconcile(struct overlay *overlay, const struct entry_vec *planned);

/* expire.c */

uint64_t history_size(struct history *history);
/* Counts a file that has come to files/, or with a negative `sign` has left it. */
void history_charge(struct overlay *overlay, uint64_t size, int sign);
/* Makes room in the budget for a version that is about to be saved, or else gives that up. */
void history_expire_for(struct overlay *overlay, struct written_version incoming);
/* Drops the oldest automatic checkpoints, until at most `bytes` are left. */
int history_expire(struct overlay *overlay, uint64_t bytes);

/* reader.c: finds versions without the session's lock. */

struct version_reader {
    struct session *session;
    struct overlay *live; /* NULL until a version is not among the saved ones */
    struct table nodes;   /* see versions_in_view() */
};

#define AUTO_VERSION_READER AUTO(version_reader_clear)

/* Opens a file that begins with the version, for the caller to close. -ENODATA if it is lost. */
int version_open(struct version_reader *reader, mode_t type, const struct written_version *version);
/* Like version_open(), but looks only among the saved ones, and gives -ENOENT. */
int version_open_saved(int session_fd, mode_t type, const struct written_version *version);
void version_reader_clear(struct version_reader *reader);

/* image.c */

/* Finds or records the directory at `path`, and those above it. NULL if a file is in the way. */
struct node *record_dir_at(struct overlay *overlay, const char *path);
void attrs_set_times(struct attrs *attrs, struct timespec time);
/* Restates the renamed directories of a state, as overlay_expand_redirects() does. */
int state_expand_redirects(struct session *session, struct table *state);

/* plan.c */

struct rewind_plan {
    struct entry_vec entries; /* as they are to be, sorted by path */
    struct checkpoint checkpoint;
    bool is_whole;
    char *notice;
};

#define AUTO_PLAN AUTO(plan_clear)

/*
 * Fills the empty `target` with the state to which a rewind to `number` leads. Returns 1 if that
 * leaves out what has been merged since. Logs its failures.
 */
int plan_target(struct session *session, const struct history_log *log, uint64_t number,
                struct table *target);
/*
 * Lists the entries that must change, and makes sure that their versions can be moved into the
 * view. The state must be fresh, and have no renamed directories. Logs its failures.
 */
int plan_make(struct overlay *overlay, const struct table *target,
              const struct rewind_request *request, struct rewind_plan *plan);

/* renew_times.c: gives the plan's files the present time, as far as builds must see them as new. */
void plan_renew_times(struct overlay *overlay, struct rewind_plan *plan);

/* restore.c: makes the view as the entries say. It can be repeated after a kill. */
int entries_restore(struct overlay *overlay, const struct entry_vec *entries);

/* rewind.c */

/* -ENOENT if no rewind is under way. */
int plan_read(int session_fd, struct rewind_plan *plan);
void plan_clear(struct rewind_plan *plan);
/* Logs its failures. `watcher` may be NULL. */
int overlay_rewind(struct overlay *overlay, const struct rewind_request *request,
                   const struct rewind_watcher *watcher, struct rewind_result *result);
/* Carries out a plan that is stored, and removes it. */
int rewind_finish(struct overlay *overlay, const struct rewind_plan *plan,
                  const struct rewind_watcher *watcher);
