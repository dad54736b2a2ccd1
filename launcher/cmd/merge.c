#include "review/merge/merge.h"
#include "cmd/commands.h"
#include "cmd/merge_advice.h"
#include "cmd/merge_report.h"
#include "cmd/review_command.h"
#include "lib/log.h"
#include "review/changes/path_args.h"
#include "review/changes/resolve.h"
#include "review/changes/select.h"
#include "review/merge/review_lock.h"
#include "review/trash/trash.h"
#include "review/ui/interactive/interactive.h"

static const char HELP[] =
    "Usage: gym merge [-n NAME] [-p] [--dry-run] [--ignored] [--sensitive]\n"
    "                 [--prefer host|session | --markers] [--no-undo] [PATH...]\n"
    "\n"
    "Brings a session's changes into the project, and combines them with your own edits.\n"
    "With any conflict, nothing is written. What is not taken stays in the session.\n"
    "\n" SESSION_OPTIONS_HELP
    "  -p, --patch          choose hunk by hunk, with the keys of `git add -p`\n"
    "  --dry-run            only say what would be merged\n"
    "  --ignored            also the files that git ignores\n"
    "  --sensitive          also the files that tools on the host run unasked\n"
    "  --prefer SIDE        settle conflicts for the host (the project) or the session\n"
    "  --markers            merge conflicting text with <<<<<<< markers, to edit afterwards\n"
    "  --no-undo            keep nothing for gym undo; what it displaces goes to the trash\n"
    "\n"
    "Examples:\n"
    "  gym merge\n"
    "  gym merge -n fix-login src README.md\n"
    "  gym merge -p src\n"
    "  gym merge --prefer host package-lock.json\n"
    "  gym merge .envrc     (a sensitive file, by its exact path)\n";

static int ask(const struct cmd_args *args, struct change_filter *filter, struct review *asked)
{
    int r = review_full(args->session, asked);

    if (r == 0)
        r = path_args_resolve(asked, args->dir, &args->arguments, &filter->paths);
    if (r < 0)
        return r;
    select_for_merge(asked, filter);
    return interactive_ask(asked);
}

static int apply_plan(const struct cmd_args *args, struct review *review)
{
    AUTO_MERGE_PLAN struct merge_plan plan = {0};

    resolve_conflicts(review, args->strategy);
    int r = merge_refuse_conflicts(args, review);
    if (r < 0)
        return r;
    r = merge_plan_make(review, &plan);
    if (r < 0)
        return fail(r, "nothing was merged; the session keeps all its changes");
    plan.no_undo = args->options & OPTION_NO_UNDO;
    if (args->options & OPTION_DRY_RUN)
        return 0;
    r = merge_run(&plan);
    if (r == 0)
        trash_old_merges(args->session, plan.no_undo);
    return r;
}

/* `asked` is NULL without -p. With it, the selection has its paths already. */
static int merge_selection(const struct cmd_args *args, struct change_filter *filter,
                           struct review *asked)
{
    bool dry_run = args->options & OPTION_DRY_RUN;
    AUTO_REVIEW_LOCK struct review_lock lock = REVIEW_LOCK_INIT;
    AUTO_REVIEW struct review review = {.is_thorough = true};
    AUTO_VEC struct change_vec declined = {0};
    int r = dry_run ? 0 : review_lock_take(args->session, &lock);

    if (r == 0)
        r = review_full(args->session, &review);
    if (r == 0 && !asked)
        r = path_args_resolve(&review, args->dir, &args->arguments, &filter->paths);
    if (r < 0)
        return r;
    select_for_merge(&review, filter);
    if (asked)
        interactive_carry_over(asked, &review, &declined);
    r = apply_plan(args, &review);
    if (r == 0)
        merge_report(&review, &filter->paths, &declined, dry_run);
    return r;
}

static int merge(const struct cmd_args *args)
{
    AUTO_REVIEW struct review asked = {.is_thorough = true};
    AUTO_CHANGE_FILTER struct change_filter filter = {
        .ignored = args->options & OPTION_IGNORED,
        .sensitive = args->options & OPTION_SENSITIVE,
    };

    if (!(args->options & OPTION_PATCH))
        return merge_selection(args, &filter, NULL);
    int r = ask(args, &filter, &asked);
    return r < 0 ? r : merge_selection(args, &filter, &asked);
}

int command_merge(int argc, char **argv)
{
    static const struct review_command command = {
        .help = HELP,
        .accepts = OPTION_SESSION | OPTION_PATHS | OPTION_PATCH | OPTION_DRY_RUN | OPTION_IGNORED |
                   OPTION_SENSITIVE | OPTION_STRATEGY | OPTION_NO_UNDO,
        .ambiguity = AMBIGUOUS_IF_CHANGES,
        .run = merge,
    };

    return review_command_run(&command, argc, argv);
}
