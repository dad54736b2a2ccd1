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

/* Takes `path` over. Most that come twice come in a row. */
static void add(struct strvec *paths, char *path)
{
    if (paths->count > 0 && strcmp(paths->items[paths->count - 1], path) == 0)
        free(path);
    else
        vec_push(paths, path);
}

/* `last` is the file system that was synced last. */
static int sync_file_system(int dir_fd, const char *path, dev_t *last)
{
    AUTO_CLOSE int fd = open_beneath(dir_fd, path, O_RDONLY | O_DIRECTORY, 0);
    struct stat st;

    /* Then it is on the file system of a directory above it, which is in the list too. */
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
    int r = 0;

    strvec_sort(paths);
    VEC_EACH (const char *, path, paths) {
        if (r == 0 && (path_at == 0 || strcmp(path, paths->items[path_at - 1]) != 0))
            r = in_bulk ? sync_file_system(dir_fd, path, last) : sync_path(dir_fd, path);
    }
    return r;
}

/* A file that is staged was synced as it was written. */
static void add_step(struct strvec *paths, const struct step *step)
{
    add(paths, path_dirname(step->path));
    if (step->temp_path)
        add(paths, path_dirname(step->temp_path));
    if (step->temp_path && S_ISDIR(step->mode))
        add(paths, xstrdup(step->temp_path));
    if (!step->temp_path || S_ISDIR(step->mode))
        add(paths, xstrdup(step->path));
}

static int explained(const char *place, int r)
{
    return r < 0 ? fail_errno(r, "cannot write %s to the disk", place) : 0;
}

int merge_plan_sync(const struct merge_plan *plan)
{
    AUTO_OWNED struct strvec paths = {0};
    dev_t last = 0;

    VEC_EACH (const struct step *, step, &plan->steps)
        add_step(&paths, step);
    int r = explained(plan->session->project, sync_paths(plan, plan->project_fd, &paths, &last));
    if (r < 0)
        return r;
    vec_free_items(&paths);
    add(&paths, merge_log_path(plan, ""));
    return explained(plan->session->dir, sync_paths(plan, plan->session->dir_fd, &paths, &last));
}

static void add_way_in_upper(struct strvec *paths, const char *path)
{
    for (char *way = path_join("upper", path); way;
         way = strchr(way, '/') ? path_dirname(way) : NULL)
        vec_push(paths, way);
}

int merge_plan_sync_session(const struct merge_plan *plan)
{
    AUTO_OWNED struct strvec paths = {0};
    int dir_fd = plan->session->dir_fd;

    add(&paths, xstrdup(""));
    add(&paths, merge_log_path(plan, ""));
    VEC_EACH (const struct merged_change *, merged_change, &plan->merged_changes) {
        if (!merge_plan_syncs_in_bulk(plan))
            add_way_in_upper(&paths, merged_change->path);
    }
    int r = sync_paths(plan, dir_fd, &paths, &(dev_t){0});
    return explained(plan->session->dir, r < 0 ? r : sync_path(dir_fd, JOURNAL_NAME));
}
