/* Drawing the diff pane. */
#include "lib/alloc.h"
#include "review/ui/screen/file_parts.h"
#include "review/ui/screen/screen_state.h"
#include "review/ui/status_list.h"

#include <sys/param.h>

enum {
    MAX_WORD_DIFF = 256 << 10 /* bytes of one edit */
};

/* What the rows of one drawing share. */
struct drawing {
    const struct screen *screen;
    const struct diff_pane *pane;
    struct span target;
    const struct edit *edit; /* that `words` and `is_new` are about */
    struct word_diff words;
    bool is_new;
};

static void drawing_clear(struct drawing *drawing)
{
    word_diff_clear(&drawing->words);
}

static bool is_conflict(const struct drawing *drawing, const struct diff_line *line)
{
    return line->edit && line->texts == &drawing->pane->sides.conflicts;
}

/* Where most of the text differs, marks would only be noise. */
static void look_at_edit(struct drawing *drawing, const struct diff_line *line)
{
    const struct comparison *texts = line->texts;
    size_t old_size = text_size(&texts->old, line->edit->old);
    size_t new_size = text_size(&texts->new, line->edit->new);
    size_t removed = 0;

    word_diff_clear(&drawing->words);
    drawing->words = (struct word_diff){0};
    drawing->edit = line->edit;
    drawing->is_new = line_is_new(drawing->screen, line);
    if (old_size == 0 || new_size == 0 || old_size + new_size > MAX_WORD_DIFF)
        return;
    drawing->words = word_diff_of(&texts->old, &texts->new, *line->edit);
    for (size_t i = 0; i < drawing->words.count; i++)
        removed += drawing->words.edits[i].old.end - drawing->words.edits[i].old.start;
    if ((old_size - removed) * 4 < MIN(old_size, new_size))
        drawing->words.count = 0;
}

static bool is_changed_word(const struct drawing *drawing, const struct diff_line *line, size_t at)
{
    bool is_old = line->kind == LINE_REMOVED;
    size_t offset =
        at + (size_t)(line->bytes - (is_old ? line->texts->old : line->texts->new).bytes);

    for (size_t i = 0; i < drawing->words.count; i++) {
        struct span span = is_old ? drawing->words.edits[i].old : drawing->words.edits[i].new;
        if (offset < span.end)
            return offset >= span.start;
    }
    return false;
}

/* In a conflict, the mark tells whether the line will be in the merged file. */
static enum choice mark_of(const struct drawing *drawing, const struct diff_line *line)
{
    const struct listed_file *file = drawing->pane->subject.file;

    if (!line->part)
        return line->edit && !line->is_projects && file->choice != CHOICE_PARTS ? file->choice
                                                                                : CHOICE_OPEN;
    enum choice choice = part_choice(file, line->part);
    if (!line->is_projects || !choice)
        return choice;
    return choice == CHOICE_TAKE ? CHOICE_DROP : CHOICE_TAKE;
}

static enum style style_of(const struct diff_line *line, bool is_word)
{
    static const enum style styles[] = {
        [LINE_WARNING] = STYLE_WARNING, [LINE_ALERT] = STYLE_ALERT,     [LINE_HEADING] = STYLE_BOLD,
        [LINE_HUNK] = STYLE_ACCENT,     [LINE_REMOVED] = STYLE_REMOVED, [LINE_ADDED] = STYLE_ADDED,
        [LINE_COMMENT] = STYLE_COMMENT,
    };

    if (line->edit && line->is_projects)
        return is_word ? STYLE_PROJECT_WORD : STYLE_PROJECT;
    if (is_word)
        return line->kind == LINE_ADDED ? STYLE_ADDED_WORD : STYLE_REMOVED_WORD;
    return styles[line->kind];
}

static const char *sign_of(const struct drawing *drawing, const struct diff_line *line)
{
    if (line->kind == LINE_COMMENT)
        return symbol(SYMBOL_COMMENT);
    if (!line->edit)
        return " ";
    if (is_conflict(drawing, line))
        return line->is_projects ? "<" : ">";
    return line->kind == LINE_ADDED ? "+" : "-";
}

