/*
 * Commands that write to a project take turns, and so do those that take work out of a session.
 * Whoever gets the project's turn first ends any merge that was cut short there (recover.h).
 */
#pragma once

#include "session/session.h"

struct turn {
    int project; /* the descriptors that hold the two locks, or -1 */
    int session;
};

#define NO_TURN                                                                                    \
    {                                                                                              \
        -1, -1                                                                                     \
    }
#define AUTO_TURN AUTO(turn_end)

/*
 * Waits for both turns, without the session's lock, and then locks the session unless it is
 * running. `turn` starts as NO_TURN. Logs its failures.
 */
int turn_take(struct session *session, struct turn *turn);
/* The same for a command that leaves the project alone, and so waits for no other session's. */
int turn_take_session(struct session *session, struct turn *turn);
void turn_end(struct turn *turn);
/* Waits until nobody has the session's turn, and takes nothing. Logs its failures. */
int turn_await_end(struct session *session);

/* These only end merges that were cut short: that of one session, and those of all. */
void turn_mend(const char *session_dir);
void turn_mend_all(void);
