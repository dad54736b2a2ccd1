/* A merge plan as bytes. docs/internals/formats.md has the format. */
#include "review/merge/merge_plan.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/path.h"
#include "lib/varint.h"

#include <endian.h>
#include <string.h>

static const char MAGIC[8] = {'g', 'y', 'm', 'p', 'l', 'a', 'n', '\n'};

enum {
    MAX_TIME_SIZE = 20
};

/* How a step's entry gets to its path. Plans of release 1.0.0 have only the first two. */
enum step_way {
    WAY_OWN_RENAME,
    WAY_IN_NEW_PARENT,
    WAY_MOVES_DIR,
    WAY_CARRIED,
    WAYS,
};

static enum step_way way_of(const struct step *step)
{
    if (step->is_carried)
        return WAY_CARRIED;
    if (step->moves_dir)
        return WAY_MOVES_DIR;
    return step->in_new_parent ? WAY_IN_NEW_PARENT : WAY_OWN_RENAME;
}

/* Returns NULL for an empty path. */
static char *get_path(struct varint_reader *in)
{
    AUTO_FREE char *path = get_text(in);

    in->bad |= *path && !path_is_safe(path);
    return *path ? TAKE_PTR(path) : NULL;
}

static uint64_t get_below(struct varint_reader *in, uint64_t limit)
{
    uint64_t number = get_number(in);

    in->bad |= number >= limit;
    return in->bad ? 0 : number;
}

static void put_step(struct buf *out, const struct step *step)
{
    put_number(out, step->action);
    put_name(out, step->path);
    put_name(out, step->temp_path ?: "");
    put_number(out, step->number);
    put_number(out, step->mode);
    put_stat_data(out, &step->before);
    put_stat_data(out, &step->after);
    put_stat_data(out, &step->original);
    put_number(out, step->hash);
    put_number(out, step->is_linked);
    put_number(out, way_of(step));
}

static void get_step(struct varint_reader *in, struct merge_plan *plan)
{
    enum action action = (enum action)get_below(in, ACTIONS);
    AUTO_FREE char *path = get_path(in);
    struct step *step = merge_plan_add(plan, action, path ? path : "", 0);

    step->temp_path = get_path(in);
    step->number = get_number(in);
    step->mode = (mode_t)get_number(in);
    step->before = get_stat_data(in);
    step->after = get_stat_data(in);
    step->original = get_stat_data(in);
    step->hash = get_number(in);
    step->is_linked = get_number(in) != 0;
    enum step_way way = (enum step_way)get_below(in, WAYS);
    step->in_new_parent = way == WAY_IN_NEW_PARENT;
    step->moves_dir = way == WAY_MOVES_DIR;
    step->is_carried = way == WAY_CARRIED;
    if (step->is_carried)
        vec_push(&plan->carried, vec_pop(&plan->steps));
    in->bad |= (step_installs(step) || step_displaces(step)) &&
               !(path && (step->temp_path || step->is_carried));
    in->bad |= way >= WAY_MOVES_DIR && action != ACTION_CREATE && action != ACTION_REMOVE;
}

static void put_merged_change(struct buf *out, const struct merged_change *merged)
{
    put_name(out, merged->path);
    put_name(out, merged->from ?: "");
    put_number(out, merged->step ? merged->step->action : ACTIONS);
    put_number(out, merged->unmerge | merged->remake << 2 | merged->is_cut_short << 4);
    put_number(out, merged->mode);
    put_stat_data(out, &merged->base);
    put_name(out, merged->version_file ?: "");
    put_name(out, merged->base_file ?: "");
}

static void get_merged_change(struct varint_reader *in, struct merge_plan *plan)
{
    struct merged_change *merged = xzalloc(sizeof *merged);

    vec_push(&plan->merged_changes, merged);
    merged->path = get_path(in);
    merged->from = get_path(in);
    enum action action = (enum action)get_below(in, ACTIONS + 1);
    uint64_t flags = get_below(in, 1 << 5);
    merged->unmerge = flags & 3;
    merged->remake = flags >> 2 & 3;
    merged->is_cut_short = flags >> 4;
    in->bad |= merged->unmerge > UNMERGE_VERSION;
    merged->mode = (mode_t)get_number(in);
    merged->base = get_stat_data(in);
    merged->version_file = get_path(in);
    merged->base_file = get_path(in);
    if (merged->path && action != ACTIONS)
        merged->step = step_find(&plan->steps, action, merged->path)
                           ?: step_find(&plan->carried, action, merged->path);
    merged->was_carried = merged->step && merged->step->is_carried;
    in->bad |= !merged->path || (action != ACTIONS && !merged->step);
}

void plan_format_encode(const struct merge_plan *plan, enum plan_state state, struct buf *out)
{
    buf_add(out, MAGIC, sizeof MAGIC);
    put_time(out, plan->time);
    put_number(out, plan->number);
    put_number(out, state);
    put_number(out, plan->is_undo);
    put_number(out, plan->no_undo);
    put_number(out, plan->steps.count + plan->carried.count);
    VEC_EACH (const struct step *, step, &plan->steps)
        put_step(out, step);
    VEC_EACH (const struct step *, step, &plan->carried)
        put_step(out, step);
    put_number(out, plan->merged_changes.count);
    VEC_EACH (const struct merged_change *, merged, &plan->merged_changes)
        put_merged_change(out, merged);
    uint64_t sum = htole64(hash_bytes(out->data, out->length));
    buf_add(out, &sum, sizeof sum);
}

int plan_format_decode(const struct buf *bytes, struct merge_plan *plan)
{
    uint64_t sum;

    if (bytes->length < sizeof MAGIC + sizeof sum || memcmp(bytes->data, MAGIC, sizeof MAGIC) != 0)
        return -EUCLEAN;
    size_t length = bytes->length - sizeof sum;
    memcpy(&sum, bytes->data + length, sizeof sum);
    struct varint_reader in = {bytes->data + sizeof MAGIC, bytes->data + length,
                               le64toh(sum) != hash_bytes(bytes->data, length)};

    plan->time = get_time(&in);
    plan->number = get_number(&in);
    plan->state = (enum plan_state)get_below(&in, PLAN_STATES);
    plan->is_undo = get_number(&in) != 0;
    plan->no_undo = get_number(&in) != 0;
    for (uint64_t left = get_number(&in); left > 0 && !in.bad; left--)
        get_step(&in, plan);
    for (uint64_t left = get_number(&in); left > 0 && !in.bad; left--)
        get_merged_change(&in, plan);
    return in.bad || in.at != in.end ? -EUCLEAN : 0;
}

struct timespec plan_format_read_time(int fd)
{
    char bytes[MAX_TIME_SIZE];
    ssize_t length = pread_full(fd, bytes, sizeof bytes, sizeof MAGIC);
    struct varint_reader in = {bytes, bytes + (length > 0 ? length : 0), false};

    return get_time(&in);
}
