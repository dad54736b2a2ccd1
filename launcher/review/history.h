/*
 * Tells the host's work during a session from that of the session's own merges. Those leave a hash
 * of each entry that they wrote in the session's file "merged", eight bytes for each.
 */
#pragma once

#include "base/buf.h"
#include "layer/identity.h"
#include "layer/session.h"

/* Which of the directories above a path the host may have moved there during the session. */
struct moves {
    bool certain;
    char *possible; /* the deepest one whose times cannot tell, or NULL */
};

struct history {
    const struct session *session;
    struct buf marks; /* sorted, once loaded */
    bool loaded;
    char *last_dir; /* what `moves` is about */
    struct moves moves;
};

#define AUTO_HISTORY AUTO(history_clear)

bool history_is_during(const struct session *session, struct timespec time);
/* Whether the entry was last changed after the session began, and not by one of its merges. */
bool history_blames_host(struct history *history, const struct identity *entry);
/* What is in a moved directory keeps its old times. The answer lasts until the next call. */
const struct moves *history_moves_above(struct history *history, int project_fd, const char *path);
void history_clear(struct history *history);

/* Notes, in `marks`, an entry as a merge has left it. */
void history_mark(struct buf *marks, const struct identity *entry);
/* Merges into one project take turns, so this needs no lock of its own. */
int history_append(const struct session *session, const struct buf *marks);
