/*
 * Tells what the user has done in the project during a session from what the session's own merges
 * did.
 *
 * A merge appends marks, which are hashes of eight bytes, to the session's file "merged": one for
 * each entry that it wrote, and an "own" mark for each that holds no uncommitted work of the
 * user's.
 */
#pragma once

#include "lib/buf.h"
#include "lib/stat_data.h"
#include "lib/table.h"
#include "session/session.h"

/* Set `session`, and leave the rest as zeros. */
struct project_edits {
    const struct session *session;
    struct buf marks;         /* sorted, once loaded */
    struct strmap moved_dirs; /* for each directory seen: whether it, or one above, was moved */
};

#define AUTO_PROJECT_EDITS AUTO(project_edits_clear)

/* Whether the entry was last changed after the session began, and not by one of its merges. */
bool project_edits_include(struct project_edits *edits, const struct stat_data *entry);
/* Whether the user has moved a directory above the path, which leaves the path's times alone. */
bool project_edits_moved(struct project_edits *edits, int project_fd, const char *path);
/*
 * Whether the entry, or the lack of one, is the session's own work on top of what git has. An entry
 * with nothing but a mode asks about the mode.
 */
bool is_own_merge(struct project_edits *edits, const char *path, const struct stat_data *entry);
void project_edits_clear(struct project_edits *edits);

/* Adds the mark, or the own mark, of an entry as a merge has left it. */
void merge_marks_add(struct buf *marks, const struct stat_data *entry);
void merge_marks_add_own(struct buf *marks, const char *path, const struct stat_data *entry);
/* Appends marks to the session's file. Needs the project's review lock. */
int merge_marks_append(const struct session *session, const struct buf *marks);
