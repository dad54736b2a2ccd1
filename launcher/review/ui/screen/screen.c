#include "review/ui/screen/screen_state.h"

enum {
    FOLLOW_MS = 400 /* without a key for this long, the screen looks whether the session went on */
};

int screen_check_terminal(void)
{
    return terminal_check();
}

static void screen_clear(struct screen *screen)
{
    diff_pane_unload(screen, false);
    free(screen->files.rows);
    file_list_release(&screen->past);
    file_list_release(&screen->present);
    history_log_clear(&screen->history.log);
    read_marks_clear(&screen->marks);
    comments_clear(&screen->comments);
    session_release(&screen->session);
    free(screen->query);
    free(screen->message);
}

static int next_key(struct screen *screen)
{
    /* While keys are waiting, as when one is held down, nothing is loaded or drawn. */
    int key = terminal_key(0);

    for (bool is_stale = true; key == NO_KEY; is_stale = key == NO_KEY && screen_follow(screen)) {
        if (is_stale) {
            screen_draw(screen);
            terminal_show();
        }
        key = terminal_key(FOLLOW_MS);
    }
    return key;
}

int screen_run(const char *session_dir, session_lister *list_sessions)
{
    AUTO(screen_clear) struct screen screen = {.list_sessions = list_sessions};
    int r = screen_open_session(&screen, session_dir) ?: terminal_open();

    if (r < 0)
        return r;
    screen_draw(&screen);
    while (!screen.is_done) {
        int key = next_key(&screen);
        if (key == HUNG_UP)
            break;
        if (key != RESIZED)
            keys_press(&screen, key);
    }
    terminal_close();
    return 0;
}
