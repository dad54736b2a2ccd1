/* What the overlay's files share with each other, and with nobody else. Start at overlay.h. */
#pragma once

#include "overlay/copy_up.h"
#include "overlay/history/overlay_history.h"
#include "overlay/journal/journal.h"
#include "overlay/read_log.h"
#include "overlay/view.h"

#include <assert.h>

/* overlay.c */

/* The project's git index, which is read at the first call. */
const struct index_table *overlay_index(struct overlay *overlay);

/* changeset.c */

struct touched_path;
void touched_free(struct touched_path *touched);

/* view.c */

/* 0 if the directory is empty, or else -ENOTEMPTY or another error. */
int view_require_empty(struct overlay *overlay, struct node *dir);

/* stat.c */

/* Does what node_stat() does, for a node whose origin has just given `status`. */
void node_stat_from(struct overlay *overlay, struct node *node, const struct lower_status *status,
                    struct stat *st);
/* Does what node_stat_origin() does, after the caller's own stat or open has given `result`. */
int node_check_origin(struct overlay *overlay, struct node *node, int result,
                      const struct lower_status *status);
/* Makes `attrs` override the times with those that the node shows now. */
int node_freeze_times(struct overlay *overlay, struct node *node, struct attrs *attrs);
/* Makes `attrs` override all that the node needs without its origin: mode, owner, times, number. */
int node_freeze_all(struct overlay *overlay, struct node *node, struct attrs *attrs);
/* An inode number that no other node has had, for the node with this id. */
uint64_t fresh_ino(uint64_t id);
/* Whether a project file has this number because another file of the view had its own. */
bool ino_is_substitute(uint64_t ino);
/*
 * The time as the file system tells it. The clock that stamps files runs up to a tick behind
 * clock_gettime(), and make(1) compares the times that we set with those of written files.
 */
struct timespec file_clock(const struct overlay *overlay);

/* record_node.c */

/* Finds or adds the lower path, and gives it an id, so that it stays in memory. */
struct lower *lower_at(struct overlay *overlay, const char *path);
/* Adds a mask of the node's origin to the transaction, unless that is masked or missing. */
int txn_mask_origin(struct txn *txn, struct node *node);
/* Call before any change of a directory's names. */
int dir_begin_change(struct overlay *overlay, struct node *dir);
/* Call after a change of a directory's names. Moves its times. */
void dir_end_change(struct overlay *overlay, struct node *dir);

/* create.c: gives a written node another name, whatever the project has there. */
int link_add(struct overlay *overlay, struct node *node, struct view_name at);

/* remove.c: the steps, in order, by which `node` loses the name `at`. */

int removal_prepare(struct txn *txn, struct view_name at, struct node *node);
/*
 * Commits the transaction, and removes the name from upper/ if it is there. With `keep_as`, it
 * tries to move the file to that path in the session's directory instead.
 */
int removal_commit(struct txn *txn, struct view_name at, const struct node *node,
                   const char *keep_as);
void removal_complete(struct overlay *overlay, struct node *node);

/* upper.c */

/* The mode that a file gets in upper/ when the view shows `mode`. */
mode_t upper_mode(mode_t mode);
/* Adds to `attrs` whatever a file in upper/ cannot carry of this mode and owner. */
void upper_attr_overrides(const struct overlay *overlay, const struct stat *wanted,
                          struct attrs *attrs);
/* Gives the inode number of `name` in the directory's counterpart in upper/, or 0 if it is free. */
int upper_ino(struct overlay *overlay, struct node *dir, const char *name, uint64_t *ino);
/* Makes a file of any type. The caller closes the descriptor, which is like upper_fd()'s. */
int upper_make(int dir_fd, const char *name, const struct stat *wanted, const char *target);
/* Gives a recorded directory its counterpart in upper/, if it has none yet. */
int copy_up_dir(struct overlay *overlay, struct node *dir);

/* xattrs.c */

/* Skips the attributes that `to` cannot take, or that we may not read. Either may be O_PATH. */
int copy_xattrs(int from, int to);

/* nlink.c */

