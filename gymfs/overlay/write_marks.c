/*
 * Marks that tell a review how a written file came about: whether it was deleted and created again
 * (`enum remake`), and whether it was cut short for lack of room.
 */
#include "lib/file.h"
#include "lib/hash.h"
#include "overlay/overlay_internal.h"

static void set_remake(struct overlay *overlay, struct lower *lower, enum remake remake)
{
    AUTO_TXN struct txn txn = {.overlay = overlay, .reserve = RESERVE_FOR_DELETING};
    struct mask mask = *lower->mask;

    if (mask.remake == remake)
        return;
    mask.remake = remake;
    txn_mask(&txn, lower, &mask);
    if (txn_commit(&txn) < 0)
        txn_queue(&txn);
}

/*
 * git locks its index for as long as it checks files out. `git apply` and editors, which also
 * delete and create files, do not. If the git directory is not in the view, there is no telling.
 */
static bool git_may_be_checking_out(struct overlay *overlay, struct node *dir)
{
    const char *unused;

    for (; dir; dir = node_parent(dir, &unused)) {
        AUTO_REF struct node_ref git = {.overlay = overlay};
        if (view_find(&git, dir, ".git") == 0)
            return !S_ISDIR(git.node->type) || dentry_find(git.node, "index.lock");
    }
    return true;
}

static bool tracks_remake(const struct overlay *overlay, const struct lower *lower)
{
    return lower_mask(lower).was.mode && !lower_is_in_git(overlay, lower);
}

/* The hash of a file in upper/, or 0 if it cannot be read. */
static uint64_t hash_written(struct overlay *overlay, struct node *file)
{
    AUTO_BUF struct buf bytes = {0};

    if (!S_ISREG(file->type) || !file->in_upper || file->size > MAX_BASE_SIZE)
        return 0;
    char *room = buf_reserve(&bytes, file->size);
    ssize_t length = pread_full(upper_fd(overlay, file), room, file->size, 0);
    return length == (ssize_t)file->size ? hash_bytes(room, file->size) : 0;
}

/* The base's hash is part of the mark, so that the mark expires when a merge replaces the base. */
static uint64_t stash_mark(const struct mask *mask, uint64_t hash)
{
    return hash ? hash ^ hash_number(mask->base_hash) : 0;
}

void remake_note_removal(struct overlay *overlay, struct node *dir, const char *name,
                         struct node *file)
{
    struct lower *lower = file->in_upper ? lower_beneath(dir, name) : NULL;
    struct mask mask = lower_mask(lower);

    if (mask.has_base && mask.remake != REMAKE_CHECKOUT && git_may_be_checking_out(overlay, dir))
        lower->stashed = stash_mark(&mask, hash_written(overlay, file));
}

void remake_note_creation(struct overlay *overlay, struct node *dir, const char *name)
{
    struct lower *lower = lower_beneath(dir, name);

    if (tracks_remake(overlay, lower) && lower->mask->remake != REMAKE_CHECKOUT)
        set_remake(overlay, lower,
                   git_may_be_checking_out(overlay, dir) ? REMAKE_CHECKOUT : REMAKE_PLAIN);
}

static void set_flags(struct overlay *overlay, struct node *file, uint32_t which, uint32_t flags)
{
    AUTO_TXN struct txn txn = {.overlay = overlay, .reserve = RESERVE_FOR_DELETING};
    struct attrs attrs = node_attrs(file);

    if (!file->in_upper || file->unlinked || (attrs.overrides & which) == flags)
        return;
    attrs.overrides = (attrs.overrides & ~which) | flags;
    txn_update(&txn, file, file->origin, &attrs);
    if (txn_commit(&txn) < 0)
        txn_queue(&txn);
}

static void note_markers_read(struct overlay *overlay, struct node *file, const struct lower *base)
{
    if (base)
        read_log_note_marked(overlay, base);
    set_flags(overlay, file, MARKERS_UNREAD, 0);
}

void merge_base_note_read(struct overlay *overlay, struct node *file)
{
    struct lower *lower = file->names ? lower_beneath(file->names->dir, file->names->name) : NULL;
    struct mask mask = lower_mask(lower);

    if (node_attrs(file).overrides & MARKERS_UNREAD)
        note_markers_read(overlay, file, mask.was.mode ? lower : file->origin);
    if (mask.remake != REMAKE_CHECKOUT || !mask.has_base ||
        (mask.was.size != file->size && !lower->stashed))
        return;
    uint64_t hash = hash_written(overlay, file);
    if (hash && (hash == mask.base_hash || stash_mark(&mask, hash) == lower->stashed))
        set_remake(overlay, lower, REMAKE_PLAIN);
}

/* While the history can give up room, the daemon tries the request again. */
static bool is_lack_of_room(struct overlay *overlay, int result)
{
    return result == -EDQUOT || result == -EFBIG ||
           (result == -ENOSPC && !history_can_make_room(overlay));
}

void cut_short_set(struct overlay *overlay, struct node *file, bool is_cut_short)
{
    /* A rewrite takes any markers away, read or not. */
    set_flags(overlay, file, CUT_SHORT | MARKERS_UNREAD, is_cut_short ? CUT_SHORT : 0);
}

int cut_short_note_write(struct overlay *overlay, struct node *file, int result)
{
    if (is_lack_of_room(overlay, result))
        cut_short_set(overlay, file, true);
    return result;
}

int cut_short_note_create(struct overlay *overlay, const struct node *dir, const char *name,
                          int result)
{
    struct lower *lower = is_lack_of_room(overlay, result) ? lower_beneath(dir, name) : NULL;

    if (tracks_remake(overlay, lower))
        set_remake(overlay, lower, REMAKE_REFUSED);
    return result;
}
