/* How `gym merge -p` shows a file and its hunks. */
#include "lib/alloc.h"
#include "lib/quote.h"
#include "review/ui/color_pager.h"
#include "review/ui/interactive/file_hunks.h"
#include "review/ui/status_list.h"

#include <string.h>
#include <sys/param.h>

enum {
    OVERVIEW_WIDTH = 60
};

static void add_lines(char sign, const struct text *text, struct span span, struct buf *out)
{
    for (size_t i = span.start; i < span.end; i++) {
        buf_add_char(out, sign);
        text_copy(text, (struct span){i, i + 1}, out);
        if (out->data[out->length - 1] != '\n')
            buf_add_string(out, "\n\\ No newline at end of file\n");
    }
}

/* The base's lines that a hunk may be shown with: all up to the edits of its neighbours. */
static struct span max_extent(const struct file_hunks *file, size_t index)
{
    const struct hunk *before = index > 0 ? file->hunks.items[index - 1] : NULL;
    const struct hunk *after = vec_at(&file->hunks, index + 1);

    return (struct span){
        .start = before && before->count > 0 ? before->edits[before->count - 1].old.end : 0,
        .end = after ? after->edits[0].old.start : file->by_session.old.count,
    };
}

static struct span with_context(const struct edit *edits, size_t count, struct span max)
{
    size_t start = edits[0].old.start;
    size_t end = edits[count - 1].old.end;

    return (struct span){start - MIN(CONTEXT_LINES, start - max.start),
                         end + MIN(CONTEXT_LINES, max.end - end)};
}

/* Both ranges start at the base's line: where the hunk ends up depends on the other answers. */
static void add_ranges(const struct edit *edits, size_t count, struct span extent, struct buf *out)
{
    size_t old_length = extent.end - extent.start;
    size_t new_length = old_length;

    for (size_t i = 0; i < count; i++)
        new_length += edits[i].new.end - edits[i].new.start - edits[i].old.end + edits[i].old.start;
    buf_printf(out, "@@ -%zu,%zu +%zu,%zu @@\n", extent.start + (old_length > 0), old_length,
               extent.start + (new_length > 0), new_length);
}

void hunk_format(const struct file_hunks *file, size_t index, struct buf *out)
{
    const struct hunk *hunk = file->hunks.items[index];
    const struct text *base = &file->by_session.old;

    for (size_t i = 0; i < hunk->count;) {
        size_t count = edits_together(hunk->edits + i, hunk->count - i);
        struct span rest = with_context(hunk->edits + i, count, max_extent(file, index));
        add_ranges(hunk->edits + i, count, rest, out);
        for (; count > 0; count--) {
            const struct edit *edit = &hunk->edits[i++];
            add_lines(' ', base, (struct span){rest.start, edit->old.start}, out);
            add_lines('-', base, edit->old, out);
            add_lines('+', hunk->source, edit->new, out);
            rest.start = edit->old.end;
        }
        add_lines(' ', base, rest, out);
    }
}

struct span hunk_extent(const struct file_hunks *file, size_t index)
{
    const struct hunk *hunk = file->hunks.items[index];

    return with_context(hunk->edits, hunk->count, max_extent(file, index));
}

void hunk_print_title(const struct file_hunks *file)
{
    const struct change *change = file->change;
    AUTO_FREE char *name = status_list_name(change);
    AUTO_FREE char *title =
        xasprintf("%s %s%s\n", change_kind_name(change->kind), name,
                  change_listed_group(change) == GROUP_SENSITIVE ? "  (sensitive)" : "");

    color_write(COLOR_HEADER, title, strlen(title));
    if (change_listed_conflict(change) && file->by_project.count == 0)
        printf("CONFLICT: %s\n", conflict_reason(change_listed_conflict(change)));
}

bool text_is_all_crlf(const struct text *text)
{
    for (size_t i = 1; i <= text->count; i++) {
        size_t end = text->starts[i];
        if (text->bytes[end - 1] == '\n' && (end < 2 || text->bytes[end - 2] != '\r'))
            return false;
    }
    return true;
}

static bool conflicts_with_project(const struct file_hunks *file, const struct hunk *hunk)
{
    for (size_t i = 0; i < hunk->count; i++) {
        struct span ours = hunk->edits[i].old;
        for (size_t j = 0; j < file->by_project.count; j++) {
            struct span theirs = file->by_project.edits[j].old;
            if (ours.start <= theirs.end && theirs.start <= ours.end)
                return true;
        }
    }
    return false;
}

void hunk_print(const struct file_hunks *file, size_t index)
{
    const struct hunk *hunk = file->hunks.items[index];
    const struct change *change = file->change;
    mode_t old_mode = change_base_mode(change);
    AUTO_FREE char *target = change->target ? quote_name(change->target) : NULL;
    AUTO_BUF struct buf patch = {0};

    if (hunk->kind != HUNK_LINES && old_mode != change->mode) {
        if (old_mode)
            printf("old mode %o\n", old_mode);
        if (change->mode)
            printf("new mode %o\n", change->mode);
    }
    if (!file->is_text && target)
        printf("links to %s\n", target);
    else if (!file->is_text && S_ISREG(change->mode ?: change->touched->base.mode) &&
             change->kind != CHANGE_MODE && !change->touched->data_in_lower)
        puts("Contents not shown: binary, very large, or without a base");

    /* Mixed line endings may be the change, so they show. */
    bool hides_cr = text_is_all_crlf(&file->by_session.old) &&
                    text_is_all_crlf(&file->by_session.new) && text_is_all_crlf(hunk->source);
    hunk_format(file, index, &patch);
    AUTO_TEXT struct text lines = text_of(&patch);
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.bytes + lines.starts[i];
        size_t length = text_size(&lines, (struct span){i, i + 1}) - 1;
        color_write(color_of_line(line), line, length - (hides_cr && line[length - 1] == '\r'));
        putchar('\n');
    }
    if (conflicts_with_project(file, hunk))
        puts("CONFLICT: the project has changed these lines too, or the ones next to them");
}

void hunk_print_overview(const struct file_hunks *file)
{
    static const char signs[] = {[ANSWER_OPEN] = ' ', [ANSWER_YES] = '+', [ANSWER_NO] = '-'};

    VEC_EACH (const struct hunk *, hunk, &file->hunks) {
        printf("%c%2zu: ", signs[hunk->answer], hunk_at + 1);
        if (hunk->kind == HUNK_MODE) {
            puts("mode change");
            continue;
        }
        const struct edit *edit = hunk->edits;
        bool adds = edit->new.start < edit->new.end;
        const struct text *text = adds ? hunk->source : &file->by_session.old;
        const char *line = text->bytes + text->starts[adds ? edit->new.start : edit->old.start];
        printf("line %-5zu %c", edit->old.start + 1, adds ? '+' : '-');
        print_escaped(stdout, line, MIN(strcspn(line, "\r\n"), OVERVIEW_WIDTH));
        putchar('\n');
    }
}
