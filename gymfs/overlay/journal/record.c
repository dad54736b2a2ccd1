#include "overlay/journal/journal.h"

#include "lib/table.h"
#include "lib/varint.h"
#include "overlay/overlay_internal.h"

enum record_kind {
    RECORD_LOWER = 1,
    RECORD_MASK,
    RECORD_UNMASK,
    RECORD_NODE,
    RECORD_NAME,
};

struct application {
    struct overlay *overlay;
    struct varint_reader in;
    /* Referenced until the frame ends: within it, as in an exchange, a node may be nameless. */
    struct node_vec touched;
};

static void touch(struct application *app, struct node *node)
{
    vec_push(&app->touched, node_ref(node));
}

/* An id of 0 is "none"; any other must be known. */
static void *get_item(struct varint_reader *in, const struct table *id_map)
{
    uint64_t id = get_number(in);
    void *item = id ? id_map_find(id_map, id) : NULL;

    in->bad |= id && !item;
    return item;
}

void record_lower(struct buf *out, const struct lower *lower)
{
    put_number(out, RECORD_LOWER);
    put_number(out, lower->id);
    put_number(out, lower->parent->id);
    put_name(out, lower->name);
}

static bool apply_lower(struct application *app)
{
    struct overlay *overlay = app->overlay;
    uint64_t id = get_number(&app->in);
    struct lower *parent = get_item(&app->in, &overlay->lowers);
    char name[256];

    get_name(&app->in, name);
    if (app->in.bad || !id || !parent || id_map_find(&overlay->lowers, id))
        return false;
    struct lower *lower = lower_get(parent, name);
    /* A compaction that failed has dropped the older id from memory, but not from the file. */
    if (lower->id)
        id_map_remove(&overlay->lowers, lower->id, lower);
    lower_register(overlay, lower, id);
    return true;
}

void record_mask(struct buf *out, const struct lower *lower, const struct mask *mask)
{
    put_number(out, mask ? RECORD_MASK : RECORD_UNMASK);
    put_number(out, lower->id);
    if (!mask)
        return;
    put_stat_data(out, &mask->was);
    put_number(out, mask->has_base | mask->remake << 1);
    put_number(out, mask->base_hash);
}

static struct mask get_mask(struct varint_reader *in)
{
    struct mask mask;

    mask.was = get_stat_data(in);
    uint64_t flags = get_number(in);
    mask.has_base = flags & 1;
    mask.remake = flags >> 1 & 3;
    mask.base_hash = get_number(in);
    return mask;
}

static bool apply_mask(struct application *app, bool masked)
{
    struct lower *lower = get_item(&app->in, &app->overlay->lowers);
    struct mask mask = masked ? get_mask(&app->in) : (struct mask){0};

    if (app->in.bad || !lower || !lower->parent)
        return false;
    lower_set_mask(app->overlay, lower, masked ? &mask : NULL);
    if (!masked)
        nlink_file_note_return(app->overlay, lower);
    return true;
}

static void put_attrs(struct buf *out, const struct attrs *attrs)
{
    put_number(out, attrs->overrides);
    if (attrs->overrides & OVERRIDE_MODE)
        put_number(out, attrs->mode);
    if (attrs->overrides & OVERRIDE_OWNER) {
        put_number(out, attrs->uid);
        put_number(out, attrs->gid);
    }
    if (attrs->overrides & OVERRIDE_TIMES) {
        put_time(out, attrs->atime);
        put_time(out, attrs->mtime);
        put_time(out, attrs->ctime);
        put_time(out, attrs->origin_mtime);
    }
    if (attrs->overrides & OVERRIDE_INO)
        put_number(out, attrs->ino);
}

static struct attrs get_attrs(struct varint_reader *in)
{
    struct attrs attrs = {.overrides = (uint32_t)get_number(in)};

    if (attrs.overrides & OVERRIDE_MODE)
        attrs.mode = get_number(in) & ALLPERMS;
    if (attrs.overrides & OVERRIDE_OWNER) {
        attrs.uid = (uid_t)get_number(in);
        attrs.gid = (gid_t)get_number(in);
    }
    if (attrs.overrides & OVERRIDE_TIMES) {
        attrs.atime = get_time(in);
        attrs.mtime = get_time(in);
        attrs.ctime = get_time(in);
        attrs.origin_mtime = get_time(in);
    }
    if (attrs.overrides & OVERRIDE_INO)
        attrs.ino = get_number(in);
    return attrs;
}

