#include "review/ui/status.h"
#include "cmd/commands.h"
#include "cmd/review_command.h"

static const struct option OPTIONS[] = {
    {.include = SESSION_OPTIONS},
    {.include = RANGE_OPTIONS},
    {NULL, "--json", NULL, "one object, for scripts", REVIEW_FIELD(json)},
    {0},
};

static int status(const struct review_args *args)
{
    AUTO_REVIEW struct review review = {0};
    int r = review_of_args(args, &review);

    if (r < 0)
        return r;
    if (args->json) {
        AUTO_JSON json_t *report = json_of_status(&review);
        json_print(report);
    } else if (args->from || args->to) {
        summary_print_range(stdout, &review, args->from ?: "0", args->to);
    } else {
        summary_print_full(stdout, &review);
    }
    return 0;
}

const struct command STATUS_COMMAND = {
    .name = "status",
    .summary = "what a session has changed",
    .usage = "Usage: gym status [-n NAME] [--from CHECKPOINT] [--to CHECKPOINT] [--json]\n"
             "\n"
             "Lists a session's changes by group, with their conflicts, and the commits that only "
             "it has.\n",
    .options = OPTIONS,
    .examples =
        "  gym status\n"
        "  gym status -n fix-login --json | jq -r '.changes[] | select(.conflict) | .path'\n",
    .run = review_command_run,
    .data = &(const struct review_action){.run = status},
};
