#include "review/merge/plan_format.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/path.h"
#include "overlay/journal/varint.h"

#include <endian.h>
#include <string.h>

static const char MAGIC[8] = {'g', 'y', 'm', 'p', 'l', 'a', 'n', '\n'};

enum {
    LONGEST_TIME = 20
};

static void put_optional(struct buf *out, const char *text)
{
    put_name(out, text ? text : "");
}

/* NULL for an empty one. */
static char *get_path(struct reader *in)
{
    AUTO_FREE char *path = get_text(in);

    in->bad |= *path && !path_is_plain(path);
    return *path ? TAKE_PTR(path) : NULL;
}

static uint64_t get_below(struct reader *in, uint64_t limit)
{
    uint64_t number = get_number(in);

    in->bad |= number >= limit;
    return in->bad ? 0 : number;
}

static void put_step(struct buf *out, const struct step *step)
{
    put_number(out, step->action);
    put_name(out, step->path);
    put_optional(out, step->spare);
    put_number(out, step->number);
    put_number(out, step->mode);
    put_identity(out, &step->before);
    put_identity(out, &step->after);
    put_identity(out, &step->original);
    put_number(out, step->digest);
    put_number(out, step->is_linked);
    put_number(out, step->rides);
}

static void get_step(struct reader *in, struct merge_plan *plan)
{
    enum action action = (enum action)get_below(in, ACTIONS);
    AUTO_FREE char *path = get_path(in);
    struct step *step = merge_plan_add(plan, action, path ? path : "", 0);

    step->spare = get_path(in);
    step->number = get_number(in);
    step->mode = (mode_t)get_number(in);
    step->before = get_identity(in);
    step->after = get_identity(in);
    step->original = get_identity(in);
    step->digest = get_number(in);
    step->is_linked = get_number(in) != 0;
    step->rides = get_number(in) != 0;
    in->bad |= (step_brings(step) || step_displaces(step)) && !(path && step->spare);
}

static void put_handover(struct buf *out, const struct handover *handover)
{
    put_name(out, handover->path);
    put_optional(out, handover->from);
    put_number(out, handover->step ? handover->step->action : ACTIONS);
    put_number(out, handover->hold | handover->remake << 2 | handover->is_cut_short << 4);
    put_number(out, handover->mode);
    put_identity(out, &handover->base);
    put_optional(out, handover->version_file);
    put_optional(out, handover->base_file);
}

static void get_handover(struct reader *in, struct merge_plan *plan)
{
    struct handover *handover = xzalloc(sizeof *handover);

    vec_push(&plan->handovers, handover);
    handover->path = get_path(in);
    handover->from = get_path(in);
    enum action action = (enum action)get_below(in, ACTIONS + 1);
    uint64_t flags = get_below(in, 1 << 5);
    handover->hold = flags & 3;
    handover->remake = flags >> 2 & 3;
    handover->is_cut_short = flags >> 4;
    in->bad |= handover->hold > HOLD_VERSION;
    handover->mode = (mode_t)get_number(in);
    handover->base = get_identity(in);
    handover->version_file = get_path(in);
    handover->base_file = get_path(in);
    if (handover->path && action != ACTIONS)
        handover->step = step_find(&plan->steps, action, handover->path);
    in->bad |= !handover->path || (action != ACTIONS && !handover->step);
}

static uint64_t checksum(const char *bytes, size_t length)
{
    return htole64(hash_bytes(bytes, length));
}

void codec_encode(const struct merge_plan *plan, enum plan_state state, struct buf *out)
{
    buf_add(out, MAGIC, sizeof MAGIC);
    put_time(out, plan->time);
    put_number(out, plan->number);
    put_number(out, state);
    put_number(out, plan->is_undo);
    put_number(out, plan->forgoes_undo);
    put_number(out, plan->steps.count);
    VEC_EACH (const struct step *, step, &plan->steps)
        put_step(out, step);
    put_number(out, plan->handovers.count);
    VEC_EACH (const struct handover *, handover, &plan->handovers)
        put_handover(out, handover);
    uint64_t sum = checksum(out->data, out->length);
    buf_add(out, &sum, sizeof sum);
}

static struct reader open_reader(const struct buf *bytes)
{
    uint64_t sum;

    if (bytes->length < sizeof MAGIC + sizeof sum || memcmp(bytes->data, MAGIC, sizeof MAGIC) != 0)
        return (struct reader){bytes->data, bytes->data, true};
    size_t length = bytes->length - sizeof sum;
    memcpy(&sum, bytes->data + length, sizeof sum);
    return (struct reader){bytes->data + sizeof MAGIC, bytes->data + length,
                           sum != checksum(bytes->data, length)};
}

int codec_decode(const struct buf *bytes, struct merge_plan *plan)
{
    struct reader in = open_reader(bytes);

    plan->time = get_time(&in);
    plan->number = get_number(&in);
    plan->state = (enum plan_state)get_below(&in, PLAN_STATES);
    plan->is_undo = get_number(&in) != 0;
    plan->forgoes_undo = get_number(&in) != 0;
    for (uint64_t left = get_number(&in); left > 0 && !in.bad; left--)
        get_step(&in, plan);
    for (uint64_t left = get_number(&in); left > 0 && !in.bad; left--)
        get_handover(&in, plan);
    return in.bad || in.at != in.end ? -EUCLEAN : 0;
}

struct timespec codec_read_time(int fd)
{
    char bytes[LONGEST_TIME];
    ssize_t length = pread_full(fd, bytes, sizeof bytes, sizeof MAGIC);
    struct reader in = {bytes, bytes + (length > 0 ? length : 0), false};

    return get_time(&in);
}
