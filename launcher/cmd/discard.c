#include "cmd/commands.h"
#include "cmd/review_command.h"
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/quote.h"
#include "lib/units.h"
#include "review/changes/select.h"
#include "review/merge/review_lock.h"
#include "review/trash/discard_work.h"
#include "review/trash/trash.h"
#include "review/ui/status.h"
#include "review/ui/status_list.h"

#include <string.h>

static const struct option OPTIONS[] = {
    {.include = SESSION_OPTIONS},
    {"-y", "--yes", NULL, "do not ask", REVIEW_FIELD(yes)},
    {NULL, "--now", NULL, "drop it for good, and keep nothing in the trash", REVIEW_FIELD(now)},
    {0},
};

static int confirm(const struct review_args *args, const char *what)
{
    AUTO_FREE char *name = quote_name(args->session->name);
    AUTO_FREE char *answer = NULL;
    size_t size = 0;

    if (!isatty(STDIN_FILENO))
        return fail(-EPERM, "there is no terminal to ask on; add -y to discard %s %s", what, name);
    fprintf(stderr, "Discard %s %s?%s [y/N] ", what, name,
            args->now ? " This cannot be undone." : "");
    if (getline(&answer, &size, stdin) > 0 &&
        (strcasecmp(answer, "y\n") == 0 || strcasecmp(answer, "yes\n") == 0))
        return 0;
    return fail(-ECANCELED, "nothing was discarded");
}

static void print_discarded(const struct review *review, const struct strvec *paths, size_t changes)
{
    size_t stale = 0;

    VEC_EACH (const struct change *, change, &review->rewritten_same)
        stale += path_args_match(paths, change->path) != NULL;
    if (changes > 0 || stale == 0)
        printf("Discarded %zu change%s.\n", changes, plural(changes));
    if (stale > 0)
        printf("The view follows the project again for %zu unchanged file%s.\n", stale,
               plural(stale));
}

static void print_restore_advice(const struct session *session)
{
    AUTO_FREE char *flag = session_flag(session);

    printf("For %d days, `gym restore %s` brings back all but dependency and build folders.\n",
           TRASH_DAYS, flag);
}

/* The session may have gone on while the user was thinking. Returns as trash_changes() does. */
static int trash_selected(const struct review *review, const struct strvec *paths)
{
    AUTO_REVIEW struct review now = {0};
    AUTO_OWNED struct strvec all = {0};
    int r = review_quick(review->session, &now);

    if (r < 0)
        return r;
    strvec_push_copies(&all, paths);
    VEC_EACH (const struct change *, change, &review->changes) {
        if (change->selection == SELECT_MERGE)
            vec_push(&all, xstrdup(change->path));
    }
    strvec_sort_unique(&all);
    return trash_changes(&now, &all);
}

static int discard_some(const struct review_args *args)
{
    AUTO_REVIEW struct review review = {0};
    AUTO_OWNED struct strvec paths = {0};
    AUTO_VEC struct change_vec taken = {0};
    int r = review_full(args->session, &review);

    if (r < 0)
        return r;
    r = path_args_resolve(&review, args->dir, &args->paths, &paths);
    if (r < 0)
        return r;
    discard_select(&review, &paths);
    status_list_of_selection(&review, SELECT_MERGE, &taken);
    if (!args->yes) {
        status_list_print(stderr, &taken, true);
        r = confirm(args, "these changes of the session");
        if (r < 0)
            return r;
    }

    AUTO_REVIEW_LOCK struct review_lock lock = REVIEW_LOCK_INIT;
    r = review_lock_take_session(args->session, &lock);
    if (r < 0)
        return r;
    int kept = args->now ? 0 : trash_selected(&review, &paths);
    if (kept < 0)
        return kept;
    r = discard_selected(&review, &paths);
    if (r < 0)
        return r;
    print_discarded(&review, &paths, taken.count);
    if (kept)
        print_restore_advice(args->session);
    else if (taken.count > 0 && !args->now)
        puts("The trash does not keep dependency and build folders.");
    return 0;
}

/* A session that cannot be reviewed, say because its project is gone, can still go. */
static int confirm_everything(const struct review_args *args)
{
    AUTO_REVIEW struct review review = {0};
    AUTO_VEC struct change_vec changes = {0};

    if (review_full(args->session, &review) == 0) {
        status_list_of_selection(&review, SELECT_SKIP, &changes);
        status_list_print(stderr, &changes, true);
        status_list_print_pending(stderr, &review, true);
    }
    summary_print_kept(stderr, args->session, true);
    return confirm(args, "all of the session");
}

static int discard_everything(const struct review_args *args)
{
    struct session *session = args->session;
    AUTO_FREE char *name = quote_name(session->name);
    int r = args->yes ? 0 : confirm_everything(args);

    if (r < 0)
        return r;

    AUTO_REVIEW_LOCK struct review_lock lock = REVIEW_LOCK_INIT;
    r = review_lock_take_session(session, &lock);
    if (r < 0)
        return r;
    bool running = session->lock_fd < 0;
    r = args->now ? 0 : trash_session(session);
    if (r < 0)
        return r;
    r = discard_all(session);
    if (r < 0)
        return r;
    printf(running ? "Emptied the session %s, which goes on running.\n"
                   : "Removed the session %s.\n",
           name);
    if (!args->now)
        print_restore_advice(session);
    return 0;
}

static int discard(const struct review_args *args)
{
    return args->paths.count > 0 ? discard_some(args) : discard_everything(args);
}

const struct command DISCARD_COMMAND = {
    .name = "discard",
    .summary = "drop changes, or a whole session",
    .usage =
        "Usage: gym discard [-n NAME] [-y] [--now] [PATH...]\n"
        "\n"
        "Drops a session's changes, after asking. The project is not touched. Without a PATH, a\n"
        "stopped session is removed and a running one is emptied. For 7 days, `gym restore` "
        "brings\n"
        "back all but dependency and build folders.\n",
    .options = OPTIONS,
    .examples = "  gym discard -n fix-login\n"
                "  gym discard -y package-lock.json\n",
    .run = review_command_run,
    .data =
        &(const struct review_action){discard, .takes_paths = true, .ambiguity = AMBIGUOUS_IF_WORK},
};
