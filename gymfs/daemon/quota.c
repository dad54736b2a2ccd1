#include "daemon/quota.h"

#include "overlay/view.h"
#include "session/event_log.h"

struct demand {
    const struct node *node; /* with `name`, the directory */
    const char *name;
    uint64_t file_size;
    struct usage more;
};

static bool exceeds(uint64_t used, uint64_t more, uint64_t max)
{
    return more > 0 && max > 0 && (used > max || more > max - used);
}

static bool is_large(const struct overlay *overlay, const struct demand *demand)
{
    const struct node *node = demand->node;

    return (node->unlinked && node->size_exempt) ||
           view_is_size_exempt(overlay, node, demand->name);
}

/* LIMIT_COUNT if there is none. */
static enum limit limit_in_the_way(const struct overlay *overlay, const struct demand *demand)
{
    const uint64_t *max = overlay->session->limits.max;

    if (exceeds(0, demand->file_size, max[LIMIT_FILE_SIZE]) && !is_large(overlay, demand))
        return LIMIT_FILE_SIZE;
    if (exceeds(overlay->usage.bytes, demand->more.bytes, max[LIMIT_DISK]))
        return LIMIT_DISK;
    if (exceeds(overlay->usage.files, demand->more.files, max[LIMIT_FILES]))
        return LIMIT_FILES;
    return LIMIT_COUNT;
}

static void record(const struct overlay *overlay, const char *event, const struct demand *demand,
                   enum limit limit)
{
    AUTO_JSON json_t *fields = json_object();
    AUTO_FREE char *path = node_path(demand->node, demand->name);

    json_set_text(fields, "path", *path ? path : "(an unlinked file)");
    json_set_text(fields, "limit", limit_key(limit));
    json_set_count(fields, "max", overlay->session->limits.max[limit]);
    event_log_add(overlay->session, event, fields);
}

static int admit(struct daemon *daemon, const struct demand *demand)
{
    enum limit limit = limit_in_the_way(daemon->overlay, demand);

    if (limit == LIMIT_COUNT)
        return 0;
    if (limit != LIMIT_FILE_SIZE && park_for_forgets(daemon) == PARKED)
        return PARKED;
    record(daemon->overlay, "quota", demand, limit);
    return limit == LIMIT_FILE_SIZE ? -EFBIG : -EDQUOT;
}

int quota_check(struct daemon *daemon, const struct node *dir, const char *name, struct usage more)
{
    return admit(daemon, &(struct demand){dir, name, .more = more});
}

/* A file that is over a limit already may be rewritten and may shrink; it only may not grow. */
static struct demand demand_for_size(const struct node *node, uint64_t size)
{
    uint64_t growth = size > node->size ? size - node->size : 0;

    return (struct demand){node, "", growth > 0 ? size : 0, {growth, !node->in_upper}};
}

int quota_check_size(struct daemon *daemon, const struct node *node, uint64_t size)
{
    struct demand demand = demand_for_size(node, size);

    return admit(daemon, &demand);
}

void quota_note_size(struct daemon *daemon, const struct node *node, uint64_t size)
{
    struct demand demand = demand_for_size(node, size);
    enum limit limit = limit_in_the_way(daemon->overlay, &demand);

    if (limit != LIMIT_COUNT)
        record(daemon->overlay, "overshoot", &demand, limit);
}
