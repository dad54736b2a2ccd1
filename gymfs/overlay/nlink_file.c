#include "overlay/nlink_file.h"

#include "lib/hash.h"

#include <sys/param.h>

static bool has_left(const struct lower *masked)
{
    const struct node *node = masked->node;

    return !node || node->unlinked || node_attrs(node).overrides & OVERRIDE_INO;
}

/* 0 if there is no file. */
static uint64_t inode_key_at(struct overlay *overlay, struct lower *lower)
{
    struct lower_status seen;
    int r = lower_stat_unfiltered(overlay, lower->parent, lower->name, &seen);

    return r < 0 ? 0 : seen.inode_key;
}

nlink_t nlink_file_count(struct overlay *overlay, const struct lower_status *seen)
{
    nlink_t count = seen->st.st_nlink;

    if (count < 2)
        return count;
    TABLE_MATCHES (link, &overlay->masks, hash_number(seen->st.st_ino)) {
        struct lower *masked = CONTAINER_OF(link, struct listed_mask, link)->lower;
        if (count > 1 && has_left(masked) && inode_key_at(overlay, masked) == seen->inode_key)
            count--;
    }
    return count;
}

static void announce(struct overlay *overlay, uint64_t inode_key, const struct node *known)
{
    TABLE_MATCHES (link, &overlay->seen, inode_key) {
        struct node *other = CONTAINER_OF(link, struct node, by_inode_key);
        if (other != known && !other->in_upper)
            overlay->observer->attrs_changed(overlay->observer_context, other);
    }
}

void nlink_file_note_leaving(struct overlay *overlay, const struct node *node)
{
    if (overlay->observer && !S_ISDIR(node->type) && !node_has_lost_origin(node))
        announce(overlay, node->by_inode_key.hash, node);
}

void nlink_file_note_return(struct overlay *overlay, struct lower *lower)
{
    if (overlay->observer)
        announce(overlay, inode_key_at(overlay, lower), lower->node);
}
