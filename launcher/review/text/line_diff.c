#include "review/text/line_diff.h"

#include "git/git_cmd.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/str.h"
#include "lib/tmpdir.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/stat.h>

static const char FILE_START[] = "diff --git a/a/";

static size_t next_line(const struct buf *bytes, size_t at)
{
    const char *newline = memchr(bytes->data + at, '\n', bytes->length - at);

    return newline ? (size_t)(newline - bytes->data) + 1 : bytes->length;
}

struct text text_of(const struct buf *bytes)
{
    struct text text = {.bytes = bytes->data ?: ""};

    for (size_t at = 0; bytes->data && at < bytes->length; at = next_line(bytes, at))
        text.count++;
    text.starts = xzalloc((text.count + 1) * sizeof *text.starts);
    for (size_t i = 0; i < text.count; i++)
        text.starts[i + 1] = next_line(bytes, text.starts[i]);
    return text;
}

size_t text_size(const struct text *text, struct span span)
{
    return text->starts[span.end] - text->starts[span.start];
}

void text_copy(const struct text *text, struct span span, struct buf *out)
{
    buf_add(out, text->bytes + text->starts[span.start], text_size(text, span));
}

static bool same_spans(const struct text *a, struct span in_a, const struct text *b,
                       struct span in_b)
{
    size_t size = text_size(a, in_a);

    return size == text_size(b, in_b) &&
           memcmp(a->bytes + a->starts[in_a.start], b->bytes + b->starts[in_b.start], size) == 0;
}

bool text_same_line(const struct text *a, size_t in_a, const struct text *b, size_t in_b)
{
    return same_spans(a, (struct span){in_a, in_a + 1}, b, (struct span){in_b, in_b + 1});
}

void text_clear(struct text *text)
{
    free(TAKE_PTR(text->starts));
}

static bool has_both_runs(const struct edit *edit)
{
    return edit->old.start < edit->old.end && edit->new.start < edit->new.end;
}

struct edit edit_trim(struct edit edit, const struct text *old, const struct text *new)
{
    while (has_both_runs(&edit) && text_same_line(old, edit.old.start, new, edit.new.start)) {
        edit.old.start++;
        edit.new.start++;
    }
    while (has_both_runs(&edit) && text_same_line(old, edit.old.end - 1, new, edit.new.end - 1)) {
        edit.old.end--;
        edit.new.end--;
    }
    return edit;
}

struct comparison comparison_of(const struct buf *old, const struct buf *new)
{
    return (struct comparison){.old = text_of(old), .new = text_of(new)};
}

void comparison_clear(struct comparison *comparison)
{
    text_clear(&comparison->old);
    text_clear(&comparison->new);
    free(TAKE_PTR(comparison->edits));
}

static struct span whole(const struct text *text)
{
    return (struct span){0, text->count};
}

static int write_text(const struct tmpdir *tmp, char side, size_t index, const struct text *text)
{
    AUTO_FREE char *name = xasprintf("%c/%zu", side, index);
    AUTO_CLOSE int fd = open_beneath(tmp->fd, name, O_WRONLY | O_CREAT | O_EXCL, 0600);

    return fd < 0 ? fd : write_all(fd, text->bytes, text_size(text, whole(text)));
}

/* Writes the texts of comparison N to a/N and b/N. */
static int write_texts(const struct tmpdir *tmp, const struct comparison_vec *comparisons)
{
    if (mkdirat(tmp->fd, "a", 0700) < 0 || mkdirat(tmp->fd, "b", 0700) < 0)
        return negative_errno();
    VEC_EACH (const struct comparison *, each, comparisons) {
        if (signals_waiting())
            return -EINTR;
        int r =
            write_text(tmp, 'a', each_at, &each->old) ?: write_text(tmp, 'b', each_at, &each->new);
        if (r < 0)
            return r;
    }
    return 0;
}

