#include "review/changes/discard.h"
#include "cmd/commands.h"
#include "cmd/review_command.h"
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/quote.h"
#include "review/changes/path_args.h"
#include "review/merge/review_lock.h"
#include "review/trash/trash.h"
#include "review/trash/trash_entry.h"
#include "review/ui/status_list.h"
#include "review/ui/summary.h"

#include <string.h>

static const char HELP[] =
    "Usage: gym discard [-n NAME] [-y] [--now] [PATH...]\n"
    "\n"
    "Drops a session's changes, after asking. The project is not touched. Without a PATH, a\n"
    "stopped session is removed and a running one is emptied. For 7 days, `gym restore` brings\n"
    "back all but dependency and build folders.\n"
    "\n" SESSION_OPTIONS_HELP "  -y, --yes            do not ask\n"
    "  --now                drop it for good, and keep nothing in the trash\n"
    "\n"
    "Examples:\n"
    "  gym discard -n fix-login\n"
    "  gym discard -y package-lock.json\n";

static int confirm(const struct request *request, const char *what)
{
    AUTO_FREE char *name = quote_name(request->session->name);
    AUTO_FREE char *answer = NULL;
    size_t size = 0;

    if (!isatty(STDIN_FILENO))
        return fail(-EPERM, "there is no terminal to ask on; add -y to discard %s %s", what, name);
    fprintf(stderr, "Discard %s %s?%s [y/N] ", what, name,
            request->options & OPTION_NOW ? " This cannot be undone." : "");
    if (getline(&answer, &size, stdin) > 0 &&
        (strcasecmp(answer, "y\n") == 0 || strcasecmp(answer, "yes\n") == 0))
        return 0;
    return fail(-ECANCELED, "nothing was discarded");
}

static void print_discarded(const struct review *review, const struct vec *paths, size_t changes)
{
    size_t stale = 0;

    VEC_EACH (const struct change *, change, &review->stale)
        stale += paths_match(paths, change->path) != NULL;
    if (changes > 0 || stale == 0)
        printf("Discarded %zu change%s.\n", changes, plural(changes));
    if (stale > 0)
        printf("The view follows the project again for %zu unchanged file%s.\n", stale,
               plural(stale));
}

static void print_way_back(const struct session *session)
{
    AUTO_FREE char *flag = session_flag(session);

    printf("For %d days, `gym restore %s` brings back all but dependency and build folders.\n",
           TRASH_DAYS, flag);
}

/* The session may have gone on while the user was thinking. Returns as trash_changes() does. */
static int trash_selected(const struct review *review, const struct vec *paths)
{
    AUTO_REVIEW struct review now = {0};
    AUTO_STRINGS struct vec all = {0};
    int r = review_glance(review->session, &now);

    vec_push_copies(&all, paths);
    VEC_EACH (const struct change *, change, &review->changes) {
        if (change->fate == FATE_TAKEN)
            vec_push(&all, xstrdup(change->path));
    }
    vec_sort_unique(&all);
    return r < 0 ? r : trash_changes(&now, &all);
}

static int discard_some(const struct request *request)
{
    AUTO_REVIEW struct review review = {0};
    AUTO_STRINGS struct vec paths = {0};
    AUTO_VEC struct vec taken = {0};
    int r = review_take(request->session, &review);

    if (r == 0)
        r = paths_resolve(&review, request->dir, &request->arguments, &paths);
    if (r < 0)
        return r;
    discard_select(&review, &paths);
    listing_of_fate(&review, FATE_TAKEN, &taken);
    if (!(request->options & OPTION_YES)) {
        listing_print(stderr, &taken, true);
        r = confirm(request, "these changes of the session");
    }
    if (r < 0)
        return r;

    AUTO_TURN struct turn turn = NO_TURN;
    r = turn_take_session(request->session, &turn);
    int kept = r < 0 || request->options & OPTION_NOW ? r : trash_selected(&review, &paths);
    r = kept < 0 ? kept : discard_selected(&review, &paths);
    if (r < 0)
        return r;
    print_discarded(&review, &paths, taken.count);
    if (kept)
        print_way_back(request->session);
    else if (taken.count > 0 && !(request->options & OPTION_NOW))
        puts("The trash does not keep dependency and build folders.");
    return 0;
}

/* A session that cannot be reviewed, say because its project is gone, can still go. */
static int confirm_everything(const struct request *request)
{
    AUTO_REVIEW struct review review = {0};
    AUTO_VEC struct vec changes = {0};

    if (review_take(request->session, &review) == 0) {
        listing_of_fate(&review, FATE_LEFT, &changes);
        listing_print(stderr, &changes, true);
        listing_print_waiting(stderr, &review, true);
    }
    summary_print_kept(stderr, request->session, true);
    return confirm(request, "all of the session");
}

static int discard_everything(const struct request *request)
{
    struct session *session = request->session;
    AUTO_FREE char *name = quote_name(session->name);
    int r = request->options & OPTION_YES ? 0 : confirm_everything(request);

    if (r < 0)
        return r;

    AUTO_TURN struct turn turn = NO_TURN;
    r = turn_take_session(session, &turn);
    bool running = session->lock_fd < 0;
    bool keeps = !(request->options & OPTION_NOW);
    if (r == 0 && keeps)
        r = trash_session(session);
    if (r == 0)
        r = discard_all(session);
    if (r < 0)
        return r;
    printf(running ? "Emptied the session %s, which goes on running.\n"
                   : "Removed the session %s.\n",
           name);
    if (keeps)
        print_way_back(session);
    return 0;
}

static int discard(const struct request *request)
{
    return request->arguments.count > 0 ? discard_some(request) : discard_everything(request);
}

int command_discard(int argc, char **argv)
{
    static const struct review_command command = {
        .help = HELP,
        .accepts = OPTION_SESSION | OPTION_PATHS | OPTION_YES | OPTION_NOW,
        .caution = CAUTION_ANY_WORK,
        .run = discard,
    };

    return review_command_run(&command, argc, argv);
}
