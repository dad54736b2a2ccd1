/* Switching to another attempt, or to another session of the project. */
#include "lib/alloc.h"
#include "lib/quote.h"
#include "lib/units.h"
#include "review/ui/screen/screen_state.h"
#include "review/ui/status_list.h"
#include "session/attempt.h"

#include <sys/param.h>

/* Returns the session's row in the list, or NULL if it is not worth one. */
static char *describe(const char *dir, bool even_if_empty, int name_width)
{
    AUTO_SESSION struct session *session = session_open_quietly(dir);
    AUTO_REVIEW struct review review = {0};

    if (!session || review_grouped(session, &review) < 0 ||
        (!even_if_empty && !review_has_unignored(&review)))
        return NULL;
    size_t count = review_count(&review);
    unsigned attempt = attempt_number(session);
    AUTO_FREE char *name = quote_name(session->name);
    AUTO_FREE char *prompt = status_list_prompt(session);
    AUTO_FREE char *kind = attempt ? xasprintf("attempt %u: ", attempt) : xstrdup("");
    return xasprintf("%-*s %5zu change%-1s  %s%s%s", name_width, name, count, plural(count),
                     session_is_running(session) ? "(running) " : "", kind, prompt);
}

/* The attempts that were made together come first, even those that have changed nothing. */
static void list_sessions(const struct screen *screen, struct strvec *dirs, struct strvec *rows)
{
    AUTO_OWNED struct strvec all = {0};
    struct log_capture capture;
    int width = 0;

    log_capture_begin(&capture);
    attempt_list_siblings(screen->session, &all);
    size_t siblings = all.count;
    screen->list_sessions(screen->session->project, &all);
    vec_push(&all, xstrdup(screen->session->dir));
    VEC_EACH (const char *, dir, &all) {
        AUTO_FREE char *name = session_name_of_dir(dir);
        width = MAX(width, text_width(name));
    }
    VEC_EACH (const char *, listed, &all) {
        AUTO_FREE char *dir = realpath(listed, NULL);
        if (!dir || strvec_lists(dirs, dir))
            continue;
        char *row =
            describe(dir, listed_at < siblings || strcmp(dir, screen->session->dir) == 0, width);
        if (row) {
            vec_push(rows, row);
            vec_push(dirs, TAKE_PTR(dir));
        }
    }
    free(log_capture_end(&capture));
}

void switch_to(struct screen *screen, const char *dir)
{
    struct log_capture capture;

    if (!may_leave_choices(screen))
        return;
    log_capture_begin(&capture);
    screen_open_session(screen, dir);
    dialog_tell_log(screen, "That session", &capture);
}

void switch_session(struct screen *screen)
{
    AUTO_OWNED struct strvec dirs = {0};
    AUTO_OWNED struct strvec rows = {0};
    size_t current = 0;

    screen_say_busy(screen, "Looking for sessions");
    list_sessions(screen, &dirs, &rows);
    while (current < dirs.count && strcmp(dirs.items[current], screen->session->dir) != 0)
        current++;
    if (dirs.count == (current < dirs.count)) {
        screen_say(screen, "No other session of this project has changes.");
        return;
    }
    long chosen = dialog_choose(screen, "Attempts and sessions", &rows, current);
    if (chosen >= 0 && (size_t)chosen != current)
        switch_to(screen, dirs.items[chosen]);
}
