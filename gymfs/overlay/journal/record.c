#include "overlay/journal/record.h"

#include "lib/id_map.h"
#include "overlay/journal/varint.h"
#include "overlay/nlink_file.h"

enum record_kind {
    RECORD_SOURCE = 1,
    RECORD_COVER,
    RECORD_UNCOVER,
    RECORD_NODE,
    RECORD_NAME,
};

struct application {
    struct layer *layer;
    struct reader in;
    /* Referenced until the frame ends: within it, as in an exchange, a node may be nameless. */
    struct vec touched;
};

static void touch(struct application *app, struct node *node)
{
    vec_push(&app->touched, node_ref(node));
}

/* An id of 0 is "none"; any other must be known. */
static void *get_item(struct reader *in, const struct table *registry)
{
    uint64_t id = get_number(in);
    void *item = id ? registry_find(registry, id) : NULL;

    in->bad |= id && !item;
    return item;
}

void record_source(struct buf *out, const struct source *source)
{
    put_number(out, RECORD_SOURCE);
    put_number(out, source->id);
    put_number(out, source->parent->id);
    put_name(out, source->name);
}

static bool apply_source(struct application *app)
{
    struct layer *layer = app->layer;
    uint64_t id = get_number(&app->in);
    struct source *parent = get_item(&app->in, &layer->sources);
    char name[256];

    get_name(&app->in, name);
    if (app->in.bad || !id || !parent || registry_find(&layer->sources, id))
        return false;
    struct source *source = source_get(parent, name);
    /* A compaction that failed has dropped the older id from memory, but not from the file. */
    if (source->id)
        registry_remove(&layer->sources, source->id, source);
    source_register(layer, source, id);
    return true;
}

void record_cover(struct buf *out, const struct source *source, const struct cover *cover)
{
    put_number(out, cover ? RECORD_COVER : RECORD_UNCOVER);
    put_number(out, source->id);
    if (!cover)
        return;
    put_identity(out, &cover->was);
    put_number(out, cover->has_base | cover->remake << 1);
    put_number(out, cover->base_hash);
}

static struct cover get_cover(struct reader *in)
{
    struct cover cover;

    cover.was = get_identity(in);
    uint64_t flags = get_number(in);
    cover.has_base = flags & 1;
    cover.remake = flags >> 1 & 3;
    cover.base_hash = get_number(in);
    return cover;
}

static bool apply_cover(struct application *app, bool covered)
{
    struct source *source = get_item(&app->in, &app->layer->sources);
    struct cover cover = covered ? get_cover(&app->in) : (struct cover){0};

    if (app->in.bad || !source || !source->parent)
        return false;
    source_set_cover(app->layer, source, covered ? &cover : NULL);
    if (!covered)
        hard_links_note_return(app->layer, source);
    return true;
}

static void put_attrs(struct buf *out, const struct attrs *attrs)
{
    put_number(out, attrs->own);
    if (attrs->own & OWN_MODE)
        put_number(out, attrs->mode);
    if (attrs->own & OWN_OWNER) {
        put_number(out, attrs->uid);
        put_number(out, attrs->gid);
    }
    if (attrs->own & OWN_TIMES) {
        put_time(out, attrs->atime);
        put_time(out, attrs->mtime);
        put_time(out, attrs->ctime);
        put_time(out, attrs->origin_mtime);
    }
    if (attrs->own & OWN_INO)
        put_number(out, attrs->ino);
}

static struct attrs get_attrs(struct reader *in)
{
    struct attrs attrs = {.own = (uint32_t)get_number(in)};

    if (attrs.own & OWN_MODE)
        attrs.mode = get_number(in) & ALLPERMS;
    if (attrs.own & OWN_OWNER) {
        attrs.uid = (uid_t)get_number(in);
        attrs.gid = (gid_t)get_number(in);
    }
    if (attrs.own & OWN_TIMES) {
        attrs.atime = get_time(in);
        attrs.mtime = get_time(in);
        attrs.ctime = get_time(in);
        attrs.origin_mtime = get_time(in);
    }
    if (attrs.own & OWN_INO)
        attrs.ino = get_number(in);
    return attrs;
}

void record_node(struct buf *out, uint64_t id, mode_t type, const struct source *origin,
                 const struct attrs *attrs)
{
    put_number(out, RECORD_NODE);
    put_number(out, id);
    put_number(out, type);
    put_number(out, origin ? origin->id : 0);
    put_attrs(out, attrs);
}

/* A source is the origin of one node at a time. */
static void take_origin(struct layer *layer, struct node *node, struct source *origin)
{
    struct node *former = origin ? origin->node : NULL;

    if (former && former != node && former->id)
        node_set_origin(layer, former, NULL);
    else if (former && former != node)
        node_detach(layer, former);
    node_set_origin(layer, node, origin);
}

static bool apply_node(struct application *app)
{
    struct layer *layer = app->layer;
    uint64_t id = get_number(&app->in);
    mode_t type = get_number(&app->in) & S_IFMT;
    struct source *origin = get_item(&app->in, &layer->sources);
    struct attrs attrs = get_attrs(&app->in);
    struct node *node = registry_find(&layer->nodes, id);

    if (app->in.bad || !id || (node && node->type != type) ||
        (id == ROOT_ID) != (origin == layer->project))
        return false;
    if (!node) {
        node = node_new(type);
        node_register(layer, node, id);
    }
    take_origin(layer, node, origin);
    node_set_attrs(layer, node, &attrs);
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
    struct layer *layer = app->layer;
    struct node *dir = get_item(&app->in, &layer->nodes);
    char name[256];

    get_name(&app->in, name);
    struct node *node = get_item(&app->in, &layer->nodes);
    if (app->in.bad || !dir || !S_ISDIR(dir->type) || node == layer->root)
        return false;
    struct entry *former = entry_find(dir, name);
    if (former) {
        touch(app, former->node);
        entry_remove(layer, former);
    }
    if (node) {
        touch(app, node);
        entry_add(layer, dir, name, node);
    }
    return true;
}

static bool apply_next(struct application *app)
{
    switch (get_number(&app->in)) {
    case RECORD_SOURCE:
        return apply_source(app);
    case RECORD_COVER:
        return apply_cover(app, true);
    case RECORD_UNCOVER:
        return apply_cover(app, false);
    case RECORD_NODE:
        return apply_node(app);
    case RECORD_NAME:
        return apply_name(app);
    default:
        return false;
    }
}

int records_apply(struct layer *layer, const char *bytes, size_t length)
{
    struct application app = {.layer = layer, .in = {.at = bytes, .end = bytes + length}};
    bool good = true;

    while (good && app.in.at < app.in.end)
        good = apply_next(&app);
    /* A directory with two names could hold itself, and no walk of it would end. */
    VEC_EACH (const struct node *, node, &app.touched)
        good &= !S_ISDIR(node->type) || node->links <= 1;
    VEC_EACH (struct node *, node, &app.touched) {
        if (good && node->links == 0 && node != layer->root)
            node_retire(layer, node);
        node_unref(layer, node, 1);
    }
    vec_clear(&app.touched);
    return good ? 0 : -EUCLEAN;
}

void witness_encode(struct buf *out, const struct node *dir, const char *name, uint64_t ino)
{
    put_number(out, dir->id);
    put_name(out, name);
    put_number(out, ino);
}

int witness_decode(const char *bytes, size_t length, struct witness *witness)
{
    struct reader in = {.at = bytes, .end = bytes + length};

    witness->dir = get_number(&in);
    get_name(&in, witness->name);
    witness->ino = get_number(&in);
    return in.bad ? -EUCLEAN : (int)(in.at - bytes);
}
