/* Where the panes go, and the lines above and below them. */
#include "lib/alloc.h"
#include "lib/units.h"
#include "review/ui/screen/screen_state.h"
#include "review/ui/status_list.h"

#include <stdarg.h>
#include <sys/param.h>

enum {
    MIN_COLUMNS = 24,
    MIN_ROWS = 8,
    MIN_COLUMNS_FOR_TWO = 70,
    MIN_SIDE_WIDTH = 28,
    MAX_SIDE_WIDTH = 56,
};

void screen_say(struct screen *screen, const char *format, ...)
{
    char *message = NULL;
    va_list arguments;

    va_start(arguments, format);
    int length = vasprintf(&message, format, arguments);
    va_end(arguments);
    free(screen->message);
    screen->message = length < 0 ? NULL : message;
}

void screen_say_log(struct screen *screen, struct log_capture *capture)
{
    AUTO_FREE char *logged = log_capture_end(capture);

    if (*logged)
        screen_say(screen, "%.*s", (int)strcspn(logged, "\n"), logged);
}

void screen_say_busy(struct screen *screen, const char *text)
{
    screen_say(screen, "%s%s", text, symbol(SYMBOL_ELLIPSIS));
    screen_draw(screen);
    terminal_show();
    free(TAKE_PTR(screen->message));
}

enum style pane_style(const struct screen *screen, enum pane pane)
{
    return screen->focus == pane ? STYLE_FOCUS : STYLE_FAINT;
}

enum style pane_cursor_style(const struct screen *screen, enum pane pane)
{
    return screen->focus == pane ? STYLE_CURSOR : STYLE_IDLE_CURSOR;
}

struct pen pane_begin(const struct screen *screen, enum pane pane)
{
    frame_draw(screen->frames[pane], pane_style(screen, pane));
    return pen_in_edge(screen->frames[pane], false);
}

/* A narrow terminal shows either the left panes or the diff. */
static void place_panes(struct screen *screen)
{
    struct area *frames = screen->frames;
    int side = MIN(MAX(COLS * 3 / 10, MIN_SIDE_WIDTH), MAX_SIDE_WIDTH);
    size_t rows = screen->history.scroller.count;
    int most = MAX(3, (LINES - 2) / (screen->focus == PANE_HISTORY ? 2 : 3));
    int history = rows > 0 ? (int)MIN(rows + 2, (size_t)most) : 0;

    if (COLS < MIN_COLUMNS_FOR_TWO)
        side = screen->focus == PANE_DIFF ? 0 : COLS;
    frames[PANE_FILES] = (struct area){1, 0, LINES - 2 - history, side};
    frames[PANE_HISTORY] = (struct area){LINES - 1 - history, 0, history, history > 0 ? side : 0};
    frames[PANE_DIFF] = (struct area){1, side, LINES - 2, COLS - side};
}

static void draw_title(const struct screen *screen)
{
    struct pen pen = {.x = 1, .end = COLS - 1};
    AUTO_FREE char *prompt = status_list_prompt(screen->session);
    size_t count = screen->comments.count;
    AUTO_FREE char *comments =
        xasprintf("  %s %zu comment%s", symbol(SYMBOL_COMMENT), count, plural(count));

    paint(&pen, STYLE_FAINT, "gym review  ");
    paint(&pen, STYLE_BOLD, screen->session->name);
    if (screen->watch.is_running)
        paint_format(&pen, STYLE_ADDED, "  %s running", symbol(SYMBOL_UNREAD));
    if (count > 0)
        paint_at_end(&pen, STYLE_ACCENT, comments);
    if (screen->past)
        history_pane_paint_title(screen, &pen);
    else
        paint_format(&pen, STYLE_FAINT, "  %s", prompt);
}

void screen_draw(struct screen *screen)
{
    struct pen last_row = {LINES - 1, 1, .end = COLS - 1};

    erase();
    place_panes(screen);
    diff_pane_load(screen);
    if (COLS < MIN_COLUMNS || LINES < MIN_ROWS) {
        paint(&(struct pen){.end = COLS}, STYLE_PLAIN, "Too small; q quits");
        return;
    }
    draw_title(screen);
    if (screen->frames[PANE_FILES].width > 0)
        files_pane_draw(screen);
    if (screen->frames[PANE_HISTORY].width > 0)
        history_pane_draw(screen);
    if (screen->frames[PANE_DIFF].width > 0)
        diff_pane_draw(screen);
    if (screen->message)
        paint(&last_row, STYLE_WARNING, screen->message);
    else
        keys_paint_hints(screen, &last_row);
}
