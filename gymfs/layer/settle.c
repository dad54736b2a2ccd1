/* The session's part in a merge. */
#include "base/file.h"
#include "base/path.h"
#include "layer/copy_up.h"
#include "layer/revert.h"
#include "layer/status.h"
#include "layer/view.h"

#include <string.h>

int layer_release(struct layer *layer, const char *path)
{
    const struct source *source = source_find_path(layer, path);
    struct node *node = source ? source->node : NULL;

    if (!node || !node->id || S_ISDIR(node->type) || node->in_upper || node_is_in_place(node))
        return 0;
    int r = copy_up_now(layer, node, false);
    announce_node(layer, node);
    return r == -ESTALE ? 0 : r;
}

static bool same_bytes(struct layer *layer, struct node *node, struct source *source)
{
    struct sighting seen;

    if (S_ISREG(node->type)) {
        AUTO_CLOSE int theirs = source_open(layer, source, &seen);
        int ours = view_file_fd(layer, node);
        return theirs >= 0 && ours >= 0 && same_contents(ours, theirs) == 1;
    }
    if (!S_ISLNK(node->type))
        return true;
    AUTO_FREE char *ours = NULL;
    AUTO_FREE char *theirs = NULL;
    return view_read_link(layer, node, &ours) == 0 &&
           source_read_link(layer, source, &theirs) == 0 && strcmp(ours, theirs) == 0;
}

/* By the bytes themselves: this is the check before the session's only copy is deleted. */
static bool agrees(struct layer *layer, struct node *node, struct source *source,
                   const struct identity *landed)
{
    struct sighting seen;
    struct stat st;

    return node_stat(layer, node, &st) == 0 && source_look(layer, source, &seen) == 0 &&
           identity_matches(landed, &seen.st) && st.st_mode == seen.st.st_mode &&
           same_bytes(layer, node, source);
}

static int let_go(struct layer *layer, struct entry *entry, struct source *source)
{
    AUTO_REF struct node_ref file = {layer, node_ref(entry->node)};
    struct node *dir = entry->dir;
    bool is_last_name = file.node->links == 1;
    int r = source->node == file.node && is_last_name ? 0 : source_disown(layer, source);

    if (r == 0)
        r = entry_drop(layer, entry, source);
    if (r < 0)
        return r;
    /* The same node goes on as the project's file, so open descriptors and locks do too. */
    if (is_last_name)
        node_revive(layer, file.node, source);
    else
        announce_name(layer, dir, source->name);
    announce_node(layer, dir);
    return 0;
}

static int rebase(struct layer *layer, struct source *source, const struct identity *landed)
{
    bool stays = source->node && source->node->id && node_is_in_place(source->node);
    int r = stays ? 0 : source_disown(layer, source);

    return r < 0 ? r : source_replace_cover(layer, source, &(struct cover){.was = *landed});
}

int layer_settle(struct layer *layer, const char *path, const struct identity *landed)
{
    if (!landed->mode)
        return source_uncover(layer, source_find_path(layer, path));
    struct source *source = source_at(layer, path);
    struct entry *entry = entry_at(layer, path);
    if (!entry)
        return source->cover ? rebase(layer, source, landed) : 0;

    int r = open_way_to(layer, path);
    if (r < 0)
        return r;
    if (S_ISDIR(entry->node->type) && S_ISDIR(landed->mode)) {
        r = dir_adopt(layer, entry->node, source, true);
        return r == -ENOENT ? rebase(layer, source, landed) : r;
    }
    if (entry->dir->origin == source->parent && agrees(layer, entry->node, source, landed))
        return let_go(layer, entry, source);
    return rebase(layer, source, landed);
}
