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
    AUTO_VEC struct change_vec held = {0};

    status_list_of_fate(review, SELECT_WITHHELD, &held);
    if (held.count == 0 || fflush(stdout) != 0)
        return;
    fputs("Ignored by git, and shown only with --ignored or by path:\n", stderr);
    status_list_print(stderr, &held, true);
}

static int diff(const struct cmd_args *args)
{
    AUTO_REVIEW struct review review = {0};
    AUTO_CHANGE_FILTER struct change_filter filter = {
        .ignored = args->options & OPTION_IGNORED,
        .sensitive = true,
    };
    int r = review_full(args->session, &review);

    if (r == 0)
        r = path_args_resolve(&review, args->dir, &args->arguments, &filter.paths);
    if (r < 0)
        return r;
    select_for_diff(&review, &filter);
    r = print(&review, args->options);
    r = color_finish() ?: r;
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
