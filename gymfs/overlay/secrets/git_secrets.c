/*
 * The secrets that git has stored: a .env that was staged or stashed is also a blob. The view hides
 * such blobs, and shows the index and the refs without what leads to them.
 */
#include "git/objects.h"
#include "git/raw_diff.h"
#include "git/reftable.h"
#include "git/repository.h"
#include "git/stashes.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/str.h"
#include "overlay/lower.h"
#include "overlay/secrets/secrets_internal.h"

#include <fcntl.h>
#include <string.h>

/* Where one of the project's git directories has stored secrets: its index, stashes and objects. */
struct stored_secrets {
    const char *project;
    struct secret_rules *rules;
    char *path;
    char *objects_owner; /* the git directory that has its objects */
    char *work_tree;     /* its path in the project; NULL until it is needed */
    struct loose_blobs *blobs;

    /* As of stored_secrets_update_index(). */
    struct staged_changes *staging;
    uint64_t index_stamp;
    struct strvec staged; /* the ids of secrets; sorted */
    int index_fd;         /* the index without them; -ENOENT if the real one will do */

    /* As of stored_secrets_update_stashes(). */
    uint64_t stash_stamp;
    bool has_secret_stash;
    size_t stashed_secrets; /* how often one was found in a stash */
    struct strvec stashed;  /* the ids of secrets in all stashes that were ever seen; sorted */

    /* As of packs_of(). */
    uint64_t pack_stamp;
    struct packed_secrets packed;
};

struct diff_search {
    struct stored_secrets *store;
    struct raw_change_vec *found;
};

/* A work tree outside the project has its paths taken as they are. */
static char *path_in_project(struct stored_secrets *store, const struct raw_change *change)
{
    if (!store->work_tree) {
        AUTO_FREE char *top = work_tree_of(store->path);
        const char *inside = top ? path_beneath(top, store->project) : NULL;
        store->work_tree = xstrdup(inside ?: "");
    }
    return path_join(store->work_tree, change->path);
}

static bool is_loose_secret(void *context, const struct raw_change *added)
{
    struct stored_secrets *store = context;
    AUTO_FREE char *path = path_in_project(store, added);
    AUTO_BUF struct buf text = {0};

    loose_read(store->objects_owner, added->id, MAX_SEARCHED_SIZE + 1, &text);
    return is_secret_file(store->rules, path, &text);
}

void git_secrets_clear(struct secrets *secrets)
{
    VEC_EACH (struct stored_secrets *, store, &secrets->stores) {
        free(store->path);
        free(store->objects_owner);
        free(store->work_tree);
        loose_blobs_free(store->blobs);
        staged_changes_free(store->staging);
        vec_free_items(&store->staged);
        close_fd(&store->index_fd);
        vec_free_items(&store->stashed);
        packed_secrets_clear(&store->packed);
    }
    vec_free_items(&secrets->stores);
}

static void note_if_secret(void *context, struct raw_change *added, const struct buf *text)
{
    const struct diff_search *search = context;
    AUTO_FREE char *path = path_in_project(search->store, added);

    if (is_secret_file(search->store->rules, path, text) &&
        !staged_change_is_committed(search->store->staging, added))
        vec_push(search->found, added);
}

static void find_secrets(struct stored_secrets *store, const struct raw_diff *diff,
                         struct raw_change_vec *found)
{
    struct diff_search search = {store, found};
    AUTO_VEC struct raw_change_vec to_read = {0};

    VEC_EACH (struct raw_change *, change, &diff->changes) {
        if (!change->is_added)
            continue;
        AUTO_FREE char *path = path_in_project(store, change);
        if (secrecy_needs_contents(store->rules, path))
            vec_push(&to_read, change);
        else
            note_if_secret(&search, change, &(struct buf){0});
    }
    added_files_read(store->objects_owner, &to_read, MAX_SEARCHED_SIZE, note_if_secret, &search);
}

static void add_ids(struct strvec *ids, const struct raw_change_vec *changes)
{
    VEC_EACH (const struct raw_change *, change, changes)
        vec_push(ids, xstrdup(change->id));
    strvec_sort_unique(ids);
}

/*
 * Makes a copy of the index without the secrets: with an entry whose blob it cannot read, git could
 * neither commit nor stash. Like the other updates, this costs only a few system calls unless the
 * user has changed something.
 */
