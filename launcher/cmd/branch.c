#include "review/export/export.h"

#include "cmd/commands.h"
#include "cmd/review_command.h"
#include "review/ui/status_list.h"

static const char HELP[] =
    "Usage: gym branch [-n NAME] [-m MESSAGE] [--unconfined]\n"
    "\n"
    "Brings the session's commits, and one more of its uncommitted changes, to the branch "
    "gym/NAME\n"
    "of your repository, and its other branches to gym/NAME-BRANCH. Your own uncommitted work "
    "stays\n"
    "off them. Your work tree, your index, your branches and the session stay as they are.\n"
    "\n" SESSION_OPTIONS_HELP
    "  -m, --message MESSAGE  the message for the commit of the uncommitted changes\n"
    "  --unconfined         let git read the session's objects outside a sandbox, as is needed\n"
    "                       where user namespaces are denied; only for a session that you trust\n"
    "\n"
    "Examples:\n"
    "  gym branch\n"
    "  gym branch -m 'Fix the login'\n"
    "  gym branch -n fix-login && git log -p HEAD..gym/fix-login\n"
    "  gym branch -n my-mount --unconfined\n";

static void print_left_behind(struct session *session)
{
    AUTO_REVIEW struct review review = {0};

    if (review_quick(session, &review) < 0 || review.waiting.count == 0)
        return;
    puts("\nThese cannot be brought to a branch, and stay in the session:");
    status_list_print_refs(stdout, &review.waiting, false);
}

static int branch(const struct cmd_args *args)
{
    const struct export_request wanted = {EXPORT_ON_REQUEST,
                                          .unconfined = args->options & OPTION_UNCONFINED,
                                          .message = args->message};
    AUTO_BRANCH_SUMMARY struct branch_summary report = {0};
    int r = export_branches(args->session, &wanted, &report);

    if (r == 0 && report.lines.count == 0)
        puts("There is no commit and no file to make a branch of.");
    branch_summary_print(stdout, &report);
    if (r == 0)
        print_left_behind(args->session);
    return r;
}

int command_branch(int argc, char **argv)
{
    static const struct review_command command = {
        .help = HELP,
        .accepts = OPTION_SESSION | OPTION_MESSAGE | OPTION_UNCONFINED,
        .run = branch,
    };

    return review_command_run(&command, argc, argv);
}
