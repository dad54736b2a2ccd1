#include "overlay/secrets/hidden_paths.h"

#include "lib/alloc.h"
#include "lib/hash.h"
#include "lib/id_map.h"
#include "lib/path.h"
#include "lib/str.h"
#include "overlay/git_dir.h"
#include "overlay/node.h"

#include <string.h>

void withheld_add(struct table *withheld, const struct layer *layer, const char *path)
{
    if (layer->observer && !registry_find(withheld, hash_string(path)))
        registry_add(withheld, hash_string(path), xstrdup(path));
}

/* Has the kernel ask again. */
static void reconsider(struct layer *layer, const char *path)
{
    AUTO_FREE char *dir_path = path_parent(path);
    const struct source *dir = source_find_path(layer, dir_path);
    const struct source *source = source_find(dir, path_name(path));

    if (source && source->node && !source->node->in_upper) {
        fd_cache_drop(&layer->node_fds, &source->node->fd);
        announce_node(layer, source->node);
        announce_node(layer, dir->node);
    } else if (dir && dir->node && !entry_find(dir->node, path_name(path))) {
        announce_name(layer, dir->node, path_name(path));
    }
}

/* git takes the lock of HEAD for each commit, and removes it last. A pack's index comes last too.
 */
static bool may_change_all(struct layer *layer, struct source *dir, const char *name)
{
    if (strcmp(name, "index") == 0 || strcmp(name, "HEAD.lock") == 0)
        return source_is_git_dir(layer, dir);
    return (strcmp(name, "stash") == 0 || ends_with(name, ".idx")) && source_is_in_git(layer, dir);
}

void withheld_reconsider(struct table *withheld, struct layer *layer, struct source *dir,
                         const char *name)
{
    if (withheld->count == 0)
        return;
    AUTO_FREE char *dir_path = source_path(dir);
    AUTO_FREE char *edited = path_join(dir_path, name);
    AUTO_STRINGS struct vec paths = {0};

    if (may_change_all(layer, dir, name))
        registry_list(withheld, &paths);
    else if (registry_find(withheld, hash_string(edited)))
        vec_push(&paths, registry_find(withheld, hash_string(edited)));
    VEC_EACH (const char *, path, &paths) {
        registry_remove(withheld, hash_string(path), path);
        reconsider(layer, path);
    }
}

void withheld_clear(struct table *withheld)
{
    AUTO_STRINGS struct vec paths = {0};

    registry_list(withheld, &paths);
    registry_clear(withheld);
}
