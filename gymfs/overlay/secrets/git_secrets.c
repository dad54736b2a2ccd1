#include "overlay/secrets/git_secrets.h"

#include "git/loose_objects.h"
#include "git/stashes.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/str.h"
#include "overlay/git_dir.h"
#include "overlay/secrets/stored_secrets.h"

#include <fcntl.h>

struct git_secrets {
    const char *project;
    struct secret_rules *rules;
    struct vec stores;
};

struct git_secrets *git_secrets_new(const char *project, struct secret_rules *rules)
{
    struct git_secrets *secrets = xzalloc(sizeof *secrets);

    *secrets = (struct git_secrets){.project = project, .rules = rules};
    return secrets;
}

void git_secrets_free(struct git_secrets *secrets)
{
    VEC_EACH (struct git_store *, store, &secrets->stores)
        git_store_free(store);
    vec_clear(&secrets->stores);
    free(secrets);
}

static struct git_store *store_at(struct git_secrets *secrets, const char *path)
{
    VEC_EACH (struct git_store *, known, &secrets->stores) {
        if (strcmp(known->path, path) == 0)
            return known;
    }
    struct git_store *store = git_store_new(path, secrets->project, secrets->rules);
    vec_push(&secrets->stores, store);
    return store;
}

static struct git_store *store_of(struct git_secrets *secrets, const struct source *git_dir)
{
    AUTO_FREE char *inside = source_path(git_dir);
    AUTO_FREE char *path = *inside ? path_join(secrets->project, inside) : NULL;

    return store_at(secrets, path ?: secrets->project);
}

/* The store of the git directory in which `source` has the path `place`, or NULL. */
static struct git_store *store_above(struct git_secrets *secrets, struct layer *layer,
                                     const struct source *source, const char *place)
{
    size_t length = strlen(place);

    while (source->parent) {
        const char *name = memrchr(place, '/', length);
        name = name ? name + 1 : place;
        size_t name_length = (size_t)(place + length - name);
        if (strncmp(source->name, name, name_length) != 0 || source->name[name_length])
            return NULL;
        if (name == place)
            return source_is_git_dir(layer, source->parent) ? store_of(secrets, source->parent)
                                                            : NULL;
        length -= name_length + 1;
        source = source->parent;
    }
    return NULL;
}

static struct packed_secrets *packs_of(struct git_secrets *secrets, struct git_store *store)
{
    AUTO_FREE char *dir = path_join(store->path, "worktrees");
    AUTO_CLOSE int fd = checked(open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC));
    AUTO_STRINGS struct vec names = {0};
    AUTO_VEC struct vec users = {0};

    vec_push(&users, store);
    if (fd >= 0)
        list_dir(fd, "", &names);
    VEC_EACH (const char *, name, &names) {
        AUTO_FREE char *path = path_join(dir, name);
        vec_push(&users, store_at(secrets, path));
    }
    git_store_update_packs(store, &users);
    return &store->packed;
}

static bool has_secret_stash(struct git_store *store)
{
    git_store_update_stashes(store);
    return store->has_secret_stash;
}

bool git_secrets_covers(struct layer *layer, const struct source *source)
{
    struct sighting seen;

    if (!layer->is_git_dir)
        return source_is_in_git(layer, source);
    for (struct source *dir = source->parent; dir->parent; dir = dir->parent) {
        if (strcmp(dir->name, ".git") == 0)
            return true;
        if (source_look_inside(layer, dir, ".git", &seen) == 0)
            return false;
    }
    return true;
}

enum blob_kind git_secrets_object(struct git_secrets *secrets, struct layer *layer,
                                  struct source *dir, const char *name)
{
    if (!loose_is_place(dir->name, name) || strcmp(dir->parent->name, "objects") != 0 ||
        !source_is_git_dir(layer, dir->parent->parent))
        return BLOB_PLAIN;
    AUTO_FREE char *id = xasprintf("%s%s", dir->name, name);
    return blobs_kind(store_of(secrets, dir->parent->parent)->blobs, id);
}

/*
 * A stash that lacks a blob would fail `git gc` and `git log --all -p`. The others go with it, as
 * stash@{0} must not come to mean another than on the host.
 */
bool git_secrets_hide(struct git_secrets *secrets, struct layer *layer, const struct source *source)
{
    struct git_store *store = store_above(secrets, layer, source->parent, "objects/pack");

    if (store)
        return packed_secrets_hide(packs_of(secrets, store), source->name);
    store = store_above(secrets, layer, source, "refs/stash")
                ?: store_above(secrets, layer, source, "logs/refs/stash");
    if (store)
        return has_secret_stash(store);
    return git_secrets_object(secrets, layer, source->parent, source->name) == BLOB_SECRET;
}

static int reopen(int fd)
{
    return fd < 0 ? fd : checked(open(fd_path(fd).text, O_RDONLY | O_CLOEXEC));
}

static int refs_without_stash(const struct git_store *store)
{
    AUTO_FREE char *path = path_join(store->path, "packed-refs");
    AUTO_BUF struct buf all = {0};
    AUTO_BUF struct buf rest = {0};
    int r = read_path(path, SIZE_MAX, &all);

    if (r < 0)
        return r;
    return stashes_cut_packed_ref(&all, &rest) ? memory_file(rest.data, rest.length) : -ENOENT;
}

int git_secrets_substitute(struct git_secrets *secrets, struct layer *layer,
                           const struct source *source)
{
    struct git_store *store = store_above(secrets, layer, source, "index");

    if (store) {
        git_store_update_index(store);
        return reopen(store->index_fd);
    }
    if ((store = store_above(secrets, layer, source, "packed-refs")))
        return has_secret_stash(store) ? refs_without_stash(store) : -ENOENT;
    if (source->parent && (store = store_above(secrets, layer, source->parent, "objects/pack")))
        return reopen(packed_secrets_substitute(packs_of(secrets, store), source->name));
    return -ENOENT;
}

bool git_secrets_quotes_urls(struct layer *layer, const struct source *source)
{
    for (const struct source *dir = source->parent; dir->parent; dir = dir->parent) {
        if (strcmp(dir->name, "logs") == 0 && source_is_git_dir(layer, dir->parent))
            return true;
    }
    return (starts_with(source->name, "config") || strcmp(source->name, "FETCH_HEAD") == 0) &&
           source_is_git_dir(layer, source->parent);
}

bool git_secrets_is_data(const struct source *source)
{
    static const char *const names[] = {"objects",  "refs",  "packed-refs", "reftable",
                                        "rr-cache", "index", "rebase-apply"};

    for (; source->parent && strcmp(source->name, ".git") != 0; source = source->parent) {
        if (IS_ONE_OF(source->name, names))
            return true;
    }
    return false;
}
