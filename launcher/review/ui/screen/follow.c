/* Reading the session, and reading it anew when it has gone on. */
#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/quote.h"
#include "review/changes/content.h"
#include "review/ui/screen/screen_state.h"
#include "session/control_client.h"
#include "session/journal_file.h"
#include "session/session_dir.h"

enum {
    /* Each reading pauses the daemon, so the next waits this many times as long as it took. */
    REST_FACTOR = 10
};

static struct stat_data stat_in(const struct session *session, const char *path)
{
    struct stat st = {0};

    fstatat(session->dir_fd, path, &st, 0);
    return stat_data_of(&st);
}

static struct session_watch watch_of(const struct session *session)
{
    struct session_watch watch = {.is_running = session_is_running(session)};

    watch.writes = watch.is_running ? control_count_writes(session) : 0;
    watch.journal = stat_in(session, JOURNAL_NAME);
    watch.history = stat_in(session, HISTORY_DIR "/" HISTORY_LOG);
    return watch;
}

static int read_list(struct screen *screen, struct session *session, struct file_list **list)
{
    struct session_watch watch = watch_of(session);
    int64_t began = monotonic_ms();

    *list = file_list_new();
    (*list)->review.is_thorough = screen->is_thorough;
    int r = review_full(session, &(*list)->review);
    watch.next_ms = monotonic_ms() + REST_FACTOR * (monotonic_ms() - began);
    screen->watch = watch;
    if (r < 0)
        file_list_release(list);
    else
        file_list_fill(*list);
    return r;
}

static void read_rest(struct screen *screen)
{
    history_pane_read(screen);
    file_list_release(&screen->past);
    screen->past = history_pane_changes(screen);
    read_marks_load(screen->session, &screen->marks);
    comments_clear(&screen->comments);
    comments_read(screen->session, &screen->comments);
}

int screen_open_session(struct screen *screen, const char *dir)
{
    AUTO_SESSION struct session *session = NULL;
    struct file_list *list = NULL;
    int r = session_open(dir, &session) ?: read_list(screen, session, &list);

    if (r < 0)
        return r;
    diff_pane_unload(screen, false);
    file_list_release(&screen->past);
    file_list_release(&screen->present);
    session_release(&screen->session);
    screen->session = TAKE_PTR(session);
    screen->present = list;
    screen->focus = PANE_FILES;
    screen->files.is_folded[GROUP_IGNORED] = true;
    screen->files.scroller = (struct scroller){.cursor = 1};
    screen->history.scroller.cursor = 0;
    read_rest(screen);
    files_pane_fill(screen, NULL);
    if (files_pane_current(screen).file && file_is_read(screen, files_pane_current(screen).file))
        move_to_unread(screen);
    return 0;
}

int screen_reload(struct screen *screen)
{
    const struct listed_file *current = files_pane_current(screen).file;
    AUTO_FREE char *path = current ? xstrdup(current->change->path) : NULL;
    AUTO_OWNED struct strvec lost = {0};
    struct file_list *list = NULL;
    uint64_t digest = screen->diff.is_loaded ? screen->diff.sides.digest : 0;
    bool was_selecting = screen->diff.is_selecting;

    if (faccessat(screen->session->dir_fd, MANIFEST_NAME, F_OK, 0) < 0 && errno == ENOENT) {
        screen->watch = watch_of(screen->session);
        return fail(-ENOENT, "session %s has been removed; s switches to another, and q quits",
                    screen->session->name);
    }
    int r = read_list(screen, screen->session, &list);
    if (r < 0)
        return r;
    file_list_carry_over(screen->present, list, &lost);
    diff_pane_unload(screen, true);
    file_list_release(&screen->present);
    screen->present = list;
    read_rest(screen);
    files_pane_fill(screen, path);
    current = files_pane_current(screen).file;
    if (current && (!path || strcmp(path, current->change->path) != 0))
        diff_pane_unload(screen, false);
    diff_pane_load(screen);
    screen->diff.is_selecting = was_selecting && digest == screen->diff.sides.digest;
    if (lost.count > 0) {
        AUTO_FREE char *names = quote_names(&lost);
        screen_say(screen, "Changed again, so no longer chosen: %s", names);
    }
    return 0;
}

/* The project is not watched, but an edit to the file on the screen should show. */
static bool project_has_changed(const struct screen *screen)
{
    const struct listed_file *file = screen->past ? NULL : files_pane_current(screen).file;
    struct stat st;

    if (!file || S_ISDIR(file->change->project.st_mode))
        return false;
    struct stat_data known = stat_data_of(&file->change->project);
    int project_fd = screen->present->review.changeset->project_fd;
    return project_stat(project_fd, change_project_path(file->change), &st) == 0 &&
           !stat_data_matches(&known, &st);
}

static uint64_t stamp_at_cursor(const struct screen *screen)
{
    const struct listed_file *file = files_pane_current(screen).file;

    return file ? stamp_of_choice(file->change) : 0;
}

bool screen_follow(struct screen *screen)
{
    const struct session_watch *known = &screen->watch;
    struct log_capture capture;

    if (monotonic_ms() < known->next_ms)
        return false;
    log_capture_begin(&capture);
    struct session_watch now = watch_of(screen->session);
    bool has_changed = now.is_running != known->is_running || now.writes != known->writes ||
                       !same_stat_data(&now.journal, &known->journal) ||
                       !same_stat_data(&now.history, &known->history) ||
                       project_has_changed(screen);
    uint64_t stamp = stamp_at_cursor(screen);
    if (has_changed && screen_reload(screen) == 0 && stamp != stamp_at_cursor(screen))
        screen->swapped_ms = monotonic_ms();
    screen_say_log(screen, &capture);
    return has_changed;
}
