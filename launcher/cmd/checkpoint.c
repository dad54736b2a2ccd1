#include "cmd/commands.h"
#include "cmd/review_command.h"
#include "review/history/history.h"

#include <inttypes.h>

static const struct option OPTIONS[] = {
    {.include = HISTORY_SESSION_OPTIONS},
    {"-m", "--label", "LABEL", "name it, and keep it for as long as the session",
     OPTION_ONCE(struct review_args, message)},
    {0},
};

static int take(const struct review_args *args)
{
    uint64_t number;
    int r = args->message ? checkpoint_check_label(args->message) : 0;

    r = r ?: session_checkpoint(args->session, args->message, &number);
    if (r == 0)
        printf("%" PRIu64 "\n", number);
    return r;
}

const struct command CHECKPOINT_COMMAND = {
    .name = "checkpoint",
    .summary = "mark the session's files as they are now",
    .usage = "Usage: gym checkpoint [-n NAME] [-m LABEL]\n"
             "\n"
             "Takes a checkpoint, and prints its number. Without a label or a change, that is the "
             "number of\n"
             "the last one.\n",
    .options = OPTIONS,
    .examples = "  gym checkpoint -m tests-pass\n"
                "  before=$(gym checkpoint -n fix-login)\n",
    .run = review_command_run,
    .data = &(const struct review_action){take, .locate = session_locate_last_written},
};