/* Drops what is remembered of the directory's subdirectories. `dir` may be NULL. */
void nlink_dir_forget(struct lower *dir);
/* The link count of a project file, less the names that have left it. */
nlink_t nlink_file_count(struct overlay *overlay, const struct lower_status *status);
/* Tells the observer that the other names of the node's project file count one link less. */
void nlink_file_note_leaving(struct overlay *overlay, const struct node *node);
/* Tells the observer that the other names of the file at `lower` count one link more. */
void nlink_file_note_return(struct overlay *overlay, struct lower *lower);

/* prune.c */

/* Frees the dentry if it stands for no change and its origin is gone. Returns whether it did. */
bool prune_dentry(struct overlay *overlay, struct dentry *dentry);
void prune_dir(struct overlay *overlay, const struct node *dir);
/* Prunes the dentry at `path`, and those above it. */
void prune_path(struct overlay *overlay, const char *path);

/* expand_redirects.c */

/* Restates each renamed directory as a new one, with each of its files renamed into it. */
int overlay_expand_redirects(struct overlay *overlay);
/* Whether the view shows something of the project under another name. */
bool overlay_has_moves(const struct overlay *overlay);

/* rename_backups.c */

/* Backs up a file that has just been renamed, or all files in such a directory. */
void backups_keep(struct overlay *overlay, struct node *moved);
/* Opens the backup of a node whose origin is gone, for the caller to close; or gives -ENOENT. */
int backup_open(struct overlay *overlay, const struct node *node, struct lower_status *status);
/* Removes the backups that no node needs any more, and adds up the rest. */
void backups_gc(struct overlay *overlay);

/* merge_base.c */

/* False for what was only built or installed: under `large`, untracked, older than the session. */
bool may_be_source(struct overlay *overlay, const char *path, const struct stat_data *file);
/* Keeps a base if `lower` is masked, has none yet, and is unchanged since. It may be NULL. */
void merge_base_keep(struct overlay *overlay, struct lower *lower);
/* Gives a masked lower path that has no base the bytes of `file`, in the session's directory. */
void merge_base_keep_file(struct overlay *overlay, struct lower *lower, const char *file);
/* -ENODATA if there is no base; -EUCLEAN if it is lost or damaged. */
int merge_base_read(const struct overlay *overlay, const struct lower *lower, struct buf *out);
/* Gives the lower path's base another name. It is never written again. */
int merge_base_link(const struct overlay *overlay, const struct lower *lower, int dir_fd,
                    const char *name);
/* Removes the base of `old`, the mask that the lower path had before its present one. */
void merge_base_drop(struct overlay *overlay, const struct lower *lower, const struct mask *old);
/*
 * Stops counting the base of `old`, but leaves its file to merge_bases_gc(). On some disks, to
 * remove the bases costs more than all the rest of a merge.
 */
void merge_base_drop_later(struct overlay *overlay, const struct mask *old);
/* Removes the bases that no mask refers to, and adds up the rest. */
void merge_bases_gc(struct overlay *overlay);

/* write_marks.c */

/* Call before `file` loses this name. */
void remake_note_removal(struct overlay *overlay, struct node *dir, const char *name,
                         struct node *file);
/* Call once a file has been created with this name. */
void remake_note_creation(struct overlay *overlay, struct node *dir, const char *name);

/* read_log.c */

/* Creates the log if there is none. A session of format 1 has then read all that it masks. */
int read_log_begin(struct overlay *overlay);
/* Call before each write to the journal, so that the log is never behind it. */
void read_log_flush(struct overlay *overlay);
void read_log_close(struct overlay *overlay);
/* Adds a READ_MERGED version. `fd` has its bytes, or is negative. */
void read_log_note_merged(struct overlay *overlay, const char *path,
                          const struct stat_data *version, int fd);
/* Adds a version of the project's, whose edits `gym update` brings into the session's file. */
void read_log_note_brought(struct overlay *overlay, const char *path,
                           const struct stat_data *version, int fd);
/* Adds a READ_MARKED version, for the mask of `base`. */
void read_log_note_marked(struct overlay *overlay, const struct lower *base);
/* Adds a READ_NONE version, if the path has any others. */
void read_log_note_none(struct overlay *overlay, const char *path);

/* sqlite_files.c */

/* Whether `name` is a side file of a database of which the session has its own version. */
bool side_file_is_superseded(struct overlay *overlay, const struct node *dir, const char *name);
