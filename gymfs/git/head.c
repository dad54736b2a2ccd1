#include "git/head.h"

#include "git/objects.h"
#include "git/reftable.h"
#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/str.h"

#define SYMBOLIC "ref: "

enum {
    MAX_REFS_SIZE = 64 << 20
};

struct ref_store {
    tree_reader *read;
    void *tree;
    bool is_reftable;
};

static char *read_loose(const struct ref_store *store, const char *dir, const char *name)
{
    AUTO_FREE char *path = path_join(dir, name);
    AUTO_BUF struct buf text = {0};

    if (!path_is_safe(name) || store->read(store->tree, path, &text) < 0 || text.length == 0)
        return NULL;
    return xstrndup(text.data, strcspn(text.data, "\r\n"));
}

static char *read_packed(const struct ref_store *store, const char *dir, const char *name)
{
    AUTO_FREE char *path = path_join(dir, "packed-refs");
    AUTO_BUF struct buf text = {0};

    store->read(store->tree, path, &text);
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
        const char *id = strsep(&line, " ");
        if (line && strcmp(line, name) == 0)
            return xstrdup(id);
    }
    return NULL;
}

/* Returns the ref as a loose file would have it, for the caller to free; or NULL. */
static char *read_ref(const struct ref_store *store, const char *dir, const char *name)
{
    AUTO_REFTABLE struct reftable table = {0};

    if (!store->is_reftable)
        return read_loose(store, dir, name) ?: read_packed(store, dir, name);
    reftable_read(store->read, store->tree, dir, REFTABLE_REFS, &table);
    const struct reftable_record *ref = vec_find_by(&table.refs, name, name);
    if (!ref)
        return NULL;
    return ref->id ? xstrdup(ref->id) : xasprintf(SYMBOLIC "%s", ref->target);
}

int head_read(tree_reader *reader, void *tree, const char *own_dir, const char *common_dir,
              struct head *head)
{
    const struct ref_store store = {reader, tree, reftable_is_used(reader, tree, own_dir)};
    AUTO_FREE char *value = read_ref(&store, own_dir, "HEAD");

    if (!value)
        return store.is_reftable ? -EINVAL : -ENOENT;
    if (is_object_id(value)) {
        head->id = TAKE_PTR(value);
        return 0;
    }
    if (!starts_with(value, SYMBOLIC))
        return -EINVAL;
    head->branch = xstrdup(value + strlen(SYMBOLIC));
    AUTO_FREE char *id = read_ref(&store, common_dir, head->branch);
    head->id = is_object_id(id) ? TAKE_PTR(id) : NULL;
    return 0;
}

static int read_host_file(UNUSED void *tree, const char *path, struct buf *out)
{
    return read_path(path, MAX_REFS_SIZE, out);
}

void head_of_project(const char *project, struct head *head)
{
    AUTO_FREE char *top = work_tree_around(project);

    if (!top)
        return;
    AUTO_FREE char *named = gitfile_read(top, ".git", GITDIR_PREFIX);
    AUTO_FREE char *own_dir = path_from(top, named ?: ".git");
    AUTO_FREE char *shared = gitfile_read(own_dir, "commondir", "");
    AUTO_FREE char *common_dir = path_from(own_dir, shared ?: ".");
    head_read(read_host_file, NULL, own_dir, common_dir, head);
}

bool head_has_changed(const struct head *before, const struct head *after)
{
    if ((!before->branch && !before->id) || (!after->branch && !after->id))
        return false;
    return strcmp(before->branch ?: "", after->branch ?: "") != 0 ||
           strcmp(before->id ?: "", after->id ?: "") != 0;
}

void head_clear(struct head *head)
{
    free(TAKE_PTR(head->branch));
    free(TAKE_PTR(head->id));
}
