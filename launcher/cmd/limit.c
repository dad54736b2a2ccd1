#include "cmd/commands.h"
#include "cmd/review_command.h"
#include "overlay/update/update.h"
#include "review/changes/pending_refs.h"
#include "session/kept_dirs.h"
#include <stdio.h>

static const char HELP[] =
    "Usage: gym limit [-n NAME] [--max-file-size SIZE] [--max-disk SIZE] [--max-files N]\n"
    "\n"
    "Changes a session's quotas, at once if it is running, and shows them. 0 means no limit.\n"
    "Lowering one removes nothing; it only stops further growth.\n"
    "\n" SESSION_OPTIONS_HELP "\n"
    "  --max-file-size SIZE  the limit for one written file\n"
    "  --max-disk SIZE       the limit for all written files\n"
    "  --max-files N         the limit on their number\n"
    "\n"
    "Examples:\n"
    "  gym limit --max-disk 2G\n"
    "  gym limit -n fix-login --max-file-size 100M --max-files 0\n";

/* One that is not running gets them when it starts. */
static int pass_on(struct session *inner, const struct limits *wanted)
{
    struct limits shared = *wanted;

    shared.chosen &= ~(1U << LIMIT_FILE_SIZE);
    return inner && session_is_running(inner) ? session_set_limits(inner, &shared) : 0;
}

/* The sessions inside it have the same limits, apart from that on a file's size. */
static int set_limits(struct session *session, const struct limits *wanted)
{
    AUTO_SESSION struct session *outer = NULL;
    AUTO_OWNED struct strvec kept_dirs = {0};
    int r = session_set_limits(session, wanted);

    if (r == 0)
        r = gitdir_session_open(session, &outer);
    if (r == 0)
        r = pass_on(outer, wanted);
    kept_list(session, &kept_dirs);
    VEC_EACH (const char *, dir, &kept_dirs) {
        AUTO_SESSION struct session *kept = NULL;
        if (r == 0 && session_open_listed(dir, &kept) == 0)
            r = pass_on(kept, wanted);
    }
    return r;
}

static int set_and_show(const struct cmd_args *args)
{
    const struct limits *wanted = &args->flags.limits;
    int r = wanted->chosen ? set_limits(args->session, wanted) : 0;

    if (r < 0)
        return r;
    printf("Limits of session %s:\n", args->session->name);
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        const struct limits *limits =
            wanted->chosen & 1U << limit ? wanted : &args->session->limits;
        printf("  %-16s %s\n", limit_flag(limit), limit_describe(limit, limits->max[limit]).text);
    }
    return 0;
}

int command_limit(int argc, char **argv)
{
    static const struct review_command command = {
        .help = HELP,
        .accepts = OPTION_SESSION | OPTION_LIMITS,
        .run = set_and_show,
    };

    return review_command_run(&command, argc, argv);
}
