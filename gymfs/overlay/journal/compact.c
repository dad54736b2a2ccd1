/* Rewrites the journal as the shortest one that says the same. */
#include "overlay/overlay_internal.h"

enum {
    FRAME_TARGET = 64 * 1024,
    JOURNAL_SLACK = 4 << 20,
};

/* Moves the records into a frame, if there are enough. */
static void end_frame(struct buf *frames, struct buf *records, size_t min_length)
{
    if (records->length < min_length)
        return;
    frame_add(frames, FRAME_CHANGE, records);
    records->length = 0;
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
    AUTO_BUF struct buf frames = {0};
    AUTO_BUF struct buf records = {0};
    AUTO_VEC struct lower_vec lowers = {0};
    AUTO_VEC struct dentry_vec dentries = {0};
    struct attrs attrs = node_attrs(overlay->root);

    free_unused_lowers(overlay);
    lower_collect(overlay->project, &lowers);
    VEC_EACH (const struct lower *, lower, &lowers) {
        if (lower->id && lower->parent)
            encode_lower(&records, lower);
        if (lower->mask)
            encode_mask(&records, lower, lower->mask);
        end_frame(&frames, &records, FRAME_TARGET);
    }
    /* A node goes in the same frame as one of its names, or a replay would unlink it at once. */
    encode_node(&records, ROOT_ID, S_IFDIR, overlay->project, &attrs);
    dentry_collect(overlay->root, &dentries);
    VEC_EACH (const struct dentry *, dentry, &dentries) {
        attrs = node_attrs(dentry->node);
        encode_node(&records, dentry->node->id, dentry->node->type, dentry->node->origin, &attrs);
        encode_name(&records, dentry->dir, dentry->name, dentry->node->id);
        end_frame(&frames, &records, FRAME_TARGET);
    }
    end_frame(&frames, &records, 1);
    int r = journal_rewrite(overlay->session, &overlay->journal, &frames);
    if (r == 0)
        overlay->intent_open = false;
    return r;
}

static void schedule_next(struct overlay *overlay)
{
    overlay->compact_at = 2 * overlay->journal.length + JOURNAL_SLACK;
}

void overlay_compact(struct overlay *overlay)
{
    if (overlay->changed || overlay->journal.length != overlay->journal.synced) {
        AUTO_VEC struct node_vec nodes = {0};
        id_map_list(&overlay->nodes, &nodes.raw);
        VEC_EACH (struct node *, node, &nodes) {
            if (node->attrs)
                node->attrs->overrides &= ~(uint32_t)TIMES_DIRTY;
        }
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
