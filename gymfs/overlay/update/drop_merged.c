/* The session's part in a merge. */
#include "lib/file.h"
#include "lib/io_error.h"
#include "overlay/copy_batch.h"
#include "overlay/merge_base.h"
#include "overlay/read_log.h"
#include "overlay/stat.h"
#include "overlay/update/passes.h"
#include "overlay/update/restore_lower.h"
#include "overlay/view.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

/*
 * An empty cover keeps what lands out of the view until it is settled. If the session deletes its
 * own file meanwhile, that is then a deletion of what has landed.
 */
static int reserve(struct layer *layer, const char *path)
{
    struct source *source = source_at(layer, path);

    return source->cover ? 0 : source_replace_cover(layer, source, &(struct cover){0});
}

int layer_release(struct layer *layer, const struct amend_step *step)
{
    const struct source *source = source_find_path(layer, step->path);
    struct node *node = source ? source->node : NULL;

    if (!node)
        return layer->observer ? reserve(layer, step->path) : 0;
    if (!node->id || S_ISDIR(node->type) || node->in_upper || node_is_in_place(node))
        return 0;
    int r = copy_batch_add(layer, node);
    announce_node(layer, node);
    return r == -ESTALE ? 0 : r;
}

static bool has_bytes(struct layer *layer, struct node *node, int fd)
{
    int own = fd < 0 ? fd : view_file_fd(layer, node);

    return own >= 0 && same_contents(own, fd) == 1;
}

static bool has_target(struct layer *layer, struct node *node, const char *target)
{
    AUTO_FREE char *own = NULL;

    return target && view_read_link(layer, node, &own) == 0 && strcmp(own, target) == 0;
}

/* These two go by the bytes themselves: they come before the session's only copy is deleted. */
static bool shows_source(struct layer *layer, struct node *node, struct source *source,
                         const struct identity *landed)
{
    AUTO_FREE char *target = NULL;
    struct sighting seen;

    if (S_ISREG(node->type)) {
        AUTO_CLOSE int fd = source_open(layer, source, &seen);
        return fd >= 0 && identity_matches(landed, &seen.st) && has_bytes(layer, node, fd);
    }
    if (source_look(layer, source, &seen) < 0 || !identity_matches(landed, &seen.st))
        return false;
    return !S_ISLNK(node->type) ||
           (source_read_link(layer, source, &target) == 0 && has_target(layer, node, target));
}

static bool shows_file(struct layer *layer, struct node *node, const char *file)
{
    AUTO_CLOSE int fd = open_regular(layer->session->dir_fd, file);
    AUTO_BUF struct buf target = {0};

    if (S_ISREG(node->type))
        return has_bytes(layer, node, fd);
    return fd >= 0 && read_all(fd, PATH_MAX, &target) == 0 && has_target(layer, node, target.data);
}

static bool has_mode(struct layer *layer, struct node *node, mode_t mode)
{
    struct stat st;

    return node_stat(layer, node, &st) == 0 && st.st_mode == mode;
}

static bool shows_what_was_merged(struct layer *layer, struct node *node, struct source *source,
                                  const struct amend_step *step)
{
    struct sighting seen;

    /* The session's copy is kept, so this can do without a look at the bytes. */
    if (step->is_unchanged && step->keep_as && step->version.mode == step->entry.mode)
        return source_look(layer, source, &seen) == 0 && identity_matches(&step->entry, &seen.st);
    if (!step->version.file)
        return has_mode(layer, node, step->entry.mode) &&
               shows_source(layer, node, source, &step->entry);
    return has_mode(layer, node, step->version.mode) && source_look(layer, source, &seen) == 0 &&
           shows_file(layer, node, step->version.file);
}

static int let_go(struct layer *layer, struct entry *entry, struct source *source,
                  const char *keep_as)
{
    AUTO_REF struct node_ref file = {layer, node_ref(entry->node)};
    struct node *dir = entry->dir;
    bool is_last_name = file.node->links == 1;
    int r = source->node == file.node && is_last_name ? 0 : source_disown(layer, source);

    if (r == 0)
        r = entry_hand_over(layer, entry, source, keep_as);
    if (r < 0)
        return r;
    /* The same node goes on as the project's file, so open descriptors and locks do too. */
    if (is_last_name)
        node_revive(layer, file.node, source);
    else
        announce_name(layer, dir, source->name);
    announce_node(layer, dir);
    return 0;
}

