#include "review/merge/merge.h"
#include "cmd/commands.h"
#include "cmd/merge_report.h"
#include "cmd/review_command.h"
#include "lib/log.h"
#include "review/changes/conflicts/resolve.h"
#include "review/changes/select.h"
#include "review/merge/review_lock.h"
#include "review/trash/trash.h"
#include "review/ui/interactive/interactive.h"
#include "review/ui/status.h"

#include <string.h>

/* `side` is that of --prefer, and NULL for --markers. */
static int set_strategy(void *field, UNUSED const char *flag, char *side)
{
    enum conflict_strategy *chosen = field;
    enum conflict_strategy strategy = STRATEGY_MARKERS;

    if (side && strcmp(side, "host") == 0)
        strategy = STRATEGY_PROJECT;
    else if (side && strcmp(side, "session") == 0)
        strategy = STRATEGY_SESSION;
    else if (side)
        return fail(-EINVAL, "--prefer takes host (the project's side) or session, not '%s'", side);
    if (*chosen != STRATEGY_NONE && *chosen != strategy)
        return fail(-EINVAL, "give only one of --prefer host, --prefer session and --markers");
    *chosen = strategy;
    return 0;
}

static const struct option OPTIONS[] = {
    {.include = SESSION_OPTIONS},
    {"-p", "--patch", NULL, "choose hunk by hunk, with the keys of `git add -p`",
     REVIEW_FIELD(patch)},
    {NULL, "--dry-run", NULL, "only say what would be merged", REVIEW_FIELD(dry_run)},
    {NULL, "--ignored", NULL, "also the files that git ignores", REVIEW_FIELD(ignored)},
    {NULL, "--sensitive", NULL, "also the files that tools on the host run unasked",
     REVIEW_FIELD(sensitive)},
    {NULL, "--prefer", "SIDE", "settle conflicts for the host (the project) or the session",
     OPTION_CALLBACK(struct review_args, strategy, set_strategy)},
    {NULL, "--markers", NULL, "merge conflicting text with <<<<<<< markers, to edit afterwards",
     OPTION_CALLBACK(struct review_args, strategy, set_strategy)},
    {NULL, "--no-undo", NULL, "keep nothing for gym undo; what it displaces goes to the trash",
     REVIEW_FIELD(no_undo)},
    {NULL, "--json", NULL, "what was merged, held back or in conflict, for scripts",
     REVIEW_FIELD(json)},
    {0},
};

static int ask(const struct review_args *args, struct change_filter *filter, struct review *asked)
{
    int r = review_full(args->session, asked);

    if (r < 0)
        return r;
    r = select_parse_paths(asked, args->dir, &args->paths, &filter->pathspec);
    if (r < 0)
        return r;
    select_for_merge(asked, filter);
    return interactive_ask(asked);
}

static int plan_and_merge(const struct review_args *args, struct review *review)
{
    AUTO_MERGE_PLAN struct merge_plan plan = {0};

    resolve_conflicts(review, args->strategy);
    int r = merge_refuse_conflicts(args, review);
    if (r < 0)
        return r;
    r = merge_plan_make(review, &plan);
    if (r < 0)
        return fail(r, "nothing was merged; the session keeps all its changes");
    plan.no_undo = args->no_undo;
    if (args->dry_run)
        return 0;
    r = merge_run(&plan, stderr);
    if (r < 0)
        return r;
    trash_old_merges(args->session, plan.no_undo);
    return 0;
}

/* `asked` is NULL without -p. With -p, the filter has its paths already. */
static int merge_selection(const struct review_args *args, struct change_filter *filter,
                           struct review *asked)
{
    AUTO_REVIEW_LOCK struct review_lock lock = REVIEW_LOCK_INIT;
    AUTO_REVIEW struct review review = {.is_thorough = true};
    AUTO_VEC struct change_vec declined = {0};
    int r = args->dry_run ? 0 : review_lock_take(args->session, &lock);

    if (r < 0)
        return r;
    r = review_full(args->session, &review);
    if (r < 0)
        return r;
    r = asked ? 0 : select_parse_paths(&review, args->dir, &args->paths, &filter->pathspec);
    if (r < 0)
        return r;
    select_for_merge(&review, filter);
    if (asked)
        interactive_carry_over(asked, &review, &declined);
    r = plan_and_merge(args, &review);
    if (r < 0)
        return r;
    merge_report(args, &review, &filter->pathspec, &declined);
    return 0;
}

static int merge(const struct review_args *args)
{
    AUTO_REVIEW struct review asked = {.is_thorough = true};
    AUTO_CHANGE_FILTER struct change_filter filter = {
        .ignored = args->ignored,
        .sensitive = args->sensitive,
    };

    /* This comes first, so that it is read before any question or conflict. */
    summary_print_head_change(args->json ? stderr : stdout, args->session);
    if (!args->patch)
        return merge_selection(args, &filter, NULL);
    int r = ask(args, &filter, &asked);
    if (r < 0)
        return r;
    return merge_selection(args, &filter, &asked);
}

const struct command MERGE_COMMAND = {
    .name = "merge",
    .summary = "bring changes into the project",
    .usage = "Usage: gym merge [-n NAME] [-p] [--dry-run] [--ignored] [--sensitive]\n"
             "                 [--prefer host|session | --markers] [--no-undo] [--json] [PATH...]\n"
             "\n"
             "Brings a session's changes into the project, and combines them with your own edits.\n"
             "With any conflict, nothing is written. What is not taken stays in the session.\n",
    .options = OPTIONS,
    .examples = "  gym merge\n"
                "  gym merge -n fix-login src README.md\n"
                "  gym merge '*.c' ':!tests'\n"
                "  gym merge -p src\n"
                "  gym merge --prefer host package-lock.json\n"
                "  gym merge .envrc     (a sensitive file, by its exact path)\n",
    .run = review_command_run,
    .data = &(const struct review_action){merge, .takes_paths = true,
                                          .ambiguity = AMBIGUOUS_IF_CHANGES},
};
