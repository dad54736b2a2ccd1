#include "review/ui/screen/file_sides.h"

#include "lib/hash.h"
#include "review/changes/conflicts/content_merge.h"
#include "review/changes/conflicts/resolve.h"

void file_sides_clear(struct file_sides *sides)
{
    file_hunks_clear_all(&sides->hunks);
    comparison_clear(&sides->without_space);
    comparison_clear(&sides->by_project);
    comparison_clear(&sides->conflicts);
    comparison_clear(&sides->agreed);
    buf_clear(&sides->base);
    buf_clear(&sides->project);
    buf_clear(&sides->for_project);
    buf_clear(&sides->for_session);
    *sides = (struct file_sides){0};
}

static int compare(const struct buf *old, const struct buf *new, enum edit_style style,
                   struct comparison *comparison)
{
    AUTO_VEC struct comparison_vec one = {0};

    *comparison = comparison_of(old, new);
    vec_push(&one, comparison);
    return comparisons_run(&one, style);
}

/* Without a base, the two sides conflict wherever they differ. */
static int merge_both_ways(const struct merged_text *merged, bool has_base,
                           struct file_sides *sides)
{
    AUTO(comparison_clear) struct comparison by_project = {0};
    AUTO(comparison_clear) struct comparison by_session = {0};

    if (!has_base) {
        buf_add(&sides->for_project, sides->project.data, sides->project.length);
        buf_add(&sides->for_session, merged->session_text.data, merged->session_text.length);
        return 0;
    }
    int r = compare(&sides->base, &sides->project, EDITS_AS_IN_MERGE, &by_project)
                ?: compare(&sides->base, &merged->session_text, EDITS_AS_IN_MERGE, &by_session);
    if (r < 0)
        return r;
    merge3(&by_project, &by_session, STRATEGY_PROJECT, &sides->for_project);
    merge3(&by_project, &by_session, STRATEGY_SESSION, &sides->for_session);
    return 0;
}

/* For a text in which `gym update` has left markers. */
static int take_both_sides(const struct merged_text *merged, struct file_sides *sides)
{
    const struct buf *text = merged->mode ? &merged->result : &merged->session_text;

    buf_add(&sides->for_project, text->data, text->length);
    buf_add(&sides->for_session, text->data, text->length);
    merge3_take_side(&sides->for_project, STRATEGY_PROJECT);
    merge3_take_side(&sides->for_session, STRATEGY_SESSION);
    return 0;
}

static int load_conflict(struct review *review, struct change *change, struct file_sides *sides)
{
    struct changeset *changeset = review->changeset;
    const struct change *contested = change_contested_end(change);

    if (contested->conflict == CONFLICT_HIDDEN ||
        !content_merge_read_text(changeset, contested, VERSION_PROJECT, &sides->project))
        return 0;
    bool has_base = content_merge_read_text(changeset, contested, VERSION_BASE, &sides->base);
    bool has_markers = change->conflict == CONFLICT_MARKERS;
    if (resolve_can(review, change, has_markers ? STRATEGY_SESSION : STRATEGY_MARKERS) &&
        content_merge_start(changeset, change)) {
        const struct merged_text *merged = change->merged_text;
        int r = has_markers ? take_both_sides(merged, sides)
                            : merge_both_ways(merged, has_base && merged->is_three_way, sides);
        r = r
                ?: compare(&sides->for_project, &sides->for_session, EDITS_AS_IN_DIFF,
                           &sides->conflicts);
        if (r < 0)
            return r;
        sides->settles_by_line = sides->conflicts.count > 0;
    }
    if (sides->settles_by_line)
        return compare(&sides->project, &sides->for_project, EDITS_AS_IN_DIFF, &sides->agreed);
    if (!has_base)
        buf_clear(&sides->base);
    return compare(&sides->base, &sides->project, EDITS_AS_IN_DIFF, &sides->by_project);
}

static uint64_t mix_text(uint64_t hash, const struct text *text)
{
    return hash_number(hash) ^ hash_bytes(text->bytes, text->starts[text->count]);
}

static uint64_t digest_of(struct change *change, const struct file_sides *sides)
{
    const struct comparison *lines = sides->settles_by_line ? &sides->conflicts : sides->by_session;

    if (!lines)
        return stamp_of_change(change);
    return mix_text(mix_text(change->mode, &lines->old), &lines->new);
}

int file_sides_load(struct review *review, struct listed_file *file, struct file_sides *sides)
{
    struct change *change = file->change;
    AUTO_VEC struct change_vec one = {0};

    vec_push(&one, change);
    int r = file_hunks_make_all(review->changeset, &one, &sides->hunks);
    if (r == 0 && change_listed_conflict(change))
        r = load_conflict(review, change, sides);
    if (r < 0) {
        file_sides_clear(sides);
        return r;
    }
    const struct file_hunks *hunks = sides->hunks.items[0];
    sides->by_session = hunks->is_text ? &hunks->by_session : NULL;
    if (sides->settles_by_line)
        sides->divisible = &sides->conflicts;
    else if ((change->kind == CHANGE_MODIFIED || change->kind == CHANGE_ADDED) &&
             !change_listed_conflict(change) && !change->origin && file_hunks_is_divisible(hunks))
        sides->divisible = sides->by_session;
    sides->digest = digest_of(change, sides);

    bool loses_choice = file->digest && file->digest != sides->digest && file->choice;
    if (loses_choice)
        file_choose(file, CHOICE_OPEN);
    file->digest = sides->digest;
    return loses_choice;
}

static struct buf bytes_of(const struct file_hunks *hunks)
{
    const struct merged_text *merged = hunks->change->merged_text;

    return merged ? merged->session_text : (struct buf){0};
}

int file_sides_ignore_space(struct file_sides *sides)
{
    if (!sides->by_session || sides->has_without_space)
        return 0;
    const struct file_hunks *hunks = sides->hunks.items[0];
    const struct buf view = bytes_of(hunks);
    comparison_clear(&sides->without_space);
    int r = compare(&hunks->base, &view, EDITS_IGNORING_SPACE, &sides->without_space);
    sides->has_without_space = r == 0;
    return r;
}
