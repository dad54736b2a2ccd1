#include "overlay/secrets/secrets_internal.h"

#include "lib/alloc.h"
#include "lib/hash.h"
#include "lib/path.h"
#include "lib/str.h"
#include "lib/table.h"
#include "overlay/lower.h"
#include "overlay/node.h"

#include <string.h>

void hidden_paths_add(struct table *withheld, const struct overlay *overlay, const char *path)
{
    if (overlay->observer && !id_map_find(withheld, hash_string(path)))
        id_map_add(withheld, hash_string(path), xstrdup(path));
}

/* Has the kernel ask again. */
static void reconsider(struct overlay *overlay, const char *path)
{
    AUTO_FREE char *dir_path = path_dirname(path);
    const struct lower *dir = lower_find_path(overlay, dir_path);
    const struct lower *lower = lower_find(dir, path_basename(path));

    if (lower && lower->node && !lower->node->in_upper) {
        fd_cache_drop(&overlay->node_fds, &lower->node->fd);
        observe_node_change(overlay, lower->node);
        observe_node_change(overlay, dir->node);
    } else if (dir && dir->node && !dentry_find(dir->node, path_basename(path))) {
        observe_name_change(overlay, dir->node, path_basename(path));
    }
}

/* git takes the lock of HEAD for each commit, and removes it last. A pack's index comes last too.
 */
static bool may_change_all(struct overlay *overlay, struct lower *dir, const char *name)
{
    if (strcmp(name, "index") == 0 || strcmp(name, "HEAD.lock") == 0)
        return lower_is_git_dir(overlay, dir);
    return (strcmp(name, "stash") == 0 || ends_with(name, ".idx")) && lower_is_in_git(overlay, dir);
}

void hidden_paths_reconsider(struct table *withheld, struct overlay *overlay, struct lower *dir,
                             const char *name)
{
    if (withheld->count == 0)
        return;
    AUTO_FREE char *dir_path = lower_path(dir);
    AUTO_FREE char *edited = path_join(dir_path, name);
    AUTO_OWNED struct strvec paths = {0};

    if (may_change_all(overlay, dir, name))
        id_map_list(withheld, &paths.raw);
    else if (id_map_find(withheld, hash_string(edited)))
        vec_push(&paths, id_map_find(withheld, hash_string(edited)));
    VEC_EACH (const char *, path, &paths) {
        id_map_remove(withheld, hash_string(path), path);
        reconsider(overlay, path);
    }
}

void hidden_paths_clear(struct table *withheld)
{
    AUTO_OWNED struct strvec paths = {0};

    id_map_list(withheld, &paths.raw);
    id_map_clear(withheld);
}
