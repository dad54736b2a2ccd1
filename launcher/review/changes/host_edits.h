/*
 * Tells the host's work during a session from that of the session's own merges. Those leave a hash
 * of each entry that they wrote in the session's file "merged", eight bytes for each, and another
 * for each that holds nothing of the user's that git lacks.
 */
#pragma once

#include "lib/buf.h"
#include "lib/stat_data.h"
#include "session/session.h"

struct history {
    const struct session *session;
    struct buf marks; /* sorted, once loaded */
    bool loaded;
    char *last_dir;
    bool last_dir_was_moved;
};

#define AUTO_HISTORY AUTO(history_clear)

bool history_is_during(const struct session *session, struct timespec time);
/* Whether the entry was last changed after the session began, and not by one of its merges. */
bool history_blames_host(struct history *history, const struct identity *entry);
/* Whether the host has moved a directory above the path since then, which leaves its times alone.
 */
bool history_was_moved(struct history *history, int project_fd, const char *path);
/*
 * Whether the entry, or the lack of one, is the session's own work on top of what git has. An
 * entry that has nothing but a mode asks about the mode.
 */
bool history_is_own(struct history *history, const char *path, const struct identity *entry);
void history_clear(struct history *history);

/* Notes, in `marks`, an entry as a merge has left it. */
void history_mark(struct buf *marks, const struct identity *entry);
void history_mark_own(struct buf *marks, const char *path, const struct identity *entry);
/* Merges into one project take turns, so this needs no lock of its own. */
int history_append(const struct session *session, const struct buf *marks);
