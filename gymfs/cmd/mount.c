#include "cmd/commands.h"
#include "cmd/mounted_views.h"
#include "daemon/fuse_mount.h"
#include "daemon/loop.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/quote.h"
#include "overlay/secrets/secrets.h"
#include "warm_up/warm_up.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

struct places {
    char *project;
    char *mountpoint;
    char *session;
};

static void places_clear(struct places *places)
{
    free(places->project);
    free(places->mountpoint);
    free(places->session);
}

static int find_project(const char *typed, char **project)
{
    struct stat st;

    *project = realpath(typed, NULL);
    if (!*project || stat(*project, &st) < 0)
        return fail_errno(negative_errno(), "cannot use '%s' as the project", typed);
    if (!S_ISDIR(st.st_mode))
        return fail(-ENOTDIR, "the project must be a directory, and '%s' is not one", typed);
    return 0;
}

/* The same command must come to the same session again. */
static char *default_name(const struct places *places)
{
    AUTO_FREE char *stem = session_name_from(path_basename(places->project));
    uint64_t hash = hash_number(hash_string(places->project)) ^ hash_string(places->mountpoint);

    return xasprintf("%s-%08x", stem, (unsigned)hash);
}

static int check_apart(const char *mountpoint, const char *other, const char *what)
{
    if (path_is_within(mountpoint, other))
        return fail(-EINVAL,
                    "the mount point %s lies inside the %s %s, so the view would hold itself; "
                    "choose a mount point outside it",
                    mountpoint, what, other);
    if (path_is_within(other, mountpoint))
        return fail(-EINVAL,
                    "the %s %s lies inside the mount point %s, so the view would hide it; choose "
                    "another mount point",
                    what, other, mountpoint);
    return 0;
}

static int find_places(const struct arguments *arguments, struct places *places)
{
    struct session_choice choice = arguments_session(arguments);
    int r = find_project(arguments->operands[0], &places->project);

    if (r < 0)
        return r;
    r = path_resolve(arguments->operands[1], &places->mountpoint);
    if (r < 0)
        return fail_errno(r, "cannot use '%s' as the mount point", arguments->operands[1]);
    AUTO_FREE char *name = default_name(places);
    if (!choice.name && !choice.dir)
        choice.name = name;
    r = session_locate(&choice, &places->session);
    if (r == 0)
        r = check_apart(places->mountpoint, places->project, "project");
    return r < 0 ? r : check_apart(places->mountpoint, places->session, "session directory");
}

static int clear_mountpoint(const char *mountpoint)
{
    AUTO_FREE char *mounted = mounted_session(mountpoint);

    if (!mounted)
        return 0;
    if (view_is_dead(mountpoint))
        return unmount_view(mountpoint, true);
    AUTO_FREE char *word = quote_shell(mountpoint);
    return fail(-EBUSY, "session %s is already mounted on %s; `gymfs unmount %s` frees it",
                path_basename(mounted), mountpoint, word);
}

static int make_mountpoint(const char *mountpoint)
{
    AUTO_FREE char *word = quote_shell(mountpoint);
    struct stat st;
    int r = make_dirs(mountpoint, 0777);

    if (r == -EACCES)
        return fail(r,
                    "you may not create the mount point %s; choose one of your own, or make it "
                    "with `sudo install -d -o \"$USER\" %s`",
                    mountpoint, word);
    if (r == 0)
        r = checked(stat(mountpoint, &st));
    if (r == 0 && !S_ISDIR(st.st_mode))
        r = -ENOTDIR;
    return r < 0 ? fail_errno(r, "cannot use %s as the mount point", mountpoint) : 0;
}

static void announce_hidden(struct overlay *overlay)
{
    AUTO_OWNED struct strvec hidden = {0};

    secrets_list_top(overlay, &hidden);
    if (hidden.count == 0)
        return;
    AUTO_FREE char *names = quote_names(&hidden);
    printf("Hidden from the view: %s. --show PATTERN lets one in.\n", names);
}

static void announce(const struct daemon *daemon)
{
    const struct session *session = daemon->overlay->session;
    const char *mountpoint = daemon->options.mountpoint;
    AUTO_FREE char *flag = session_flag(session);
    AUTO_FREE char *word = quote_shell(mountpoint);

    printf("Session %s is mounted on %s.\n", session->name, word);
    printf("  review   gym diff %s\n", flag);
    printf("  merge    gym merge %s\n", flag);
    printf("  unmount  gymfs unmount %s\n", word);
    announce_hidden(daemon->overlay);
    fflush(stdout);
}

static int leave_terminal(const struct session *session)
{
    AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    AUTO_CLOSE int errors =
        open_beneath(session->dir_fd, DAEMON_LOG_NAME, O_WRONLY | O_CREAT | O_TRUNC, 0600);

    if (setsid() < 0 || chdir("/") < 0 || dup2(null, STDIN_FILENO) < 0 ||
        dup2(null, STDOUT_FILENO) < 0 || dup2(errors < 0 ? null : errors, STDERR_FILENO) < 0)
        return fail_errno(negative_errno(), "cannot go to the background");
    return 0;
}

