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
#include "run/lifecycle/lifecycle.h"
#include "session/remote_record.h"

#include <string.h>

static const struct option OPTIONS[] = {
    {.include = SESSION_OPTIONS},
    {NULL, "--all", NULL, "every stopped session of the project", REVIEW_FIELD(all)},
    {"-y", "--yes", NULL, "do not ask", REVIEW_FIELD(yes)},
    {NULL, "--now", NULL, "drop it for good, and keep nothing in the trash", REVIEW_FIELD(now)},
    {0},
};

/* `subject` is the name of a session or a project, and follows `what` in the question. */
static int confirm(const struct review_args *args, const char *what, const char *subject)
{
    AUTO_FREE char *name = quote_name(subject);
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
        r = confirm(args, "these changes of the session", args->session->name);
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

static bool has_kept_sandbox(const struct session *session)
{
    return session_has_remote_work(session) && !session_is_running(session);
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
    if (has_kept_sandbox(args->session))
        fputs("Its remote sandbox has changes that were never fetched, which no trash keeps.\n",
              stderr);
    return confirm(args, "all of the session", args->session->name);
}

/* A running session may hold more by now than the user has seen, so --all leaves it alone. */
static int discard_session(const struct review_args *args, struct session *session)
{
    AUTO_FREE char *name = quote_name(session->name);
    AUTO_REVIEW_LOCK struct review_lock lock = REVIEW_LOCK_INIT;
    int r = review_lock_take_session(session, &lock);

    if (r < 0)
        return r;
    bool running = session->lock_fd < 0;
    if (running && args->all) {
        printf("Kept the session %s, which is running.\n", name);
        return 0;
    }
    bool loses_remote_work = !running && session_has_remote_work(session);
    r = args->now ? 0 : trash_session(session);
    if (r < 0)
        return r;
    r = discard_all(session);
    if (r < 0)
        return r;
    printf(running ? "Emptied the session %s, which goes on running.\n"
                   : "Removed the session %s.\n",
           name);
    if (loses_remote_work)
        puts("What its remote sandbox still held is deleted, and cannot be restored.");
    if (!args->now && !args->all)
        print_restore_advice(session);
    return 0;
}

static void print_session_line(struct session *session)
{
    AUTO_REVIEW struct review review = {0};
    AUTO_FREE char *name = quote_name(session->name);
    AUTO_FREE char *prompt = status_list_prompt(session);
    const char *state = "holds work";

    if (session_is_running(session))
        state = "running, so it stays";
    else if (review_grouped(session, &review) == 0 && !review_has_work(&review))
        state = "spent";
    fprintf(stderr, "  %s  (%s)  %s\n", name, state, prompt);
}

static int confirm_all_sessions(const struct review_args *args, const struct strvec *dirs)
{
    VEC_EACH (const char *, dir, dirs) {
        AUTO_SESSION struct session *session = NULL;
        if (session_open_listed(dir, &session) == 0)
            print_session_line(session);
    }
    return confirm(args, "all stopped sessions around", args->dir);
}

/* The oldest goes first, so that `gym restore` brings the newest back first. */
static int discard_all_sessions(const struct review_args *args)
{
    AUTO_OWNED struct strvec dirs = {0};
    int result = sessions_around(args->dir, &dirs);

    if (result < 0)
        return result;
    if (dirs.count == 0) {
        puts("This project has no sessions.");
        return 0;
    }
    result = args->yes ? 0 : confirm_all_sessions(args, &dirs);
    if (result < 0)
        return result;
    for (size_t i = dirs.count; i-- > 0;) {
        AUTO_SESSION struct session *session = NULL;
        int r = session_open_listed(dirs.items[i], &session) ?: discard_session(args, session);
        result = r < 0 && r != -ESTALE ? r : result;
    }
    if (!args->now)
        printf("For %d days, `gym restore -n NAME` brings a removed session back.\n", TRASH_DAYS);
    return result;
}

static int discard(const struct review_args *args)
{
    if (args->all)
        return discard_all_sessions(args);
    if (args->paths.count > 0)
        return discard_some(args);
    int r = args->yes ? 0 : confirm_everything(args);
    if (r < 0)
        return r;
    return discard_session(args, args->session);
}

/* A removed session's remote sandbox would be billed until the next gym command. */
static int run(const struct command *command, char **words)
{
    int status = review_command_run(command, words);

    remote_leftovers_clean_up();
    return status;
}

const struct command DISCARD_COMMAND = {
    .name = "discard",
    .summary = "drop changes, or a whole session",
    .usage =
        "Usage: gym discard [-n NAME] [-y] [--now] [PATH...]\n"
        "       gym discard --all [-y] [--now]\n"
        "\n"
        "Drops a session's changes, after asking. The project is not touched. Without a PATH, a\n"
        "stopped session is removed and a running one is emptied. For 7 days, `gym restore` "
        "brings\n"
        "back all but dependency and build folders.\n",
    .options = OPTIONS,
    .examples = "  gym discard -n fix-login\n"
                "  gym discard -y package-lock.json\n",
    .run = run,
    .data =
        &(const struct review_action){discard, .takes_paths = true, .ambiguity = AMBIGUOUS_IF_WORK},
};
