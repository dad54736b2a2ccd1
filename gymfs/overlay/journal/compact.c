/* Rewrites the journal as the shortest one that says the same. */
#include "overlay/overlay_internal.h"

enum {
    FRAME_TARGET = 64 * 1024,
    JOURNAL_SLACK = 4 << 20,
};

/* The new journal, and the records that are not in a frame yet. */
struct compaction {
    struct buf frames;
    struct buf records;
};

static void end_frame(struct compaction *out, size_t min_length)
{
    if (out->records.length < min_length)
        return;
    frame_add(&out->frames, FRAME_CHANGE, &out->records);
    out->records.length = 0;
}

static void add_lowers(struct overlay *overlay, struct compaction *out)
{
    AUTO_VEC struct lower_vec lowers = {0};

    lower_collect(overlay->project, &lowers);
    VEC_EACH (const struct lower *, lower, &lowers) {
        if (lower->id && lower->parent)
            encode_lower(&out->records, lower);
        if (lower->mask)
            encode_mask(&out->records, lower, lower->mask);
        end_frame(out, FRAME_TARGET);
    }
}

static void add_node(struct compaction *out, const struct node *node)
{
    struct attrs attrs = node_attrs(node);

    encode_node(&out->records, node->id, node->type, node->origin, &attrs);
}

/* A node goes in the same frame as one of its names, or a replay would unlink it at once. */
static void add_nodes(struct overlay *overlay, struct compaction *out)
{
    AUTO_VEC struct dentry_vec dentries = {0};

    add_node(out, overlay->root);
    dentry_collect(overlay->root, &dentries);
    VEC_EACH (const struct dentry *, dentry, &dentries) {
        add_node(out, dentry->node);
        encode_name(&out->records, dentry->dir, dentry->name, dentry->node->id);
        end_frame(out, FRAME_TARGET);
    }
}

/* Children go first, so that a parent is freed too if none of them stays. */
static void free_unused_lowers(struct overlay *overlay)
{
    AUTO_VEC struct lower_vec lowers = {0};

    lower_collect(overlay->project, &lowers);
    for (struct lower *lower; (lower = vec_pop(&lowers)) && lower->parent;) {
        if (lower->node || lower->mask || lower->children.count > 0)
            continue;
        id_map_remove(&overlay->lowers, lower->id, lower);
        lower_free(overlay, lower);
    }
}

/* On a full disk this fails, and the longer journal stays in use. */
static int compact(struct overlay *overlay)
{
    struct compaction out = {0};

    free_unused_lowers(overlay);
    add_lowers(overlay, &out);
    add_nodes(overlay, &out);
    end_frame(&out, 1);
    int r = journal_rewrite(overlay->session, &overlay->journal, &out.frames);
    if (r == 0)
        overlay->intent_open = false;
    buf_clear(&out.frames);
    buf_clear(&out.records);
    return r;
}

static void schedule_next(struct overlay *overlay)
{
    overlay->compact_at = 2 * overlay->journal.length + JOURNAL_SLACK;
}

static void clear_dirty_times(struct overlay *overlay)
{
    AUTO_VEC struct node_vec nodes = {0};

    id_map_list(&overlay->nodes, &nodes.raw);
    VEC_EACH (struct node *, node, &nodes) {
        if (node->attrs)
            node->attrs->overrides &= ~(uint32_t)TIMES_DIRTY;
    }
}

void overlay_compact(struct overlay *overlay)
{
    if (overlay->changed || overlay->journal.length != overlay->journal.synced) {
        clear_dirty_times(overlay);
        if (compact(overlay) == 0)
            overlay->changed = false;
        else
            journal_flush(&overlay->journal);
    }
    schedule_next(overlay);
}

void overlay_maybe_compact(struct overlay *overlay)
{
    if (overlay->journal.length < overlay->compact_at)
        return;
    compact(overlay);
    schedule_next(overlay);
}
