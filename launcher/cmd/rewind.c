#include "cmd/commands.h"
#include "cmd/review_command.h"
#include "lib/quote.h"
#include "review/history/history.h"

#include <inttypes.h>

static const struct option OPTIONS[] = {
    {.include = HISTORY_SESSION_OPTIONS},
    {0},
};

static int rewind_session(const struct review_args *args)
{
    AUTO_FREE char *name = quote_name(args->session->name);
    AUTO_FREE char *flag = session_flag(args->session);
    struct rewind_result result = {0};
    uint64_t number;
    int r = checkpoint_find(args->session, args->operand, &number)
                ?: history_rewind(args->session, number, args->dir, &args->paths, &result);

    if (r < 0)
        return r;
    if (result.after == result.before)
        printf("Nothing to rewind: session %s is as it was at checkpoint %" PRIu64 ".\n", name,
               number);
    else
        printf("Rewound %s %s to checkpoint %" PRIu64 ". To take that back: gym rewind %s %" PRIu64
               "\n",
               args->paths.count > 0 ? "those paths of session" : "session", name, number, flag,
               result.before);
    if (result.met_merge)
        printf("What was merged since then belongs to the project, and stays. `gym undo %s` takes "
               "a merge back.\n",
               flag);
    return 0;
}

const struct command REWIND_COMMAND = {
    .name = "rewind",
    .summary = "take a session's files back to a checkpoint",
    .usage =
        "Usage: gym rewind [-n NAME] CHECKPOINT [PATH...]\n"
        "\n"
        "Makes a session's files as they were at a checkpoint, given by its number or label. 0 "
        "is the\n"
        "start. The project is not touched, and the rewind can itself be taken back.\n",
    .options = OPTIONS,
    .examples = "  gym rewind 4\n"
                "  gym rewind -n fix-login tests-pass src/auth.c\n",
    .run = review_command_run,
    .data =
        &(const struct review_action){rewind_session, .takes_paths = true, .operand = "CHECKPOINT",
                                      .locate = session_locate_last_written},
};
