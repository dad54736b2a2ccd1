#include "cmd/commands.h"
#include "cmd/review_command.h"
#include "review/changes/select.h"
#include "review/ui/color_pager.h"
#include "review/ui/diff_print.h"
#include "review/ui/status_list.h"

static const struct option OPTIONS[] = {
    {.include = SESSION_OPTIONS},
    {NULL, "--stat", NULL, "only the lines added and removed in each file", REVIEW_FIELD(stat)},
    {NULL, "--name-status", NULL, "only the names, each behind a letter: A, M, D, R or T",
     REVIEW_FIELD(name_status)},
    {NULL, "--ignored", NULL, "also the files that git ignores", REVIEW_FIELD(ignored)},
    {NULL, "--exit-code", NULL, "exit with 1 if there are changes, 0 if not, and 2 on a failure",
     REVIEW_FIELD(exit_code)},
    {0},
};

static void mention_ignored(const struct review *review)
{
    AUTO_VEC struct change_vec withheld = {0};

    status_list_of_selection(review, SELECT_WITHHELD, &withheld);
    if (withheld.count == 0 || fflush(stdout) != 0)
        return;
    fputs("Ignored by git, and shown only with --ignored or by path:\n", stderr);
    status_list_print(stderr, &withheld, true);
}

static bool has_selected(const struct review *review)
{
    AUTO_VEC struct change_vec selected = {0};

    status_list_of_selection(review, SELECT_MERGE, &selected);
    return selected.count > 0;
}

static int diff(const struct review_args *args)
{
    AUTO_REVIEW struct review review = {0};
    AUTO_CHANGE_FILTER struct change_filter filter = {
        .ignored = args->ignored,
        .sensitive = true,
    };
    int r = review_full(args->session, &review);

    if (r < 0)
        return r;
    r = path_args_resolve(&review, args->dir, &args->paths, &filter.paths);
    if (r < 0)
        return r;
    select_for_diff(&review, &filter);
    if (args->stat)
        r = diff_print_stat(&review);
    else
        r = args->name_status ? diff_print_names(&review) : diff_print_patch(&review);
    r = pager_finish() ?: r;
    if (r < 0)
        return r;
    r = review_check(&review);
    if (r < 0)
        return r;
    mention_ignored(&review);
    return args->exit_code && has_selected(&review);
}

const struct command DIFF_COMMAND = {
    .name = "diff",
    .summary = "the changes, as a patch",
    .usage =
        "Usage: gym diff [-n NAME] [--stat | --name-status] [--ignored] [--exit-code] [PATH...]\n"
        "\n"
        "Prints a session's changes as a patch that `git apply` takes, the sensitive ones first.\n"
        "On a terminal it goes through your pager: GIT_PAGER, core.pager, PAGER or less.\n",
    .options = OPTIONS,
    .examples = "  gym diff\n"
                "  gym diff --stat src\n"
                "  gym diff -n fix-login > fix-login.patch\n",
    .run = review_command_run,
    .data = &(const struct review_action){diff, .takes_paths = true},
};
