#include "cmd/commands.h"
#include "cmd/review_command.h"
#include "lib/log.h"
#include "lib/str.h"
#include "review/changes/select.h"
#include "review/ui/color_pager.h"
#include "review/ui/diff_print.h"
#include "review/ui/status_list.h"

static int set_context(void *field, const char *flag, char *lines)
{
    if (lines[strspn(lines, "0123456789")] || strlen(lines) > 9)
        return fail(-EINVAL, "%s takes a number of lines below a billion, not '%s'", flag, lines);
    return option_set_string(field, flag, lines);
}

static int set_color(void *field, const char *flag, UNUSED char *value)
{
    bool is_off = ends_with(flag, "=never") || starts_with(flag, "--no-");

    *(enum color_mode *)field = is_off                     ? COLORS_NEVER
                                : ends_with(flag, "=auto") ? COLORS_AUTO
                                                           : COLORS_ALWAYS;
    return 0;
}

#define COLOR_FIELD OPTION_CALLBACK(struct review_args, color, set_color)

static const struct option OPTIONS[] = {
    {.include = SESSION_OPTIONS},
    {.include = RANGE_OPTIONS},
    {NULL, "--against", "NAME", "compare with this session, and not with the project",
     OPTION_ONCE(struct review_args, against)},
    {NULL, "--stat", NULL, "only the lines added and removed in each file", REVIEW_FIELD(stat)},
    {NULL, "--name-status", NULL, "only the names, each behind a letter: A, M, D, R or T",
     REVIEW_FIELD(name_status)},
    {"-w", "--ignore-all-space", NULL, "take lines that differ only in white space for the same",
     REVIEW_FIELD(diff.ignores_space)},
    {"-U", "--unified", "N", "show N unchanged lines around each edit, and not 3",
     OPTION_CALLBACK(struct review_args, diff.context, set_context)},
    {NULL, "--word-diff", NULL, "show edits within their lines, as [-old-]{+new+}",
     REVIEW_FIELD(diff.by_words)},
    /* As in git, the value is optional, and so can only follow a "=". */
    {NULL, "--color=always", NULL, NULL, COLOR_FIELD},
    {NULL, "--color=auto", NULL, NULL, COLOR_FIELD},
    {NULL, "--color=never", NULL, NULL, COLOR_FIELD},
    {NULL, "--color", NULL, "use colour even in a pipe", COLOR_FIELD},
    {NULL, "--no-color", NULL, "use no colour", COLOR_FIELD},
    {NULL, "--tool", "COMMAND", "run it on the two sides of each file, as in --tool vimdiff",
     REVIEW_FIELD(tool)},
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

static int show(const struct review_args *args, const struct review *review)
{
    color_set_mode(args->color);
    if (args->tool)
        return diff_run_tool(review, args->tool);
    if (args->name_status)
        return diff_print_names(review) ?: has_selected(review);
    return args->stat ? diff_print_stat(review, &args->diff)
                      : diff_print_patch(review, &args->diff);
}

static int diff(const struct review_args *args)
{
    AUTO_REVIEW struct review review = {0};
    AUTO_CHANGE_FILTER struct change_filter filter = {
        .ignored = args->ignored,
        .sensitive = true,
    };
    int r = review_of_args(args, &review);

    if (r < 0)
        return r;
    r = select_parse_paths(&review, args->dir, &args->paths, &filter.pathspec);
    if (r < 0)
        return r;
    select_for_diff(&review, &filter);
    int has_shown = show(args, &review);
    r = pager_finish() ?: has_shown;
    if (r < 0)
        return r;
    r = review_check(&review);
    if (r < 0)
        return r;
    mention_ignored(&review);
    return args->exit_code && (args->diff.ignores_space ? has_shown : has_selected(&review));
}

const struct command DIFF_COMMAND = {
    .name = "diff",
    .summary = "the changes, as a patch",
    .usage =
        "Usage: gym diff [-n NAME] [--stat | --name-status | --tool COMMAND] [OPTIONS] [PATH...]\n"
        "\n"
        "Prints a session's changes as a patch that `git apply` takes, the sensitive ones first.\n"
        "On a terminal it goes through your pager: GIT_PAGER, core.pager, PAGER or less.\n",
    .options = OPTIONS,
    .examples = "  gym diff\n"
                "  gym diff --stat src\n"
                "  gym diff --from 3 --to 4\n"
                "  gym diff -n fix-2 --against fix-1\n"
                "  gym diff -w --word-diff '*.md' ':!vendor'\n"
                "  gym diff -n fix-login > fix-login.patch\n",
    .run = review_command_run,
    .data = &(const struct review_action){diff, .takes_paths = true},
};
