#include "cmd/commands.h"
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/quote.h"
#include "lib/units.h"
#include "overlay/lower.h"
#include "overlay/overlay.h"

#include <inttypes.h>

struct fsck_args {
    struct session_choice session;
    bool repair;
};

#define FSCK_FIELD(member) OPTION_FIELD(struct fsck_args, member)

static const struct option OPTIONS[] = {
    {"-n", "--name", "NAME", "the session", OPTION_ONCE(struct fsck_args, session.name)},
    {NULL, "--session-dir", "DIR", "the session, by its directory",
     OPTION_ONCE(struct fsck_args, session.dir)},
    {NULL, "--repair", NULL, "make a damaged session usable again; every written file stays",
     FSCK_FIELD(repair)},
    {0},
};

static int check(struct session *session, bool repair)
{
    AUTO_FREE char *flag = session_flag(session);
    AUTO_OVERLAY struct overlay *overlay = NULL;
    int r = session_lock(session);

    if (r == -EBUSY)
        return fail(r, "session %s is running; unmount or stop it first", session->name);
    if (r < 0)
        return fail_errno(r, "cannot lock the session in %s", session->dir);
    r = repair ? session_repair(session) : 0;
    if (r < 0)
        return r;
    r = overlay_open(session, OVERLAY_READ, &overlay);
    if (r < 0)
        return r;
    AUTO_VEC struct lower_vec lowers = {0};
    merge_bases_find_lost(overlay, &lowers);
    VEC_EACH (const struct lower *, lower, &lowers) {
        AUTO_FREE char *path = lower_path(lower);
        AUTO_FREE char *shown = quote_name(path);
        vec_push(&overlay->repairs,
                 xasprintf("%s has lost its merge base; a host edit of it is a conflict", shown));
    }
    VEC_EACH (const char *, finding, &overlay->repairs)
        log_error("%s", finding);
    if (overlay->repairs.count > 0)
        return fail(-EUCLEAN,
                    "session %s is damaged, but can be mounted and reviewed as it is; `gymfs fsck "
                    "--repair %s` accepts that state",
                    session->name, flag);
    printf("Session %s is clean: %" PRIu64 " file%s, %s.\n", session->name, overlay->usage.files,
           plural(overlay->usage.files), size_format(overlay->usage.bytes).text);
    return 0;
}

static int run(const struct command *command, char **words)
{
    struct fsck_args args = {0};
    AUTO_SESSION struct session *session = NULL;
    AUTO_FREE char *dir = NULL;
    int status;

    if (!command_parse(command, words, &args, NULL, &status))
        return status;
    if (session_check_choice(&args.session) < 0)
        return EXIT_USAGE;
    if (session_locate(&args.session, &dir) < 0 || session_open(dir, &session) < 0 ||
        check(session, args.repair) < 0)
        return EXIT_FAILURE;
    return EXIT_SUCCESS;
}

const struct command FSCK_COMMAND = {
    .name = "fsck",
    .summary = "verify a stopped session",
    .usage =
        "Usage: gymfs fsck -n NAME | --session-dir DIR [--repair]\n"
        "\n"
        "Verify a stopped session: its journal, its written files and its merge bases. Nothing\n"
        "is changed without --repair. The exit status is 0 if it is clean.\n",
    .options = OPTIONS,
    .examples = "  gymfs fsck -n upgrade\n"
                "  gymfs fsck -n upgrade --repair\n"
                "  gymfs fsck --session-dir /data/upgrade\n",
    .run = run,
};
