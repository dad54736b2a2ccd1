#include "review/ui/interactive/file_hunks.h"

#include "lib/alloc.h"
#include "overlay/merge_base.h"
#include "review/changes/content_merge.h"

#include <string.h>

void rewrite_free(struct rewrite *rewrite)
{
    if (!rewrite)
        return;
    text_clear(&rewrite->text);
    buf_clear(&rewrite->bytes);
    free(rewrite);
}

void sheets_clear(struct vec *sheets)
{
    VEC_EACH (struct sheet *, sheet, sheets) {
        VEC_EACH (struct hunk *, hunk, &sheet->hunks)
            rewrite_free(hunk->rewrite);
        vec_free_items(&sheet->hunks);
        comparison_clear(&sheet->by_session);
        comparison_clear(&sheet->by_host);
        buf_clear(&sheet->base);
        buf_clear(&sheet->host);
    }
    vec_free_items(sheets);
}

static bool load_texts(struct snapshot *snapshot, struct sheet *sheet)
{
    struct change *change = sheet->change;
    const struct change *old = change_old_end(change);

    if (change->kind == CHANGE_MODE || change->delta->borrowed)
        return false;
    if (S_ISREG(old->delta->base.mode) &&
        !combine_read_text(snapshot, old, VERSION_BASE, &sheet->base))
        return false;
    return change->mode ? combine_start(snapshot, change) : S_ISREG(old->delta->base.mode);
}

static struct sheet *sheet_new(struct snapshot *snapshot, struct change *change,
                               struct vec *comparisons)
{
    struct sheet *sheet = xzalloc(sizeof *sheet);

    sheet->change = change;
    sheet->is_text = load_texts(snapshot, sheet);
    if (!sheet->is_text) {
        change_drop_blend(change);
        return sheet;
    }
    const struct blend *blend = change->blend;
    sheet->by_session = comparison_of(&sheet->base, blend ? &blend->taken : &(struct buf){0});
    vec_push(comparisons, &sheet->by_session);
    if (change->kind == CHANGE_MODIFIED && change->conflict == CONFLICT_HOST_CHANGED &&
        combine_read_text(snapshot, change, VERSION_HOST, &sheet->host)) {
        sheet->by_host = comparison_of(&sheet->base, &sheet->host);
        vec_push(comparisons, &sheet->by_host);
    }
    return sheet;
}

static void add_hunk(struct sheet *sheet, enum hunk_kind kind, const struct edit *edits,
                     size_t count)
{
    struct hunk *hunk = xzalloc(sizeof *hunk);

    *hunk = (struct hunk){kind, .edits = edits, .count = count, .source = &sheet->by_session.new};
    vec_push(&sheet->hunks, hunk);
}

size_t edits_together(const struct edit *edits, size_t count)
{
    size_t together = 1;

    while (together < count &&
           edits[together].old.start <= edits[together - 1].old.end + CONTEXT_LINES + CONTEXT_LINES)
        together++;
    return together;
}

bool sheet_is_divisible(const struct sheet *sheet)
{
    const struct comparison *lines = &sheet->by_session;
    size_t most = sheet->base.length;

    for (size_t i = 0; i < lines->count; i++)
        most += text_size(&lines->new, lines->edits[i].new);
    return lines->count > 0 && most <= LARGEST_BASE;
}

static void add_hunks(struct sheet *sheet)
{
    const struct change *change = sheet->change;
    const struct comparison *lines = &sheet->by_session;

    if (change->kind != CHANGE_MODIFIED || !sheet_is_divisible(sheet)) {
        add_hunk(sheet, HUNK_WHOLE, lines->edits, lines->count);
        return;
    }
    if (change->mode != change->delta->base.mode)
        add_hunk(sheet, HUNK_MODE, NULL, 0);
    for (size_t done = 0; done < lines->count;) {
        size_t count = edits_together(lines->edits + done, lines->count - done);
        add_hunk(sheet, HUNK_LINES, lines->edits + done, count);
        done += count;
    }
}

int sheets_make(struct snapshot *snapshot, const struct vec *changes, struct vec *sheets)
{
    AUTO_VEC struct vec comparisons = {0};

    VEC_EACH (struct change *, change, changes)
        vec_push(sheets, sheet_new(snapshot, change, &comparisons));
    int r = comparisons_run(&comparisons, EDITS_AS_IN_DIFF);
    if (r < 0)
        return r;
    VEC_EACH (struct sheet *, sheet, sheets)
        add_hunks(sheet);
    return 0;
}

struct span sheet_room(const struct sheet *sheet, size_t index)
{
    const struct hunk *before = index > 0 ? sheet->hunks.items[index - 1] : NULL;
    const struct hunk *after = vec_at(&sheet->hunks, index + 1);

    return (struct span){
        .start = before && before->count > 0 ? before->edits[before->count - 1].old.end : 0,
        .end = after ? after->edits[0].old.start : sheet->by_session.old.count,
    };
}

bool sheet_clashes(const struct sheet *sheet, const struct hunk *hunk)
{
    for (size_t i = 0; i < hunk->count; i++) {
        struct span ours = hunk->edits[i].old;
        for (size_t j = 0; j < sheet->by_host.count; j++) {
            struct span theirs = sheet->by_host.edits[j].old;
            if (ours.start <= theirs.end && theirs.start <= ours.end)
                return true;
        }
    }
    return false;
}

void sheet_split(struct sheet *sheet, size_t index)
{
    AUTO_VEC struct vec hunks = sheet->hunks;
    AUTO_FREE struct hunk *whole = hunks.items[index];

    sheet->hunks = (struct vec){0};
    VEC_EACH (struct hunk *, hunk, &hunks) {
        if (hunk != whole)
            vec_push(&sheet->hunks, hunk);
        for (size_t i = 0; hunk == whole && i < whole->count; i++)
            add_hunk(sheet, HUNK_LINES, whole->edits + i, 1);
    }
}

void hunk_rewrite(struct hunk *hunk, struct rewrite *rewrite)
{
    rewrite_free(hunk->rewrite);
    hunk->rewrite = rewrite;
    hunk->edits = &rewrite->edit;
    hunk->count = 1;
    hunk->source = &rewrite->text;
}

static void apply_accepted(const struct sheet *sheet, struct buf *out)
{
    const struct text *base = &sheet->by_session.old;
    size_t done = 0;

    VEC_EACH (const struct hunk *, hunk, &sheet->hunks) {
        for (size_t i = 0; hunk->answer == ANSWER_YES && i < hunk->count; i++) {
            text_copy(base, (struct span){done, hunk->edits[i].old.start}, out);
            text_copy(hunk->source, hunk->edits[i].new, out);
            done = hunk->edits[i].old.end;
        }
    }
    text_copy(base, (struct span){done, base->count}, out);
}

bool sheet_conclude(struct sheet *sheet)
{
    struct blend *blend = sheet->change->blend;
    const struct hunk *first = sheet->hunks.items[0];
    struct buf taken = {0};
    bool accepted = false;

    VEC_EACH (const struct hunk *, hunk, &sheet->hunks)
        accepted |= hunk->answer == ANSWER_YES;
    if (!accepted || !blend)
        return accepted;
    apply_accepted(sheet, &taken);
    buf_clear(&blend->taken);
    blend->taken = taken;
    if (first->kind == HUNK_MODE && first->answer != ANSWER_YES)
        blend->taken_mode = sheet->change->delta->base.mode;
    return true;
}
