/*
 * After a merge, a checkpoint shows the merged work through the project. An undo takes it out of
 * the project again, so the checkpoints between the two must get it back as entries of their own.
 */
#include "lib/alloc.h"
#include "overlay/history/history_internal.h"

#include <string.h>

void before_merge_clear(struct before_merge *before)
{
    state_clear(&before->state);
}

const struct entry *before_merge_find(struct before_merge *before, const struct history_log *log,
                                      const struct entry *merged)
{
    if (before->merge != merged->merged_at) {
        state_clear(&before->state);
        before->merge = merged->merged_at;
        log_state_at(log, before->merge - 1, &before->state);
    }
    return state_find(&before->state, merged->path);
}

/* What the session has done since the merge stays, as a change of what the undo has put back. */
static struct entry *unmerge(const struct entry *shown, const struct entry *merged,
                             const struct entry *undone)
{
    struct entry *entry = entry_copy(entry_is_plain(shown) ? merged : shown);

    entry->merged_at = undone->merged_at;
    if (entry_is_plain(shown))
        return entry;
    entry->mask = undone->mask;
    if (!entry->mask.was.mode && entry->version.id)
        free(TAKE_PTR(entry->origin));
    return entry;
}

/* A merged file that was only renamed or given a mode has had its bytes in the project. */
static void give_merged_bytes(struct table *state, const struct table *merged)
{
    TABLE_EACH (link, state) {
        struct entry *entry = CONTAINER_OF(link, struct entry, link);
        const struct entry *source =
            entry->origin && !entry->version.id ? state_find(merged, entry->origin) : NULL;
        if (!source || !same_type(source->mode, entry->mode) || S_ISDIR(entry->mode))
            continue;
        entry->version = source->version;
        if (!(entry->flags & OVERRIDE_MODE)) {
            entry->mode = source->mode;
            entry->flags |= source->flags & OVERRIDE_MODE;
        }
        free(entry->origin);
        entry->origin = source->origin ? xstrdup(source->origin) : NULL;
    }
}

void log_view_at(const struct history_log *log, uint64_t number, struct table *state)
{
    AUTO(before_merge_clear) struct before_merge before = {0};

    log_state_at(log, number, state);
    VEC_EACH (const struct checkpoint *, checkpoint, &log->checkpoints) {
        AUTO_ENTRIES struct entry_vec entries = {0};
        AUTO_STATE struct table all_merged = {0};
        if (checkpoint->number > number)
            checkpoint_entries(checkpoint, &entries);
        VEC_EACH (const struct entry *, undone, &entries) {
            const struct entry *shown = state_find(state, undone->path);
            if (!shown || shown->merged_at <= undone->merged_at)
                continue;
            /* If the checkpoint before the merge was dropped, the undo has the nearest version. */
            const struct entry *merged = history_log_find(log, shown->merged_at - 1)
                                             ? before_merge_find(&before, log, shown)
                                             : NULL;
            state_put(&all_merged, entry_copy(merged ?: undone));
            state_put(state, unmerge(shown, merged ?: undone, undone));
        }
        if (all_merged.count > 0)
            give_merged_bytes(state, &all_merged);
    }
}