static void draw_gutter(const struct drawing *drawing, struct pen *pen, size_t index)
{
    const struct diff_pane *pane = drawing->pane;
    const struct diff_row *row = &pane->rows[index];
    const struct diff_line *line = pane->lines.items.items[row->line];
    bool has_focus = drawing->screen->focus == PANE_DIFF;
    bool is_target = row->line >= drawing->target.start && row->line < drawing->target.end;
    bool is_first = row->bytes.start == 0;

    paint(pen, pane->is_selecting ? STYLE_WARNING : STYLE_ACCENT,
          has_focus && is_target ? symbol(SYMBOL_TARGET) : " ");
    if (!pane->subject.file)
        return;
    pen->override = has_focus && index == pane->scroller.cursor ? STYLE_CURSOR : STYLE_PLAIN;
    if (line->number > 0 && is_first)
        paint_format(pen, STYLE_FAINT, "%*zu", pane->digits, line->number);
    else if (line->kind == LINE_HUNK && is_first)
        paint_format(pen, STYLE_ACCENT, "%*s", pane->digits, "@@");
    else
        paint_format(pen, STYLE_FAINT, "%*s%s", pane->digits - 1, "",
                     line->number > 0 ? symbol(SYMBOL_WRAP) : " ");
    paint(pen, STYLE_ACCENT, line->edit && drawing->is_new ? symbol(SYMBOL_UNREAD) : " ");
    pen->override = STYLE_PLAIN;
    paint_choice(pen, mark_of(drawing, line));
    paint(pen, STYLE_PLAIN, " ");
    paint_format(pen, style_of(line, false), "%s ", is_first ? sign_of(drawing, line) : " ");
}

static void draw_row(struct drawing *drawing, struct pen pen, size_t index)
{
    const struct diff_row *row = &drawing->pane->rows[index];
    const struct diff_line *line = drawing->pane->lines.items.items[row->line];
    const char *query = drawing->screen->query;
    size_t reach = query ? strlen(query) : 0;
    size_t end = MIN(line->length, row->bytes.end + reach);
    size_t match = row->bytes.start - MIN(row->bytes.start, reach);

    if (line->edit && line->edit != drawing->edit)
        look_at_edit(drawing, line);
    draw_gutter(drawing, &pen, index);
    bool is_dropped = mark_of(drawing, line) == CHOICE_DROP;
    int left = pen.x;
    match = search_find(query, line->bytes, end, match);
    for (size_t at = row->bytes.start; at < row->bytes.end;) {
        struct glyph glyph = glyph_at(line->bytes + at, line->length - at, pen.x - left);
        enum style style = style_of(line, line->edit && is_changed_word(drawing, line, at));
        while (match < end && match + reach <= at)
            match = search_find(query, line->bytes, end, match + 1);
        paint_glyph(&pen, at >= match ? STYLE_MATCH : is_dropped ? STYLE_FAINT : style, &glyph);
        at += glyph.length;
    }
    if (line->kind == LINE_COMMENT)
        paint_rest(&pen, STYLE_COMMENT);
    if ((line->kind != LINE_HEADING && line->kind != LINE_HUNK) || row->bytes.end < line->length)
        return;
    pen.x += line->length > 0;
    while (pen.x < pen.end - 1)
        paint(&pen, STYLE_FAINT, symbol(SYMBOL_RULE));
}

static void draw_title(const struct screen *screen)
{
    const struct diff_pane *pane = &screen->diff;
    struct pen pen = pane_begin(screen, PANE_DIFF);
    struct pen foot = pen_in_edge(screen->frames[PANE_DIFF], true);
    AUTO_FREE char *added = xasprintf(" +%zu ", pane->lines.added);
    AUTO_FREE char *removed = xasprintf("-%zu ", pane->lines.removed);

    if (screen->ignores_space)
        paint_at_end(&foot, STYLE_WARNING, " white space is ignored ");
    if (!pane->subject.file) {
        paint(&pen, screen->focus == PANE_DIFF ? STYLE_FOCUS : STYLE_PLAIN, " Summary ");
        return;
    }
    if (pane->lines.added + pane->lines.removed > 0) {
        paint_at_end(&pen, STYLE_REMOVED, removed);
        paint_at_end(&pen, STYLE_ADDED, added);
    }
    AUTO_FREE char *name = status_list_name(pane->subject.file->change);
    paint_format(&pen, STYLE_FAINT, " %s ", change_kind_name(pane->subject.file->change->kind));
    pen.end--;
    paint_path(&pen, screen->focus == PANE_DIFF ? STYLE_FOCUS : STYLE_BOLD, name);
    pen.end++;
    paint(&pen, STYLE_PLAIN, " ");
}

void diff_pane_draw(struct screen *screen)
{
    struct diff_pane *pane = &screen->diff;
    struct area inside = area_inside(screen->frames[PANE_DIFF]);
    AUTO(drawing_clear) struct drawing drawing = {screen, pane, .target = diff_pane_target(pane)};

    draw_title(screen);
    scroller_place(&pane->scroller, screen->frames[PANE_DIFF], pane_style(screen, PANE_DIFF));
    for (int y = 0; y < inside.height && pane->scroller.top + y < pane->scroller.count; y++)
        draw_row(&drawing, pen_in(inside, y), pane->scroller.top + y);
}
