/* What the diff pane holds: the lines of one change, wrapped into rows, and a place in them. */
#include "review/ui/screen/screen_state.h"

#include <sys/param.h>

enum {
    MIN_DIGITS = 3,
    MIN_WIDTH = 24,
};

void diff_pane_unload(struct screen *screen, bool keeps_place)
{
    struct diff_pane *pane = &screen->diff;

    diff_lines_clear(&pane->lines);
    file_sides_clear(&pane->sides);
    free(pane->rows);
    *pane = (struct diff_pane){.scroller = keeps_place ? pane->scroller : (struct scroller){0},
                               .anchor = pane->anchor};
}

static void load_file(struct screen *screen, struct listed_file *file)
{
    struct diff_pane *pane = &screen->diff;
    struct log_capture capture;

    log_capture_begin(&capture);
    int r = file_sides_load(&shown_list(screen)->review, file, &pane->sides);
    if (r >= 0 && screen->ignores_space)
        file_sides_ignore_space(&pane->sides);
    if (r >= 0)
        renew_read_mark(screen);
    AUTO_FREE char *logged = log_capture_end(&capture);
    if (*logged)
        diff_lines_say(&pane->lines, LINE_ALERT, "%s", logged);
    if (r < 0)
        return;
    if (r > 0)
        screen_say(screen, "This file has changed again, so it is no longer chosen.");
    diff_lines_of_file(&pane->lines, file, &pane->sides, screen->ignores_space);
    if (!screen->past)
        diff_lines_add_comments(&pane->lines, file->change->path, &screen->comments);
}

/* The cursor's bar, the number, the marks for new lines and for the choice, and the sign. */
int diff_pane_gutter(const struct diff_pane *pane)
{
    return pane->subject.file ? pane->digits + 6 : 1;
}

static int count_digits(const struct diff_lines *lines)
{
    size_t highest = 0;

    VEC_EACH (const struct diff_line *, line, &lines->items)
        highest = MAX(highest, line->number);
    return MAX(MIN_DIGITS, snprintf(NULL, 0, "%zu", highest));
}

/* No line of a file is cut off, since code could hide there. */
static void wrap(struct diff_pane *pane, int width)
{
    struct diff_row place = pane->rows ? pane->rows[pane->scroller.cursor] : (struct diff_row){0};
    bool had_rows = pane->rows != NULL;
    struct buf rows = {0};

    pane->width = width;
    pane->digits = count_digits(&pane->lines);
    width -= diff_pane_gutter(pane);
    VEC_EACH (const struct diff_line *, line, &pane->lines.items) {
        struct diff_row row = {.line = line_at};
        do {
            row.bytes.start = row.bytes.end;
            row.bytes.end +=
                text_fit_words(line->bytes + row.bytes.end, line->length - row.bytes.end, width);
            buf_add(&rows, &row, sizeof row);
        } while (row.bytes.end < line->length && line->kind != LINE_HUNK);
    }
    free(pane->rows);
    pane->scroller.count = rows.length / sizeof *pane->rows;
    pane->rows = (void *)buf_take(&rows);
    scroller_move(&pane->scroller, 0);
    if (had_rows)
        diff_pane_go_to(pane, place.line, place.bytes.start);
}

void diff_pane_load(struct screen *screen)
{
    history_pane_load(screen);

    struct diff_pane *pane = &screen->diff;
    struct files_row row = files_pane_current(screen);
    int width = MAX(MIN_WIDTH, screen->frames[PANE_DIFF].width ?: COLS) - 2;

    if (pane->is_loaded && (pane->subject.file != row.file || pane->subject.group != row.group))
        diff_pane_unload(screen, false);
    if (!pane->is_loaded) {
        pane->is_loaded = true;
        pane->subject = row;
        if (row.file)
            load_file(screen, row.file);
        else
            diff_lines_of_group(&pane->lines, &shown_list(screen)->review, row.group);
        if (pane->lines.items.count == 0)
            diff_lines_say(&pane->lines, LINE_NOTE, "There is nothing more to show.");
    }
    if (pane->width != width)
        wrap(pane, width);
}

size_t diff_pane_cursor(const struct diff_pane *pane)
{
    return pane->rows[pane->scroller.cursor].line;
}

void diff_pane_go_to(struct diff_pane *pane, size_t line, size_t offset)
{
    for (size_t i = 0; i < pane->scroller.count && pane->rows[i].line <= line; i++) {
        if (pane->rows[i].line < line || pane->rows[i].bytes.start <= offset)
            pane->scroller.cursor = i;
    }
}

/* A comment or a note in the middle of an edit does not end it. */
static bool is_beyond(const struct diff_line *line, const struct edit *edit)
{
    return line->kind == LINE_HUNK || line->kind == LINE_HEADING ||
           (edit && line->number > 0 && line->edit != edit);
}

struct span diff_pane_target(const struct diff_pane *pane)
{
    const struct diff_line_vec *lines = &pane->lines.items;
    size_t cursor = diff_pane_cursor(pane);
    const struct diff_line *line = lines->items[cursor];
    struct span span = {cursor, cursor + 1};

    if (pane->is_selecting)
        return (struct span){MIN(cursor, pane->anchor),
                             MIN(MAX(cursor, pane->anchor) + 1, lines->count)};
    if (line->number == 0 && line->kind != LINE_HUNK)
        return span;
    while (line->kind != LINE_HUNK && span.start > 0 &&
           !is_beyond(lines->items[span.start - 1], line->edit))
        span.start--;
    while (span.end < lines->count && !is_beyond(lines->items[span.end], line->edit))
        span.end++;
    return span;
}
