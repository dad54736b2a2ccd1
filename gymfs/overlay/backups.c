#include "overlay/overlay_internal.h"

#include "git/index_table.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/table.h"
#include "overlay/copy_up.h"
#include "overlay/journal/journal.h"
#include "overlay/lower.h"
#include "overlay/view.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define BACKUPS "backups"

static const char STAGED[] = "backup";

enum {
    MAX_AT_ONCE = 1 << 20,
    MAX_DUE = 64, /* each takes a descriptor */
};

/* The open file outlasts its deletion. */
struct due_backup {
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

static bool borrows_under_other_name(const struct node *node)
{
    return node && node->id && node->origin && S_ISREG(node->type) && !node->in_upper &&
           !node_path_unchanged(node);
}

static int write_backup(struct overlay *overlay, const struct lower *lower, int from,
                        const struct stat *st)
{
    int dir_fd = overlay->session->dir_fd;
    AUTO_CLOSE int to = upper_make(overlay->work_fd, STAGED, st, NULL);
    int r = to < 0 ? to : copy_contents(from, to, st->st_size);

    if (r < 0)
        return r;
    fchmod(to, upper_mode(st->st_mode));
    futimens(to, (struct timespec[]){st->st_atim, st->st_mtim});
    mkdirat(dir_fd, BACKUPS, 0700);
    return checked(renameat(overlay->work_fd, STAGED, dir_fd, backup_path(lower->id).text));
}

static bool is_kept_already(const struct overlay *overlay, const struct lower *lower,
                            const struct stat *st)
{
    struct stat kept;

    return lower->id &&
           fstatat(overlay->session->dir_fd, backup_path(lower->id).text, &kept, 0) == 0 &&
           kept.st_size == st->st_size && same_time(kept.st_mtim, st->st_mtim);
}

static bool is_needed(struct overlay *overlay, const struct lower *lower, const struct stat *st)
{
    uint64_t allowance = overlay->session->limits.max[LIMIT_DISK];
    AUTO_FREE char *path = lower_path(lower);

    return !index_table_find_blob(overlay_index(overlay), path, st) &&
           !is_kept_already(overlay, lower, st) &&
           (!allowance || overlay->backup_bytes + (uint64_t)st->st_size <= allowance);
}

static void back_up(struct overlay *overlay, const struct lower *lower, int fd,
                    const struct stat *st)
{
    if (write_backup(overlay, lower, fd, st) == 0)
        overlay->backup_bytes += (uint64_t)st->st_size;
    else
        unlinkat(overlay->work_fd, STAGED, 0);
}

void backups_finish(struct overlay *overlay)
{
    for (struct due_backup *due; (due = vec_pop(&overlay->due_backups)); free(due)) {
        const struct lower *lower = id_map_find(&overlay->lowers, due->lower_id);
        struct stat st;
        if (lower && borrows_under_other_name(lower->node) && fstat(due->fd, &st) == 0 &&
            is_needed(overlay, lower, &st))
            back_up(overlay, lower, due->fd, &st);
        close(due->fd);
    }
    vec_clear(&overlay->due_backups);
}

static void keep_file(struct overlay *overlay, struct node *file)
{
    struct lower_status seen;

    if (lower_stat(overlay, file->origin, &seen) < 0)
        return;
    /* For a file in a renamed directory, a backup is the only reason to hold it. */
    bool can_wait =
        file->id && seen.st.st_size > MAX_AT_ONCE && overlay->due_backups.count < MAX_DUE;
    if (!can_wait && !is_needed(overlay, file->origin, &seen.st))
        return;
    AUTO_CLOSE int fd = lower_open(overlay, file->origin, &seen);
    if (fd < 0 || node_record(overlay, file) < 0)
        return;
    if (seen.st.st_size <= MAX_AT_ONCE || overlay->due_backups.count == MAX_DUE) {
        back_up(overlay, file->origin, fd, &seen.st);
        return;
    }
    struct due_backup *due = xzalloc(sizeof *due);
    *due = (struct due_backup){file->origin->id, take_fd(&fd)};
    vec_push(&overlay->due_backups, due);
}

static void add_children(struct overlay *overlay, struct node *dir, struct node_vec *nodes)
{
    AUTO_OWNED struct strvec names = {0};

    view_list(overlay, dir, &names);
    VEC_EACH (const char *, name, &names) {
        struct node *child;
        struct stat st;
        if (view_lookup(overlay, dir, name, &child, &st) == 0)
            vec_push(nodes, child);
    }
}

static void keep_node(struct overlay *overlay, struct node *node, struct node_vec *nodes)
{
    AUTO_FREE char *path = node->origin ? lower_path(node->origin) : NULL;

    if (!path || node_is_written(node) || lower_is_in_git(overlay, node->origin) ||
        patterns_match(&overlay->large, path, S_ISDIR(node->type)))
        return;
    if (S_ISDIR(node->type))
        add_children(overlay, node, nodes);
    else if (S_ISREG(node->type))
        keep_file(overlay, node);
}

void backups_keep(struct overlay *overlay, struct node *moved)
{
    AUTO_VEC struct node_vec nodes = {0};

    if (!moved->origin || node_is_written(moved) || node_path_unchanged(moved))
        return;
    vec_push(&nodes, node_ref(moved));
    for (struct node *node; (node = vec_pop(&nodes));) {
        keep_node(overlay, node, &nodes);
        node_unref(overlay, node, 1);
    }
    txn_flush(overlay);
}

int backup_open(struct overlay *overlay, const struct node *node, struct lower_status *seen)
{
    /* What the host deletes from a renamed directory leaves it, for as long as that is there. */
    if (!borrows_under_other_name(node) ||
        (node_name_unchanged(node) && lower_dir_fd(overlay, node->origin->parent) >= 0))
        return -ENOENT;
    backups_finish(overlay);

    AUTO_CLOSE int fd = open_regular(overlay->session->dir_fd, backup_path(node->origin->id).text);
    int r = fd < 0 ? fd : checked(fstat(fd, &seen->st));
    if (r < 0)
        return r;
    if (node->origin->mask)
        seen->st.st_mode = S_IFREG | (node->origin->mask->was.mode & ALLPERMS);
    seen->inode_key = hash_number(seen->st.st_ino);
    return take_fd(&fd);
}

void backups_tidy(struct overlay *overlay)
{
    int dir_fd = overlay->session->dir_fd;
    AUTO_OWNED struct strvec names = {0};

    list_dir(dir_fd, BACKUPS, &names);
    VEC_EACH (const char *, name, &names) {
        uint64_t id = strtoull(name, NULL, 10);
        const struct lower *lower = id_map_find(&overlay->lowers, id);
        struct stat st;
        if (!lower || !borrows_under_other_name(lower->node))
            unlinkat(dir_fd, backup_path(id).text, 0);
        else if (fstatat(dir_fd, backup_path(id).text, &st, 0) == 0)
            overlay->backup_bytes += (uint64_t)st.st_size;
    }
}
