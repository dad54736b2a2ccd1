/*
 * Keeps the history within its budget, by dropping the oldest automatic checkpoints. The entries of
 * a dropped checkpoint go to the next one that stays.
 */
#include "lib/alloc.h"
#include "lib/dir.h"
#include "overlay/history/history_internal.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/statvfs.h>

enum {
    BLOCK_SIZE = 4096,
    /* The log is read whenever the session is opened, which must stay quick. */
    MAX_EXPIRABLE = 10000,
};

static uint64_t on_disk(uint64_t size)
{
    return roundup(MAX(size, 1), BLOCK_SIZE);
}

static uint64_t saved_size(const struct history *history, const char *name)
{
    struct stat st;

    return fstatat(history->files_fd, name, &st, AT_SYMLINK_NOFOLLOW) < 0
               ? 0
               : on_disk((uint64_t)st.st_size);
}

uint64_t history_size(struct history *history)
{
    AUTO_OWNED struct strvec names = {0};

    if (history->saved_bytes < 0) {
        history->saved_bytes = 0;
        if (history->files_fd >= 0)
            list_dir(history->files_fd, "", &names);
        VEC_EACH (const char *, name, &names)
            history->saved_bytes += (int64_t)saved_size(history, name);
    }
    return (uint64_t)(history->saved_bytes + history->log_length);
}

void history_charge(struct overlay *overlay, uint64_t size, int sign)
{
    struct history *history = overlay->history;

    if (history->saved_bytes >= 0)
        history->saved_bytes = MAX(history->saved_bytes + sign * (int64_t)on_disk(size), 0);
    history->has_grown |= sign > 0;
}

/* The session's limit, but no more than a quarter of the room that the disk has for it. */
static uint64_t budget(struct overlay *overlay)
{
    uint64_t limit = overlay->session->limits.max[LIMIT_HISTORY] ?: UINT64_MAX;
    struct statvfs fs;

    if (fstatvfs(overlay->upper_fd, &fs) < 0 || fs.f_blocks == 0)
        return limit;
    return MIN(limit, ((uint64_t)fs.f_bavail * fs.f_frsize + history_size(overlay->history)) / 4);
}

/* Which checkpoints need each saved file. They are counted by their place in the log. */
struct needs {
    const struct history_log *log;
    size_t *stays_before; /* for each place, and the end: how many before it must stay */
    struct strmap until;  /* by the file's name: the first place after those that need it */
};

static void needs_clear(struct needs *needs)
{
    free(needs->stays_before);
    strmap_clear(&needs->until);
}

/* The checkpoint before the last rewind holds the only copy of what that has taken back. */
static void find_staying(struct needs *needs)
{
    const struct checkpoint_vec *all = &needs->log->checkpoints;
    size_t last_rewind = 0;

    for (size_t at = 0; at < all->count; at++)
        last_rewind = all->items[at]->kind == CHECKPOINT_REWIND ? at : last_rewind;
    needs->stays_before = xzalloc((all->count + 1) * sizeof *needs->stays_before);
    for (size_t at = 0; at < all->count; at++)
        needs->stays_before[at + 1] =
            needs->stays_before[at] + (all->items[at]->label || at + 1 == last_rewind);
}

static bool stays(const struct needs *needs, size_t at)
{
    return needs->stays_before[at + 1] > needs->stays_before[at];
}

static void need_file(struct needs *needs, struct saved_file_name name, int until)
{
    struct strmap_entry *file = strmap_get(&needs->until, name.text);

    file->number = MAX(file->number, until);
}

/* The entry was the path's from the place in its `merged_at`, which is borrowed for that. */
static void need_entry(struct needs *needs, const struct entry *entry, size_t end)
{
    bool is_for_good = needs->stays_before[end] > needs->stays_before[entry->merged_at];
    int until = is_for_good ? INT_MAX : (int)end;

    if (entry->version.id)
        need_file(needs, saved_version_name(entry->version.id), until);
    if (entry->mask.has_base)
        need_file(needs, saved_base_name(entry->mask.base_hash), until);
}

static void find_needs(struct needs *needs)
{
    AUTO_STATE struct table state = {0};

    find_staying(needs);
    VEC_EACH (const struct checkpoint *, checkpoint, &needs->log->checkpoints) {
        AUTO_VEC struct entry_vec entries = {0};
        checkpoint_entries(checkpoint, &entries);
        VEC_EACH (struct entry *, entry, &entries) {
            const struct entry *old = state_find(&state, entry->path);
            if (old)
                need_entry(needs, old, checkpoint_at);
            entry->merged_at = checkpoint_at;
            state_put(&state, entry);
        }
    }
    TABLE_EACH (link, &state)
        need_entry(needs, CONTAINER_OF(link, struct entry, link), needs->log->checkpoints.count);
}