static void stored_secrets_update_index(struct stored_secrets *store)
{
    unsigned mark = io_error_seq();
    uint64_t stamp = staged_changes_update(store->staging);
    AUTO_VEC struct raw_change_vec secrets = {0};
    AUTO_BUF struct buf index = {0};

    if (stamp == store->index_stamp)
        return;
    find_secrets(store, &store->staging->diff, &secrets);
    vec_free_items(&store->staged);
    add_ids(&store->staged, &secrets);
    close_fd(&store->index_fd);
    store->index_fd =
        secrets.count > 0 && staged_changes_index_without(store->staging, &secrets, &index) == 0
            ? memory_file(index.data, index.length)
            : -ENOENT;
    store->index_stamp = io_error_since(mark) ? 0 : stamp;
}

static void note_stashed(void *context, const struct raw_diff *diff)
{
    struct stored_secrets *store = context;
    AUTO_VEC struct raw_change_vec secrets = {0};

    find_secrets(store, diff, &secrets);
    add_ids(&store->stashed, &secrets);
    store->stashed_secrets += secrets.count;
}

/* Returns whether one of the listed stashes has a secret. */
static bool stored_secrets_update_stashes(struct stored_secrets *store)
{
    unsigned mark = io_error_seq();
    uint64_t stamp = git_dir_version(
        store->path, WORDS("refs/stash", "logs/refs/stash", "reftable", "objects/pack"));
    AUTO_BUF struct buf listed = {0};
    AUTO_BUF struct buf dropped = {0};

    if (stamp == store->stash_stamp)
        return store->has_secret_stash;
    stashes_list(store->path, &listed);
    size_t before = store->stashed_secrets;
    stashes_diff(store->path, &listed, note_stashed, store);
    store->has_secret_stash = store->stashed_secrets > before;
    stashes_list_dropped(store->path, &dropped);
    stashes_diff(store->path, &dropped, note_stashed, store);
    store->stash_stamp = io_error_since(mark) ? 0 : stamp;
    return store->has_secret_stash;
}

/* Lists the blobs of secrets, except those that an index also has as a visible file. */
static void list_suspects(const struct stored_secrets *store,
                          const struct stored_secrets_vec *users, struct strvec *suspects)
{
    AUTO_OWNED struct strvec all = {0};
    AUTO_OWNED struct strvec shown = {0};

    strvec_push_copies(&all, &store->stashed);
    VEC_EACH (const struct stored_secrets *, user, users) {
        strvec_push_copies(&all, &user->staged);
        VEC_EACH (const struct raw_change *, change, &user->staging->diff.changes) {
            if (!strvec_has(&user->staged, change->id))
                vec_push(&shown, xstrdup(change->id));
        }
    }
    strvec_sort(&shown);
    VEC_EACH (const char *, id, &all) {
        if (!strvec_has(&shown, id))
            vec_push(suspects, xstrdup(id));
    }
    strvec_sort_unique(suspects);
}

static struct stored_secrets *store_at(struct overlay *overlay, const char *path)
{
    const char *project = overlay->session->project;
    struct stored_secrets *store = vec_scan_by(&overlay->secrets->stores, path, path);

    if (store)
        return store;
    AUTO_FREE char *parent = path_dirname(path);
    bool is_linked = strcmp(path, project) != 0 && strcmp(path_basename(parent), "worktrees") == 0;
    store =
        NEW(struct stored_secrets, .project = project, .rules = &overlay->secrets->rules,
            .path = xstrdup(path), .objects_owner = path_normalize(path, is_linked ? "../.." : "."),
            .staging = staged_changes_new(path), .index_fd = -ENOENT);
    store->blobs = loose_blobs_new(path, is_loose_secret, store);
    store->packed.git_dir = store->path;
    vec_push(&overlay->secrets->stores, store);
    return store;
}

static struct stored_secrets *store_of(struct overlay *overlay, const struct lower *git_dir)
{
    AUTO_FREE char *inside = lower_path(git_dir);
    AUTO_FREE char *path = *inside ? path_join(overlay->session->project, inside) : NULL;

    return store_at(overlay, path ?: overlay->session->project);
}

