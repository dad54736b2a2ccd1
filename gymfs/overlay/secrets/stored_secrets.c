#include "overlay/secrets/stored_secrets.h"

#include "git/added_files.h"
#include "git/loose_objects.h"
#include "git/repository.h"
#include "git/stashes.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/path.h"
#include "lib/process.h"

#include <string.h>

struct diff_search {
    struct stored_secrets *store;
    struct raw_change_vec *found;
};

struct stash_search {
    struct stored_secrets *store;
    struct strvec *ids;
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

struct stored_secrets *stored_secrets_new(const char *path, const char *project,
                                          struct secret_rules *rules)
{
    AUTO_FREE char *parent = path_dirname(path);
    bool is_linked = strcmp(path, project) != 0 && strcmp(path_basename(parent), "worktrees") == 0;
    struct stored_secrets *store = xzalloc(sizeof *store);

    *store =
        (struct stored_secrets){.project = project,
                                .rules = rules,
                                .path = xstrdup(path),
                                .objects_owner = path_normalize(path, is_linked ? "../.." : "."),
                                .blobs = blobs_new(path, is_loose_secret, store),
                                .staging = staged_changes_new(path),
                                .index_fd = -ENOENT};
    store->packed.git_dir = store->path;
    return store;
}

void stored_secrets_free(struct stored_secrets *store)
{
    free(store->path);
    free(store->objects_owner);
    free(store->work_tree);
    blobs_free(store->blobs);
    staged_changes_free(store->staging);
    vec_free_items(&store->staged);
    close_fd(&store->index_fd);
    vec_free_items(&store->stashed);
    packed_secrets_clear(&store->packed);
    free(store);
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
        if (is_judged_by_contents(store->rules, path))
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

/* With an entry whose blob it cannot read, git could neither commit nor stash. */
void stored_secrets_update_index(struct stored_secrets *store)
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
    const struct stash_search *search = context;
    AUTO_VEC struct raw_change_vec secrets = {0};

    find_secrets(search->store, diff, &secrets);
    add_ids(search->ids, &secrets);
}

void stored_secrets_update_stashes(struct stored_secrets *store)
{
    unsigned mark = io_error_seq();
    uint64_t stamp = stamp_of_entries(
        store->path, WORDS("refs/stash", "logs/refs/stash", "reftable", "objects/pack"));
    AUTO_BUF struct buf listed = {0};
    AUTO_BUF struct buf dropped = {0};
    AUTO_OWNED struct strvec ids = {0};

    if (stamp == store->stash_stamp)
        return;
    stashes_list(store->path, &listed);
    stashes_diff(store->path, &listed, note_stashed, &(struct stash_search){store, &ids});
    store->has_secret_stash = ids.count > 0;
    stashes_list_dropped(store->path, &dropped);
    stashes_diff(store->path, &dropped, note_stashed, &(struct stash_search){store, &ids});
    strvec_push_copies(&store->stashed, &ids);
    strvec_sort_unique(&store->stashed);
    store->stash_stamp = io_error_since(mark) ? 0 : stamp;
}

/* A blob that an index also has as a file that shows must stay. */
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

void stored_secrets_update_packs(struct stored_secrets *store,
                                 const struct stored_secrets_vec *users)
{
    unsigned mark = io_error_seq();
    AUTO_OWNED struct strvec suspects = {0};

    stored_secrets_update_stashes(store);
    uint64_t stamp = store->stash_stamp;
    VEC_EACH (struct stored_secrets *, user, users) {
        stored_secrets_update_index(user);
        stamp = hash_number(stamp ^ user->index_stamp);
    }
    if (stamp == store->pack_stamp)
        return;
    list_suspects(store, users, &suspects);
    packed_secrets_update(&store->packed, &suspects);
    store->pack_stamp = io_error_since(mark) ? 0 : stamp;
}