static size_t needed_until(const struct needs *needs, const char *name)
{
    const struct strmap_entry *file = strmap_find(&needs->until, name);

    return file ? (size_t)file->number : 0;
}

/* How far the history must shrink. */
struct goal {
    uint64_t bytes;
    /* Not 0 if the disk can spare this much beyond the checkpoints that must stay. */
    uint64_t bytes_for_rest;
    struct written_version incoming; /* about to be saved, unless its id is 0 */
};

struct saved_file {
    struct strmap_entry *need;
    uint64_t size;
};

DEFINE_VEC(saved_file_vec, struct saved_file);

static int largest_first(const void *a, const void *b)
{
    uint64_t left = (*(struct saved_file *const *)a)->size;
    uint64_t right = (*(struct saved_file *const *)b)->size;

    return (left < right) - (left > right);
}

/* Lists the files that only automatic checkpoints need, and notes the size of the others. */
static void measure(struct history *history, const struct needs *needs, const struct strvec *saved,
                    const struct goal *goal, struct saved_file_vec *files)
{
    struct saved_file_name incoming = saved_version_name(goal->incoming.id);

    history->staying_bytes = 0;
    for (size_t i = 0; i <= saved->count; i++) {
        const char *name = i < saved->count ? saved->items[i] : incoming.text;
        struct strmap_entry *need = strmap_find(&needs->until, name);
        if (!need)
            continue;
        uint64_t size = i < saved->count ? saved_size(history, name) : on_disk(goal->incoming.size);
        if (need->number == INT_MAX)
            history->staying_bytes += size;
        else
            vec_push(files, NEW(struct saved_file, need, size));
    }
    vec_sort(files, largest_first);
}

/*
 * Returns the first place from which all checkpoints can stay. A file is given up, and its
 * checkpoints are kept without it, if it could never fit, or if it would cost the last two. Those
 * take back the latest command, which matters most when that has removed much.
 */
static size_t choose_cut(struct history *history, const struct needs *needs,
                         const struct strvec *saved, const struct goal *goal)
{
    const struct checkpoint_vec *all = &needs->log->checkpoints;
    AUTO_FREE uint64_t *freed_at = xzalloc((all->count + 1) * sizeof *freed_at);
    AUTO_OWNED struct saved_file_vec files = {0};
    size_t expirable = all->count - needs->stays_before[all->count];
    size_t max_expirable = expirable > MAX_EXPIRABLE ? MAX_EXPIRABLE / 4 * 3 : expirable;
    size_t end = all->count - (goal->bytes_for_rest ? MIN(all->count, 2) : 0);
    uint64_t bytes = (uint64_t)history->log_length;
    size_t cut = 0;

    measure(history, needs, saved, goal, &files);
    uint64_t max_bytes =
        MAX(goal->bytes - MIN(goal->bytes, history->staying_bytes), goal->bytes_for_rest);
    VEC_EACH (const struct saved_file *, file, &files) {
        if (file->size > max_bytes && goal->bytes_for_rest) {
            file->need->number = 0;
            continue;
        }
        bytes += file->size;
        freed_at[file->need->number] += file->size;
    }
    for (; cut < end && (bytes > max_bytes || expirable > max_expirable); cut++) {
        bytes -= freed_at[cut + 1] + (stays(needs, cut) ? 0 : all->items[cut]->entries_length);
        expirable -= !stays(needs, cut);
    }
    VEC_EACH (const struct saved_file *, file, &files) {
        if (bytes > max_bytes && (size_t)file->need->number > cut) {
            file->need->number = 0;
            bytes -= file->size;
        }
    }
    history->expirable = expirable;
    return cut;
}

/* `left` gets the paths whose last entries were in checkpoints after all those that stay. */
static void encode_staying(struct history *history, const struct needs *needs, size_t cut,
                           struct buf *frames, struct strmap *left)
{
    AUTO_STATE struct table logged = {0};
    AUTO_STATE struct table state = {0};

    log_add_frame(frames, &(struct checkpoint){.number = history->last_number},
                  history->last_version, &(struct buf){0});
    VEC_EACH (const struct checkpoint *, checkpoint, &needs->log->checkpoints) {
        AUTO_VEC struct entry_vec entries = {0};
        AUTO_BUF struct buf encoded = {0};
        checkpoint_entries(checkpoint, &entries);
        VEC_EACH (struct entry *, entry, &entries) {
            strmap_get(left, entry->path);
            state_put(&state, entry);
        }
        if (checkpoint_at < cut && !stays(needs, checkpoint_at))
            continue;
        VEC_EACH (struct strmap_entry *, changed, &left->entries) {
            const struct entry nothing = {.path = changed->key};
            const struct entry *entry = state_find(&state, changed->key);
            if (entry || state_find(&logged, changed->key))
                entry_encode(&encoded, entry ?: &nothing);
            state_put(&logged, entry_copy(entry ?: &nothing));
        }
        strmap_clear(left);
        log_add_frame(frames, checkpoint, history->last_version, &encoded);
    }
}