/* Without a line of context, git would cut off the common tail first, and place edits otherwise. */
static int run_git_diff(const struct comparison_vec *comparisons, enum edit_style style,
                        struct buf *diff)
{
    static const char *const options[] = {
        [EDITS_AS_IN_MERGE] = "--no-indent-heuristic",
        [EDITS_AS_IN_DIFF] = "--indent-heuristic",
        [EDITS_IGNORING_SPACE] = "--ignore-all-space",
    };
    const char *args[] = {
        "diff", "--no-index", "--no-renames", "--text", "-U1", options[style], "a", "b", NULL};
    AUTO_TMPDIR struct tmpdir tmp = {0};
    int r = tmpdir_open(&tmp);

    if (r < 0)
        return r;
    r = write_texts(&tmp, comparisons);
    if (r < 0)
        return fail_errno(r, "cannot write to %s", tmp.dir);
    r = git_capture(&(struct git_cmd){.dir = tmp.dir, .args = args, .pristine = true}, diff);
    if (r < 0)
        return fail_errno(r, "comparing lines needs the git program, which did not run");
    return r > 1 ? fail(-EIO, "git diff failed with status %d", r) : 0;
}

/* Returns the first line of a range such as "12,3". An empty range names the line before it. */
static size_t range_start(const char *range)
{
    char *rest = NULL;
    size_t number = strtoull(range, &rest, 10);

    return starts_with(rest, ",0 ") ? number : number - 1;
}

/* Appends the edit under way, unless it is empty, and starts the next one at its end. */
static void finish_edit(struct edit *edit, struct buf *edits)
{
    if (edit->old.start < edit->old.end || edit->new.start < edit->new.end)
        buf_add(edits, edit, sizeof *edit);
    edit->old.start = edit->old.end;
    edit->new.start = edit->new.end;
}

static void read_line(const char *line, struct edit *edit, struct buf *edits)
{
    if (*line == '@' || *line == ' ')
        finish_edit(edit, edits);
    if (*line == '@') {
        edit->old.start = edit->old.end = range_start(line + strlen("@@ -"));
        edit->new.start = edit->new.end = range_start(strchrnul(line, '+'));
    } else if (*line == ' ') {
        edit->old.start = ++edit->old.end;
        edit->new.start = ++edit->new.end;
    } else {
        edit->old.end += *line == '-';
        edit->new.end += *line == '+';
    }
}

/* Reads the hunks that follow a file's first line, and returns where the next file starts. */
static size_t read_edits(const struct buf *diff, size_t at, struct comparison *comparison)
{
    AUTO_BUF struct buf edits = {0};
    struct edit edit = {0};

    do
        at = next_line(diff, at);
    while (at < diff->length && diff->data[at] != '@' && diff->data[at] != *FILE_START);
    for (; at < diff->length && diff->data[at] != *FILE_START; at = next_line(diff, at))
        read_line(diff->data + at, &edit, &edits);
    finish_edit(&edit, &edits);
    comparison->count = edits.length / sizeof edit;
    comparison->edits = (void *)buf_take(&edits);
    return at;
}

static bool same_but_for_space(const struct text *a, struct span in_a, const struct text *b,
                               struct span in_b)
{
    size_t at_a = a->starts[in_a.start];
    size_t at_b = b->starts[in_b.start];

    for (;; at_a++, at_b++) {
        while (at_a < a->starts[in_a.end] && isspace((unsigned char)a->bytes[at_a]))
            at_a++;
        while (at_b < b->starts[in_b.end] && isspace((unsigned char)b->bytes[at_b]))
            at_b++;
        if (at_a >= a->starts[in_a.end] || at_b >= b->starts[in_b.end])
            return at_a == a->starts[in_a.end] && at_b == b->starts[in_b.end];
        if (a->bytes[at_a] != b->bytes[at_b])
            return false;
    }
}

