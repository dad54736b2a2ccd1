#include "cmd/commands.h"
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/quote.h"
#include "lib/size.h"
#include "overlay/journal/repair.h"
#include "overlay/merge_base.h"

#include <inttypes.h>

static void check_bases(struct overlay *overlay)
{
    AUTO_VEC struct lower_vec lowers = {0};

    merge_bases_find_lost(overlay, &lowers);
    VEC_EACH (const struct lower *, lower, &lowers) {
        AUTO_FREE char *path = lower_path(lower);
        AUTO_FREE char *shown = quote_name(path);
        vec_push(&overlay->repairs,
                 xasprintf("%s has lost its merge base; a host edit of it is a conflict", shown));
    }
}

static int check(struct session *session)
{
    AUTO_FREE char *flag = session_flag(session);
    AUTO_OVERLAY struct overlay *overlay = NULL;
    int r = overlay_open(session, OVERLAY_READ, &overlay);

    if (r < 0)
        return r;
    check_bases(overlay);
    VEC_EACH (const char *, finding, &overlay->repairs)
        log_error("%s", finding);
    if (overlay->repairs.count > 0)
        return fail(-EUCLEAN,
                    "session %s is damaged, but can be mounted and reviewed as it is; `gymfs fsck "
                    "--repair %s` accepts that state",
                    session->name, flag);
    printf("Session %s is clean: %" PRIu64 " file%s, %s.\n", session->name, overlay->usage.files,
           overlay->usage.files == 1 ? "" : "s", size_format(overlay->usage.bytes).text);
    return 0;
}

static int examine(struct session *session, bool repairs)
{
    int r = session_lock(session);

    if (r == -EBUSY)
        return fail(r, "session %s is running; unmount or stop it first", session->name);
    if (r < 0)
        return fail_errno(r, "cannot lock the session in %s", session->dir);
    r = repairs ? session_repair(session) : 0;
    return r < 0 ? r : check(session);
}

static int run(const struct arguments *arguments)
{
    struct session_choice choice = arguments_session(arguments);
    AUTO_SESSION struct session *session = NULL;
    AUTO_FREE char *dir = NULL;

    if (session_check_choice(&choice) < 0)
        return EXIT_USAGE;
    if (session_locate(&choice, &dir) < 0 || session_open(dir, &session) < 0 ||
        examine(session, arguments->options[OPTION_REPAIR]) < 0)
        return EXIT_FAILURE;
    return EXIT_SUCCESS;
}

const struct command FSCK_COMMAND = {
    .name = "fsck",
    .help =
        "Usage: gymfs fsck -n NAME | --session-dir DIR [--repair]\n"
        "\n"
        "Verify a stopped session: its journal, its written files and its merge bases. Nothing\n"
        "is changed without --repair. The exit status is 0 if it is clean.\n"
        "\n"
        "  -n, --name NAME        the session\n"
        "      --session-dir DIR  the session, by its directory\n"
        "      --repair           make a damaged session usable again; every written file stays\n"
        "\n"
        "Examples:\n"
        "  gymfs fsck -n upgrade\n"
        "  gymfs fsck -n upgrade --repair\n"
        "  gymfs fsck --session-dir /data/upgrade\n",
    .options = OPTION_BIT(NAME) | OPTION_BIT(SESSION_DIR) | OPTION_BIT(REPAIR),
    .run = run,
};
