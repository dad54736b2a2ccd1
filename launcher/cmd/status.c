#include "cmd/commands.h"
#include "cmd/review_command.h"
#include "review/ui/status_json.h"
#include "review/ui/summary.h"

static const char HELP[] =
    "Usage: gym status [-n NAME] [--json]\n"
    "\n"
    "Lists a session's changes by group, with their conflicts, and the commits that only it has.\n"
    "\n" SESSION_OPTIONS_HELP "  --json               one object, for scripts\n"
    "\n"
    "Examples:\n"
    "  gym status\n"
    "  gym status -n fix-login --json | jq -r '.changes[] | select(.conflict) | .path'\n";

static int status(const struct cmd_args *args)
{
    AUTO_REVIEW struct review review = {0};
    int r = review_full(args->session, &review);

    if (r < 0)
        return r;
    if (args->options & OPTION_JSON) {
        AUTO_JSON json_t *report = json_of_status(&review);
        json_print(report);
    } else {
        summary_print_full(stdout, &review);
    }
    return 0;
}

int command_status(int argc, char **argv)
{
    static const struct review_command command = {
        .help = HELP,
        .accepts = OPTION_SESSION | OPTION_JSON,
        .run = status,
    };

    return review_command_run(&command, argc, argv);
}
