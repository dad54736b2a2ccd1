#include "daemon/park.h"

#include "daemon/daemon.h"
#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/io_error.h"

#include <string.h>

#define WAIT_FOR_FORGETS (5 * MILLISECOND)
#define WAIT_FOR_DRAIN SECOND

struct parked {
    struct request_state attempt;
    const struct node *copied;
    uint64_t files_then;
    _Alignas(uint64_t) char message[];
};

static void serve(struct daemon *daemon, struct request_state attempt)
{
    daemon->parking.current = attempt;
    daemon->parking.io_error_seq = io_error_seq();
    fuse_session_process_buf(daemon->fuse,
                             &(struct fuse_buf){.mem = attempt.message, .size = attempt.size});
}

void request_serve(struct daemon *daemon, void *message, size_t size)
{
    request_stats_count(&daemon->counts, message);
    serve(daemon, (struct request_state){.message = message, .size = size});
}

static struct parked *park(struct daemon *daemon, struct parked_vec *lot)
{
    const struct request_state *current = &daemon->parking.current;
    struct parked *parked = xzalloc(sizeof *parked + current->size);

    parked->attempt = *current;
    parked->attempt.message = memcpy(parked->message, current->message, current->size);
    vec_push(lot, parked);
    return parked;
}

static struct parked_vec take_all(struct parked_vec *lot)
{
    struct parked_vec all = *lot;

    *lot = (struct parked_vec){0};
    return all;
}

int park_for_copy(struct daemon *daemon, const struct node *node)
{
    park(daemon, &daemon->parking.for_copies)->copied = node;
    return PARKED;
}

void unpark_after_copy(struct daemon *daemon, const struct node *node, int result)
{
    AUTO_VEC struct parked_vec all = take_all(&daemon->parking.for_copies);

    VEC_EACH (struct parked *, parked, &all) {
        if (parked->copied != node) {
            vec_push(&daemon->parking.for_copies, parked);
            continue;
        }
        parked->attempt.copy_error = result;
        serve(daemon, parked->attempt);
        free(parked);
    }
}

int park_for_forgets(struct daemon *daemon)
{
    if (daemon->overlay->open_unlinked.count == 0 || daemon->parking.current.gave_up)
        return 0;
    struct parked *parked = park(daemon, &daemon->parking.for_forgets);
    parked->files_then = daemon->overlay->usage.files;
    if (!parked->attempt.deadline)
        parked->attempt.deadline = monotonic_ns() + WAIT_FOR_FORGETS;
    return PARKED;
}

void unpark_after_forgets(struct daemon *daemon, bool is_drained)
{
    if (daemon->parking.for_forgets.count == 0)
        return;
    AUTO_VEC struct parked_vec all = take_all(&daemon->parking.for_forgets);
    int64_t now = monotonic_ns();

    VEC_EACH (struct parked *, parked, &all) {
        parked->attempt.gave_up =
            now > parked->attempt.deadline + (is_drained ? 0 : WAIT_FOR_DRAIN);
        if (!parked->attempt.gave_up && daemon->overlay->usage.files >= parked->files_then) {
            vec_push(&daemon->parking.for_forgets, parked);
            continue;
        }
        serve(daemon, parked->attempt);
        free(parked);
    }
}

void parking_clear(struct parking *parking)
{
    vec_free_items(&parking->for_copies);
    vec_free_items(&parking->for_forgets);
}
