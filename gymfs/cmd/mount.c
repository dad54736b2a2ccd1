#include "cmd/commands.h"
#include "cmd/mounted_views.h"
#include "daemon/daemon.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/quote.h"
#include "overlay/secrets/secrets.h"
#include "raiser/raiser.h"
#include "session/moved_project.h"
#include "warm_up/warm_up.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

struct mount_args {
    struct session_choice session;
    struct settings_flags settings;
    struct mount_flags flags;
    bool foreground;
    bool xattrs;
};

#define MOUNT_FIELD(member) OPTION_FIELD(struct mount_args, member)
#define MOUNT_SETTING SETTING_FIELD(struct mount_args, settings)

static const struct option OPTIONS[] = {
    {"-n", "--name", "NAME", "the session to create or resume",
     OPTION_ONCE(struct mount_args, session.name)},
    {NULL, "--session-dir", "DIR", "the same, kept in DIR",
     OPTION_ONCE(struct mount_args, session.dir)},
    {"-f", "--foreground", NULL, "serve until unmounted, and do not detach",
     MOUNT_FIELD(foreground)},
    {NULL, "--read-only", NULL, "refuse all changes", MOUNT_FIELD(flags.read_only)},
    {NULL, "--allow-other", NULL, "let other users in", MOUNT_FIELD(flags.allow_other)},
    {NULL, "--xattrs", NULL, "support user.* extended attributes (slows small writes)",
     MOUNT_FIELD(xattrs)},
    {NULL, "--max-file-size", "SIZE", "the limit for one file", MOUNT_SETTING},
    {NULL, "--max-disk", "SIZE", "the limit for all written files", MOUNT_SETTING},
    {NULL, "--max-files", "N", "the limit on their number", MOUNT_SETTING},
    {NULL, "--max-history", "SIZE", "the budget for checkpoints", MOUNT_SETTING},
    {NULL, "--hide", "PATTERN", "leave these untracked files out, besides the usual secrets",
     MOUNT_SETTING},
    {NULL, "--show", "PATTERN", "never leave these out", MOUNT_SETTING},
    {NULL, "--hide-ignored", NULL, "leave out all that git ignores", MOUNT_SETTING},
    {NULL, "--config", "FILE", "more settings", MOUNT_SETTING},
    {0},
};

struct mount_paths {
    char *project;
    char *mountpoint;
    char *session;
};

static void mount_paths_clear(struct mount_paths *paths)
{
    free(paths->project);
    free(paths->mountpoint);
    free(paths->session);
}

/* The same command must come to the same session again. */
static char *name_for(const char *project, const char *mountpoint)
{
    AUTO_FREE char *stem = session_name_from(path_basename(project));
    uint64_t hash = hash_number(hash_string(project)) ^ hash_string(mountpoint);

    return xasprintf("%s-%08x", stem, (unsigned)hash);
}

