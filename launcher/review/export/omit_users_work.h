/*
 * Keeping the user's uncommitted work off the branches. The view shows that work, so the session's
 * files and commits may hold it too. find_users_work.c finds the files that have such work, and
 * omit_users_work.c takes it out of the session's versions of them.
 */
#pragma once

#include "review/export/repo_export.h"

bool file_states_same(const struct file_state *a, const struct file_state *b);
/* Appends the fast-import command that gives `name` this state. */
void file_state_put(struct buf *commands, const char *name, const struct file_state *state);

/* A file that the user had edited, and not committed. */
struct dirty_file {
    char *path;
    struct file_state users;     /* the version that the session's derives from */
    struct file_state committed; /* in the export's `start` */
    bool was_seen;               /* the session has read `users` before it wrote the file */
    bool was_merged;             /* so `users` holds work of the session's too */
};

DEFINE_VEC(dirty_file_vec, struct dirty_file);

#define AUTO_DIRTY_FILES AUTO(dirty_files_clear)

/* Appends the dirty files among the sorted `paths`, in that order. Logs its failures. */
int dirty_files_find(const struct repo_export *export, const struct strvec *paths,
                     struct dirty_file_vec *found);
void dirty_files_clear(struct dirty_file_vec *found);

enum omission {
    OMISSION_NEEDLESS, /* the session's version holds none of the user's work */
    OMISSION_DONE,
    OMISSION_FAILED, /* the session's edits cannot be told from the user's */
};

/*
 * Takes the user's work out of `given`, one of the session's versions of the file. With
 * OMISSION_DONE, `own` is the committed version with the session's edits alone, and may be absent.
 */
enum omission omit_users_work(const struct dirty_file *dirty, const struct file_state *given,
                              struct file_state *own);
