#include "cmd/commands.h"
#include "cmd/review_command.h"
#include "lib/quote.h"
#include "review/history/history.h"

static const struct option OPTIONS[] = {
    {.include = HISTORY_SESSION_OPTIONS},
    {NULL, "--at", "CHECKPOINT", "start from this checkpoint, and not from now",
     OPTION_ONCE(struct review_args, to)},
    {0},
};

static int fork_session(const struct review_args *args)
{
    AUTO_FREE char *from = quote_name(args->session->name);
    AUTO_FREE char *dir = NULL;
    uint64_t number = CHECKPOINT_NOW;
    int r = session_locate(&(struct session_choice){.name = args->operand}, &dir);

    if (r == 0 && args->to)
        r = checkpoint_find(args->session, args->to, &number);
    r = r ?: history_fork(args->session, number, dir);
    if (r < 0)
        return r;
    AUTO_FREE char *name = quote_shell(args->operand);
    printf("Forked session %s from %s.\n"
           "\n"
           "Next:\n"
           "  gym resume %s            go on with the agent\n"
           "  gym run -n %s -- CMD     run a command\n",
           name, from, name, name);
    return 0;
}

const struct command FORK_COMMAND = {
    .name = "fork",
    .summary = "start a new session from this one",
    .usage = "Usage: gym fork [-n NAME] [--at CHECKPOINT] NEW\n"
             "\n"
             "Makes the session NEW, with the files, git state, settings and conversation of a "
             "session.\n"
             "The two then go their own ways.\n",
    .options = OPTIONS,
    .examples = "  gym fork other-way\n"
                "  gym fork -n fix-login --at 3 fix-login-2\n",
    .run = review_command_run,
    .data = &(const struct review_action){fork_session, .operand = "NEW",
                                          .locate = session_locate_last_written},
};
