/* Chooses the times of the files that a rewind brings back, so that builds stay right. */
#include "lib/file.h"
#include "overlay/history/history_internal.h"
#include "overlay/usage.h"

#include <unistd.h>

static int by_mtime(const void *a, const void *b)
{
    struct timespec left = (*(struct entry *const *)a)->version.mtime;
    struct timespec right = (*(struct entry *const *)b)->version.mtime;

    return is_later(left, right) - is_later(right, left);
}

/* What the entry shows from the project, or NULL. */
static struct lower *shown_lower(struct overlay *overlay, const struct entry *entry)
{
    const char *path = entry->mode ? entry->origin : entry->mask.was.mode ? NULL : entry->path;

    return path ? lower_find_path(overlay, path) : NULL;
}

/* The time of the regular file that the entry shows from the project, or 0. */
static struct timespec project_mtime(struct overlay *overlay, const struct entry *entry)
{
    struct lower *lower = shown_lower(overlay, entry);
    struct lower_status status;

    if (!lower || lower_stat(overlay, lower, &status) < 0 || !S_ISREG(status.st.st_mode))
        return (struct timespec){0};
    return status.st.st_mtim;
}

static bool starts_binary(int fd)
{
    char start[1024];
    ssize_t length = fd < 0 ? 0 : pread(fd, start, sizeof start, 0);

    return length > 0 && looks_binary(start, (size_t)length);
}

/* Not every project has rules that ignore its objects and programs. */
static bool may_be_built(struct overlay *overlay, const struct table *in_view,
                         const struct entry *entry)
{
    struct node *node = id_map_find(in_view, entry->version.id);
    struct lower_status status;

    if (usage_path_is_ignored(overlay, entry->path, false))
        return true;
    if (entry->version.id && !S_ISREG(entry->mode))
        return false;
    if (node)
        return starts_binary(upper_fd(overlay, node));
    AUTO_CLOSE int fd =
        entry->version.id
            ? version_open_saved(overlay->session->dir_fd, entry->mode, &entry->version)
            : lower_open(overlay, shown_lower(overlay, entry), &status);
    return starts_binary(fd);
}

/*
 * What was built must not come to look newer than a source that it was older than. So a whole
 * rewind leaves such files their old times, and the new times are in the order of the old.
 */
void plan_renew_times(struct overlay *overlay, struct rewind_plan *plan)
{
    AUTO_VEC struct entry_vec files = {0};
    AUTO(id_map_clear) struct table in_view = {0};
    struct timespec time = file_clock(overlay);

    versions_in_view(overlay, &in_view);
    VEC_EACH (struct entry *, entry, &plan->entries) {
        struct timespec old =
            entry->version.id ? entry->version.mtime : project_mtime(overlay, entry);
        if (S_ISDIR(entry->mode) || (!entry->version.id && !old.tv_sec) ||
            (plan->is_whole && may_be_built(overlay, &in_view, entry)))
            continue;
        entry->version.mtime = old;
        vec_push(&files, entry);
    }
    vec_sort(&files, by_mtime);
    for (struct entry *file; (file = vec_pop(&files));) {
        struct timespec old = file->version.mtime;
        file->version.mtime = time;
        if (files.count == 0 || same_time(files.items[files.count - 1]->version.mtime, old))
            continue;
        time = time.tv_nsec > 0 ? (struct timespec){time.tv_sec, time.tv_nsec - 1}
                                : (struct timespec){time.tv_sec - 1, 999999999};
    }
}
