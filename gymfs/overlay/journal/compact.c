/* Rewrites the journal as the shortest one that says the same. */
#include "lib/table.h"
#include "overlay/journal/journal.h"

enum {
    FRAME_TARGET = 64 * 1024,
    JOURNAL_SLACK = 4 << 20,
};

struct draft {
    struct buf frames;
    struct buf records;
};

static void end_frame(struct draft *draft, size_t at_least)
{
    if (draft->records.length < at_least)
        return;
    frame_add(&draft->frames, FRAME_CHANGE, &draft->records);
    draft->records.length = 0;
}

static void add_lowers(struct overlay *overlay, struct draft *draft)
{
    AUTO_VEC struct lower_vec lowers = {0};

    lower_collect(overlay->project, &lowers);
    VEC_EACH (const struct lower *, lower, &lowers) {
        if (lower->id && lower->parent)
            record_lower(&draft->records, lower);
        if (lower->mask)
            record_mask(&draft->records, lower, lower->mask);
        end_frame(draft, FRAME_TARGET);
    }
}

static void add_node(struct draft *draft, const struct node *node)
{
    struct attrs attrs = node_attrs(node);

    record_node(&draft->records, node->id, node->type, node->origin, &attrs);
}

/* A node goes in the same frame as a name of it, or replay would retire it at once. */
static void add_nodes(struct overlay *overlay, struct draft *draft)
{
    AUTO_VEC struct dentry_vec entries = {0};

    add_node(draft, overlay->root);
    dentry_collect(overlay->root, &entries);
    VEC_EACH (const struct dentry *, entry, &entries) {
        add_node(draft, entry->node);
        record_name(&draft->records, entry->dir, entry->name, entry->node->id);
        end_frame(draft, FRAME_TARGET);
    }
}

/* Children first, so that a parent is judged by the children that stay. */
static void forget_idle_lowers(struct overlay *overlay)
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

/* On a full disk this fails, and the longer journal serves as well. */
static int compact(struct overlay *overlay)
{
    struct draft draft = {0};

    forget_idle_lowers(overlay);
    add_lowers(overlay, &draft);
    add_nodes(overlay, &draft);
    end_frame(&draft, 1);
    int r = journal_rewrite(overlay->session, &overlay->journal, &draft.frames);
    if (r == 0)
        overlay->intent_open = false;
    buf_clear(&draft.frames);
    buf_clear(&draft.records);
    return r;
}

static void plan_next(struct overlay *overlay)
{
    overlay->compact_at = 2 * overlay->journal.length + JOURNAL_SLACK;
}

static void fix_times(struct overlay *overlay)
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
        fix_times(overlay);
        if (compact(overlay) == 0)
            overlay->changed = false;
        else
            journal_flush(&overlay->journal);
    }
    plan_next(overlay);
}

void overlay_maybe_compact(struct overlay *overlay)
{
    if (overlay->journal.length < overlay->compact_at)
        return;
    compact(overlay);
    plan_next(overlay);
}
