/* Noting which paths change, and taking checkpoints of them. */
#include "lib/alloc.h"
#include "lib/path.h"
#include "lib/quote.h"
#include "overlay/history/history_internal.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

enum {
    /* Beyond this many paths, it costs less to look at the whole session once. */
    MAX_DIRTY = 20000,
    MAX_CAUSE_LENGTH = 500,
};

/* Returns whether the caller must say which path has changed. */
static bool note_change(struct overlay *overlay)
{
    struct history *history = overlay->history;

    if (!history || history->is_refreshing)
        return false;
    history->activity++;
    if (history->dirty.entries.count > MAX_DIRTY) {
        history->is_all_dirty = true;
        strmap_clear(&history->dirty);
    }
    return !history->is_all_dirty;
}

void history_note_name(struct overlay *overlay, const struct node *dir, const char *name,
                       const struct node *node)
{
    AUTO_OWNED struct strvec paths = {0};
    AUTO_VEC struct dentry_vec beneath = {0};

    if (!note_change(overlay))
        return;
    /* In the middle of a rename a node has two names or none, so paths are made from the top. */
    vec_push(&paths, node_path(dir, name));
    for (size_t i = 0; node && note_change(overlay); i++) {
        strmap_get(&overlay->history->dirty, paths.items[i]);
        TABLE_EACH (link, &node->dentries) {
            struct dentry *dentry = CONTAINER_OF(link, struct dentry, link);
            vec_push(&beneath, dentry);
            vec_push(&paths, path_join(paths.items[i], dentry->name));
        }
        node = i < beneath.count ? beneath.items[i]->node : NULL;
    }
}

void history_note_node(struct overlay *overlay, const struct node *node)
{
    for (const struct dentry *name = node->names; name && note_change(overlay);
         name = name->next_name) {
        AUTO_FREE char *path = node_path(name->dir, name->name);
        strmap_get(&overlay->history->dirty, path);
    }
}

void history_note_mask(struct overlay *overlay, const struct lower *lower)
{
    AUTO_FREE char *path = note_change(overlay) ? lower_path(lower) : NULL;

    if (path)
        strmap_get(&overlay->history->dirty, path);
}

uint64_t history_activity(const struct overlay *overlay)
{
    return overlay->history ? overlay->history->activity : 0;
}

static void set_text(char **field, const char *text)
{
    free(*field);
    *field = text && *text ? xstrndup(text, utf8_prefix(text, MAX_CAUSE_LENGTH)) : NULL;
}

void history_set_cause(struct overlay *overlay, struct cause cause)
{
    if (!overlay->history)
        return;
    if (cause.prompt)
        set_text(&overlay->history->prompt, cause.prompt);
    set_text(&overlay->history->command, cause.command);
}

/* The session may drop the base at any time, and a rewind then needs it again. */
static void save_base(struct overlay *overlay, const struct entry *entry)
{
    struct saved_file_name name = saved_base_name(entry->mask.base_hash);
    const struct lower *lower = lower_find_path(overlay, entry->path);

    if (merge_base_link(overlay, lower, overlay->history->files_fd, name.text) == 0)
        history_charge(overlay, entry->mask.was.size, 1);
}

static void give_version(struct overlay *overlay, struct entry *entry)
{
    const struct dentry *dentry = entry->mode ? dentry_at(overlay, entry->path) : NULL;

    if (!dentry || !node_is_written(dentry->node))
        return;
    struct written_version old = node_version(dentry->node);
    if (!old.id)
        entry->version.id = ++overlay->history->last_version;
    if (!old.id || old.size != entry->version.size || !same_time(old.mtime, entry->version.mtime))
        node_queue_version(overlay, dentry->node, entry->version);
}

/* A mask changes in its details when the project does, and that alone is worth no checkpoint. */
static bool is_change(const struct entry *old, const struct entry *new)
{
    if (entry_is_plain(old) && entry_is_plain(new))
        return false;
    return !entry_same_dentry(old, new) || !(old && old->mask.was.mode) != !new->mask.was.mode;
}

static int refresh_path(struct overlay *overlay, const char *path, enum checkpoint_kind kind)
{
    struct history *history = overlay->history;
    const struct entry *old = state_find(&history->state, path);
    AUTO_ENTRY struct entry *new = NULL;
    int r = entry_capture(overlay, path, &new);

    if (r < 0)
        return r;
    give_version(overlay, new);
    if (entry_same_dentry(old, new) && entry_same_mask(old, new) &&
        (!old || same_time(old->version.mtime, new->version.mtime)))
        return 0;
    bool is_merged = kind == CHECKPOINT_MERGE && !entry_is_plain(old);
    if (is_merged)
        new->merged_at = history->last_number + 1;
    else if (old)
        new->merged_at = old->merged_at;
    history->has_change |= is_merged || is_change(old, new);
    strmap_get(&history->unlogged, path);
    state_put(&history->state, TAKE_PTR(new));
    return 0;
}

