#include "overlay/backups.h"

#include "git/index_table.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/id_map.h"
#include "overlay/git_dir.h"
#include "overlay/journal/txn.h"
#include "overlay/record_node.h"
#include "overlay/upper.h"
#include "overlay/view.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define BACKUPS "backups"

static const char STAGED[] = "backup";

enum {
    LARGEST_AT_ONCE = 1 << 20,
    MOST_DUE = 64, /* each takes a descriptor */
};

/* The open file outlasts its deletion. */
struct due_backup {
    uint64_t source_id;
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
           !node_is_in_place(node);
}

static int write_backup(struct layer *layer, const struct source *source, int from,
                        const struct stat *st)
{
    int dir_fd = layer->session->dir_fd;
    AUTO_CLOSE int to = upper_make(layer->work_fd, STAGED, st, NULL);
    int r = to < 0 ? to : copy_contents(from, to, st->st_size);

    if (r < 0)
        return r;
    fchmod(to, upper_mode(st->st_mode));
    futimens(to, (struct timespec[]){st->st_atim, st->st_mtim});
    mkdirat(dir_fd, BACKUPS, 0700);
    return checked(renameat(layer->work_fd, STAGED, dir_fd, backup_path(source->id).text));
}

static bool is_kept_already(const struct layer *layer, const struct source *source,
                            const struct stat *st)
{
    struct stat kept;

    return source->id &&
           fstatat(layer->session->dir_fd, backup_path(source->id).text, &kept, 0) == 0 &&
           kept.st_size == st->st_size && same_time(kept.st_mtim, st->st_mtim);
}

static bool is_needed(struct layer *layer, const struct source *source, const struct stat *st)
{
    uint64_t allowance = layer->session->limits.max[LIMIT_DISK];
    AUTO_FREE char *path = source_path(source);

    return !index_table_find_blob(layer_index(layer), path, st) &&
           !is_kept_already(layer, source, st) &&
           (!allowance || layer->backup_bytes + (uint64_t)st->st_size <= allowance);
}

static void back_up(struct layer *layer, const struct source *source, int fd, const struct stat *st)
{
    if (write_backup(layer, source, fd, st) == 0)
        layer->backup_bytes += (uint64_t)st->st_size;
    else
        unlinkat(layer->work_fd, STAGED, 0);
}

void backups_finish(struct layer *layer)
{
    for (struct due_backup *due; (due = vec_pop(&layer->due_backups)); free(due)) {
        const struct source *source = registry_find(&layer->sources, due->source_id);
        struct stat st;
        if (source && borrows_under_other_name(source->node) && fstat(due->fd, &st) == 0 &&
            is_needed(layer, source, &st))
            back_up(layer, source, due->fd, &st);
        close(due->fd);
    }
    vec_clear(&layer->due_backups);
}

static void keep_file(struct layer *layer, struct node *file)
{
    struct sighting seen;

    if (source_look(layer, file->origin, &seen) < 0)
        return;
    /* For a file in a renamed directory, a backup is the only reason to hold it. */
    bool can_wait =
        file->id && seen.st.st_size > LARGEST_AT_ONCE && layer->due_backups.count < MOST_DUE;
    if (!can_wait && !is_needed(layer, file->origin, &seen.st))
        return;
    AUTO_CLOSE int fd = source_open(layer, file->origin, &seen);
    if (fd < 0 || node_claim(layer, file) < 0)
        return;
    if (seen.st.st_size <= LARGEST_AT_ONCE || layer->due_backups.count == MOST_DUE) {
        back_up(layer, file->origin, fd, &seen.st);
        return;
    }
    struct due_backup *due = xzalloc(sizeof *due);
    *due = (struct due_backup){file->origin->id, take_fd(&fd)};
    vec_push(&layer->due_backups, due);
}

static void add_children(struct layer *layer, struct node *dir, struct vec *nodes)
{
    AUTO_STRINGS struct vec names = {0};

    view_list(layer, dir, &names);
    VEC_EACH (const char *, name, &names) {
        struct node *child;
        struct stat st;
        if (view_lookup(layer, dir, name, &child, &st) == 0)
            vec_push(nodes, child);
    }
}

static void keep_node(struct layer *layer, struct node *node, struct vec *nodes)
{
    AUTO_FREE char *path = node->origin ? source_path(node->origin) : NULL;

    if (!path || node_is_written(node) || source_is_in_git(layer, node->origin) ||
        patterns_match(&layer->large, path, S_ISDIR(node->type)))
        return;
    if (S_ISDIR(node->type))
        add_children(layer, node, nodes);
    else if (S_ISREG(node->type))
        keep_file(layer, node);
}

void backups_keep(struct layer *layer, struct node *moved)
{
    AUTO_VEC struct vec nodes = {0};

    if (!moved->origin || node_is_written(moved) || node_is_in_place(moved))
        return;
    vec_push(&nodes, node_ref(moved));
    for (struct node *node; (node = vec_pop(&nodes));) {
        keep_node(layer, node, &nodes);
        node_unref(layer, node, 1);
    }
    txn_confirm_last(layer);
}

int backup_open(struct layer *layer, const struct node *node, struct sighting *seen)
{
    /* What the host deletes from a renamed directory leaves it, for as long as that is there. */
    if (!borrows_under_other_name(node) ||
        (node_is_at_home(node) && source_dir_fd(layer, node->origin->parent) >= 0))
        return -ENOENT;
    backups_finish(layer);

    AUTO_CLOSE int fd = open_regular(layer->session->dir_fd, backup_path(node->origin->id).text);
    int r = fd < 0 ? fd : checked(fstat(fd, &seen->st));
    if (r < 0)
        return r;
    if (node->origin->cover)
        seen->st.st_mode = S_IFREG | (node->origin->cover->was.mode & ALLPERMS);
    seen->fingerprint = hash_number(seen->st.st_ino);
    return take_fd(&fd);
}

void backups_tidy(struct layer *layer)
{
    int dir_fd = layer->session->dir_fd;
    AUTO_STRINGS struct vec names = {0};

    list_dir(dir_fd, BACKUPS, &names);
    VEC_EACH (const char *, name, &names) {
        uint64_t id = strtoull(name, NULL, 10);
        const struct source *source = registry_find(&layer->sources, id);
        struct stat st;
        if (!source || !borrows_under_other_name(source->node))
            unlinkat(dir_fd, backup_path(id).text, 0);
        else if (fstatat(dir_fd, backup_path(id).text, &st, 0) == 0)
            layer->backup_bytes += (uint64_t)st.st_size;
    }
}
