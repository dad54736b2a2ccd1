#include "cmd/commands.h"
#include "cmd/review_command.h"
#include "lib/quote.h"
#include "lib/units.h"
#include "review/changes/review.h"
#include "review/merge/review_lock.h"
#include "review/trash/trash.h"

#include <inttypes.h>

static const struct option OPTIONS[] = {
    {NULL, "--dry-run", NULL, "only name what would be removed", REVIEW_FIELD(dry_run)},
    {NULL, "--now", NULL, "also empty the trash, so that `gym restore` has nothing to bring back",
     REVIEW_FIELD(now)},
    {0},
};

enum {
    DAY = 24 * 60 * 60,
    KEPT_DAYS = 7,
};

/* How long the session has been spent and unused; 0 if it must stay, however old it is. */
static time_t days_unused(struct session *session)
{
    AUTO_REVIEW struct review review = {0};

    if (session->persist || session_is_running(session) || review_grouped(session, &review) < 0 ||
        review_has_work(&review))
        return 0;
    return (time(NULL) - session_last_used(&review)) / DAY;
}

/* Returns 1 if the session is removed. It may have been used meanwhile, so it is checked again. */
static int remove_if_still_due(const struct review_args *args, struct session *session)
{
    AUTO_REVIEW_LOCK struct review_lock lock = REVIEW_LOCK_INIT;
    int r = review_lock_take_session(session, &lock);

    if (r < 0)
        return r;
    if (session->lock_fd < 0 || days_unused(session) < KEPT_DAYS)
        return 0;
    r = args->now ? 0 : trash_session(session);
    if (r < 0)
        return r;
    r = session_remove(session);
    return r < 0 ? r : 1;
}

/* Returns 1 if the session in `dir` is removed, or would be. */
static int collect(const struct review_args *args, const char *dir)
{
    bool dry_run = args->dry_run;
    AUTO_SESSION struct session *session = NULL;
    time_t days = session_open_listed(dir, &session) < 0 ? 0 : days_unused(session);

    if (days < KEPT_DAYS)
        return 0;

    AUTO_FREE char *name = quote_name(session->name);
    AUTO_FREE char *project = quote_name(session->project);
    int r = dry_run ? 1 : remove_if_still_due(args, session);
    if (r > 0)
        printf("%s %s, of %s, spent for %jd days.\n", dry_run ? "Would remove" : "Removed", name,
               project, (intmax_t)days);
    return r;
}

static int empty_trash(bool dry_run)
{
    struct trash_total total = {0};
    int r = trash_empty(dry_run, &total);

    printf("%s the trash: %" PRIu64 " %s, %s.\n", dry_run ? "Would empty" : "Emptied",
           total.entries, total.entries == 1 ? "entry" : "entries", size_format(total.bytes).text);
    return r;
}

static int gc(const struct review_args *args)
{
    AUTO_OWNED struct strvec dirs = {0};
    AUTO_OWNED struct strvec unreadable = {0};
    bool found = false;
    int result = sessions_by_age(NULL, &dirs, &unreadable);

    VEC_EACH (const char *, dir, &dirs) {
        int r = collect(args, dir);
        found |= r != 0;
        result = r < 0 ? r : result;
    }
    if (args->now)
        return empty_trash(args->dry_run) ?: result;
    if (result == 0 && !found)
        printf("Nothing to remove: no session has been spent for %d days.\n", KEPT_DAYS);
    else if (found && !args->dry_run)
        printf("For %d days, `gym restore -n NAME` brings one back.\n", TRASH_DAYS);
    return result;
}

const struct command GC_COMMAND = {
    .name = "gc",
    .summary = "remove sessions that have been spent for 7 days",
    .usage = "Usage: gym gc [--dry-run] [--now]\n"
             "\n"
             "Moves the sessions that have been spent and unused for 7 days to the trash, in all "
             "projects,\n"
             "with their conversations and the means to undo their merges. A session that holds "
             "work, is\n"
             "running, is unavailable or was started with --persist always stays.\n",
    .options = OPTIONS,
    .examples = "  gym gc --dry-run\n"
                "  gym gc\n",
    .run = review_command_run,
    .data = &(const struct review_action){gc, .session_use = NO_SESSION},
};
