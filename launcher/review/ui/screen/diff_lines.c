#include "review/ui/screen/diff_lines.h"

#include "lib/alloc.h"
#include "lib/quote.h"
#include "lib/units.h"
#include "review/ui/screen/file_parts.h"

#include <ctype.h>
#include <stdarg.h>
#include <sys/param.h>

enum {
    MAX_CHANGED_LINES = 500 * 1000,
    MAX_QUOTED = 200, /* bytes of one line */
    MAX_HUNK_TITLE = 80,
};

/* One comparison, on its way into lines. */
struct diff_section {
    struct diff_lines *out;
    const struct comparison *texts;
    bool has_parts;
    bool old_is_projects;
    bool new_is_projects;
    bool hides_cr;
};

void diff_lines_clear(struct diff_lines *lines)
{
    vec_free_items(&lines->items);
    vec_free_items(&lines->texts);
    *lines = (struct diff_lines){0};
}

bool line_is_changed(const struct diff_line *line)
{
    return line->kind == LINE_REMOVED || line->kind == LINE_ADDED;
}

struct diff_line *diff_lines_say(struct diff_lines *lines, enum line_kind kind, const char *format,
                                 ...)
{
    struct diff_line *last = NULL;
    char *text = NULL;
    va_list arguments;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    vec_push(&lines->texts, allocated(length < 0 ? NULL : text));
    do {
        const char *line = strsep(&text, "\n");
        last = NEW(struct diff_line, kind, line, .length = strlen(line));
        vec_push(&lines->items, last);
    } while (text && *text);
    return last;
}

static void add_lines(const struct diff_section *section, enum line_kind kind, struct span span,
                      const struct edit *edit)
{
    const struct comparison *texts = section->texts;
    bool is_old = kind == LINE_REMOVED;
    const struct text *text = is_old ? &texts->old : &texts->new;

    for (size_t i = span.start; i < span.end; i++) {
        struct diff_line *line =
            NEW(struct diff_line, kind, text->bytes + text->starts[i],
                text_size(text, (struct span){i, i + 1}), i + 1, .texts = texts, .edit = edit,
                .is_projects = is_old ? section->old_is_projects : section->new_is_projects);
        bool is_ended = line->bytes[line->length - 1] == '\n';
        line->length -= is_ended ? 1 + section->hides_cr : 0;
        if (edit && section->has_parts)
            line->part = is_old ? part_of_old_line(i) : part_of_new_line(texts, i);
        vec_push(&section->out->items, line);
        if (edit && !is_ended)
            diff_lines_say(section->out, LINE_NOTE, "\\ No newline at end of file");
    }
}

/* As in git: the nearest line above that starts with a word, which is often a function's head. */
static void add_hunk_line(const struct diff_section *section, size_t first, size_t *searched,
                          struct span *title)
{
    const struct text *text = &section->texts->new;

    for (; *searched < first; ++*searched) {
        const char *line = text->bytes + text->starts[*searched];
        size_t length = MIN(strcspn(line, "\r\n"), MAX_HUNK_TITLE);
        if (isalpha((unsigned char)*line) || *line == '_')
            *title = (struct span){text->starts[*searched], text->starts[*searched] + length};
    }
    const char *start = text->bytes + title->start;
    diff_lines_say(section->out, LINE_HUNK, "%.*s",
                   (int)utf8_prefix(start, title->end - title->start), start);
}

static void add_section(struct diff_section section)
{
    const struct comparison *texts = section.texts;
    struct span title = {0};
    size_t searched = 0;
    size_t changed = 0;

    for (const struct edit *edit = texts->edits; edit < texts->edits + texts->count; edit++)
        changed += edit->old.end - edit->old.start + edit->new.end - edit->new.start;
    if (changed > MAX_CHANGED_LINES) {
        diff_lines_say(section.out, LINE_WARNING,
                       "%zu changed lines are too many to show here; `gym diff` prints them.",
                       changed);
        return;
    }
    section.hides_cr = text_is_all_crlf(&texts->old) && text_is_all_crlf(&texts->new);
    for (size_t i = 0; i < texts->count;) {
        size_t count = edits_together(texts->edits + i, texts->count - i);
        size_t done = texts->edits[i].new.start - MIN(CONTEXT_LINES, texts->edits[i].new.start);
        add_hunk_line(&section, done, &searched, &title);
        for (; count > 0; count--) {
            const struct edit *edit = &texts->edits[i++];
            add_lines(&section, LINE_CONTEXT, (struct span){done, edit->new.start}, NULL);
            add_lines(&section, LINE_REMOVED, edit->old, edit);
            add_lines(&section, LINE_ADDED, edit->new, edit);
            done = edit->new.end;
        }
        add_lines(&section, LINE_CONTEXT,
                  (struct span){done, MIN(done + CONTEXT_LINES, texts->new.count)}, NULL);
    }
}