static void list_dirty(struct overlay *overlay, struct strvec *paths)
{
    struct history *history = overlay->history;

    VEC_EACH (const struct strmap_entry *, dirty, &history->dirty.entries)
        vec_push(paths, xstrdup(dirty->key));
    if (history->is_all_dirty) {
        overlay_list_paths(overlay, paths);
        TABLE_EACH (link, &history->state)
            vec_push(paths, xstrdup(CONTAINER_OF(link, struct entry, link)->path));
    }
    strvec_sort_unique(paths);
}

/* An undo is of the last merge. Its paths then count as merged when they were before that. */
static int note_undone(struct overlay *overlay, const struct strvec *paths)
{
    struct history *history = overlay->history;
    AUTO_HISTORY_LOG struct history_log log = {0};
    AUTO(before_merge_clear) struct before_merge before = {0};
    uint64_t last_merge = 0;
    int r = history_log_read(overlay->session->dir_fd, &log);

    TABLE_EACH (link, &history->state)
        last_merge = MAX(last_merge, CONTAINER_OF(link, struct entry, link)->merged_at);
    if (r < 0 || last_merge == 0)
        return r;
    VEC_EACH (const char *, path, paths) {
        const struct entry *entry = state_find(&history->state, path);
        if (!entry || entry->merged_at != last_merge || !strmap_find(&history->unlogged, path))
            continue;
        const struct entry *earlier = before_merge_find(&before, &log, entry);
        struct entry *undone = entry_copy(entry);
        undone->merged_at = earlier ? earlier->merged_at : 0;
        state_put(&history->state, undone);
        history->has_change = true;
    }
    return 0;
}

int history_refresh(struct overlay *overlay, enum checkpoint_kind kind)
{
    struct history *history = overlay->history;
    AUTO_OWNED struct strvec paths = {0};
    int r = 0;

    list_dirty(overlay, &paths);
    history->is_refreshing = true;
    for (size_t i = 0; r == 0 && i < paths.count; i++)
        r = refresh_path(overlay, paths.items[i], kind);
    history->is_refreshing = false;
    if (r == 0 && kind == CHECKPOINT_UNDO)
        r = note_undone(overlay, &paths);
    if (r < 0)
        return r;
    history->is_all_dirty = false;
    strmap_clear(&history->dirty);
    return 0;
}

static void encode_unlogged(struct overlay *overlay, struct buf *entries)
{
    const struct history *history = overlay->history;

    VEC_EACH (struct strmap_entry *, unlogged, &history->unlogged.entries) {
        const struct entry *entry = state_find(&history->state, unlogged->key);
        entry_encode(entries, entry ?: &(struct entry){.path = unlogged->key});
        if (entry && entry->mask.has_base)
            save_base(overlay, entry);
    }
}

/* The journal comes first, so that each version in the log can be found. */
static int append(struct overlay *overlay, const struct checkpoint *checkpoint)
{
    struct history *history = overlay->history;
    AUTO_BUF struct buf entries = {0};
    AUTO_BUF struct buf frame = {0};
    int r = history_make_dirs(overlay) ?: txn_flush(overlay);

    if (r < 0)
        return r;
    encode_unlogged(overlay, &entries);
    log_add_frame(&frame, checkpoint, history->last_version, &entries);
    r = log_append(history, &frame);
    if (r < 0)
        return r;
    history->last_number = history->newest = checkpoint->number;
    history->same_as = checkpoint->same_as;
    history->git_number = checkpoint->git_number;
    history->expirable += !checkpoint->label;
    history->has_change = false;
    history->has_grown = true;
    strmap_clear(&history->unlogged);
    return 0;
}

int history_take_as(struct overlay *overlay, const struct checkpoint *wanted, bool is_whole_rewind)
{
    struct history *history = overlay->history;
    struct checkpoint checkpoint = *wanted;
    int r = history_refresh(overlay, wanted->kind);

    if (r == 0)
        r = git_dir_checkpoint(overlay, wanted->label, &checkpoint.git_number);
    if (r < 0)
        return r;
    if (!history->has_change && !wanted->label && checkpoint.git_number == history->git_number)
        return 0;
    checkpoint.number = history->last_number + 1;
    checkpoint.same_as = is_whole_rewind ? wanted->same_as : checkpoint.number;
    clock_gettime(CLOCK_REALTIME, &checkpoint.time);
    r = append(overlay, &checkpoint);
    return r < 0 || !wanted->label ? r : checked(syncfs(history->dir_fd));
}

int history_take_labelled(struct overlay *overlay, char *label)
{
    const struct history *history = overlay->history;
    struct checkpoint wanted = {.prompt = history->prompt, .command = history->command};

    wanted.label = label;
    return history_take_as(overlay, &wanted, false);
}

int history_take(struct overlay *overlay)
{
    return overlay->history ? history_take_labelled(overlay, NULL) : 0;
}

int history_take_after(struct overlay *overlay, enum checkpoint_kind kind, const char *command)
{
    AUTO_FREE char *text = xstrdup(command);

    if (!overlay->history)
        return 0;
    return history_take_as(overlay, &(struct checkpoint){.kind = kind, .command = text}, false);
}