/* The store of the git directory in which `lower` has the path `path`, or NULL. */
static struct stored_secrets *store_above(struct overlay *overlay, const struct lower *lower,
                                          const char *path)
{
    size_t length = strlen(path);

    while (lower->parent) {
        const char *name = memrchr(path, '/', length);
        name = name ? name + 1 : path;
        size_t name_length = (size_t)(path + length - name);
        if (strncmp(lower->name, name, name_length) != 0 || lower->name[name_length])
            return NULL;
        if (name == path)
            return lower_is_git_dir(overlay, lower->parent) ? store_of(overlay, lower->parent)
                                                            : NULL;
        length -= name_length + 1;
        lower = lower->parent;
    }
    return NULL;
}

static struct packed_secrets *packs_of(struct overlay *overlay, struct stored_secrets *store)
{
    AUTO_FREE char *dir = path_join(store->path, "worktrees");
    AUTO_OWNED struct strvec names = {0};
    AUTO_VEC struct stored_secrets_vec users = {0}; /* of all the repository's work trees */

    vec_push(&users, store);
    list_path(dir, &names);
    VEC_EACH (const char *, name, &names) {
        AUTO_FREE char *path = path_join(dir, name);
        vec_push(&users, store_at(overlay, path));
    }
    unsigned mark = io_error_seq();
    stored_secrets_update_stashes(store);
    uint64_t stamp = store->stash_stamp;
    VEC_EACH (struct stored_secrets *, user, &users) {
        stored_secrets_update_index(user);
        stamp = hash_number(stamp ^ user->index_stamp);
    }
    if (stamp != store->pack_stamp) {
        AUTO_OWNED struct strvec suspects = {0};
        list_suspects(store, &users, &suspects);
        packed_secrets_update(&store->packed, &suspects);
        store->pack_stamp = io_error_since(mark) ? 0 : stamp;
    }
    return &store->packed;
}

bool git_secrets_applies(struct overlay *overlay, const struct lower *lower)
{
    struct lower_status status;

    if (!overlay->is_git_dir)
        return lower_is_in_git(overlay, lower);
    for (struct lower *dir = lower->parent; dir->parent; dir = dir->parent) {
        if (strcmp(dir->name, ".git") == 0)
            return true;
        if (lower_stat_unfiltered(overlay, dir, ".git", &status) == 0)
            return false;
    }
    return true;
}

enum blob_kind git_secrets_object(struct overlay *overlay, struct lower *dir, const char *name)
{
    if (!dir->parent || !loose_is_object_name(dir->name, name) ||
        strcmp(dir->parent->name, "objects") != 0 ||
        !lower_is_git_dir(overlay, dir->parent->parent))
        return BLOB_PLAIN;
    AUTO_FREE char *id = xasprintf("%s%s", dir->name, name);
    return loose_blobs_kind(store_of(overlay, dir->parent->parent)->blobs, id);
}

/*
 * A stash that lacks a blob would fail `git gc` and `git log --all -p`. All stashes are hidden with
 * it, because stash@{0} must not mean another one than on the host.
 */
bool git_secrets_hide(struct overlay *overlay, const struct lower *lower)
{
    struct stored_secrets *store = store_above(overlay, lower->parent, "objects/pack");

    if (store)
        return packed_secrets_hide(packs_of(overlay, store), lower->name);
    store =
        store_above(overlay, lower, "refs/stash") ?: store_above(overlay, lower, "logs/refs/stash");
    if (store)
        return stored_secrets_update_stashes(store);
    return git_secrets_object(overlay, lower->parent, lower->name) == BLOB_SECRET;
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

int git_secrets_substitute(struct overlay *overlay, const struct lower *lower)
{
    struct stored_secrets *store = store_above(overlay, lower, "index");

    if (store) {
        stored_secrets_update_index(store);
        return reopen(store->index_fd);
    }
    if ((store = store_above(overlay, lower, "packed-refs")))
        return stored_secrets_update_stashes(store) ? refs_without_stash(store) : -ENOENT;
    if (lower->parent && (store = store_above(overlay, lower->parent, "objects/pack")))
        return reopen(packed_secrets_substitute(packs_of(overlay, store), lower->name));
    return -ENOENT;
}

bool git_secrets_is_reftable(const struct lower *lower)
{
    return reftable_last_update(lower->name) > 0;
}

bool git_secrets_quotes_urls(struct overlay *overlay, const struct lower *lower)
{
    if (git_secrets_is_reftable(lower))
        return true;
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
