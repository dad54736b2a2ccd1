#include "review/merge/undo.h"
#include "cmd/commands.h"
#include "cmd/review_command.h"
#include "lib/alloc.h"
#include "lib/io_error.h"
#include "lib/log.h"
#include "lib/quote.h"
#include "lib/units.h"
#include "review/merge/merge_log.h"
#include "review/merge/review_lock.h"
#include "review/ui/status.h"

static const struct option OPTIONS[] = {
    {"-n", "--name", "NAME", "the session; by default the one that was merged last",
     OPTION_ONCE(struct review_args, choice.name)},
    {.include = SESSION_DIR_OPTIONS},
    {0},
};

static int locate_last_merged(const char *dir, char **session_dir)
{
    AUTO_OWNED struct strvec around = {0};
    const char *last = NULL;
    struct timespec latest = {0};
    unsigned seq = io_error_seq();
    int r = sessions_around(dir, &around);

    if (r < 0)
        return r;
    VEC_EACH (const char *, candidate, &around) {
        AUTO_SESSION struct session *session = NULL;
        struct timespec time;
        if (session_open_listed(candidate, &session) == 0 && merge_log_has_entry(session, &time) &&
            (!last || is_later(time, latest))) {
            last = candidate;
            latest = time;
        }
    }
    r = io_error_since(seq);
    if (r < 0)
        return fail_errno(r, "cannot find the last merge in %s", dir);
    if (!last)
        return fail(-ENOENT, "there is no merge to undo in %s", dir);
    *session_dir = xstrdup(last);
    return 0;
}

static int refuse(const struct strvec *paths, const char *reason, const char *advice)
{
    if (paths->count == 0)
        return 0;
    log_error("%zu path%s %s, so nothing was undone:", paths->count, plural(paths->count), reason);
    print_path_list(stderr, "", paths);
    fprintf(stderr, "%s\n", advice);
    return -ECANCELED;
}

static int undo(const struct review_args *args)
{
    struct session *session = args->session;
    AUTO_REVIEW_LOCK struct review_lock lock = REVIEW_LOCK_INIT;
    AUTO_FREE char *project = quote_name(session->project);
    AUTO_UNDO struct undo undo = {0};
    int r = review_lock_take(session, &lock);

    if (r < 0)
        return r;
    r = undo_plan(session, &undo);
    if (r < 0)
        return r;
    r = refuse(&undo.edited, "changed since the merge",
               "Put them back as they were merged, and undo again. If you have committed the "
               "merge, `git stash` does that.");
    if (r < 0)
        return r;
    r = refuse(&undo.hidden, "became hidden from the session",
               "It cannot take back what it does not see. Start it with `--show PATH`, and "
               "undo again.");
    if (r < 0)
        return r;
    r = undo_run(&undo, stderr);
    if (r < 0)
        return r;
    printf("Took a merge back from %s.\n", project);
    print_path_list(stdout, "Left in place, as they hold other files now:\n", &undo.kept_paths);
    print_path_list(stdout, "Deleted since the merge, so not back in the session:\n",
                    &undo.missing);
    return summary_print(stdout, session);
}

const struct command UNDO_COMMAND = {
    .name = "undo",
    .summary = "take the last merge back",
    .usage =
        "Usage: gym undo [-n NAME]\n"
        "\n"
        "Takes the project's last merge back: the project gets its old files, and the session\n"
        "its changes. If a merged file has been edited since, nothing is written.\n",
    .options = OPTIONS,
    .examples = "  gym undo\n"
                "  gym undo -n fix-login\n",
    .run = review_command_run,
    .data = &(const struct review_action){undo, .locate = locate_last_merged},
};
