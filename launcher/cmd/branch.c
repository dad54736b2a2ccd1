#include "review/export/export.h"

#include "cmd/commands.h"
#include "cmd/review_command.h"
#include "lib/log.h"
#include "review/ui/status.h"
#include "review/ui/status_list.h"

static int set_message(void *field, const char *flag, char *value)
{
    if (*(const char **)field)
        return fail(-EINVAL, "give -m once; a message may have several lines");
    return option_set_string(field, flag, value);
}

static const struct option OPTIONS[] = {
    {.include = SESSION_OPTIONS},
    {"-m", "--message", "MESSAGE", "the message for the commit of the uncommitted changes",
     OPTION_CALLBACK(struct review_args, message, set_message)},
    {NULL, "--unconfined", NULL,
     "let git read the session's objects outside a sandbox, as is needed\n"
     "where user namespaces are denied; only for a session that you trust",
     REVIEW_FIELD(unconfined)},
    {NULL, "--json", NULL, "the branches, and what was left out, for scripts", REVIEW_FIELD(json)},
    {0},
};

static void print_unexported(struct session *session)
{
    AUTO_REVIEW struct review review = {0};

    if (review_quick(session, &review) < 0 || review.pending_refs.count == 0)
        return;
    puts("\nThese cannot be brought to a branch, and stay in the session:");
    status_list_print_refs(stdout, &review.pending_refs, false);
}

static int print_json(struct session *session, const struct branch_summary *summary)
{
    AUTO_JSON json_t *report = branch_summary_json(summary);
    AUTO_REVIEW struct review review = {0};
    int r = review_quick(session, &review);

    if (r < 0)
        return r;
    json_add_session_keys(report, &review);
    json_print(report);
    return 0;
}

static int branch(const struct review_args *args)
{
    const struct export_request wanted = {EXPORT_ON_REQUEST, .unconfined = args->unconfined,
                                          .message = args->message};
    AUTO_BRANCH_SUMMARY struct branch_summary summary = {0};
    int r = export_branches(args->session, &wanted, &summary);

    if (args->json)
        return print_json(args->session, &summary) ?: r;
    if (r == 0 && summary.lines.count == 0)
        puts("There is no commit and no file to make a branch of.");
    branch_summary_print(stdout, &summary);
    if (r < 0)
        return r;
    print_unexported(args->session);
    return 0;
}

const struct command BRANCH_COMMAND = {
    .name = "branch",
    .summary = "bring commits to a branch of your repository",
    .usage =
        "Usage: gym branch [-n NAME] [-m MESSAGE] [--unconfined] [--json]\n"
        "\n"
        "Brings the session's commits, and one more of its uncommitted changes, to the branch "
        "gym/NAME\n"
        "of your repository, and its other branches to gym/NAME-BRANCH. Your own uncommitted work "
        "stays\n"
        "off them. Your work tree, your index, your branches and the session stay as they are.\n",
    .options = OPTIONS,
    .examples = "  gym branch\n"
                "  gym branch -m 'Fix the login'\n"
                "  gym branch -n fix-login && git log -p HEAD..gym/fix-login\n"
                "  gym branch -n my-mount --unconfined\n",
    .run = review_command_run,
    .data = &(const struct review_action){.run = branch},
};
