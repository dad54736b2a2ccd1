/*
 * Backups of renamed files. A renamed file is a metacopy: it is still read from the project, and
 * follows the user's edits. If the user then deletes the original, git may have no copy. So a
 * rename copies what git lacks into backups/, named by the lower path's id, and the file is read
 * from there once the original is gone. A large file is only kept open at first, so that its rename
 * is quick.
 *
 * Backups do not count against the quota. There are none under the `large` patterns or in a git
 * directory, and in all no more than the session's limit on disk usage.
 */

#include "git/index.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "overlay/overlay_internal.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define BACKUPS "backups"

static const char TEMP_NAME[] = "backup";

enum {
    MAX_SIZE_AT_ONCE = 1 << 20,
    MAX_DEFERRED = 64, /* each takes a descriptor */
};

/* A backup that is still to be written. The open file outlasts its deletion. */
struct deferred_backup {
    uint64_t lower_id;
    int fd;
};

struct backup_path {
    char text[32];
};

static struct backup_path backup_path(uint64_t id)
{
    struct backup_path path;

    snprintf(path.text, sizeof path.text, BACKUPS "/%" PRIu64, id);
    return path;
}

static bool is_renamed_metacopy(const struct node *node)
{
    return node && node->id && node->origin && S_ISREG(node->type) && !node->in_upper &&
           !node_path_unchanged(node);
}

static int write_backup(struct overlay *overlay, const struct lower *lower, int from,
                        const struct stat *st)
{
    int dir_fd = overlay->session->dir_fd;
    AUTO_CLOSE int to = upper_make(overlay->work_fd, TEMP_NAME, st, NULL);

    if (to < 0)
        return to;
    int r = copy_contents(from, to, st->st_size);
    if (r < 0)
        return r;
    fchmod(to, upper_mode(st->st_mode));
    futimens(to, (struct timespec[]){st->st_atim, st->st_mtim});
    mkdirat(dir_fd, BACKUPS, 0700);
    return checked(renameat(overlay->work_fd, TEMP_NAME, dir_fd, backup_path(lower->id).text));
}

static bool is_needed(struct overlay *overlay, const struct lower *lower, const struct stat *st)
{
    uint64_t limit = overlay->session->limits.max[LIMIT_DISK];
    AUTO_FREE char *path = lower_path(lower);
    struct stat kept;

    if (index_table_find_blob(overlay_index(overlay), path, st))
        return false;
    if (lower->id &&
        fstatat(overlay->session->dir_fd, backup_path(lower->id).text, &kept, 0) == 0 &&
        kept.st_size == st->st_size && same_time(kept.st_mtim, st->st_mtim))
        return false;
    return !limit || overlay->backup_bytes + (uint64_t)st->st_size <= limit;
}

static void back_up(struct overlay *overlay, const struct lower *lower, int fd,
                    const struct stat *st)
{
    if (write_backup(overlay, lower, fd, st) == 0)
        overlay->backup_bytes += (uint64_t)st->st_size;
    else
        unlinkat(overlay->work_fd, TEMP_NAME, 0);
}

void backups_finish(struct overlay *overlay)
{
    for (struct deferred_backup *deferred; (deferred = vec_pop(&overlay->deferred_backups));
         free(deferred)) {
        const struct lower *lower = id_map_find(&overlay->lowers, deferred->lower_id);
        struct stat st;
        if (lower && is_renamed_metacopy(lower->node) && fstat(deferred->fd, &st) == 0 &&
            is_needed(overlay, lower, &st))
            back_up(overlay, lower, deferred->fd, &st);
        close(deferred->fd);
    }
    vec_clear(&overlay->deferred_backups);
}

static void back_up_file(struct overlay *overlay, struct node *file)
{
    struct lower_status status;

    if (lower_stat(overlay, file->origin, &status) < 0)
        return;
    /* For a file in a renamed directory, a backup is the only reason to record it. */
    bool can_wait = file->id && status.st.st_size > MAX_SIZE_AT_ONCE &&
                    overlay->deferred_backups.count < MAX_DEFERRED;
    if (!can_wait && !is_needed(overlay, file->origin, &status.st))
        return;
    AUTO_CLOSE int fd = lower_open(overlay, file->origin, &status);
    if (fd < 0 || node_record(overlay, file) < 0)
        return;
    if (status.st.st_size <= MAX_SIZE_AT_ONCE || overlay->deferred_backups.count == MAX_DEFERRED) {
        back_up(overlay, file->origin, fd, &status.st);
        return;
    }
    vec_push(&overlay->deferred_backups,
             NEW(struct deferred_backup, file->origin->id, take_fd(&fd)));
}

void backups_keep(struct overlay *overlay, struct node *moved)
{
    AUTO_VEC struct node_vec nodes = {0};

    if (overlay->is_kept || !moved->origin || node_is_written(moved) || node_path_unchanged(moved))
        return;
    vec_push(&nodes, node_ref(moved));
    for (struct node *node; (node = vec_pop(&nodes));) {
        AUTO_REF struct node_ref ref = {overlay, node};
        AUTO_FREE char *path = node->origin ? lower_path(node->origin) : NULL;
        AUTO_OWNED struct strvec names = {0};
        if (!path || node_is_written(node) || lower_is_in_git(overlay, node->origin) ||
            patterns_match(&overlay->large, path, S_ISDIR(node->type)))
            continue;
        if (S_ISREG(node->type))
            back_up_file(overlay, node);
        if (S_ISDIR(node->type))
            view_list(overlay, node, &names);
        VEC_EACH (const char *, name, &names) {
            struct node_ref child = {.overlay = overlay};
            if (view_find(&child, node, name) == 0)
                vec_push(&nodes, child.node);
        }
    }
    txn_flush(overlay);
}

int backup_open(struct overlay *overlay, const struct node *node, struct lower_status *status)
{
    /* While a renamed directory's origin exists, what the user deletes from it is gone. */
    if (overlay->image || !is_renamed_metacopy(node) ||
        (node_name_unchanged(node) && lower_dir_fd(overlay, node->origin->parent) >= 0))
        return -ENOENT;
    backups_finish(overlay);

    AUTO_CLOSE int fd = open_regular(overlay->session->dir_fd, backup_path(node->origin->id).text);
    if (fd < 0)
        return fd;
    if (fstat(fd, &status->st) < 0)
        return negative_errno();
    if (node->origin->mask)
        status->st.st_mode = S_IFREG | (node->origin->mask->was.mode & ALLPERMS);
    status->inode_key = hash_number(status->st.st_ino);
    return take_fd(&fd);
}

void backups_gc(struct overlay *overlay)
{
    int dir_fd = overlay->session->dir_fd;
    AUTO_OWNED struct strvec names = {0};

    list_dir(dir_fd, BACKUPS, &names);
    VEC_EACH (const char *, name, &names) {
        uint64_t id = strtoull(name, NULL, 10);
        const struct lower *lower = id_map_find(&overlay->lowers, id);
        struct stat st;
        if (!lower || !is_renamed_metacopy(lower->node))
            unlinkat(dir_fd, backup_path(id).text, 0);
        else if (fstatat(dir_fd, backup_path(id).text, &st, 0) == 0)
            overlay->backup_bytes += (uint64_t)st.st_size;
    }
}
