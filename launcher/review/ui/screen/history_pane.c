/*
 * The list of checkpoints: the present, then the newest, and last the start. While the cursor is on
 * a checkpoint, the other panes show what that has changed.
 */
#include "lib/alloc.h"
#include "lib/process.h"
#include "review/history/history.h"
#include "review/ui/screen/screen_state.h"

#include <inttypes.h>

enum {
    DAY = 24 * 60 * 60
};

/* NULL for the present and the start. */
static const struct checkpoint *checkpoint_at(const struct history_pane *pane, size_t row)
{
    return vec_at(&pane->log.checkpoints, pane->log.checkpoints.count - row);
}

static uint64_t number_at(const struct history_pane *pane, size_t row)
{
    const struct checkpoint *checkpoint = checkpoint_at(pane, row);

    return row == 0 ? CHECKPOINT_NOW : checkpoint ? checkpoint->number : 0;
}

void history_pane_read(struct screen *screen)
{
    struct history_pane *pane = &screen->history;
    uint64_t number = number_at(pane, pane->scroller.cursor);

    history_log_clear(&pane->log);
    pane->log = (struct history_log){0};
    history_log_read(screen->session->dir_fd, &pane->log);
    pane->scroller.count = pane->log.checkpoints.count > 0 ? pane->log.checkpoints.count + 2 : 0;
    pane->scroller.cursor = 0;
    for (size_t row = 0; row < pane->scroller.count; row++) {
        if (number_at(pane, row) == number)
            pane->scroller.cursor = row;
    }
    if (pane->scroller.count == 0 && screen->focus == PANE_HISTORY)
        screen->focus = PANE_FILES;
}

/* A checkpoint that cannot be read shows as empty, with the reason at the foot of the screen. */
struct file_list *history_pane_changes(struct screen *screen)
{
    struct history_pane *pane = &screen->history;
    size_t row = pane->scroller.cursor;
    struct log_capture capture;

    pane->shown_row = row;
    if (row == 0)
        return NULL;
    struct file_list *list = file_list_new();
    log_capture_begin(&capture);
    if (review_between(screen->session, number_at(pane, row + 1), screen->session,
                       number_at(pane, row), &list->review) == 0)
        file_list_fill(list);
    screen_say_log(screen, &capture);
    return list;
}

void history_pane_load(struct screen *screen)
{
    const struct listed_file *current = files_pane_current(screen).file;

    if (screen->history.shown_row == screen->history.scroller.cursor)
        return;
    AUTO_FREE char *path = current ? xstrdup(current->change->path) : NULL;
    diff_pane_unload(screen, false);
    file_list_release(&screen->past);
    screen->past = history_pane_changes(screen);
    screen->files.scroller = (struct scroller){.cursor = 1};
    files_pane_fill(screen, path);
}

static uint64_t history_pane_number(const struct screen *screen)
{
    return number_at(&screen->history, screen->history.scroller.cursor);
}

static void draw_row(const struct screen *screen, struct pen *pen, size_t row)
{
    const struct checkpoint *checkpoint = checkpoint_at(&screen->history, row);
    int digits = snprintf(NULL, 0, "%3" PRIu64, screen->history.log.last_number);
    time_t then = checkpoint ? checkpoint->time.tv_sec : screen->session->created.tv_sec;
    char stamp[32] = "";
    struct tm local;

    if (row == 0) {
        paint_format(pen, STYLE_ACCENT, "%*s", digits, "now");
        paint(pen, STYLE_PLAIN, " all changes");
        return;
    }
    if (localtime_r(&then, &local))
        strftime(stamp, sizeof stamp, time(NULL) - then < DAY ? "%H:%M" : "%m-%d", &local);
    AUTO_FREE char *cause = checkpoint ? checkpoint_describe(checkpoint) : xstrdup("the start");
    paint_format(pen, STYLE_ACCENT, "%*" PRIu64, digits, number_at(&screen->history, row));
    paint_format(pen, STYLE_FAINT, " %s ", stamp);
    if (*cause)
        paint(pen, checkpoint && checkpoint->label ? STYLE_BOLD : STYLE_PLAIN, cause);
    else
        paint(pen, STYLE_FAINT, "writes");
}

void history_pane_draw(struct screen *screen)
{
    struct scroller *scroller = &screen->history.scroller;
    struct area inside = area_inside(screen->frames[PANE_HISTORY]);
    struct pen title = pane_begin(screen, PANE_HISTORY);

    paint(&title, screen->focus == PANE_HISTORY ? STYLE_FOCUS : STYLE_PLAIN, " History ");
    scroller_place(scroller, screen->frames[PANE_HISTORY], pane_style(screen, PANE_HISTORY));
    for (int y = 0; y < inside.height && scroller->top + y < scroller->count; y++) {
        struct pen pen = pen_in(inside, y);
        if (scroller->top + y == scroller->cursor)
            pen.override = pane_cursor_style(screen, PANE_HISTORY);
        draw_row(screen, &pen, scroller->top + y);
        paint_rest(&pen, STYLE_PLAIN);
    }
}

void history_pane_paint_title(const struct screen *screen, struct pen *pen)
{
    const struct checkpoint *checkpoint =
        checkpoint_at(&screen->history, screen->history.scroller.cursor);
    AUTO_FREE char *cause = checkpoint ? checkpoint_describe(checkpoint) : xstrdup("the start");

    paint_format(pen, STYLE_WARNING, "  checkpoint %" PRIu64, history_pane_number(screen));
    paint_format(pen, STYLE_PLAIN, "  %s", cause);
}

static void step(struct screen *screen, long rows)
{
    if (screen->history.scroller.count == 0)
        screen_say(screen, "This session has no checkpoint yet.");
    scroller_move(&screen->history.scroller, rows);
    history_pane_load(screen);
}

void step_back(struct screen *screen)
{
    step(screen, 1);
}

void step_forward(struct screen *screen)
{
    step(screen, -1);
}

void rewind_here(struct screen *screen)
{
    AUTO_FREE char *number = xasprintf("%" PRIu64, history_pane_number(screen));
    AUTO_FREE char *title = xasprintf("Rewind to checkpoint %s?", number);

    if (!screen->past) {
        screen_say(screen, "Go to a checkpoint first: , steps back, and . forward.");
        return;
    }
    if (!dialog_confirm(screen, title,
                        "The session's files become as they were then. The project is not touched, "
                        "and the later checkpoints stay, so this can be taken back."))
        return;
    screen->history.scroller.cursor = 0;
    if (subcommand_run(screen, WORDS("rewind", number), true))
        screen->focus = PANE_FILES;
}

void fork_here(struct screen *screen)
{
    uint64_t number = history_pane_number(screen);
    AUTO_FREE char *at = xasprintf("--at=%" PRIu64, number);
    AUTO_FREE char *title =
        screen->past ? xasprintf("Fork from checkpoint %" PRIu64 ", with the name", number)
                     : xstrdup("Fork from the present, with the name");
    AUTO_FREE char *start = xasprintf("%s-", screen->session->name);
    AUTO_FREE char *name = dialog_ask(screen, title, start);
    AUTO_FREE char *dir = NULL;

    if (!name || !*name)
        return;
    if (subcommand_run(screen,
                       screen->past ? WORDS("fork", at, "--", name) : WORDS("fork", "--", name),
                       false) &&
        session_locate(&(struct session_choice){.name = name}, &dir) == 0)
        switch_to(screen, dir);
}
