#include "overlay/nlink_dir.h"

#include "lib/alloc.h"
#include "lib/hash.h"
#include "lib/id_map.h"
#include "lib/io_error.h"
#include "overlay/prune.h"

#include <sys/param.h>

/* More changes than this without a question, as in a merge, and it is as well to start anew. */
enum {
    MOST_DOUBTS = 256
};

struct subdirs {
    struct timespec ctime; /* of the project's directory, when all its names were last judged */
    struct table masked;   /* registry, by the hash of the name */
    struct vec doubts;     /* names */
};

void subdirs_forget(struct source *dir)
{
    if (!dir || !dir->subdirs)
        return;
    registry_clear(&dir->subdirs->masked);
    vec_free_items(&dir->subdirs->doubts);
    free(TAKE_PTR(dir->subdirs));
}

void subdirs_note(struct source *dir, const char *name)
{
    if (dir && dir->subdirs && dir->subdirs->doubts.count < MOST_DOUBTS)
        vec_push(&dir->subdirs->doubts, xstrdup(name));
    else
        subdirs_forget(dir);
}

static bool is_masked_subdir(struct layer *layer, const struct node *dir, const char *name)
{
    const struct source *source = source_find(dir->origin, name);
    struct sighting seen;

    return ((source && source->cover) || entry_find(dir, name)) &&
           source_look_inside(layer, dir->origin, name, &seen) == 0 && S_ISDIR(seen.st.st_mode);
}

static void judge(struct layer *layer, const struct node *dir, const char *name)
{
    struct table *masked = &dir->origin->subdirs->masked;

    registry_remove(masked, hash_string(name), masked);
    if (is_masked_subdir(layer, dir, name))
        registry_add(masked, hash_string(name), masked);
}

static void start_anew(struct layer *layer, struct node *dir, struct timespec ctime)
{
    drop_abandoned_in(layer, dir);
    subdirs_forget(dir->origin);
    struct subdirs *subdirs = dir->origin->subdirs = xzalloc(sizeof *subdirs);
    subdirs->ctime = ctime;
    TABLE_EACH (link, &dir->entries)
        vec_push(&subdirs->doubts, xstrdup(CONTAINER_OF(link, struct entry, link)->name));
    TABLE_EACH (link, &dir->origin->children) {
        const struct source *child = CONTAINER_OF(link, struct source, link);
        if (child->cover)
            vec_push(&subdirs->doubts, xstrdup(child->name));
    }
}

static nlink_t count_inherited(struct layer *layer, struct node *dir, const struct stat *origin)
{
    if (!dir->origin->subdirs || !same_time(dir->origin->subdirs->ctime, origin->st_ctim))
        start_anew(layer, dir, origin->st_ctim);
    struct subdirs *subdirs = dir->origin->subdirs;
    nlink_t all = origin->st_nlink - 2;

    for (size_t i = 0; all > 0 && i < subdirs->doubts.count; i++)
        judge(layer, dir, subdirs->doubts.items[i]);
    vec_free_items(&subdirs->doubts);
    /* The host may have made one since the count was read. */
    return all - MIN(all, subdirs->masked.count);
}

nlink_t subdirs_link_count(struct layer *layer, struct node *dir, const struct stat *st)
{
    struct sighting seen;

    /* The journal mentions the origin of each directory that has covers or entries. */
    if (!dir_falls_through(dir) || !dir->origin->id)
        return st->st_nlink;
    if (source_look(layer, dir->origin, &seen) < 0 || !S_ISDIR(seen.st.st_mode)) {
        drop_abandoned_in(layer, dir);
        return 2 + dir->subdirs;
    }
    /* That is how a file system such as btrfs says that it does not count them. */
    if (seen.st.st_nlink < 2)
        return 1;
    unsigned mark = mishap_mark();
    nlink_t inherited = count_inherited(layer, dir, &seen.st);
    if (mishap_since(mark) < 0)
        subdirs_forget(dir->origin);
    return 2 + dir->subdirs + inherited;
}
