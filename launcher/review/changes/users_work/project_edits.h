/*
 * Tells the host's work during a session from that of the session's own merges. Those leave a hash
 * of each entry that they wrote in the session's file "merged", eight bytes for each, and another
 * for each that holds nothing of the user's that git lacks.
 */
#pragma once

#include "lib/buf.h"
#include "lib/stat_data.h"
#include "session/session.h"

struct project_edits {
    const struct session *session;
    struct buf marks; /* sorted, once loaded */
    bool loaded;
    char *last_dir;
    bool last_dir_was_moved;
};

#define AUTO_PROJECT_EDITS AUTO(project_edits_clear)

bool is_during_session(const struct session *session, struct timespec time);
/* Whether the entry was last changed after the session began, and not by one of its merges. */
bool project_edits_include(struct project_edits *project_edits, const struct stat_data *entry);
/* Whether the host has moved a directory above the path since then, which leaves its times alone.
 */
bool project_edits_moved(struct project_edits *project_edits, int project_fd, const char *path);
/*
 * Whether the entry, or the lack of one, is the session's own work on top of what git has. An
 * entry that has nothing but a mode asks about the mode.
 */
bool is_own_merge(struct project_edits *project_edits, const char *path,
                  const struct stat_data *entry);
void project_edits_clear(struct project_edits *project_edits);

/* Notes, in `marks`, an entry as a merge has left it. */
void merge_marks_add(struct buf *marks, const struct stat_data *entry);
void merge_marks_add_own(struct buf *marks, const char *path, const struct stat_data *entry);
/* Merges into one project take turns, so this needs no lock of its own. */
int merge_marks_append(const struct session *session, const struct buf *marks);
