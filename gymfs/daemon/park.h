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
struct fuse_buf;
struct node;

/* What a handler returns, in place of an error, when it has parked its request. */
#define PARKED (-ERESTART)

struct request_state {
    void *message;
    size_t size;
    int copy_error;   /* the copy-up that it waited for has failed */
    int64_t deadline; /* of its wait for forgets; 0 if it never waited */
    bool gave_up;
};

DEFINE_VEC(parked_vec, struct parked);

struct parking {
    struct request_state current;
    unsigned io_error_seq; /* of its start */
    struct parked_vec for_copies;
    struct parked_vec for_forgets;
};

/* Serves a request that has just been read. */
void request_serve(struct daemon *daemon, void *message, size_t size);

int park_for_copy(struct daemon *daemon, const struct node *node);
void unpark_after_copy(struct daemon *daemon, const struct node *node, int result);

/*
 * An unlinked file is charged until the kernel forgets it, and the next write can overtake that
 * message. Returns 0 without parking if there is nothing to wait for, or it has waited enough.
 */
int park_for_forgets(struct daemon *daemon);
/* `is_drained`: the kernel has nothing more to say just now. */
void unpark_after_forgets(struct daemon *daemon, bool is_drained);
void parking_clear(struct parking *parking);
