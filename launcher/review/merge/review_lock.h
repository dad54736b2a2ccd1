/*
 * The two review locks. A project's lock is held by a command that writes to the project, and a
 * session's by a command that takes work out of the session. Neither is the lock that a running
 * session holds (session_lock()). Whoever gets a project's lock first ends any merge that was cut
 * short there.
 */
#pragma once

#include "session/session.h"

/* The descriptors that hold the locks, or -1. */
struct review_lock {
    int project;
    int session;
};

#define REVIEW_LOCK_INIT ((struct review_lock){-1, -1})
#define AUTO_REVIEW_LOCK AUTO(review_lock_release)

/*
 * Waits for both review locks, and then takes session_lock() unless the session is running. `lock`
 * starts as REVIEW_LOCK_INIT. Logs its failures.
 */
int review_lock_take(struct session *session, struct review_lock *lock);
/*
 * Like review_lock_take(), for a command that leaves the project alone. Takes the project's lock
 * only if the session has a merge to recover.
 */
int review_lock_take_session(struct session *session, struct review_lock *lock);
void review_lock_release(struct review_lock *lock);
/* Waits until nobody has the session's review lock, and takes nothing. Logs its failures. */
int review_lock_wait(struct session *session);

/* Ends the session's merge that was cut short, unless another command has the project's lock. */
void recover_pending_merge(const char *session_dir);
/* Does recover_pending_merge() for all sessions. */
void recover_pending_merges(void);