/* The daemon is the child's now, so the parent ends without releasing anything of it. */
static _Noreturn void await_view(const struct daemon *daemon)
{
    const struct session *session = daemon->overlay->session;
    struct statfs fs;

    /* Should the child die, this is what lets the statfs() fail and not hang. */
    close(fuse_session_fd(daemon->fuse));
    if (statfs(daemon->options.mountpoint, &fs) < 0 || fs.f_type != FUSE_SUPER_MAGIC) {
        log_error("the view does not answer; see %s/" DAEMON_LOG_NAME, session->dir);
        _exit(EXIT_FAILURE);
    }
    announce(daemon);
    _exit(EXIT_SUCCESS);
}

static int serve(struct daemon *daemon, bool in_foreground)
{
    warm_up_mount(daemon->overlay->session->project, daemon->options.mountpoint);
    if (in_foreground) {
        announce(daemon);
        return daemon_run(daemon);
    }
    pid_t child = fork();
    if (child < 0)
        return fail_errno(negative_errno(), "cannot start the daemon");
    if (child > 0)
        await_view(daemon);
    int r = leave_terminal(daemon->overlay->session);
    return r < 0 ? r : daemon_run(daemon);
}

static int mount_session(const struct arguments *arguments, const struct places *places,
                         const struct settings *settings)
{
    const char *const *given = arguments->options;
    struct daemon_options options = {.mountpoint = places->mountpoint,
                                     .xattrs = given[OPTION_XATTRS]};
    struct mount_flags flags = {given[OPTION_READ_ONLY], given[OPTION_ALLOW_OTHER]};
    AUTO_SESSION struct session *session = NULL;
    AUTO_DAEMON struct daemon *daemon = NULL;
    int r = session_start(places->session, places->project, settings, &session);

    if (r < 0)
        return r;
    r = make_mountpoint(places->mountpoint);
    if (r == 0)
        r = daemon_new(session, &options, &daemon);
    if (r == 0)
        r = daemon_mount(daemon, flags);
    if (r == 0)
        return serve(daemon, given[OPTION_FOREGROUND]);
    daemon_release(&daemon);
    if (session->is_new)
        session_remove(session);
    return r;
}

static int run(const struct arguments *arguments)
{
    AUTO(places_clear) struct places places = {0};
    AUTO_SETTINGS struct settings settings = {0};
    struct session_choice choice = arguments_session(arguments);

    if ((choice.name || choice.dir) && session_check_choice(&choice) < 0)
        return EXIT_USAGE;
    if (find_places(arguments, &places) < 0 ||
        settings_load(places.project, &arguments->flags, &settings) < 0)
        return EXIT_FAILURE;
    /* A daemon that kept the caller's pipes open would keep the caller's readers waiting. */
    if (!arguments->options[OPTION_FOREGROUND])
        closefrom(STDERR_FILENO + 1);
    if (clear_mountpoint(places.mountpoint) < 0 || mount_session(arguments, &places, &settings) < 0)
        return EXIT_FAILURE;
    return EXIT_SUCCESS;
}

const struct command MOUNT_COMMAND = {
    .name = "mount",
    .help =
        "Usage: gymfs mount PROJECT MOUNTPOINT [OPTIONS]\n"
        "\n"
        "Show PROJECT at MOUNTPOINT. What is written there goes to a session, and the project\n"
        "stays as it is. The same command resumes the same session.\n"
        "\n"
        "  -n, --name NAME           the session to create or resume\n"
        "      --session-dir DIR     the same, kept in DIR\n"
        "  -f, --foreground          serve until unmounted, and do not detach\n"
        "      --read-only           refuse all changes\n"
        "      --allow-other         let other users in\n"
        "      --xattrs              support user.* extended attributes (slows small writes)\n"
        "      --max-file-size SIZE  the limit for one file\n"
        "      --max-disk SIZE       the limit for all written files\n"
        "      --max-files N         the limit on their number\n"
        "      --hide PATTERN        leave these untracked files out, besides the usual secrets\n"
        "      --show PATTERN        never leave these out\n"
        "      --hide-ignored        leave out all that git ignores\n"
        "      --config FILE         more settings\n"
        "\n"
        "Sizes are bytes, or like 512K, 10M, 1.5GiB. 0 means no limit.\n"
        "\n"
        "Examples:\n"
        "  gymfs mount ./project /mnt/gym\n"
        "  gymfs mount ./project /mnt/gym -n upgrade --max-disk 2G\n",
    .options = OPTION_BIT(NAME) | OPTION_BIT(SESSION_DIR) | OPTION_BIT(FOREGROUND) |
               OPTION_BIT(READ_ONLY) | OPTION_BIT(ALLOW_OTHER) | OPTION_BIT(XATTRS) |
               OPTION_BIT(MAX_FILE_SIZE) | OPTION_BIT(MAX_DISK) | OPTION_BIT(MAX_FILES) |
               OPTION_BIT(HIDE) | OPTION_BIT(SHOW) | OPTION_BIT(HIDE_IGNORED) | OPTION_BIT(CONFIG),
    .operands = {"PROJECT", "MOUNTPOINT"},
    .run = run,
};
