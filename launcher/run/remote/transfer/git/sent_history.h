/* Chooses the objects that the remote repository needs for some refs: a shallow history of each. */
#pragma once

#include "run/remote/transfer/git/repo_pair.h"

struct sent_history {
    struct strmap had;     /* the commits that the remote side has; the caller fills it in */
    struct strmap commits; /* those that it gets */
    struct strvec shallow; /* those of them that go without their parents */
    struct buf roots;      /* the trees to send, and with a ^ those that it has */
};

#define AUTO_SENT_HISTORY AUTO(sent_history_clear)

/* Adds the latest commits that lead to `id`. Nothing here logs. */
int sent_history_add(const struct repo_pair *pair, struct sent_history *history, const char *id);
/*
 * Adds what lies between two added commits and their fork, unless that is too much. Without it, a
 * rebase would replay the oldest commit that was sent, as if that had added every file.
 */
void sent_history_join(const struct repo_pair *pair, struct sent_history *history, const char *one,
                       const char *other);
/* Call once all are added. */
int sent_history_close(const struct repo_pair *pair, struct sent_history *history);
bool sent_history_has(const struct sent_history *history, const char *commit);
/* Appends the trees and blobs of the commits, as lines of an id, a space and a path. */
int sent_history_list(const struct repo_pair *pair, const struct sent_history *history,
                      struct strvec *objects);
void sent_history_clear(struct sent_history *history);