/* Whether all that lies outside the edits is the same in both texts, so that none was missed. */
static bool edits_are_complete(const struct comparison *comparison, enum edit_style style)
{
    __typeof__(same_spans) *same = style == EDITS_IGNORING_SPACE ? same_but_for_space : same_spans;
    const struct text *old = &comparison->old;
    const struct text *new = &comparison->new;
    struct edit kept = {0};

    for (size_t i = 0; i < comparison->count; i++) {
        const struct edit *edit = &comparison->edits[i];
        kept.old.end = edit->old.start;
        kept.new.end = edit->new.start;
        if (edit->old.end > old->count || edit->new.end > new->count ||
            !same(old, kept.old, new, kept.new))
            return false;
        kept.old.start = edit->old.end;
        kept.new.start = edit->new.end;
    }
    kept.old.end = old->count;
    kept.new.end = new->count;
    return same(old, kept.old, new, kept.new);
}

static int read_diff(const struct buf *diff, const struct comparison_vec *comparisons,
                     enum edit_style style)
{
    for (size_t at = 0; at < diff->length && starts_with(diff->data + at, FILE_START);) {
        struct comparison *comparison =
            vec_at(comparisons, strtoull(diff->data + at + strlen(FILE_START), NULL, 10));
        at = comparison ? read_edits(diff, at, comparison) : diff->length;
    }
    VEC_EACH (const struct comparison *, comparison, comparisons) {
        if (!edits_are_complete(comparison, style))
            return fail(-EIO, "git diff gave an incomplete answer");
    }
    return 0;
}

int comparisons_run(const struct comparison_vec *comparisons, enum edit_style style)
{
    AUTO_VEC struct comparison_vec differing = {0};
    AUTO_BUF struct buf diff = {0};

    VEC_EACH (struct comparison *, comparison, comparisons) {
        if (!same_spans(&comparison->old, whole(&comparison->old), &comparison->new,
                        whole(&comparison->new)))
            vec_push(&differing, comparison);
    }
    int r = differing.count > 0 ? run_git_diff(&differing, style, &diff) : 0;
    return r < 0 ? r : read_diff(&diff, &differing, style);
}

static size_t length_of(struct span span)
{
    return span.end - span.start;
}

static bool holds_run(const struct text *text, struct span within, const struct text *other,
                      struct span run)
{
    for (size_t at = within.start; at + length_of(run) <= within.end; at++) {
        size_t same = 0;
        while (same < length_of(run) && text_same_line(text, at + same, other, run.start + same))
            same++;
        if (same == length_of(run))
            return true;
    }
    return false;
}

/* Whether `later` does what `back` does. It may do more, if neighboring lines were changed too. */
static bool undoes(const struct comparison *to_later, const struct edit *later,
                   const struct comparison *to_earlier, const struct edit *back)
{
    if (later->old.start > back->old.start || later->old.end < back->old.end)
        return false;
    if (length_of(back->new) == 0)
        return length_of(later->new) <= length_of(later->old) - length_of(back->old);
    return holds_run(&to_later->new, later->new, &to_earlier->new, back->new);
}

/*
 * Whether `later` changes what `back` would undo, given that they touch. An edit that only removed
 * lines is changed by putting others there.
 */
static bool alters(const struct edit *later, const struct edit *back)
{
    if (length_of(back->old) == 0)
        return length_of(later->new) > length_of(later->old);
    return length_of(later->old) > 0 && later->old.start < back->old.end &&
           back->old.start < later->old.end;
}

struct line_survival line_survival_trace(const struct comparison *to_earlier,
                                         const struct comparison *to_later)
{
    struct line_survival survival = {0};
    size_t first = 0;

    for (size_t i = 0; i < to_earlier->count; i++) {
        const struct edit *back = &to_earlier->edits[i];
        size_t *count = &survival.kept;
        while (first < to_later->count && to_later->edits[first].old.end < back->old.start)
            first++;
        for (size_t j = first; j < to_later->count && count == &survival.kept; j++) {
            const struct edit *later = &to_later->edits[j];
            if (later->old.start > back->old.end)
                break;
            if (undoes(to_later, later, to_earlier, back))
                count = &survival.undone;
            else if (alters(later, back))
                count = &survival.changed;
        }
        ++*count;
    }
    return survival;
}

size_t comparison_lost_lines(const struct comparison *comparison)
{
    size_t lost = 0;

    for (size_t i = 0; i < comparison->count; i++)
        lost += length_of(comparison->edits[i].old);
    return lost;
}
