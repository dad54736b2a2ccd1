#include "cmd/commands.h"
#include "cmd/review_command.h"
#include "review/changes/path_args.h"
#include "review/changes/select.h"
#include "review/ui/color.h"
#include "review/ui/diff_print.h"
#include "review/ui/status_list.h"

static const char HELP[] =
    "Usage: gym diff [-n NAME] [--stat | --name-status] [--ignored] [PATH...]\n"
    "\n"
    "Prints a session's changes as a patch that `git apply` takes, the sensitive ones first.\n"
    "On a terminal it goes through your pager: GIT_PAGER, core.pager, PAGER or less.\n"
    "\n" SESSION_OPTIONS_HELP
    "  --stat               only the lines added and removed in each file\n"
    "  --name-status        only the names, each behind a letter: A, M, D, R or T\n"
    "  --ignored            also the files that git ignores\n"
    "\n"
    "Examples:\n"
    "  gym diff\n"
    "  gym diff --stat src\n"
    "  gym diff -n fix-login > fix-login.patch\n";

static int print(const struct review *review, unsigned options)
{
    if (options & OPTION_STAT)
        return diff_print_stat(review);
    return options & OPTION_NAME_STATUS ? diff_print_names(review) : diff_print_patch(review);
}

static void mention_ignored(const struct review *review)
{
    AUTO_VEC struct vec held = {0};

    listing_of_fate(review, FATE_HELD, &held);
    if (held.count == 0 || fflush(stdout) != 0)
        return;
    fputs("Ignored by git, and shown only with --ignored or by path:\n", stderr);
    listing_print(stderr, &held, true);
}

static int diff(const struct request *request)
{
    AUTO_REVIEW struct review review = {0};
    AUTO_SELECTION struct selection selection = {
        .ignored = request->options & OPTION_IGNORED,
        .sensitive = true,
    };
    int r = review_take(request->session, &review);

    if (r == 0)
        r = paths_resolve(&review, request->dir, &request->arguments, &selection.paths);
    if (r < 0)
        return r;
    select_for_diff(&review, &selection);
    r = print(&review, request->options);
    r = ink_finish() ?: r;
    if (r == 0)
        r = review_check(&review);
    if (r == 0)
        mention_ignored(&review);
    return r;
}

int command_diff(int argc, char **argv)
{
    static const struct review_command command = {
        .help = HELP,
        .accepts =
            OPTION_SESSION | OPTION_PATHS | OPTION_STAT | OPTION_NAME_STATUS | OPTION_IGNORED,
        .run = diff,
    };

    return review_command_run(&command, argc, argv);
}
