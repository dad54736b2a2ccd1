#include "run/sandbox/cgroup.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/str.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#define NAME_PREFIX "gym-"

enum {
    MAX_FILE_SIZE = 64 << 10,
    MAX_TASKS = 4 << 20, /* the kernel takes no larger limit */
};

/* Never NULL: a file that cannot be read is empty. */
static char *read_control(const char *dir, const char *name)
{
    AUTO_FREE char *path = path_join(dir, name);
    AUTO_BUF struct buf text = {0};

    read_path(path, MAX_FILE_SIZE, &text);
    return xstrdup(text.data ?: "");
}

static bool write_control(int dir_fd, const char *name, uint64_t number)
{
    AUTO_CLOSE int fd = openat(dir_fd, name, O_WRONLY | O_CLOEXEC);

    return fd >= 0 && dprintf(fd, "%" PRIu64, number) > 0;
}

static bool lists_both_controllers(const char *dir, const char *name)
{
    AUTO_FREE char *controllers = read_control(dir, name);

    return strstr(controllers, "memory") && strstr(controllers, "pids");
}

/* The command must not escape a limit that the user has put on gym. */
static bool has_own_limits(const char *dir)
{
    static const char *const names[] = {"memory.max", "memory.high", "cpu.max"};

    for (size_t i = 0; i < LENGTH(names); i++) {
        AUTO_FREE char *value = read_control(dir, names[i]);
        if (*value && !starts_with(value, "max"))
            return true;
    }
    return false;
}

/* NULL unless the machine has version 2 alone. */
static char *own_cgroup(void)
{
    AUTO_BUF struct buf text = {0};

    if (!process_read(getpid(), "cgroup", &text) || !starts_with(text.data, "0::/") ||
        strstr(text.data, "/.."))
        return NULL;
    const char *path = text.data + strlen("0::/");
    AUTO_FREE char *inside = xstrndup(path, strcspn(path, "\n"));
    return *inside ? path_join(CGROUP_ROOT, inside) : xstrdup(CGROUP_ROOT);
}

/* A gym that was killed leaves its cgroup, empty. */
static void remove_abandoned(const char *parent)
{
    AUTO_OWNED struct strvec names = {0};

    list_path(parent, &names);
    VEC_EACH (const char *, name, &names) {
        char *end = NULL;
        long pid =
            starts_with(name, NAME_PREFIX) ? strtol(name + strlen(NAME_PREFIX), &end, 10) : 0;
        if (pid <= 0 || *end || (pid != getpid() && kill((pid_t)pid, 0) == 0))
            continue;
        AUTO_FREE char *dir = path_join(parent, name);
        rmdir(dir);
    }
}

static bool set_limits(int fd, struct resource_limits limits, const char *own)
{
    AUTO_FREE char *own_tasks = read_control(own, "pids.max");
    uint64_t inherited = strtoull(own_tasks, NULL, 10);
    uint64_t tasks = limits.processes && limits.processes < MAX_TASKS ? limits.processes + 1 : 0;

    if (inherited && (!tasks || inherited < tasks))
        tasks = inherited;
    /* A machine without swap accounting lacks this file. */
    if (limits.memory)
        write_control(fd, "memory.swap.max", 0);
    return (!limits.memory || write_control(fd, "memory.max", limits.memory)) &&
           (!tasks || write_control(fd, "pids.max", tasks));
}

struct cgroup cgroup_create(struct resource_limits limits)
{
    AUTO_FREE char *own = limits.memory || limits.processes ? own_cgroup() : NULL;
    struct cgroup cgroup = {.fd = -1};

    if (!own || has_own_limits(own))
        return cgroup;
    AUTO_FREE char *parent = strcmp(own, CGROUP_ROOT) == 0 ? xstrdup(own) : path_dirname(own);
    AUTO_FREE char *members = path_join(parent, "cgroup.procs");
    if (access(members, W_OK) < 0 || !lists_both_controllers(parent, "cgroup.subtree_control"))
        return cgroup;
    remove_abandoned(parent);
    AUTO_FREE char *dir = xasprintf("%s/" NAME_PREFIX "%d", parent, getpid());
    if (mkdir(dir, 0755) < 0)
        return cgroup;
    cgroup.fd = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    cgroup.dir = TAKE_PTR(dir);
    if (cgroup.fd < 0 || !set_limits(cgroup.fd, limits, own))
        cgroup_remove(&cgroup);
    return cgroup;
}

/*
 * To move a process into a cgroup afterwards would wait for the kernel's RCU, for milliseconds.
 * Where clone3() is refused, init's own checks still hold the limits.
 */
pid_t cgroup_fork(const struct cgroup *cgroup, unsigned long flags)
{
    if (cgroup && cgroup->dir) {
        /* With CLONE_PARENT, the child gets the caller's own exit signal. */
        struct clone_args args = {.flags = flags | CLONE_INTO_CGROUP,
                                  .exit_signal = flags & CLONE_PARENT ? 0 : SIGCHLD,
                                  .cgroup = (uint64_t)cgroup->fd};
        pid_t pid = (pid_t)syscall(SYS_clone3, &args, sizeof args);
        if (pid >= 0)
            return pid;
    }
    return checked(flags ? (pid_t)syscall(SYS_clone, flags | SIGCHLD, NULL, NULL, NULL, NULL)
                         : fork());
}

static bool has_event(const char *dir, const char *file, const char *name)
{
    AUTO_FREE char *text = read_control(dir, file);
    AUTO_FREE char *lines = xasprintf("\n%s", text);
    AUTO_FREE char *start = xasprintf("\n%s ", name);
    const char *line = strstr(lines, start);

    return line && strtoull(line + strlen(start), NULL, 10) > 0;
}

struct limit_hits cgroup_hits(const char *dir)
{
    return (struct limit_hits){has_event(dir, "memory.events", "oom"),
                               has_event(dir, "pids.events", "max")};
}

void cgroup_remove(struct cgroup *cgroup)
{
    AUTO_FREE char *dir = TAKE_PTR(cgroup->dir);

    if (!dir)
        return;
    close_fd(&cgroup->fd);
    rmdir(dir);
}

/* A rootless engine asks the user's systemd, over the session's bus. */
bool cgroup_serves_engine(bool is_rootless)
{
    AUTO_FREE char *manager =
        xasprintf(CGROUP_ROOT "/user.slice/user-%u.slice/user@%u.service", getuid(), getuid());
    AUTO_FREE char *bus = path_join(getenv("XDG_RUNTIME_DIR") ?: "/nonexistent", "bus");

    if (!is_rootless)
        return lists_both_controllers(CGROUP_ROOT, "cgroup.subtree_control");
    return lists_both_controllers(manager, "cgroup.controllers") && access(bus, F_OK) == 0;
}
