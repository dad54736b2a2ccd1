#include "review/discard.h"
#include "base/log.h"
#include "base/quote.h"
#include "cli/commands.h"
#include "cli/reviewing.h"
#include "merge/turn.h"
#include "review/paths.h"
#include "show/listing.h"

#include <string.h>

static const char HELP[] =
    "Usage: gym discard [-n NAME] [-y] [PATH...]\n"
    "\n"
    "Drops a session's changes for good, after asking. The project is not touched.\n"
    "Without a PATH, a stopped session is removed and a running one is emptied.\n"
    "\n" SESSION_OPTIONS_HELP "  -y, --yes            do not ask\n"
    "\n"
    "Examples:\n"
    "  gym discard -n fix-login\n"
    "  gym discard -y package-lock.json\n";

static int confirm(const struct session *session, const char *what)
{
    AUTO_FREE char *name = quote_name(session->name);
    AUTO_FREE char *answer = NULL;
    size_t size = 0;

    if (!isatty(STDIN_FILENO))
        return fail(-EPERM, "there is no terminal to ask on; add -y to discard %s %s", what, name);
    fprintf(stderr, "Discard %s %s? This cannot be undone. [y/N] ", what, name);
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
        r = confirm(request->session, "these changes of the session");
    }
    if (r < 0)
        return r;

    AUTO_TURN struct turn turn = NO_TURN;
    r = turn_take_session(request->session, &turn);
    if (r == 0)
        r = discard_selected(&review, &paths);
    if (r == 0)
        print_discarded(&review, &paths, taken.count);
    return r;
}

/* A session that cannot be reviewed, say because its project is gone, can still go. */
static int confirm_everything(struct session *session)
{
    AUTO_REVIEW struct review review = {0};
    AUTO_VEC struct vec changes = {0};

    if (review_take(session, &review) == 0) {
        listing_of_fate(&review, FATE_LEFT, &changes);
        listing_print(stderr, &changes, true);
        listing_print_waiting(stderr, &review, true);
    }
    return confirm(session, "all of the session");
}

static int discard_everything(const struct request *request)
{
    struct session *session = request->session;
    AUTO_FREE char *name = quote_name(session->name);
    int r = request->options & OPTION_YES ? 0 : confirm_everything(session);

    if (r < 0)
        return r;

    AUTO_TURN struct turn turn = NO_TURN;
    r = turn_take_session(session, &turn);
    bool running = session->lock_fd < 0;
    if (r == 0)
        r = discard_all(session);
    if (r == 0)
        printf(running ? "Emptied the session %s, which goes on running.\n"
                       : "Removed the session %s.\n",
               name);
    return r;
}

static int discard(const struct request *request)
{
    return request->arguments.count > 0 ? discard_some(request) : discard_everything(request);
}

int command_discard(int argc, char **argv)
{
    static const struct review_command command = {
        .help = HELP,
        .accepts = OPTION_SESSION | OPTION_PATHS | OPTION_YES,
        .caution = CAUTION_ANY_WORK,
        .run = discard,
    };

    return review_command_run(&command, argc, argv);
}
