#include "lib/process.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/signals.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>

void argv_add(struct strvec *argv, const char *const *words)
{
    for (; *words; words++)
        vec_push(argv, xstrdup(*words));
}

/* A descriptor that sits where an earlier one is about to go is first copied further up. */
static int plan_descriptors(const struct spawn_options *launch, posix_spawn_file_actions_t *actions)
{
    int count = STDERR_FILENO + 1 + launch->extra_fds;
    int sources[MAX_PASSED_FDS];
    int spare = count;
    int error = 0;

    for (int fd = 0; fd < count; fd++)
        spare = MAX(spare, launch->fds[fd] + 1);
    for (int fd = 0; !error && fd < count; fd++) {
        sources[fd] = launch->fds[fd] >= 0 && launch->fds[fd] < fd ? spare++ : launch->fds[fd];
        if (sources[fd] != launch->fds[fd])
            error = posix_spawn_file_actions_adddup2(actions, launch->fds[fd], sources[fd]);
    }
    for (int fd = 0; !error && fd < count; fd++) {
        error = sources[fd] >= 0
                    ? posix_spawn_file_actions_adddup2(actions, sources[fd], fd)
                    : posix_spawn_file_actions_addopen(actions, fd, "/dev/null", O_RDWR, 0);
    }
    return error ? -error : -posix_spawn_file_actions_addclosefrom_np(actions, count);
}

pid_t process_start(const struct spawn_options *launch)
{
    AUTO(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions;
    AUTO(posix_spawnattr_destroy) posix_spawnattr_t attributes;
    AUTO_OWNED struct strvec argv = {0};
    AUTO_OWNED struct strvec env = {0};
    sigset_t none;
    pid_t pid = 0;

    if (!*launch->argv)
        return -EINVAL;
    argv_add(&argv, launch->argv);
    if (launch->env)
        argv_add(&env, launch->env);
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK | (launch->detached ? POSIX_SPAWN_SETSID : 0));
    posix_spawn_file_actions_init(&actions);
    int r = plan_descriptors(launch, &actions);
    if (r == 0 && launch->dir)
        r = -posix_spawn_file_actions_addchdir_np(&actions, launch->dir);
    if (r == 0)
        r = -posix_spawnp(&pid, *launch->argv, &actions, &attributes, (char **)argv.items,
                          launch->env ? (char **)env.items : environ);
    return r < 0 ? r : pid;
}

int process_wait(pid_t child)
{
    int status;

    if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        return negative_errno();
    return WIFEXITED(status) ? WEXITSTATUS(status) : -EINTR;
}

int process_call(const struct spawn_options *launch)
{
    pid_t child = process_start(launch);

    return child < 0 ? child : process_wait(child);
}

int shell_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? STATUS_SIGNAL_BASE + WTERMSIG(wait_status)
                                    : WEXITSTATUS(wait_status);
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
    sigset_t dismissal = SIGNAL_SET(SIGTERM);

    return getppid() == parent && sigtimedwait(&dismissal, NULL, &(struct timespec){1, 0}) < 0;
}
