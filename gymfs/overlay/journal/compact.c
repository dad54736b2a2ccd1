/* Rewrites the journal as the shortest one that says the same. */
#include "lib/id_map.h"
#include "overlay/journal/load.h"
#include "overlay/journal/record.h"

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

static void add_sources(struct layer *layer, struct draft *draft)
{
    AUTO_VEC struct vec sources = {0};

    source_collect(layer->project, &sources);
    VEC_EACH (const struct source *, source, &sources) {
        if (source->id && source->parent)
            record_source(&draft->records, source);
        if (source->cover)
            record_cover(&draft->records, source, source->cover);
        end_frame(draft, FRAME_TARGET);
    }
}

static void add_node(struct draft *draft, const struct node *node)
{
    struct attrs attrs = node_attrs(node);

    record_node(&draft->records, node->id, node->type, node->origin, &attrs);
}

/* A node goes in the same frame as a name of it, or replay would retire it at once. */
static void add_nodes(struct layer *layer, struct draft *draft)
{
    AUTO_VEC struct vec entries = {0};

    add_node(draft, layer->root);
    entry_collect(layer->root, &entries);
    VEC_EACH (const struct entry *, entry, &entries) {
        add_node(draft, entry->node);
        record_name(&draft->records, entry->dir, entry->name, entry->node->id);
        end_frame(draft, FRAME_TARGET);
    }
}

/* Children first, so that a parent is judged by the children that stay. */
static void forget_idle_sources(struct layer *layer)
{
    AUTO_VEC struct vec sources = {0};

    source_collect(layer->project, &sources);
    for (struct source *source; (source = vec_pop(&sources)) && source->parent;) {
        if (source->node || source->cover || source->children.count > 0)
            continue;
        registry_remove(&layer->sources, source->id, source);
        source_free(layer, source);
    }
}

/* On a full disk this fails, and the longer journal serves as well. */
static int compact(struct layer *layer)
{
    struct draft draft = {0};

    forget_idle_sources(layer);
    add_sources(layer, &draft);
    add_nodes(layer, &draft);
    end_frame(&draft, 1);
    int r = journal_rewrite(layer->session, &layer->journal, &draft.frames);
    if (r == 0)
        layer->intent_open = false;
    buf_clear(&draft.frames);
    buf_clear(&draft.records);
    return r;
}

static void plan_next(struct layer *layer)
{
    layer->compact_at = 2 * layer->journal.length + JOURNAL_SLACK;
}

static void fix_times(struct layer *layer)
{
    AUTO_VEC struct vec nodes = {0};

    registry_list(&layer->nodes, &nodes);
    VEC_EACH (struct node *, node, &nodes) {
        if (node->attrs)
            node->attrs->own &= ~(uint32_t)TIMES_IN_FLUX;
    }
}

void layer_compact_at_rest(struct layer *layer)
{
    if (layer->changed || layer->journal.length != layer->journal.sealed) {
        fix_times(layer);
        if (compact(layer) == 0)
            layer->changed = false;
        else
            journal_flush(&layer->journal);
    }
    plan_next(layer);
}

void layer_maintain(struct layer *layer)
{
    if (layer->journal.length < layer->compact_at)
        return;
    compact(layer);
    plan_next(layer);
}
