#include "lib/process.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/signals.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum {
    MAX_PROC_FILE = 16 << 20
};

void argv_add(struct strvec *argv, const char *const *words)
{
    for (; *words; words++)
        vec_push(argv, xstrdup(*words));
}

/* A descriptor that sits where an earlier one is about to go is first copied further up. */
static int add_fd_actions(const struct spawn_options *options, posix_spawn_file_actions_t *actions)
{
    int count = STDERR_FILENO + 1 + options->extra_fds;
    int sources[MAX_PASSED_FDS];
    int next_free = count;
    int error = 0;

    for (int fd = 0; fd < count; fd++)
        next_free = MAX(next_free, options->fds[fd] + 1);
    for (int fd = 0; !error && fd < count; fd++) {
        sources[fd] =
            options->fds[fd] >= 0 && options->fds[fd] < fd ? next_free++ : options->fds[fd];
        if (sources[fd] != options->fds[fd])
            error = posix_spawn_file_actions_adddup2(actions, options->fds[fd], sources[fd]);
    }
    for (int fd = 0; !error && fd < count; fd++) {
        error = sources[fd] >= 0
                    ? posix_spawn_file_actions_adddup2(actions, sources[fd], fd)
                    : posix_spawn_file_actions_addopen(actions, fd, "/dev/null", O_RDWR, 0);
    }
    return error ? -error : -posix_spawn_file_actions_addclosefrom_np(actions, count);
}

pid_t process_start(const struct spawn_options *options)
{
    AUTO(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions;
    AUTO(posix_spawnattr_destroy) posix_spawnattr_t attributes;
    AUTO_OWNED struct strvec argv = {0};
    AUTO_OWNED struct strvec env = {0};
    sigset_t none;
    pid_t pid = 0;

    if (!*options->argv)
        return -EINVAL;
    argv_add(&argv, options->argv);
    if (options->env)
        argv_add(&env, options->env);
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK | (options->detached ? POSIX_SPAWN_SETSID : 0));
    posix_spawn_file_actions_init(&actions);
    int r = add_fd_actions(options, &actions);
    if (r < 0)
        return r;
    r = options->dir ? -posix_spawn_file_actions_addchdir_np(&actions, options->dir) : 0;
    if (r < 0)
        return r;
    r = -posix_spawnp(&pid, *options->argv, &actions, &attributes, argv.items,
                      options->env ? env.items : environ);
    return r < 0 ? r : pid;
}

int process_wait(pid_t child)
{
    int status;

    if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        return negative_errno();
    return WIFEXITED(status) ? WEXITSTATUS(status) : -EINTR;
}

int process_call(const struct spawn_options *options)
{
    pid_t child = process_start(options);

    return child < 0 ? child : process_wait(child);
}

int shell_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? STATUS_SIGNAL_BASE + WTERMSIG(wait_status)
                                    : WEXITSTATUS(wait_status);
}

bool process_read(pid_t pid, const char *name, struct buf *text)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/%s", pid, name);

    return read_path(path, MAX_PROC_FILE, text) == 0 && text->length > 0;
}

int process_enter(pid_t pid, int namespaces)
{
    AUTO_CLOSE int pidfd = checked(pidfd_open(pid, 0));

    return pidfd < 0 ? pidfd : checked(setns(pidfd, namespaces));
}

int process_sanitize(void)
{
    signal(SIGCHLD, SIG_DFL);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            return fail_errno(negative_errno(), "cannot open /dev/null");
    }
    return 0;
}

void process_detach_helper(const char *name)
{
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    prctl(PR_SET_NAME, name);
}

void process_release_streams(void)
{
    AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);

    for (int fd = STDIN_FILENO; null >= 0 && fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
}

bool sleep_unless_stopped(pid_t parent)
{
    sigset_t stop = SIGNAL_SET(SIGTERM);

    return getppid() == parent && sigtimedwait(&stop, NULL, &(struct timespec){1, 0}) < 0;
}

void process_raise_fd_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

long sysctl_read(const char *name)
{
    AUTO_FREE char *path = xasprintf("/proc/sys/%s", name);
    AUTO_BUF struct buf text = {0};

    return read_path(path, MAX_PROC_FILE, &text) == 0 && text.length > 0
               ? strtol(text.data, NULL, 10)
               : -1;
}
