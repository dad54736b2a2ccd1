/* Putting in the trash the project's files that a merge replaced or deleted, once it is final. */
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "review/merge/merge_log.h"
#include "review/trash/link_tree.h"
#include "review/trash/trash.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

/* One of the files in a merge's directory (undo_files.h). */
struct displaced {
    const char *path;
    char name[32];
    struct stat st;
};

DEFINE_VEC(displaced_vec, struct displaced);

static int list_displaced(const struct merge_plan *plan, struct displaced_vec *all)
{
    VEC_EACH (const struct step *, step, &plan->steps) {
        struct displaced file = {.path = step->path};
        if (!step_displaces(step) || (!S_ISREG(step->before.mode) && !S_ISLNK(step->before.mode)))
            continue;
        snprintf(file.name, sizeof file.name, "%" PRIu64 ".old", step->number);
        if (fstatat(plan->merge_dir_fd, file.name, &file.st, AT_SYMLINK_NOFOLLOW) == 0)
            vec_push(all, xmemdup(&file, sizeof file));
        else if (errno != ENOENT)
            return negative_errno();
    }
    vec_sort_by(all, path);
    return 0;
}

/* An update step wants a symlink's target in a file. A file with other names may yet be edited. */
static int save(struct tree_linker *linker, const struct displaced *file)
{
    AUTO_FREE char *target = NULL;

    if (S_ISLNK(file->st.st_mode)) {
        int r = read_link(linker->from_fd, file->name, &target);
        return r < 0 ? r : replace_file(linker->to_fd, file->name, target, strlen(target), true);
    }
    linker->may_link = file->st.st_nlink == 1 && file->st.st_mode & S_IRUSR;
    return link_tree(linker, file->name);
}

static int save_all(const struct merge_plan *plan, const struct displaced_vec *all)
{
    AUTO_TRASH_ENTRY struct trash_entry entry = NO_TRASH_ENTRY;
    AUTO_BUF struct buf steps = {0};
    int r = trash_entry_begin(plan->session, TRASH_DISPLACED, &entry);

    if (r < 0)
        return r;
    AUTO_TREE_LINKER struct tree_linker linker = {.from_fd = plan->merge_dir_fd,
                                                  .to_fd = entry.contents_fd};
    VEC_EACH (const struct displaced *, file, all) {
        const struct update_step step = {.path = file->path,
                                         .version = {file->st.st_mode, file->name},
                                         .unmerge = UNMERGE_VERSION};
        buf_add(&steps, &step, sizeof step);
        r = save(&linker, file);
        if (r < 0)
            return r;
    }
    entry.changes = all->count;
    entry.bytes = linker.bytes;
    entry.has_copies = linker.has_copies;
    return trash_entry_finish_with_steps(&entry, plan->session, &steps);
}

static int trash_displaced(const struct merge_plan *plan)
{
    AUTO_OWNED struct displaced_vec all = {0};
    int r = list_displaced(plan, &all);

    if (r == 0 && all.count > 0)
        r = save_all(plan, &all);
    if (r < 0)
        return fail_errno(r, "what a merge displaced stays in %s/merges, and not in the trash",
                          plan->session->dir);
    /* An old merge's files go with its directory, after its plan. */
    for (size_t i = 0; plan->no_undo && i < all.count; i++)
        unlinkat(plan->merge_dir_fd, all.items[i]->name, 0);
    if (all.count > 0)
        trash_trim();
    return 0;
}

static bool trash_oldest(struct session *session)
{
    AUTO_MERGE_PLAN struct merge_plan plan = {0};
    uint64_t number = merge_log_find_expired(session);

    return number && merge_log_load_merge(session, number, &plan) == 0 && plan.merge_dir_fd >= 0 &&
           trash_displaced(&plan) == 0 && merge_log_remove_dir(&plan) == 0;
}

void trash_old_merges(struct session *session, bool last_too)
{
    AUTO_MERGE_PLAN struct merge_plan last = {0};

    while (trash_oldest(session))
        continue;
    if (last_too && merge_log_has_entry(session, NULL) &&
        merge_log_load_last(session, &last) == 0 && last.no_undo)
        trash_displaced(&last);
}