/* A session keeps the name that it got before its project moved. */
static char *default_name(const struct mount_paths *paths)
{
    AUTO_OWNED struct strvec dirs = {0};

    sessions_follow_project(&(struct session_choice){0}, paths->project);
    sessions_list(&dirs);
    VEC_EACH (const char *, dir, &dirs) {
        AUTO_SESSION struct session *session = session_open_quietly(dir);
        if (!session || !session->first_project || strcmp(session->project, paths->project) != 0)
            continue;
        AUTO_FREE char *name = name_for(session->first_project, paths->mountpoint);
        if (strcmp(name, session->name) == 0)
            return TAKE_PTR(name);
    }
    return name_for(paths->project, paths->mountpoint);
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

static int resolve_paths(const char *const *operands, struct session_choice choice,
                         struct mount_paths *paths)
{
    struct stat st;

    paths->project = realpath(operands[0], NULL);
    if (!paths->project || stat(paths->project, &st) < 0)
        return fail_errno(negative_errno(), "cannot use '%s' as the project", operands[0]);
    if (!S_ISDIR(st.st_mode))
        return fail(-ENOTDIR, "the project must be a directory, and '%s' is not one", operands[0]);
    int r = path_resolve(operands[1], &paths->mountpoint);
    if (r < 0)
        return fail_errno(r, "cannot use '%s' as the mount point", operands[1]);
    AUTO_FREE char *name = choice.name || choice.dir ? NULL : default_name(paths);
    choice.name = choice.name ?: name;
    r = session_locate(&choice, &paths->session);
    if (r < 0)
        return r;
    r = check_apart(paths->mountpoint, paths->project, "project");
    if (r < 0)
        return r;
    return check_apart(paths->mountpoint, paths->session, "session directory");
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
    if (r == 0 && stat(mountpoint, &st) < 0)
        r = negative_errno();
    if (r == 0 && !S_ISDIR(st.st_mode))
        r = -ENOTDIR;
    return r < 0 ? fail_errno(r, "cannot use %s as the mount point", mountpoint) : 0;
}

static void print_mounted(const struct daemon *daemon)
{
    const struct session *session = daemon->overlay->session;
    const char *mountpoint = daemon->options.mountpoint;
    AUTO_OWNED struct strvec hidden = {0};
    AUTO_FREE char *flag = session_flag(session);
    AUTO_FREE char *word = quote_shell(mountpoint);

    printf("Session %s is mounted on %s.\n", session->name, word);
    printf("  review   gym diff %s\n", flag);
    printf("  merge    gym merge %s\n", flag);
    printf("  unmount  gymfs unmount %s\n", word);
    secrets_list_top(daemon->overlay, &hidden);
    AUTO_FREE char *names = quote_names(&hidden);
    if (hidden.count > 0)
        printf("Hidden from the view: %s. --show PATTERN lets one in.\n", names);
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
    print_mounted(daemon);
    _exit(EXIT_SUCCESS);
}

static int serve(struct daemon *daemon, bool in_foreground)
{
    warm_up_mount(daemon->overlay->session->project, daemon->options.mountpoint);
    raiser_start_on_host(daemon->overlay->session, daemon->options.mountpoint);
    if (in_foreground) {
        print_mounted(daemon);
        return daemon_run(daemon);
    }
    pid_t child = fork();
    if (child < 0)
        return fail_errno(negative_errno(), "cannot start the daemon");
    if (child > 0)
        await_view(daemon);
    return leave_terminal(daemon->overlay->session) ?: daemon_run(daemon);
}

static void mount_args_clear(struct mount_args *args)
{
    settings_flags_clear(&args->settings);
}

static int run(const struct command *command, char **words)
{
    AUTO(mount_args_clear) struct mount_args args = {0};
    AUTO(mount_paths_clear) struct mount_paths paths = {0};
    AUTO_SETTINGS struct settings settings = {0};
    AUTO_SESSION struct session *session = NULL;
    AUTO_DAEMON struct daemon *daemon = NULL;
    const char *operands[MAX_OPERANDS];
    int status;

    if (!command_parse(command, words, &args, operands, &status))
        return status;
    if ((args.session.name || args.session.dir) && session_check_choice(&args.session) < 0)
        return EXIT_USAGE;
    if (resolve_paths(operands, args.session, &paths) < 0 ||
        settings_load(paths.project, &args.settings, &settings) < 0)
        return EXIT_FAILURE;
    /* A daemon that kept the caller's pipes open would keep the caller's readers waiting. */
    if (!args.foreground)
        closefrom(STDERR_FILENO + 1);
    if (clear_mountpoint(paths.mountpoint) < 0 ||
        session_start(paths.session, paths.project, &settings, &session) < 0)
        return EXIT_FAILURE;
    struct daemon_options options = {.mountpoint = paths.mountpoint, .xattrs = args.xattrs};
    if (make_mountpoint(paths.mountpoint) < 0 || daemon_new(session, &options, &daemon) < 0 ||
        daemon_mount(daemon, args.flags) < 0) {
        daemon_free(&daemon);
        if (session->is_new)
            session_remove(session);
        return EXIT_FAILURE;
    }
    return serve(daemon, args.foreground) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command MOUNT_COMMAND = {
    .name = "mount",
    .summary = "mount a view of a project",
    .usage =
        "Usage: gymfs mount PROJECT MOUNTPOINT [OPTIONS]\n"
        "\n"
        "Show PROJECT at MOUNTPOINT. What is written there goes to a session, and the project\n"
        "stays as it is. The same command resumes the same session.\n",
    .options = OPTIONS,
    .notes = "Sizes are bytes, or like 512K, 10M, 1.5GiB. 0 means no limit.\n",
    .examples = "  gymfs mount ./project /mnt/gym\n"
                "  gymfs mount ./project /mnt/gym -n upgrade --max-disk 2G\n",
    .operands = {"PROJECT", "MOUNTPOINT"},
    .run = run,
};