static void add_conflicts(struct diff_lines *lines, const struct file_sides *sides)
{
    size_t count = sides->conflicts.count;

    diff_lines_say(lines, LINE_HEADING, "%zu conflict%s: < is the project's, > the session's",
                   count, plural(count));
    add_section((struct diff_section){lines, &sides->conflicts, .has_parts = true,
                                      .old_is_projects = true});
    if (sides->agreed.count > 0)
        diff_lines_say(lines, LINE_HEADING, "The session's other edits, which merge cleanly");
    add_section((struct diff_section){lines, .texts = &sides->agreed});
}

static void add_own_lines(struct diff_lines *lines, const struct file_sides *sides,
                          bool ignores_space)
{
    bool hides_space = ignores_space && sides->has_without_space;
    const struct comparison *texts = hides_space ? &sides->without_space : sides->by_session;

    if (sides->by_project.count > 0) {
        diff_lines_say(lines, LINE_HEADING, "In the project");
        add_section((struct diff_section){lines, &sides->by_project, .new_is_projects = true});
        diff_lines_say(lines, LINE_HEADING, "In the session");
    }
    if (!texts)
        return;
    size_t first = lines->items.count;
    add_section((struct diff_section){lines, texts, .has_parts = texts == sides->divisible});
    if (texts->count == 0 && sides->by_session->count > 0)
        diff_lines_say(lines, LINE_NOTE, "Only white space differs; w shows it.");
    for (size_t i = first; i < lines->items.count; i++) {
        lines->added += lines->items.items[i]->kind == LINE_ADDED;
        lines->removed += lines->items.items[i]->kind == LINE_REMOVED;
    }
}

void diff_lines_of_file(struct diff_lines *lines, const struct listed_file *file,
                        const struct file_sides *sides, bool ignores_space)
{
    diff_lines_describe(lines, file, sides);
    if (sides->settles_by_line)
        add_conflicts(lines, sides);
    else
        add_own_lines(lines, sides, ignores_space);
}

void line_quote(const struct diff_line *line, struct buf *out)
{
    static const char signs[] = {[LINE_CONTEXT] = ' ', [LINE_REMOVED] = '-', [LINE_ADDED] = '+'};

    if (line->number > 0)
        buf_printf(out, "%c%.*s\n", signs[line->kind],
                   (int)utf8_prefix(line->bytes, MIN(line->length, MAX_QUOTED)), line->bytes);
}

static const char *last_line_of(const char *quote)
{
    const char *newline = *quote ? memrchr(quote, '\n', strlen(quote) - 1) : NULL;

    return newline ? newline + 1 : quote;
}

/* Returns the index at which it goes: behind the nearest line that still has the quoted text. */
static size_t place_comment(const struct diff_lines *lines, const struct comment *comment)
{
    const char *wanted = last_line_of(comment->quote);
    AUTO_BUF struct buf quote = {0};
    size_t nearest = SIZE_MAX;
    size_t place = 0;

    VEC_EACH (const struct diff_line *, line, &lines->items) {
        size_t distance = MAX(line->number, comment->line) - MIN(line->number, comment->line);
        quote.length = 0;
        if (distance < nearest)
            line_quote(line, &quote);
        if (quote.length > 0 && strcmp(quote.data, wanted) == 0) {
            nearest = distance;
            place = line_at + 1;
        }
    }
    while (place < lines->items.count && lines->items.items[place]->kind == LINE_COMMENT)
        place++;
    return place;
}

void diff_lines_add_comments(struct diff_lines *lines, const char *path,
                             const struct comment_vec *comments)
{
    VEC_EACH (const struct comment *, comment, comments) {
        if (strcmp(comment->path, path) != 0)
            continue;
        size_t place = place_comment(lines, comment);
        vec_insert(&lines->items, place,
                   NEW(struct diff_line, LINE_COMMENT, comment->text, strlen(comment->text),
                       .comment = comment));
    }
}
