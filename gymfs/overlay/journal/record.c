/* The journal's records: encoding them, and applying them to the lower paths and the nodes. */

#include "lib/varint.h"
#include "overlay/overlay_internal.h"

enum record_kind {
    RECORD_LOWER = 1,
    RECORD_MASK,
    RECORD_UNMASK,
    RECORD_NODE,
    RECORD_NAME,
};

/* The state of records_apply(). */
struct record_reader {
    struct overlay *overlay;
    struct varint_reader in;
    /* Referenced until the frame ends: within it, as in an exchange, a node may be nameless. */
    struct node_vec touched;
};

static void touch(struct record_reader *reader, struct node *node)
{
    vec_push(&reader->touched, node_ref(node));
}

/* Reads an id, and returns what it stands for. 0 stands for NULL; any other must be known. */
static void *get_item(struct varint_reader *in, const struct table *id_map)
{
    uint64_t id = get_number(in);
    void *item = id ? id_map_find(id_map, id) : NULL;

    in->bad |= id && !item;
    return item;
}

void encode_lower(struct buf *out, const struct lower *lower)
{
    put_number(out, RECORD_LOWER);
    put_number(out, lower->id);
    put_number(out, lower->parent->id);
    put_name(out, lower->name);
}

static bool apply_lower(struct record_reader *reader)
{
    struct overlay *overlay = reader->overlay;
    uint64_t id = get_number(&reader->in);
    struct lower *parent = get_item(&reader->in, &overlay->lowers);
    char name[256];

    get_name(&reader->in, name);
    if (reader->in.bad || !id || !parent || id_map_find(&overlay->lowers, id))
        return false;
    struct lower *lower = lower_get(parent, name);
    /* A compaction that failed has dropped the older id from memory, but not from the file. */
    if (lower->id)
        id_map_remove(&overlay->lowers, lower->id, lower);
    lower_register(overlay, lower, id);
    return true;
}

void encode_mask(struct buf *out, const struct lower *lower, const struct mask *mask)
{
    put_number(out, mask ? RECORD_MASK : RECORD_UNMASK);
    put_number(out, lower->id);
    if (!mask)
        return;
    put_stat_data(out, &mask->was);
    put_number(out, mask->has_base | mask->remake << 1);
    put_number(out, mask->base_hash);
}

static bool apply_mask(struct record_reader *reader, bool masked)
{
    struct lower *lower = get_item(&reader->in, &reader->overlay->lowers);
    struct mask mask = {0};

    if (masked) {
        mask.was = get_stat_data(&reader->in);
        uint64_t flags = get_number(&reader->in);
        mask.has_base = flags & 1;
        mask.remake = flags >> 1 & 3;
        mask.base_hash = get_number(&reader->in);
    }
    if (reader->in.bad || !lower || !lower->parent)
        return false;
    lower_set_mask(reader->overlay, lower, masked ? &mask : NULL);
    history_note_mask(reader->overlay, lower);
    if (!masked)
        nlink_file_note_return(reader->overlay, lower);
    return true;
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
    if (attrs.overrides & HAS_VERSION) {
        attrs.version.id = get_number(in);
        attrs.version.size = get_number(in);
        attrs.version.mtime = get_time(in);
        in->bad |= attrs.version.id > INT64_MAX || attrs.version.size > INT64_MAX;
    }
    return attrs;
}

void encode_node(struct buf *out, uint64_t id, mode_t type, const struct lower *origin,
                 const struct attrs *attrs)
{
    put_number(out, RECORD_NODE);
    put_number(out, id);
    put_number(out, type);
    put_number(out, origin ? origin->id : 0);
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
    if (attrs->overrides & HAS_VERSION) {
        put_number(out, attrs->version.id);
        put_number(out, attrs->version.size);
        put_time(out, attrs->version.mtime);
    }
}

static bool apply_node(struct record_reader *reader)
{
    struct overlay *overlay = reader->overlay;
    uint64_t id = get_number(&reader->in);
    mode_t type = get_number(&reader->in) & S_IFMT;
    struct lower *origin = get_item(&reader->in, &overlay->lowers);
    struct attrs attrs = get_attrs(&reader->in);
    struct node *node = id_map_find(&overlay->nodes, id);

    if (reader->in.bad || !id || (node && node->type != type) ||
        (id == ROOT_ID) != (origin == overlay->project))
        return false;
    if (!node) {
        node = node_new(type);
        node_register(overlay, node, id);
    }
    /* A lower path is the origin of one node at a time. */
    struct node *former = origin ? origin->node : NULL;
    if (former && former != node && former->id) {
        node_set_origin(overlay, former, NULL);
        history_note_node(overlay, former);
    } else if (former && former != node) {
        node_detach(overlay, former);
    }
    node_set_origin(overlay, node, origin);
    node_set_attrs(overlay, node, &attrs);
    history_note_node(overlay, node);
    touch(reader, node);
    return true;
}

void encode_name(struct buf *out, const struct node *dir, const char *name, uint64_t id)
{
    put_number(out, RECORD_NAME);
    put_number(out, dir->id);
    put_name(out, name);
    put_number(out, id);
}

static bool apply_name(struct record_reader *reader)
{
    struct overlay *overlay = reader->overlay;
    struct node *dir = get_item(&reader->in, &overlay->nodes);
    char name[256];

    get_name(&reader->in, name);
    struct node *node = get_item(&reader->in, &overlay->nodes);
    if (reader->in.bad || !dir || !S_ISDIR(dir->type) || node == overlay->root)
        return false;
    struct dentry *former = dentry_find(dir, name);
    if (former) {
        touch(reader, former->node);
        history_note_name(overlay, dir, name, former->node);
        dentry_remove(overlay, former);
    }
    if (node) {
        touch(reader, node);
        dentry_add(overlay, dir, name, node);
        history_note_name(overlay, dir, name, node);
    }
    return true;
}

int records_apply(struct overlay *overlay, const char *bytes, size_t length)
{
    struct record_reader reader = {.overlay = overlay, .in = {.at = bytes, .end = bytes + length}};
    bool good = true;

    while (good && reader.in.at < reader.in.end) {
        uint64_t kind = get_number(&reader.in);
        if (kind == RECORD_LOWER)
            good = apply_lower(&reader);
        else if (kind == RECORD_MASK || kind == RECORD_UNMASK)
            good = apply_mask(&reader, kind == RECORD_MASK);
        else if (kind == RECORD_NODE)
            good = apply_node(&reader);
        else
            good = kind == RECORD_NAME && apply_name(&reader);
    }
    /* A directory with two names could hold itself, and no walk of it would end. */
    VEC_EACH (const struct node *, node, &reader.touched)
        good &= !S_ISDIR(node->type) || node->links <= 1;
    VEC_EACH (struct node *, node, &reader.touched) {
        if (good && node->links == 0 && node != overlay->root)
            node_unlink(overlay, node);
        node_unref(overlay, node, 1);
    }
    vec_clear(&reader.touched);
    return good ? 0 : -EUCLEAN;
}

void intent_check_encode(struct buf *out, const struct node *dir, const char *name, uint64_t ino)
{
    put_number(out, dir->id);
    put_name(out, name);
    put_number(out, ino);
}

int intent_check_decode(const char *bytes, size_t length, struct intent_check *check)
{
    struct varint_reader in = {.at = bytes, .end = bytes + length};

    check->dir = get_number(&in);
    get_name(&in, check->name);
    check->ino = get_number(&in);
    return in.bad ? -EUCLEAN : (int)(in.at - bytes);
}
