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
    struct stored_secrets_vec stores;
};

struct git_secrets *git_secrets_new(const char *project, struct secret_rules *rules)
{
    struct git_secrets *secrets = xzalloc(sizeof *secrets);

    *secrets = (struct git_secrets){.project = project, .rules = rules};
    return secrets;
}

void git_secrets_free(struct git_secrets *secrets)
{
    VEC_EACH (struct stored_secrets *, store, &secrets->stores)
        stored_secrets_free(store);
    vec_clear(&secrets->stores);
    free(secrets);
}

static struct stored_secrets *store_at(struct git_secrets *secrets, const char *path)
{
    VEC_EACH (struct stored_secrets *, known, &secrets->stores) {
        if (strcmp(known->path, path) == 0)
            return known;
    }
    struct stored_secrets *store = stored_secrets_new(path, secrets->project, secrets->rules);
    vec_push(&secrets->stores, store);
    return store;
}

static struct stored_secrets *store_of(struct git_secrets *secrets, const struct lower *git_dir)
{
    AUTO_FREE char *inside = lower_path(git_dir);
    AUTO_FREE char *path = *inside ? path_join(secrets->project, inside) : NULL;

    return store_at(secrets, path ?: secrets->project);
}

/* The store of the git directory in which `lower` has the path `place`, or NULL. */
static struct stored_secrets *store_above(struct git_secrets *secrets, struct overlay *overlay,
                                          const struct lower *lower, const char *place)
{
    size_t length = strlen(place);

    while (lower->parent) {
        const char *name = memrchr(place, '/', length);
        name = name ? name + 1 : place;
        size_t name_length = (size_t)(place + length - name);
        if (strncmp(lower->name, name, name_length) != 0 || lower->name[name_length])
            return NULL;
        if (name == place)
            return lower_is_git_dir(overlay, lower->parent) ? store_of(secrets, lower->parent)
                                                            : NULL;
        length -= name_length + 1;
        lower = lower->parent;
    }
    return NULL;
}

static struct packed_secrets *packs_of(struct git_secrets *secrets, struct stored_secrets *store)
{
    AUTO_FREE char *dir = path_join(store->path, "worktrees");
    AUTO_CLOSE int fd = checked(open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC));
    AUTO_OWNED struct strvec names = {0};
    AUTO_VEC struct stored_secrets_vec users = {0};

    vec_push(&users, store);
    if (fd >= 0)
        list_dir(fd, "", &names);
    VEC_EACH (const char *, name, &names) {
        AUTO_FREE char *path = path_join(dir, name);
        vec_push(&users, store_at(secrets, path));
    }
    stored_secrets_update_packs(store, &users);
    return &store->packed;
}

static bool has_secret_stash(struct stored_secrets *store)
{
    stored_secrets_update_stashes(store);
    return store->has_secret_stash;
}

bool git_secrets_applies(struct overlay *overlay, const struct lower *lower)
{
    struct lower_status seen;

    if (!overlay->is_git_dir)
        return lower_is_in_git(overlay, lower);
    for (struct lower *dir = lower->parent; dir->parent; dir = dir->parent) {
        if (strcmp(dir->name, ".git") == 0)
            return true;
        if (lower_stat_unfiltered(overlay, dir, ".git", &seen) == 0)
            return false;
    }
    return true;
}

enum blob_kind git_secrets_object(struct git_secrets *secrets, struct overlay *overlay,
                                  struct lower *dir, const char *name)
{
    if (!loose_is_place(dir->name, name) || strcmp(dir->parent->name, "objects") != 0 ||
        !lower_is_git_dir(overlay, dir->parent->parent))
        return BLOB_PLAIN;
    AUTO_FREE char *id = xasprintf("%s%s", dir->name, name);
    return blobs_kind(store_of(secrets, dir->parent->parent)->blobs, id);
}

/*
 * A stash that lacks a blob would fail `git gc` and `git log --all -p`. The others go with it, as
 * stash@{0} must not come to mean another than on the host.
 */
bool git_secrets_hide(struct git_secrets *secrets, struct overlay *overlay,
                      const struct lower *lower)
{
    struct stored_secrets *store = store_above(secrets, overlay, lower->parent, "objects/pack");

    if (store)
        return packed_secrets_hide(packs_of(secrets, store), lower->name);
    store = store_above(secrets, overlay, lower, "refs/stash")
                ?: store_above(secrets, overlay, lower, "logs/refs/stash");
    if (store)
        return has_secret_stash(store);
    return git_secrets_object(secrets, overlay, lower->parent, lower->name) == BLOB_SECRET;
}

static int reopen(int fd)
{
    return fd < 0 ? fd : checked(open(fd_path(fd).text, O_RDONLY | O_CLOEXEC));
}

static int refs_without_stash(const struct stored_secrets *store)
{
    AUTO_FREE char *path = path_join(store->path, "packed-refs");
    AUTO_BUF struct buf all = {0};
    AUTO_BUF struct buf rest = {0};
    int r = read_path(path, SIZE_MAX, &all);

    if (r < 0)
        return r;
    return stashes_cut_packed_ref(&all, &rest) ? memory_file(rest.data, rest.length) : -ENOENT;
}

int git_secrets_substitute(struct git_secrets *secrets, struct overlay *overlay,
                           const struct lower *lower)
{
    struct stored_secrets *store = store_above(secrets, overlay, lower, "index");

    if (store) {
        stored_secrets_update_index(store);
        return reopen(store->index_fd);
    }
    if ((store = store_above(secrets, overlay, lower, "packed-refs")))
        return has_secret_stash(store) ? refs_without_stash(store) : -ENOENT;
    if (lower->parent && (store = store_above(secrets, overlay, lower->parent, "objects/pack")))
        return reopen(packed_secrets_substitute(packs_of(secrets, store), lower->name));
    return -ENOENT;
}

bool git_secrets_quotes_urls(struct overlay *overlay, const struct lower *lower)
{
    for (const struct lower *dir = lower->parent; dir->parent; dir = dir->parent) {
        if (strcmp(dir->name, "logs") == 0 && lower_is_git_dir(overlay, dir->parent))
            return true;
    }
    return (starts_with(lower->name, "config") || strcmp(lower->name, "FETCH_HEAD") == 0) &&
           lower_is_git_dir(overlay, lower->parent);
}

bool git_secrets_is_data(const struct lower *lower)
{
    static const char *const names[] = {"objects",  "refs",  "packed-refs", "reftable",
                                        "rr-cache", "index", "rebase-apply"};

    for (; lower->parent && strcmp(lower->name, ".git") != 0; lower = lower->parent) {
        if (IS_ONE_OF(lower->name, names))
            return true;
    }
    return false;
}
