/*
 * Commands that write to a project take turns, and so do those that take work out of a session.
 * Whoever gets the project's turn first ends any merge that was cut short there (recover.h).
 */
#pragma once

#include "session/session.h"

struct review_lock {
    int project; /* the descriptors that hold the two locks, or -1 */
    int session;
};

#define REVIEW_LOCK_INIT                                                                           \
    {                                                                                              \
        -1, -1                                                                                     \
    }
#define AUTO_REVIEW_LOCK AUTO(review_lock_release)

/*
 * Waits for both turns, without the session's lock, and then locks the session unless it is
 * running. `lock` starts as REVIEW_LOCK_INIT. Logs its failures.
 */
int review_lock_take(struct session *session, struct review_lock *lock);
/* The same for a command that leaves the project alone, and so waits for no other session's. */
int review_lock_take_session(struct session *session, struct review_lock *lock);
void review_lock_release(struct review_lock *lock);
/* Waits until nobody has the session's turn, and takes nothing. Logs its failures. */
int review_lock_wait(struct session *session);

/* These only end merges that were cut short: that of one session, and those of all. */
void recover_pending_merge(const char *session_dir);
void recover_pending_merges(void);
