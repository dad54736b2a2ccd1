/* Boxes over the screen that show text, and wait for an answer. */
#include "lib/alloc.h"
#include "review/ui/screen/screen_state.h"

#include <sys/param.h>

enum {
    MAX_WIDTH = 96
};

struct dialog {
    const char *title;
    const char *hint;
    const char *text;           /* wrapped to the width; or NULL */
    const struct strvec *items; /* one a row, with a cursor; or NULL */
    struct scroller scroller;
    int height;
};

static void wrap_text(const char *text, int width, struct strvec *rows)
{
    while (*text) {
        size_t length = text_fit_words(text, strcspn(text, "\n"), width);
        vec_push(rows, xstrndup(text, length));
        text += length + (text[length] == '\n');
    }
}

/* A row that starts with a word and ends in a colon heads those below it. */
static enum style style_of_row(const char *row)
{
    return *row && *row != ' ' && row[strlen(row) - 1] == ':' ? STYLE_BOLD : STYLE_PLAIN;
}

static void draw(struct screen *screen, struct dialog *dialog)
{
    AUTO_OWNED struct strvec wrapped = {0};
    const struct strvec *rows = dialog->items ?: &wrapped;
    struct scroller *scroller = &dialog->scroller;
    int width = MAX(text_width(dialog->title), text_width(dialog->hint)) + 4;

    if (dialog->text)
        wrap_text(dialog->text, MIN(COLS - 2, MAX_WIDTH) - 4, &wrapped);
    VEC_EACH (const char *, row, rows)
        width = MAX(width, text_width(row));
    width = MIN(width + 4, MIN(COLS, MAX_WIDTH));
    dialog->height = (int)MIN(rows->count, (size_t)MAX(1, LINES - 4));
    const struct area frame = {(LINES - dialog->height - 2) / 2, (COLS - width) / 2,
                               dialog->height + 2, width};
    struct pen title = pen_in_edge(frame, false);
    struct pen hint = pen_in_edge(frame, true);

    screen_draw(screen);
    frame_draw(frame, STYLE_ACCENT);
    paint_format(&title, STYLE_BOLD, " %s ", dialog->title);
    paint_at_end(&hint, STYLE_ACCENT, dialog->hint);
    scroller->count = rows->count;
    if (dialog->text)
        scroller->cursor = scroller->top + (size_t)dialog->height / 2;
    scroller_place(scroller, frame, STYLE_ACCENT);
    for (int y = 0; y < dialog->height; y++) {
        const char *row = rows->items[scroller->top + y];
        struct pen pen = pen_in(area_inside(frame), y);
        if (dialog->items && scroller->top + y == scroller->cursor)
            pen.override = STYLE_CURSOR;
        paint(&pen, STYLE_PLAIN, " ");
        paint(&pen, style_of_row(row), row);
        paint_rest(&pen, STYLE_PLAIN);
    }
    terminal_show();
}

static long rows_to_move(int key, int height)
{
    if (key == 'j' || key == SPECIAL(KEY_DOWN))
        return 1;
    if (key == 'k' || key == SPECIAL(KEY_UP))
        return -1;
    if (key == SPECIAL(KEY_NPAGE) || key == CONTROL('d'))
        return height;
    return key == SPECIAL(KEY_PPAGE) || key == CONTROL('u') ? -height : 0;
}

/* Returns the first key that does not scroll. */
static int run(struct screen *screen, struct dialog *dialog)
{
    for (;;) {
        draw(screen, dialog);
        int key = terminal_key(-1);
        long rows = rows_to_move(key, dialog->height);
        if (rows == 0 && key != RESIZED && key != NO_KEY)
            return key;
        if (dialog->items)
            scroller_move(&dialog->scroller, rows);
        else
            dialog->scroller.top = (size_t)MAX(0, (long)dialog->scroller.top + rows);
    }
}

void dialog_tell(struct screen *screen, const char *title, const char *text)
{
    run(screen, &(struct dialog){title, " Esc closes ", .text = text});
}

bool dialog_confirm(struct screen *screen, const char *title, const char *text)
{
    return run(screen, &(struct dialog){title, " y: yes   n: no ", .text = text}) == 'y';
}

long dialog_choose(struct screen *screen, const char *title, const struct strvec *items,
                   size_t first)
{
    struct dialog dialog = {title, " Enter: open   Esc: close ", .items = items,
                            .scroller.cursor = first};

    return run(screen, &dialog) == ENTER ? (long)dialog.scroller.cursor : -1;
}

void dialog_tell_log(struct screen *screen, const char *title, struct log_capture *capture)
{
    AUTO_FREE char *logged = log_capture_end(capture);

    if (*logged)
        dialog_tell(screen, title, logged);
}
