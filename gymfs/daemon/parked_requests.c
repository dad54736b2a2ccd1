#include "daemon/parked_requests.h"

#include "daemon/daemon.h"
#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/io_error.h"
#include "overlay/history/overlay_history.h"

#include <linux/fuse.h>
#include <string.h>

#define FORGET_TIMEOUT (5 * MILLISECOND)
#define DRAIN_TIMEOUT SECOND

struct parked {
    struct request_state state;
    const struct node *copied; /* whose copy-up it waits for */
    uint64_t files_before;     /* the usage when it began to wait for forgets */
    _Alignas(uint64_t) char message[];
};

static void serve(struct daemon *daemon, struct request_state state)
{
    struct parking *parking = &daemon->parking;

    parking->is_serving = true;
    do {
        parking->current = state;
        parking->io_error_seq = io_error_seq();
        parking->serves_again = false;
        fuse_session_process_buf(daemon->fuse,
                                 &(struct fuse_buf){.mem = state.message, .size = state.size});
        state.copy_error = 0;
    } while (parking->serves_again);
    parking->is_serving = false;
}

bool park_for_room(struct daemon *daemon)
{
    daemon->parking.serves_again = daemon->parking.is_serving && history_make_room(daemon->overlay);
    return daemon->parking.serves_again;
}

void request_serve(struct daemon *daemon, void *message, size_t size)
{
    const struct fuse_in_header *header = message;

    view_events_identify(daemon, header->pid);
    if (!daemon->events.caller) {
        daemon->stats.total++;
        if (header->opcode < COUNTED_OPCODES)
            daemon->stats.by_opcode[header->opcode]++;
    }
    serve(daemon, (struct request_state){.message = message, .size = size});
    daemon->events.caller = NULL;
}

static struct parked *park(struct daemon *daemon, struct parked_vec *queue)
{
    const struct request_state *current = &daemon->parking.current;
    struct parked *parked = xzalloc(sizeof *parked + current->size);

    parked->state = *current;
    parked->state.message = memcpy(parked->message, current->message, current->size);
    vec_push(queue, parked);
    return parked;
}

static struct parked_vec take_all(struct parked_vec *queue)
{
    struct parked_vec all = *queue;

    *queue = (struct parked_vec){0};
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
        parked->state.copy_error = result;
        serve(daemon, parked->state);
        free(parked);
    }
}

bool park_for_forgets(struct daemon *daemon)
{
    if (daemon->overlay->open_unlinked.count == 0 || daemon->parking.current.gave_up)
        return false;
    struct parked *parked = park(daemon, &daemon->parking.for_forgets);
    parked->files_before = daemon->overlay->usage.files;
    if (!parked->state.deadline)
        parked->state.deadline = monotonic_ns() + FORGET_TIMEOUT;
    return true;
}

void unpark_after_forgets(struct daemon *daemon, bool is_drained)
{
    if (daemon->parking.for_forgets.count == 0)
        return;
    AUTO_VEC struct parked_vec all = take_all(&daemon->parking.for_forgets);
    int64_t now = monotonic_ns();

    VEC_EACH (struct parked *, parked, &all) {
        parked->state.gave_up = now > parked->state.deadline + (is_drained ? 0 : DRAIN_TIMEOUT);
        if (!parked->state.gave_up && daemon->overlay->usage.files >= parked->files_before) {
            vec_push(&daemon->parking.for_forgets, parked);
            continue;
        }
        serve(daemon, parked->state);
        free(parked);
    }
}

void parking_clear(struct parking *parking)
{
    vec_free_items(&parking->for_copies);
    vec_free_items(&parking->for_forgets);
}
