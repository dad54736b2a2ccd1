/* The keys that move the cursor or the focus, and those that change how the diff shows. */
#include "review/ui/screen/screen_state.h"

#include <limits.h>
#include <sys/param.h>

static void move_by(struct screen *screen, long rows)
{
    struct scroller *scrollers[PANES] = {[PANE_FILES] = &screen->files.scroller,
                                         [PANE_DIFF] = &screen->diff.scroller,
                                         [PANE_HISTORY] = &screen->history.scroller};

    scroller_move(scrollers[screen->focus], rows);
}

void move_down(struct screen *screen)
{
    move_by(screen, 1);
}

void move_up(struct screen *screen)
{
    move_by(screen, -1);
}

void move_to_start(struct screen *screen)
{
    move_by(screen, -INT_MAX / 2);
}

void move_to_end(struct screen *screen)
{
    move_by(screen, INT_MAX / 2);
}

static void scroll_diff(struct screen *screen, int direction)
{
    struct scroller *scroller = &screen->diff.scroller;
    long height = MAX(2, LINES - 4);
    long top = MAX(0, (long)scroller->top + direction * height / 2);
    bool is_at_end = direction < 0 ? scroller->top == 0 : scroller->top + height >= scroller->count;

    if (is_at_end) {
        scroller_move(scroller, direction * height);
        return;
    }
    scroller->top = (size_t)top;
    scroller_move(scroller, top + height / 2 - (long)scroller->cursor);
}

void move_page_down(struct screen *screen)
{
    scroll_diff(screen, 1);
}

void move_page_up(struct screen *screen)
{
    scroll_diff(screen, -1);
}

/* Goes to the first line of the nearest edit in that direction, and returns whether there is one.
 */
static bool go_to_edit(struct diff_pane *pane, int direction)
{
    const struct diff_line_vec *lines = &pane->lines.items;
    const struct edit *current = lines->items[diff_pane_cursor(pane)]->edit;
    const struct diff_line *line;
    size_t at = diff_pane_cursor(pane);

    do
        line = vec_at(lines, at += (size_t)direction);
    while (line && (!line->edit || line->edit == current));
    if (!line)
        return false;
    while (at > 0 && lines->items[at - 1]->edit == line->edit)
        at--;
    diff_pane_go_to(pane, at, 0);
    return true;
}

void move_to_next_hunk(struct screen *screen)
{
    screen->focus = PANE_DIFF;
    if (!go_to_edit(&screen->diff, 1))
        screen_say(screen, "That was the last edit of this file; ] goes to the next file.");
}

void move_to_previous_hunk(struct screen *screen)
{
    screen->focus = PANE_DIFF;
    go_to_edit(&screen->diff, -1);
}

static void enter_diff(struct screen *screen)
{
    screen->focus = PANE_DIFF;
    diff_pane_load(screen);
    if (screen->diff.scroller.cursor == 0 && go_to_edit(&screen->diff, 1))
        screen->diff.scroller.top = 0;
}

static void go_to_file(struct screen *screen, int direction)
{
    struct files_pane *pane = &screen->files;

    for (size_t at = pane->scroller.cursor; (at += (size_t)direction) < pane->scroller.count;) {
        if (!pane->rows[at].file)
            continue;
        pane->scroller.cursor = at;
        if (screen->focus == PANE_DIFF)
            enter_diff(screen);
        return;
    }
}

void move_to_next_file(struct screen *screen)
{
    go_to_file(screen, 1);
}

void move_to_previous_file(struct screen *screen)
{
    go_to_file(screen, -1);
}

void move_in(struct screen *screen)
{
    struct files_row row = files_pane_current(screen);

    if (screen->focus == PANE_HISTORY) {
        screen->focus = PANE_FILES;
        return;
    }
    if (screen->focus == PANE_DIFF || row.group == GROUP_COUNT)
        return;
    if (row.file) {
        enter_diff(screen);
        return;
    }
    screen->files.is_folded[row.group] = !screen->files.is_folded[row.group];
    files_pane_fill(screen, NULL);
}

static void return_to_present(struct screen *screen)
{
    screen->focus = PANE_FILES;
    screen->history.scroller.cursor = 0;
    history_pane_load(screen);
}

void move_out(struct screen *screen)
{
    if (screen->diff.is_selecting)
        screen->diff.is_selecting = false;
    else if (screen->focus == PANE_DIFF)
        screen->focus = PANE_FILES;
    else if (screen->query)
        free(TAKE_PTR(screen->query));
    else
        return_to_present(screen);
}

void move_to_next_pane(struct screen *screen)
{
    screen->diff.is_selecting = false;
    if (screen->focus == PANE_FILES)
        enter_diff(screen);
    else if (screen->focus == PANE_DIFF && screen->history.scroller.count > 0)
        screen->focus = PANE_HISTORY;
    else
        screen->focus = PANE_FILES;
}

void toggle_selection(struct screen *screen)
{
    if (screen->focus != PANE_DIFF)
        enter_diff(screen);
    screen->diff.is_selecting = !screen->diff.is_selecting;
    screen->diff.anchor = diff_pane_cursor(&screen->diff);
}

void toggle_space(struct screen *screen)
{
    screen->ignores_space = !screen->ignores_space;
    diff_pane_unload(screen, true);
}
