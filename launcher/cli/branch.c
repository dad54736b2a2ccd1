#include "branch/branch.h"

#include "branch/dirt.h"
#include "cli/commands.h"
#include "cli/reviewing.h"
#include "show/listing.h"

static const char HELP[] =
    "Usage: gym branch [-n NAME] [--unconfined]\n"
    "\n"
    "Brings the session's commits, and one more of what is uncommitted, to the branch gym/NAME of\n"
    "your repository, and its other branches to gym/NAME-BRANCH. Your work tree, your index and\n"
    "your own branches stay as they are, and so does the session.\n"
    "\n" SESSION_OPTIONS_HELP
    "  --unconfined         let git read the session's objects outside a sandbox, as is needed\n"
    "                       where user namespaces are denied; only for a session that you trust\n"
    "\n"
    "Examples:\n"
    "  gym branch\n"
    "  gym branch -n fix-login && git log -p HEAD..gym/fix-login\n"
    "  gym branch -n my-mount --unconfined\n";

static void print_left_behind(struct session *session)
{
    AUTO_REVIEW struct review review = {0};

    if (review_glance(session, &review) < 0 || review.waiting.count == 0)
        return;
    puts("\nThese cannot be brought to a branch, and stay in the session:");
    listing_print_refs(stdout, &review.waiting, false);
}

static int branch(const struct request *request)
{
    AUTO_DIRT struct dirt dirt = {0};
    const struct branch_request wanted = {BRANCH_ON_REQUEST, &dirt,
                                          request->options & OPTION_UNCONFINED};
    AUTO_BRANCH_REPORT struct branch_report report = {0};
    int r = branch_bring(request->session, &wanted, &report);

    if (r == 0 && report.lines.count == 0)
        puts("There is no commit and no file to make a branch of.");
    branch_report_print(stdout, &report);
    if (r == 0)
        print_left_behind(request->session);
    return r;
}

int command_branch(int argc, char **argv)
{
    static const struct review_command command = {
        .help = HELP,
        .accepts = OPTION_SESSION | OPTION_UNCONFINED,
        .run = branch,
    };

    return review_command_run(&command, argc, argv);
}
