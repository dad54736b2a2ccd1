#include "cmd/commands.h"
#include "cmd/review_command.h"
#include "lib/units.h"
#include "overlay/update/update.h"
#include "review/changes/vcs/unsaved_work.h"
#include "session/session_dir.h"

#include <stdio.h>

static const struct option OPTIONS[] = {
    {.include = SESSION_OPTIONS},
    {NULL, "--max-file-size", "SIZE", "the limit for one written file",
     SETTING_FIELD(struct review_args, settings)},
    {NULL, "--max-disk", "SIZE", "the limit for all written files",
     SETTING_FIELD(struct review_args, settings)},
    {NULL, "--max-files", "N", "the limit on their number",
     SETTING_FIELD(struct review_args, settings)},
    {NULL, "--max-history", "SIZE", "the budget for checkpoints",
     SETTING_FIELD(struct review_args, settings)},
    {0},
};

/* An inner session that is not running gets the limits when it starts. */
static int set_inner_limits(struct session *inner, const struct limits *wanted)
{
    struct limits shared = *wanted;

    shared.chosen &= ~(1U << LIMIT_FILE_SIZE);
    return inner && session_is_running(inner) ? session_set_limits(inner, &shared) : 0;
}

/* The inner sessions have the same limits, apart from that on a file's size. */
static int set_limits(struct session *session, const struct limits *wanted)
{
    AUTO_SESSION struct session *outer = NULL;
    AUTO_OWNED struct strvec kept_dirs = {0};
    int r = session_set_limits(session, wanted);

    if (r < 0)
        return r;
    r = gitdir_session_open(session, &outer);
    if (r < 0)
        return r;
    r = set_inner_limits(outer, wanted);
    if (r < 0)
        return r;
    kept_list(session, &kept_dirs);
    VEC_EACH (const char *, dir, &kept_dirs) {
        AUTO_SESSION struct session *kept = NULL;
        if (session_open_listed(dir, &kept) < 0)
            continue;
        r = set_inner_limits(kept, wanted);
        if (r < 0)
            return r;
    }
    return 0;
}

static int set_and_show(const struct review_args *args)
{
    const struct limits *wanted = &args->settings.limits;
    int r = wanted->chosen ? set_limits(args->session, wanted) : 0;

    if (r < 0)
        return r;
    printf("Limits of session %s:\n", args->session->name);
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        const struct limits *limits =
            wanted->chosen & 1U << limit ? wanted : &args->session->limits;
        printf("  %-16s %s\n", limit_flag(limit), limit_describe(limit, limits->max[limit]).text);
    }
    if (args->session->limits.has_allowance && !(wanted->chosen & 1U << LIMIT_DISK))
        printf("Ignored files and .git have another %s, until --max-disk is set.\n",
               size_format(limits_allowance(args->session->dir_fd, 0)).text);
    return 0;
}

const struct command LIMIT_COMMAND = {
    .name = "limit",
    .summary = "change a session's quotas",
    .usage =
        "Usage: gym limit [-n NAME] [--max-file-size SIZE] [--max-disk SIZE] [--max-files N]\n"
        "                 [--max-history SIZE]\n"
        "\n"
        "Changes a session's quotas, at once if it is running, and shows them. 0 means no limit.\n"
        "Lowering one removes nothing; it only stops further growth.\n",
    .options = OPTIONS,
    .examples = "  gym limit --max-disk 2G\n"
                "  gym limit -n fix-login --max-file-size 100M --max-files 0\n",
    .run = review_command_run,
    .data = &(const struct review_action){.run = set_and_show},
};
