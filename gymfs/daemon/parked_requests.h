/*
 * A request that cannot be served yet is set aside, as the bytes that the kernel sent, and later
 * served again from the start. So a handler is straight code that keeps no state while it waits; it
 * only has to park before it has changed anything.
 */
#pragma once

#include "lib/vec.h"

#include <stdbool.h>
#include <stdint.h>

struct daemon;
struct node;

/*
 * The result of a function that has parked its request. It is negative, so that callers pass it up
 * as they would an error, but lies below every negative errno (-1 to -4095).
 */
enum {
    PARKED = -4096
};

struct request_state {
    void *message;
    size_t size;
    int copy_error;   /* the copy-up that it waited for has failed */
    int64_t deadline; /* of its wait for forgets; 0 if it never waited */
    bool gave_up;     /* that wait is over */
};

DEFINE_VEC(parked_vec, struct parked);

struct parking {
    struct request_state current;
    unsigned io_error_seq; /* when the current request began */
    bool is_serving;       /* `current` has yet to be answered */
    bool serves_again;
    struct parked_vec for_copies;
    struct parked_vec for_forgets;
};

/* Serves a request that has just been read. */
void request_serve(struct daemon *daemon, void *message, size_t size);

/* Parks the current request until the copy-up of `node` has ended. Returns PARKED. */
int park_for_copy(struct daemon *daemon, const struct node *node);
void unpark_after_copy(struct daemon *daemon, const struct node *node, int result);

/* For a full disk: if the history gives up room, has the current request served again at once. */
bool park_for_room(struct daemon *daemon);

/*
 * An unlinked file counts against the quota until the kernel forgets it, and the next write can
 * overtake that message. Parks the current request and returns true, unless there is nothing to
 * wait for or it has waited enough.
 */
bool park_for_forgets(struct daemon *daemon);
/* `is_drained`: the kernel has no request waiting just now. */
void unpark_after_forgets(struct daemon *daemon, bool is_drained);
void parking_clear(struct parking *parking);