/*
 * A version that the project never had as such must match no entry there. Its number and change
 * time are the old base's, as they tell whether the host worked on the file during the session.
 */
static struct identity identity_of_version(const struct layer *layer, const struct amend_step *step)
{
    struct stat st = {0};

    checked(fstatat(layer->session->dir_fd, step->version.file, &st, AT_SYMLINK_NOFOLLOW));
    return (struct identity){.mode = step->version.mode,
                             .ino = step->base.ino,
                             .size = (uint64_t)st.st_size,
                             .ctime = step->base.ctime};
}

static int rebase(struct layer *layer, struct source *source, const struct amend_step *step)
{
    struct cover cover = {.was =
                              step->version.file ? identity_of_version(layer, step) : step->entry};
    bool stays = source->node && source->node->id && node_is_in_place(source->node);
    int r = stays ? 0 : source_disown(layer, source);

    if (r == 0)
        r = source_replace_cover(layer, source, &cover);
    if (r == 0 && step->version.file)
        merge_base_keep_file(layer, source, step->version.file);
    if (r == 0 && !step->version.file && S_ISREG(step->entry.mode))
        reads_note_merged(layer, step->path, &step->entry, -1);
    return r;
}

/* The session knows its own version, and may write it out again after the host has moved on. */
static void note_merged(struct layer *layer, struct node *file, const struct amend_step *step)
{
    const char *kept = step->version.file;
    AUTO_CLOSE int kept_fd = kept ? open_regular(layer->session->dir_fd, kept) : -1;
    int fd = kept ? kept_fd : view_file_fd(layer, file);
    struct stat st;

    if (fd < 0 || (kept && node_stat(layer, file, &st) < 0))
        return;
    struct identity version = kept ? identity_of(&st) : step->entry;
    reads_note_merged(layer, step->path, &version, fd);
}

int layer_settle(struct layer *layer, const struct amend_step *step)
{
    if (!step->entry.mode)
        return source_uncover(layer, source_find_path(layer, step->path));
    struct source *source = source_at(layer, step->path);
    struct entry *entry = entry_at(layer, step->path);
    if (!entry)
        return source->cover ? rebase(layer, source, step) : 0;

    int r = open_way_to(layer, step->path);
    if (r < 0)
        return r;
    if (S_ISDIR(entry->node->type) && S_ISDIR(step->entry.mode)) {
        r = dir_adopt(layer, entry->node, source, true);
        return r == -ENOENT ? rebase(layer, source, step) : r;
    }
    unsigned mark = mishap_mark();
    /* A power cut during an earlier try may have kept the removal, and lost the record of it. */
    if (entry->dir->origin != source->parent ||
        !(node_has_lost_copy(entry->node) ||
          shows_what_was_merged(layer, entry->node, source, step)))
        return mishap_since(mark) ?: rebase(layer, source, step);
    if (S_ISREG(entry->node->type) && entry->node->in_upper)
        note_merged(layer, entry->node, step);
    return let_go(layer, entry, source, S_ISREG(entry->node->type) ? step->keep_as : NULL);
}

static bool holds_no_newer_work(struct layer *layer, struct node *node,
                                const struct amend_step *step)
{
    if (node->type != (step->version.mode & S_IFMT))
        return false;
    if (S_ISDIR(node->type))
        return node->entries.count == 0;
    if (!node->in_upper || S_ISFIFO(node->type))
        return true;
    return step->version.file && shows_file(layer, node, step->version.file);
}

int layer_yield_entry(struct layer *layer, const struct amend_step *step)
{
    struct entry *entry = entry_at(layer, step->path);

    return entry && holds_no_newer_work(layer, entry->node, step) ? entry_revert(layer, entry) : 0;
}

int layer_yield_cover(struct layer *layer, const struct amend_step *step)
{
    struct source *source = source_at(layer, step->path);
    struct entry *entry = entry_at(layer, step->path);

    if (entry && (!S_ISDIR(entry->node->type) || source_dir_fd(layer, source) < 0))
        return 0;
    int r = open_way_to(layer, step->path);
    /* The session has a file above it, and that has not yielded. */
    if (r < 0)
        return r == -ENOTDIR ? 0 : r;
    return entry ? dir_adopt(layer, entry->node, source, false) : source_uncover(layer, source);
}
