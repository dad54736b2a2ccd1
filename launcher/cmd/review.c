#include "cmd/commands.h"
#include "cmd/review_command.h"
#include "review/ui/screen/screen.h"

static int review(const struct review_args *args)
{
    return screen_check_terminal() ?: screen_run(args->session->dir, sessions_around);
}

const struct command REVIEW_COMMAND = {
    .name = "review",
    .summary = "read, choose and merge changes on a full screen",
    .usage =
        "Usage: gym review [-n NAME]\n"
        "\n"
        "Shows a session's files beside their diff. Take or drop files, hunks or lines, settle\n"
        "conflicts, and leave comments for the agent. On the screen, ? lists the keys.\n",
    .options = SESSION_OPTIONS,
    .examples = "  gym review\n"
                "  gym review -n fix-login\n",
    .run = review_command_run,
    .data = &(const struct review_action){review, .ambiguity = AMBIGUOUS_NEVER},
};