void record_node(struct buf *out, uint64_t id, mode_t type, const struct lower *origin,
                 const struct attrs *attrs)
{
    put_number(out, RECORD_NODE);
    put_number(out, id);
    put_number(out, type);
    put_number(out, origin ? origin->id : 0);
    put_attrs(out, attrs);
}

/* A lower path is the origin of one node at a time. */
static void take_origin(struct overlay *overlay, struct node *node, struct lower *origin)
{
    struct node *former = origin ? origin->node : NULL;

    if (former && former != node && former->id)
        node_set_origin(overlay, former, NULL);
    else if (former && former != node)
        node_detach(overlay, former);
    node_set_origin(overlay, node, origin);
}

static bool apply_node(struct application *app)
{
    struct overlay *overlay = app->overlay;
    uint64_t id = get_number(&app->in);
    mode_t type = get_number(&app->in) & S_IFMT;
    struct lower *origin = get_item(&app->in, &overlay->lowers);
    struct attrs attrs = get_attrs(&app->in);
    struct node *node = id_map_find(&overlay->nodes, id);

    if (app->in.bad || !id || (node && node->type != type) ||
        (id == ROOT_ID) != (origin == overlay->project))
        return false;
    if (!node) {
        node = node_new(type);
        node_register(overlay, node, id);
    }
    take_origin(overlay, node, origin);
    node_set_attrs(overlay, node, &attrs);
    touch(app, node);
    return true;
}

void record_name(struct buf *out, const struct node *dir, const char *name, uint64_t id)
{
    put_number(out, RECORD_NAME);
    put_number(out, dir->id);
    put_name(out, name);
    put_number(out, id);
}

static bool apply_name(struct application *app)
{
    struct overlay *overlay = app->overlay;
    struct node *dir = get_item(&app->in, &overlay->nodes);
    char name[256];

    get_name(&app->in, name);
    struct node *node = get_item(&app->in, &overlay->nodes);
    if (app->in.bad || !dir || !S_ISDIR(dir->type) || node == overlay->root)
        return false;
    struct dentry *former = dentry_find(dir, name);
    if (former) {
        touch(app, former->node);
        dentry_remove(overlay, former);
    }
    if (node) {
        touch(app, node);
        dentry_add(overlay, dir, name, node);
    }
    return true;
}

static bool apply_next(struct application *app)
{
    switch (get_number(&app->in)) {
    case RECORD_LOWER:
        return apply_lower(app);
    case RECORD_MASK:
        return apply_mask(app, true);
    case RECORD_UNMASK:
        return apply_mask(app, false);
    case RECORD_NODE:
        return apply_node(app);
    case RECORD_NAME:
        return apply_name(app);
    default:
        return false;
    }
}

int records_apply(struct overlay *overlay, const char *bytes, size_t length)
{
    struct application app = {.overlay = overlay, .in = {.at = bytes, .end = bytes + length}};
    bool good = true;

    while (good && app.in.at < app.in.end)
        good = apply_next(&app);
    /* A directory with two names could hold itself, and no walk of it would end. */
    VEC_EACH (const struct node *, node, &app.touched)
        good &= !S_ISDIR(node->type) || node->links <= 1;
    VEC_EACH (struct node *, node, &app.touched) {
        if (good && node->links == 0 && node != overlay->root)
            node_unlink(overlay, node);
        node_unref(overlay, node, 1);
    }
    vec_clear(&app.touched);
    return good ? 0 : -EUCLEAN;
}

void intent_check_encode(struct buf *out, const struct node *dir, const char *name, uint64_t ino)
{
    put_number(out, dir->id);
    put_name(out, name);
    put_number(out, ino);
}

int intent_check_decode(const char *bytes, size_t length, struct intent_check *intent_check)
{
    struct varint_reader in = {.at = bytes, .end = bytes + length};

    intent_check->dir = get_number(&in);
    get_name(&in, intent_check->name);
    intent_check->ino = get_number(&in);
    return in.bad ? -EUCLEAN : (int)(in.at - bytes);
}
