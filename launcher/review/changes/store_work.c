#include "review/changes/store_work.h"

#include "lib/path.h"
#include "review/changes/tree_reader.h"

bool git_store_has(const struct git_store *store, const char *dir, const char *name)
{
    AUTO_FREE char *path = path_join(path_relative(dir, store->prefix), name);
    struct stat st;

    return changeset_stat(store->changeset, path, &st) == 0 && st.st_size > 0;
}

char *store_work_host_dir(const struct store_work *work)
{
    const struct git_store *store = work->store;
    const char *inside = path_relative(work->dir, store->prefix);

    if (!S_ISDIR(side_mode(store->changeset, SIDE_HOST, inside)))
        return NULL;
    return path_join(store->session->project, inside);
}
