#include "review/ui/interactive/file_hunks.h"

#include "lib/alloc.h"
#include "overlay/merge_base.h"
#include "review/changes/conflicts/content_merge.h"

void rewrite_free(struct rewrite *rewrite)
{
    if (!rewrite)
        return;
    text_clear(&rewrite->text);
    buf_clear(&rewrite->bytes);
    free(rewrite);
}

void file_hunks_clear_all(struct file_hunks_vec *files)
{
    VEC_EACH (struct file_hunks *, file, files) {
        VEC_EACH (struct hunk *, hunk, &file->hunks)
            rewrite_free(hunk->rewrite);
        vec_free_items(&file->hunks);
        comparison_clear(&file->by_session);
        comparison_clear(&file->by_project);
        buf_clear(&file->base);
        buf_clear(&file->project);
    }
    vec_free_items(files);
}

static bool load_texts(struct changeset *changeset, struct file_hunks *file)
{
    struct change *change = file->change;
    const struct change *old = change_old_end(change);

    if (change->kind == CHANGE_MODE || change->touched->data_in_lower)
        return false;
    if (S_ISREG(old->touched->base.mode) &&
        !content_merge_read_text(changeset, old, VERSION_BASE, &file->base))
        return false;
    return change->mode ? content_merge_start(changeset, change) : S_ISREG(old->touched->base.mode);
}

static struct file_hunks *file_hunks_new(struct changeset *changeset, struct change *change,
                                         struct comparison_vec *comparisons)
{
    struct file_hunks *file = xzalloc(sizeof *file);

    file->change = change;
    file->is_text = load_texts(changeset, file);
    if (!file->is_text) {
        change_drop_merged_text(change);
        return file;
    }
    const struct merged_text *merged_text = change->merged_text;
    file->by_session =
        comparison_of(&file->base, merged_text ? &merged_text->session_text : &(struct buf){0});
    vec_push(comparisons, &file->by_session);
    if (change->kind == CHANGE_MODIFIED && change->conflict == CONFLICT_PROJECT_CHANGED &&
        content_merge_read_text(changeset, change, VERSION_PROJECT, &file->project)) {
        file->by_project = comparison_of(&file->base, &file->project);
        vec_push(comparisons, &file->by_project);
    }
    return file;
}

static void add_hunk(struct file_hunks *file, size_t index, enum hunk_kind kind,
                     const struct edit *edits, size_t count)
{
    vec_insert(
        &file->hunks, index,
        NEW(struct hunk, kind, .edits = edits, .count = count, .source = &file->by_session.new));
}

size_t edits_together(const struct edit *edits, size_t count)
{
    size_t together = 1;

    while (together < count &&
           edits[together].old.start <= edits[together - 1].old.end + CONTEXT_LINES + CONTEXT_LINES)
        together++;
    return together;
}

bool file_hunks_is_divisible(const struct file_hunks *file)
{
    const struct comparison *lines = &file->by_session;
    size_t max = file->base.length;

    for (size_t i = 0; i < lines->count; i++)
        max += text_size(&lines->new, lines->edits[i].new);
    return lines->count > 0 && max <= MAX_BASE_SIZE;
}

static void add_hunks(struct file_hunks *file)
{
    const struct change *change = file->change;
    const struct comparison *lines = &file->by_session;

    if (change->kind != CHANGE_MODIFIED || !file_hunks_is_divisible(file)) {
        add_hunk(file, 0, HUNK_WHOLE, lines->edits, lines->count);
        return;
    }
    if (change->mode != change->touched->base.mode)
        add_hunk(file, 0, HUNK_MODE, NULL, 0);
    for (size_t done = 0; done < lines->count;) {
        size_t count = edits_together(lines->edits + done, lines->count - done);
        add_hunk(file, file->hunks.count, HUNK_LINES, lines->edits + done, count);
        done += count;
    }
}

int file_hunks_make_all(struct changeset *changeset, const struct change_vec *changes,
                        struct file_hunks_vec *files)
{
    AUTO_VEC struct comparison_vec comparisons = {0};

    VEC_EACH (struct change *, change, changes)
        vec_push(files, file_hunks_new(changeset, change, &comparisons));
    int r = comparisons_run(&comparisons, EDITS_AS_IN_DIFF);
    if (r < 0)
        return r;
    VEC_EACH (struct file_hunks *, file, files)
        add_hunks(file);
    return 0;
}

void file_hunks_split(struct file_hunks *file, size_t index)
{
    AUTO_FREE struct hunk *whole = file->hunks.items[index];

    vec_remove(&file->hunks, whole);
    for (size_t i = 0; i < whole->count; i++)
        add_hunk(file, index + i, HUNK_LINES, whole->edits + i, 1);
}

bool file_hunks_apply_answers(struct file_hunks *file)
{
    struct merged_text *merged_text = file->change->merged_text;
    const struct text *base = &file->by_session.old;
    struct buf taken = {0};
    bool accepted = false;
    size_t done = 0;

    VEC_EACH (const struct hunk *, hunk, &file->hunks)
        accepted |= hunk->answer == ANSWER_YES;
    if (!accepted || !merged_text)
        return accepted;
    VEC_EACH (const struct hunk *, hunk, &file->hunks) {
        if (hunk->kind == HUNK_MODE && hunk->answer != ANSWER_YES)
            merged_text->session_mode = file->change->touched->base.mode;
        for (size_t i = 0; hunk->answer == ANSWER_YES && i < hunk->count; i++) {
            text_copy(base, (struct span){done, hunk->edits[i].old.start}, &taken);
            text_copy(hunk->source, hunk->edits[i].new, &taken);
            done = hunk->edits[i].old.end;
        }
    }
    text_copy(base, (struct span){done, base->count}, &taken);
    buf_clear(&merged_text->session_text);
    merged_text->session_text = taken;
    return true;
}
