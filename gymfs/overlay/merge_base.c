#include "overlay/merge_base.h"

#include "git/index_table.h"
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

struct base_name {
    char text[24];
};

static struct base_name base_name(const struct lower *lower)
{
    struct base_name name;

    snprintf(name.text, sizeof name.text, "%" PRIu64, lower->id);
    return name;
}

bool may_be_source(struct overlay *overlay, const char *path, const struct stat_data *file)
{
    return !patterns_match(&overlay->large, path, false) ||
           is_later(file->ctime, overlay->session->created) ||
           index_table_has(overlay_index(overlay), path);
}

static bool is_worth_keeping(struct overlay *overlay, const struct lower *lower)
{
    const struct mask *mask = lower->mask;
    uint64_t allowance = overlay->session->limits.max[LIMIT_DISK];

    if (!mask || mask->has_base || !(S_ISREG(mask->was.mode) || S_ISLNK(mask->was.mode)))
        return false;
    if (mask->was.size > MAX_BASE_SIZE || lower_is_in_git(overlay, lower) ||
        (allowance && overlay->base_bytes + mask->was.size > allowance))
        return false;
    AUTO_FREE char *path = lower_path(lower);
    return may_be_source(overlay, path, &mask->was);
}

/* Past the hiding of secrets: a masked file was visible as it is, or a merge has just made it. */
static int read_origin(struct overlay *overlay, struct lower *lower, struct buf *bytes)
{
    AUTO_FREE char *target = NULL;
    int dir_fd = lower_dir_fd(overlay, lower->parent);

    if (dir_fd < 0)
        return dir_fd;
    if (S_ISREG(lower->mask->was.mode))
        return read_file(dir_fd, lower->name, MAX_BASE_SIZE, bytes);
    int r = read_link(dir_fd, lower->name, &target);
    if (r == 0)
        buf_add_string(bytes, target);
    return r;
}

/* Asked after the read, this also shows that the host did not write during it. */
static bool is_as_masked(struct overlay *overlay, struct lower *lower)
{
    struct lower_status seen;

    return lower_stat_unfiltered(overlay, lower->parent, lower->name, &seen) == 0 &&
           stat_data_matches(&lower->mask->was, &seen.st);
}