static void remove_unneeded(struct history *history, const struct needs *needs,
                            const struct strvec *saved, size_t cut)
{
    VEC_EACH (const char *, name, saved) {
        if (needed_until(needs, name) <= cut)
            unlinkat(history->files_fd, name, 0);
    }
    history->saved_bytes = -1;
}

/* A version that no checkpoint has is not worth saving. Its file gets a new one at the next. */
static void forget_versions(struct overlay *overlay, const struct needs *needs, size_t cut)
{
    AUTO_VEC struct node_vec nodes = {0};

    id_map_list(&overlay->nodes, &nodes.raw);
    VEC_EACH (struct node *, node, &nodes) {
        uint64_t version = node_version(node).id;
        if (version && needed_until(needs, saved_version_name(version).text) <= cut)
            node_queue_version(overlay, node, (struct written_version){0});
    }
    txn_flush(overlay);
}

/* The next checkpoint starts from the last one that is left. */
static void go_back_to_log(struct overlay *overlay, const struct needs *needs, size_t cut,
                           const struct strmap *left)
{
    struct history *history = overlay->history;

    history->newest = history->same_as = history->git_number = 0;
    VEC_EACH (const struct checkpoint *, checkpoint, &needs->log->checkpoints) {
        if (checkpoint_at < cut && !stays(needs, checkpoint_at))
            continue;
        history->newest = checkpoint->number;
        history->same_as = checkpoint->same_as;
        history->git_number = checkpoint->git_number;
    }
    VEC_EACH (const struct strmap_entry *, path, &left->entries) {
        strmap_get(&history->unlogged, path->key);
        history->has_change = true;
    }
}

static int expire(struct overlay *overlay, const struct goal *goal)
{
    struct history *history = overlay->history;
    AUTO_HISTORY_LOG struct history_log log = {0};
    AUTO(needs_clear) struct needs needs = {.log = &log};
    AUTO_OWNED struct strvec saved = {0};
    AUTO_BUF struct buf frames = {0};
    AUTO(strmap_clear) struct strmap left = {0};

    if (history->files_fd < 0)
        return 0;
    int r =
        history_log_read(overlay->session->dir_fd, &log) ?: list_dir(history->files_fd, "", &saved);
    if (r < 0)
        return r;
    find_needs(&needs);
    size_t cut = choose_cut(history, &needs, &saved, goal);
    encode_staying(history, &needs, cut, &frames, &left);
    /* The log comes first, unless there is no room for that, so that a kill leaves it true. */
    r = log_replace(history, &frames, true);
    if (r < 0 && r != -ENOSPC)
        return r;
    remove_unneeded(history, &needs, &saved, cut);
    r = r < 0 ? log_replace(history, &frames, true) : checked(fsync(history->dir_fd));
    go_back_to_log(overlay, &needs, cut, &left);
    forget_versions(overlay, &needs, cut);
    return r;
}

int history_expire(struct overlay *overlay, uint64_t bytes)
{
    return expire(overlay, &(struct goal){.bytes = bytes});
}

/*
 * It frees a quarter more than it must, so that it need not run again at once. Labelled checkpoints
 * may fill the budget, and must not end the automatic ones for good, so those always get half.
 */
void history_expire_for(struct overlay *overlay, struct written_version incoming)
{
    struct history *history = overlay->history;

    if (history->expirable == 0)
        return;
    uint64_t max = budget(overlay);
    if (history_size(history) + incoming.size > MAX(max, history->staying_bytes + max / 2))
        expire(overlay, &(struct goal){max / 4 * 3, max / 8 * 3, incoming});
    else if (history->expirable > MAX_EXPIRABLE)
        expire(overlay, &(struct goal){max, max / 2, incoming});
}

void history_maybe_expire(struct overlay *overlay)
{
    if (!overlay->history || !overlay->history->has_grown)
        return;
    history_expire_for(overlay, (struct written_version){0});
    overlay->history->has_grown = false;
}

bool history_can_make_room(struct overlay *overlay)
{
    return overlay->history && overlay->history->expirable > 0;
}

bool history_make_room(struct overlay *overlay)
{
    struct history *history = overlay->history;

    if (!history_can_make_room(overlay))
        return false;
    size_t before = history->expirable;
    history_expire(overlay, history_size(history) / 2);
    /* A history that cannot shrink must not have the request tried for ever. */
    if (history->expirable >= before)
        history->expirable = 0;
    return true;
}
