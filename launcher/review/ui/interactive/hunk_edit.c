#include "review/ui/interactive/hunk_edit.h"

#include "lib/alloc.h"
#include "lib/str.h"
#include "review/ui/interactive/hunk_print.h"

static const char INTRODUCTION[] = "# Edit the hunk to what should be merged.\n";
static const char GUIDE[] =
    "# To keep a '-' line in the file, make its '-' a space.\n"
    "# To leave a '+' line out, delete it. '+' lines may be changed or added.\n"
    "# Lines that start with # are dropped. To give up, delete everything.\n";

bool hunk_edit_is_possible(const struct file_hunks *file, size_t index)
{
    const struct hunk *hunk = file->hunks.items[index];

    return hunk->kind == HUNK_LINES ||
           (file->change->kind == CHANGE_ADDED && file_hunks_is_divisible(file));
}

void hunk_edit_draft(const struct file_hunks *file, size_t index, struct buf *draft)
{
    buf_add_string(draft, INTRODUCTION);
    hunk_format(file, index, draft);
    buf_add_string(draft, GUIDE);
}

/* A draft that is being read into the two texts that it tells of. */
struct reading {
    struct buf old;
    struct buf new;
    char sign;       /* of the last line that counted */
    bool crlf_added; /* by the editor, to every line */
};

static void drop_newline(struct buf *text)
{
    if (text->length > 0 && text->data[text->length - 1] == '\n')
        text->data[--text->length] = '\0';
}

static void add_line(struct buf *text, const char *line, size_t length)
{
    buf_add(text, line, length);
    buf_add_char(text, '\n');
}

/* `length` leaves the newline out. Editors strip the space from a line of context that is empty. */
static int read_line(struct reading *reading, const char *line, size_t length)
{
    if (reading->crlf_added && length > 0 && line[length - 1] == '\r')
        length--;
    if (*line == '#' || *line == '@')
        return 0;
    if (*line == '\\') {
        if (reading->sign != '+')
            drop_newline(&reading->old);
        if (reading->sign != '-')
            drop_newline(&reading->new);
        return 0;
    }
    bool is_bare = length == 0 || (length == 1 && *line == '\r');
    reading->sign = *(is_bare ? " " : line);
    if (reading->sign == ' ' || reading->sign == '-')
        add_line(&reading->old, line + !is_bare, length - !is_bare);
    if (reading->sign == ' ' || reading->sign == '+')
        add_line(&reading->new, line + !is_bare, length - !is_bare);
    return reading->sign && strchr(" +-", reading->sign) ? 0 : -EINVAL;
}

static bool has_crlf(const struct text *text)
{
    return memmem(text->bytes, text->starts[text->count], "\r\n", 2) != NULL;
}

/* gym's own lines end in LF, so they show what an editor has done to all. */
static bool was_saved_with_crlf(const struct file_hunks *file, const char *draft)
{
    const char *end = strchr(draft, '\n');

    return (*draft == '#' || *draft == '@') && end && end[-1] == '\r' &&
           !has_crlf(&file->by_session.old) && !has_crlf(&file->by_session.new);
}

static int read_draft(const struct file_hunks *file, const struct buf *draft,
                      struct reading *reading)
{
    const char *start = draft->data ?: "";
    const char *end = start + draft->length;
    int r = 0;

    start += bom_length(start);
    reading->crlf_added = was_saved_with_crlf(file, start);
    while (r == 0 && start < end) {
        const char *stop = memchr(start, '\n', (size_t)(end - start)) ?: end;
        r = read_line(reading, start, (size_t)(stop - start));
        start = stop + 1;
    }
    return r == 0 && !reading->sign ? -ENODATA : r;
}

static bool stands_at(const struct text *part, const struct text *base, size_t start)
{
    for (size_t i = 0; i < part->count; i++) {
        if (!text_same_line(part, i, base, start + i))
            return false;
    }
    return true;
}

/* Context may have been deleted from the ends, as long as the rest still fits in one place only. */
static int locate(const struct text *old, const struct text *base, struct span extent,
                  struct span *found)
{
    size_t places = 0;

    for (size_t start = extent.start; start + old->count <= extent.end; start++) {
        if (stands_at(old, base, start)) {
            *found = (struct span){start, start + old->count};
            places++;
        }
    }
    return places == 1 ? 0 : -EINVAL;
}

static void adopt(struct hunk *hunk, const struct text *base, struct span old, struct buf *new)
{
    struct rewrite *rewrite = xzalloc(sizeof *rewrite);

    rewrite->bytes = *new;
    *new = (struct buf){0};
    rewrite->text = text_of(&rewrite->bytes);
    struct edit edit =
        edit_trim((struct edit){old, {0, rewrite->text.count}}, base, &rewrite->text);
    rewrite->edit = edit;
    hunk->answer =
        edit.old.start < edit.old.end || edit.new.start < edit.new.end ? ANSWER_YES : ANSWER_NO;
    if (hunk->answer == ANSWER_YES)
        hunk_rewrite(hunk, rewrite);
    else
        rewrite_free(rewrite);
}

static void reading_clear(struct reading *reading)
{
    buf_clear(&reading->old);
    buf_clear(&reading->new);
}

int hunk_edit_take(struct file_hunks *file, size_t index, const struct buf *draft)
{
    AUTO(reading_clear) struct reading reading = {0};
    const struct text *base = &file->by_session.old;
    struct span replaced = {0};
    int r = read_draft(file, draft, &reading);

    if (r < 0)
        return r;
    AUTO_TEXT struct text old = text_of(&reading.old);
    r = locate(&old, base, hunk_extent(file, index), &replaced);
    if (r == 0)
        adopt(file->hunks.items[index], base, replaced, &reading.new);
    return r;
}