static void write_base(struct overlay *overlay, struct lower *lower, const struct buf *bytes)
{
    AUTO_TXN struct txn txn = {.overlay = overlay};
    AUTO_CLOSE int fd =
        open_beneath(overlay->bases_fd, base_name(lower).text, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    int r = fd < 0 ? fd : write_all(fd, bytes->data, bytes->length);
    struct mask mask = *lower->mask;

    mask.has_base = true;
    mask.base_hash = hash_bytes(bytes->data, bytes->length);
    txn_mask(&txn, lower, &mask);
    if (r == 0 && txn_commit(&txn) == 0)
        overlay->base_bytes += bytes->length;
    else
        unlinkat(overlay->bases_fd, base_name(lower).text, 0);
}

void merge_base_keep(struct overlay *overlay, struct lower *lower)
{
    AUTO_BUF struct buf bytes = {0};

    if (!lower || !is_worth_keeping(overlay, lower) || read_origin(overlay, lower, &bytes) < 0 ||
        looks_binary(bytes.data, bytes.length) || !is_as_masked(overlay, lower))
        return;
    write_base(overlay, lower, &bytes);
}

void merge_base_keep_file(struct overlay *overlay, struct lower *lower, const char *file)
{
    AUTO_BUF struct buf bytes = {0};

    if (!lower->mask->has_base &&
        read_file(overlay->session->dir_fd, file, MAX_BASE_SIZE, &bytes) == 0)
        write_base(overlay, lower, &bytes);
}

/* NULL unless the project's path of that name is in use. */
static struct lower *lower_beneath(const struct node *dir, const char *name)
{
    AUTO_VEC struct strvec made = {0};

    /* A directory that was removed and made again has no origin, but its path still has masks. */
    for (; !dir->origin && dir->names; dir = dir->names->dir)
        vec_push(&made, dir->names->name);
    const struct lower *lower = dir->origin;
    while (made.count > 0)
        lower = lower_find(lower, vec_pop(&made));
    return lower_find(lower, name);
}

void merge_base_keep_at(struct overlay *overlay, const struct node *dir, const char *name)
{
    merge_base_keep(overlay, lower_beneath(dir, name));
}

static void set_remake(struct overlay *overlay, struct lower *lower, enum remake remake)
{
    AUTO_TXN struct txn txn = {.overlay = overlay, .claim = RESERVE_FOR_DELETING};
    struct mask mask = *lower->mask;

    if (mask.remake == remake)
        return;
    mask.remake = remake;
    txn_mask(&txn, lower, &mask);
    if (txn_commit(&txn) < 0)
        txn_queue(&txn);
}

/*
 * git locks its index for as long as it checks files out. `git apply` and editors, which make files
 * anew too, do not. If the git directory is out of sight, there is no telling.
 */
static bool git_may_be_checking_out(struct overlay *overlay, struct node *dir)
{
    const char *unused;

    for (; dir; dir = node_parent(dir, &unused)) {
        AUTO_REF struct node_ref git = {.overlay = overlay};
        struct stat st;
        if (view_lookup(overlay, dir, ".git", &git.node, &st) == 0)
            return !S_ISDIR(st.st_mode) || dentry_find(git.node, "index.lock");
    }
    return true;
}

static bool tracks_remake(const struct overlay *overlay, const struct lower *lower)
{
    return lower_mask(lower).was.mode && !lower_is_in_git(overlay, lower);
}

/* 0 if the file cannot be read. */
static uint64_t hash_written(struct overlay *overlay, struct node *file)
{
    AUTO_BUF struct buf bytes = {0};

    if (!S_ISREG(file->type) || !file->in_upper || file->size > MAX_BASE_SIZE)
        return 0;
    char *room = buf_reserve(&bytes, file->size);
    ssize_t length = pread_full(upper_fd(overlay, file), room, file->size, 0);
    return length == (ssize_t)file->size ? hash_bytes(room, file->size) : 0;
}

/* The base is part of it, so that the mark lapses when a merge brings another. */
static uint64_t stash_mark(const struct mask *mask, uint64_t hash)
{
    return hash ? hash ^ hash_number(mask->base_hash) : 0;
}

void merge_base_note_removal(struct overlay *overlay, struct node *dir, const char *name,
                             struct node *file)
{
    struct lower *lower = file->in_upper ? lower_beneath(dir, name) : NULL;
    struct mask mask = lower_mask(lower);

    if (mask.has_base && mask.remake != REMAKE_CHECKOUT && git_may_be_checking_out(overlay, dir))
        lower->stashed = stash_mark(&mask, hash_written(overlay, file));
}

void merge_base_note_remake(struct overlay *overlay, struct node *dir, const char *name)
{
    struct lower *lower = lower_beneath(dir, name);

    if (tracks_remake(overlay, lower) && lower->mask->remake != REMAKE_CHECKOUT)
        set_remake(overlay, lower,
                   git_may_be_checking_out(overlay, dir) ? REMAKE_CHECKOUT : REMAKE_PLAIN);
}

void merge_base_note_refusal(struct overlay *overlay, const struct node *dir, const char *name)
{
    struct lower *lower = lower_beneath(dir, name);

    if (tracks_remake(overlay, lower))
        set_remake(overlay, lower, REMAKE_REFUSED);
}

void merge_base_note_read(struct overlay *overlay, struct node *file)
{
    struct lower *lower = file->names ? lower_beneath(file->names->dir, file->names->name) : NULL;
    struct mask mask = lower_mask(lower);

    if (mask.remake != REMAKE_CHECKOUT || !mask.has_base ||
        (mask.was.size != file->size && !lower->stashed))
        return;
    uint64_t hash = hash_written(overlay, file);
    if (hash && (hash == mask.base_hash || stash_mark(&mask, hash) == lower->stashed))
        set_remake(overlay, lower, REMAKE_PLAIN);
}

int merge_base_read(const struct overlay *overlay, const struct lower *lower, struct buf *out)
{
    AUTO_BUF struct buf bytes = {0};

    if (!lower || !lower->mask || !lower->mask->has_base)
        return -ENODATA;
    int r = read_file(overlay->bases_fd, base_name(lower).text, MAX_BASE_SIZE, &bytes);
    if (r < 0 && r != -ENOENT && r != -EFBIG)
        return r;
    if (r < 0 || hash_bytes(bytes.data, bytes.length) != lower->mask->base_hash)
        return -EUCLEAN;
    buf_add(out, bytes.data, bytes.length);
    return 0;
}

void merge_base_abandon(struct overlay *overlay, const struct mask *old)
{
    if (old->has_base)
        overlay->base_bytes -= old->was.size;
}

void merge_base_drop(struct overlay *overlay, const struct lower *lower, const struct mask *old)
{
    if (old->has_base && unlinkat(overlay->bases_fd, base_name(lower).text, 0) == 0)
        overlay->base_bytes -= old->was.size;
}

void merge_bases_find_lost(struct overlay *overlay, struct lower_vec *lost)
{
    AUTO_VEC struct lower_vec lowers = {0};

    lower_collect(overlay->project, &lowers);
    VEC_EACH (struct lower *, lower, &lowers) {
        AUTO_BUF struct buf bytes = {0};
        int r = merge_base_read(overlay, lower, &bytes);
        if (r < 0 && r != -ENODATA)
            vec_push(lost, lower);
    }
}

void merge_bases_tidy(struct overlay *overlay)
{
    AUTO_OWNED struct strvec names = {0};

    list_dir(overlay->bases_fd, "", &names);
    VEC_EACH (const char *, name, &names) {
        const struct lower *lower = id_map_find(&overlay->lowers, strtoull(name, NULL, 10));
        if (lower && lower->mask && lower->mask->has_base)
            overlay->base_bytes += lower->mask->was.size;
        else
            unlinkat(overlay->bases_fd, name, 0);
    }
}
