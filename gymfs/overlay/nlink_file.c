#include "overlay/nlink_file.h"

#include "lib/hash.h"

#include <sys/param.h>

static bool has_left(const struct source *covered)
{
    const struct node *node = covered->node;

    return !node || node->gone || node_attrs(node).own & OWN_INO;
}

/* 0 if there is no file. */
static uint64_t fingerprint_at(struct layer *layer, struct source *source)
{
    struct sighting seen;
    int r = source_look_inside(layer, source->parent, source->name, &seen);

    return r < 0 ? 0 : seen.fingerprint;
}

nlink_t hard_links_count(struct layer *layer, const struct sighting *seen)
{
    nlink_t count = seen->st.st_nlink;

    if (count < 2)
        return count;
    TABLE_MATCHES (link, &layer->covers, hash_number(seen->st.st_ino)) {
        struct source *covered = CONTAINER_OF(link, struct listed_cover, link)->source;
        if (count > 1 && has_left(covered) && fingerprint_at(layer, covered) == seen->fingerprint)
            count--;
    }
    return count;
}

static void announce(struct layer *layer, uint64_t fingerprint, const struct node *known)
{
    TABLE_MATCHES (link, &layer->seen, fingerprint) {
        struct node *other = CONTAINER_OF(link, struct node, seen_as);
        if (other != known && !other->in_upper)
            layer->observer->attrs_changed(layer->observer_context, other);
    }
}

void hard_links_note_leaving(struct layer *layer, const struct node *node)
{
    if (layer->observer && !S_ISDIR(node->type) && !node_has_lost_origin(node))
        announce(layer, node->seen_as.hash, node);
}

void hard_links_note_return(struct layer *layer, struct source *source)
{
    if (layer->observer)
        announce(layer, fingerprint_at(layer, source), source->node);
}
