/* Makes what a merge plan has written so far outlast a power cut. */
#include "review/merge/merge_plan.h"

#include "lib/alloc.h"
#include "lib/durable.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "review/merge/at_path.h"
#include "review/merge/merge_log.h"
#include "session/journal_file.h"

#include <fcntl.h>
#include <string.h>

enum {
    MAX_SMALL_PLAN = 128
};

bool merge_plan_syncs_in_bulk(const struct merge_plan *plan)
{
    return plan->is_undo || plan->carried.count > 0 ||
           plan->steps.count + plan->merged_changes.count > MAX_SMALL_PLAN;
}

/* Takes `path` over. Most repeats come in a row, so dropping those keeps the list short. */
static void add_path(struct strvec *paths, char *path)
{
    if (paths->count > 0 && strcmp(paths->items[paths->count - 1], path) == 0)
        free(path);
    else
        vec_push(paths, path);
}

/* Syncs the file system of a directory, unless that is `last`, the one that was synced last. */
static int sync_file_system(int dir_fd, const char *path, dev_t *last)
{
    AUTO_CLOSE int fd = open_beneath(dir_fd, path, O_RDONLY | O_DIRECTORY, 0);
    struct stat st;

    /* Such a path is on the file system of a directory above it, which is in the list too. */
    if (is_absence(fd) || fd == -EACCES)
        return 0;
    int r = fd < 0 ? fd : checked(fstat(fd, &st));
    if (r < 0 || st.st_dev == *last)
        return r;
    *last = st.st_dev;
    return checked(syncfs(fd));
}

static int sync_paths(const struct merge_plan *plan, int dir_fd, struct strvec *paths, dev_t *last)
{
    bool in_bulk = merge_plan_syncs_in_bulk(plan);

    strvec_sort_unique(paths);
    VEC_EACH (const char *, path, paths) {
        int r = in_bulk ? sync_file_system(dir_fd, path, last) : sync_path(dir_fd, path);
        if (r < 0)
            return r;
    }
    return 0;
}

static int fail_sync(int error, const char *dir)
{
    return fail_errno(error, "cannot write %s to the disk", dir);
}

int merge_plan_sync(const struct merge_plan *plan)
{
    AUTO_OWNED struct strvec paths = {0};
    dev_t last = 0;

    /* A new file is not listed, since it was synced as it was written. */
    VEC_EACH (const struct step *, step, &plan->steps) {
        add_path(&paths, path_dirname(step->path));
        if (step->temp_path)
            add_path(&paths, path_dirname(step->temp_path));
        if (step->temp_path && S_ISDIR(step->mode))
            add_path(&paths, xstrdup(step->temp_path));
        if (!step->temp_path || S_ISDIR(step->mode))
            add_path(&paths, xstrdup(step->path));
    }
    int r = sync_paths(plan, plan->project_fd, &paths, &last);
    if (r < 0)
        return fail_sync(r, plan->session->project);
    vec_free_items(&paths);
    vec_push(&paths, merge_log_path(plan, ""));
    r = sync_paths(plan, plan->session->dir_fd, &paths, &last);
    return r < 0 ? fail_sync(r, plan->session->dir) : 0;
}

static bool depend_on_each_other(const struct step *move, const struct step *step)
{
    return step != move && step->action != ACTION_MAKE_WRITABLE &&
           (path_is_within(step->path, move->path) || path_is_within(step->path, move->temp_path) ||
            path_is_within(move->path, step->path));
}

int merge_plan_sync_move(const struct merge_plan *plan, const struct step *step)
{
    for (size_t i = 0; step->moves_dir && i < plan->steps.count; i++) {
        if (depend_on_each_other(step, plan->steps.items[i]))
            return merge_plan_sync(plan);
    }
    return 0;
}

int merge_plan_sync_session(const struct merge_plan *plan)
{
    AUTO_OWNED struct strvec paths = {0};
    int dir_fd = plan->session->dir_fd;

    vec_push(&paths, xstrdup(""));
    vec_push(&paths, merge_log_path(plan, ""));
    for (size_t i = 0; i < plan->merged_changes.count && !merge_plan_syncs_in_bulk(plan); i++) {
        AUTO_FREE char *at = path_join("upper", plan->merged_changes.items[i]->path);
        for (; *at; path_pop(at))
            vec_push(&paths, xstrdup(at));
    }
    int r = sync_paths(plan, dir_fd, &paths, &(dev_t){0}) ?: sync_path(dir_fd, JOURNAL_NAME);
    return r < 0 ? fail_sync(r, plan->session->dir) : 0;
}
