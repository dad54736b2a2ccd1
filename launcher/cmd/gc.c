#include "cmd/commands.h"
#include "cmd/review_command.h"
#include "lib/quote.h"
#include "lib/size.h"
#include "review/changes/last_used.h"
#include "review/merge/review_lock.h"
#include "review/trash/expiry.h"
#include "review/trash/trash.h"
#include "review/trash/trash_entry.h"

#include <inttypes.h>

static const char HELP[] =
    "Usage: gym gc [--dry-run] [--now]\n"
    "\n"
    "Moves the sessions that have been spent and unused for 7 days to the trash, in all projects,\n"
    "with their conversations and the means to undo their merges. A session that holds work, is\n"
    "running, is unavailable or was started with --persist always stays.\n"
    "\n"
    "  --dry-run    only name what would be removed\n"
    "  --now        also empty the trash, so that `gym restore` has nothing to bring back\n"
    "\n"
    "Examples:\n"
    "  gym gc --dry-run\n"
    "  gym gc\n";

enum {
    DAY = 24 * 60 * 60,
    KEPT_DAYS = 7,
};

/* 0 if it must stay, however old it is. */
static time_t days_spent(struct session *session)
{
    AUTO_REVIEW struct review review = {0};

    if (session->persist || session_is_running(session) || review_quick(session, &review) < 0 ||
        !review_is_clean(&review))
        return 0;
    return (time(NULL) - session_last_used(&review)) / DAY;
}

/* 1 if it is gone. It may have been used since the first look, so it is judged again. */
static int remove_if_still_due(const struct cmd_args *args, struct session *session)
{
    AUTO_REVIEW_LOCK struct review_lock lock = REVIEW_LOCK_INIT;
    int r = review_lock_take_session(session, &lock);

    if (r < 0)
        return r;
    if (session->lock_fd < 0 || days_spent(session) < KEPT_DAYS)
        return 0;
    r = args->options & OPTION_NOW ? 0 : trash_session(session);
    if (r == 0)
        r = session_remove(session);
    return r < 0 ? r : 1;
}

/* 1 if it is gone, or would be. */
static int collect(const struct cmd_args *args, const char *dir)
{
    bool dry_run = args->options & OPTION_DRY_RUN;
    AUTO_SESSION struct session *session = NULL;
    time_t days = session_open_listed(dir, &session) < 0 ? 0 : days_spent(session);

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
    struct trash_total tally = {0};
    int r = 0;

    if (dry_run)
        trash_count(&tally);
    else
        r = trash_empty(&tally);
    printf("%s the trash: %" PRIu64 " %s, %s.\n", dry_run ? "Would empty" : "Emptied",
           tally.entries, tally.entries == 1 ? "entry" : "entries", size_format(tally.bytes).text);
    return r;
}

static int gc(const struct cmd_args *args)
{
    AUTO_OWNED struct strvec dirs = {0};
    AUTO_OWNED struct strvec unreadable = {0};
    bool found = false;
    int result = sessions_all(&dirs, &unreadable);

    VEC_EACH (const char *, dir, &dirs) {
        int r = collect(args, dir);
        found |= r != 0;
        result = r < 0 ? r : result;
    }
    if (args->options & OPTION_NOW)
        return empty_trash(args->options & OPTION_DRY_RUN) ?: result;
    if (result == 0 && !found)
        printf("Nothing to remove: no session has been spent for %d days.\n", KEPT_DAYS);
    else if (found && !(args->options & OPTION_DRY_RUN))
        printf("For %d days, `gym restore -n NAME` brings one back.\n", TRASH_DAYS);
    return result;
}

int command_gc(int argc, char **argv)
{
    static const struct review_command command = {
        .help = HELP,
        .accepts = OPTION_DRY_RUN | OPTION_NOW,
        .run = gc,
    };

    return review_command_run(&command, argc, argv);
}
