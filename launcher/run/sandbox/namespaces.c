/* Makes a sandbox's namespaces, and drops the privileges that come with them. */
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/process.h"
#include "run/sandbox/isolation.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

static const char *cause_of_denial(int error)
{
    if (error == -ENOSPC)
        return "The limit on namespaces is 0 or used up. Root can raise it: "
               "sysctl user.max_user_namespaces=15000";
    if (sysctl_read("kernel/unprivileged_userns_clone") == 0)
        return "They are switched off for ordinary users. Root can allow them: "
               "sysctl kernel.unprivileged_userns_clone=1";
    if (sysctl_read("kernel/apparmor_restrict_unprivileged_userns") == 1)
        return "AppArmor restricts them. `gym doctor` prints a profile that allows them for gym, "
               "or root can "
               "lift the restriction: sysctl kernel.apparmor_restrict_unprivileged_userns=0";
    return "A container, a chroot or another sandbox around gym usually forbids them: run gym "
           "outside it, or let it create user namespaces and mounts.";
}

static int explain(const struct sandbox_spec *spec, int error)
{
    if (error == -ENOMEM || error == -EAGAIN || error == -EMFILE)
        return fail_errno(error, "cannot start the sandbox");
    return fail(error,
                "the sandbox needs user namespaces, which are denied here (%s).\n%s\n"
                "`gym doctor` checks this machine.%s",
                strerror(-error), cause_of_denial(error), spec->advice ?: "");
}

pid_t namespaces_fork(const struct sandbox_spec *spec, const struct cgroup *cgroup)
{
    unsigned long flags = CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS |
                          (spec->joins_sandbox ? CLONE_PARENT : CLONE_NEWUSER) |
                          (spec->host_network || spec->net.is_shared ? 0 : CLONE_NEWNET);
    pid_t pid = cgroup_fork(cgroup, flags);

    return pid < 0 ? explain(spec, pid) : pid;
}

static int write_text(const char *path, const char *text)
{
    AUTO_CLOSE int fd = checked(open(path, O_WRONLY | O_CLOEXEC));

    return fd < 0 ? fd : write_all(fd, text, strlen(text));
}

static int map_ids(uid_t uid, gid_t gid)
{
    AUTO_FREE char *users = xasprintf("%u %u 1", uid, uid);
    AUTO_FREE char *groups = xasprintf("%u %u 1", gid, gid);
    int r = write_text("/proc/self/setgroups", "deny");

    if (r < 0)
        return r;
    r = write_text("/proc/self/uid_map", users);
    if (r < 0)
        return r;
    return write_text("/proc/self/gid_map", groups);
}

static int raise_loopback(void)
{
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    AUTO_CLOSE int fd = checked(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));

    return fd < 0 ? fd : checked(ioctl(fd, SIOCSIFFLAGS, &request));
}

/* Any step may be the one that is denied: AppArmor lets namespaces be made, but not be used. */
int namespaces_setup(const struct sandbox_spec *spec)
{
    int r = spec->joins_sandbox ? 0 : map_ids(spec->uid, spec->gid);

    if (r < 0)
        return explain(spec, r);
    /* What the host mounts later must stay out, because it would not be read-only. */
    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
        sethostname(SANDBOX_HOSTNAME, strlen(SANDBOX_HOSTNAME)) < 0)
        return explain(spec, negative_errno());
    r = spec->host_network ? 0 : raise_loopback();
    return r < 0 ? explain(spec, r) : 0;
}

/*
 * With the bounding set empty, not even uid 0 gets a capability back from execve(). An ordinary
 * user outside a namespace may not empty it, and no_new_privs stands in. Sets errno on failure.
 */
static bool drop_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

    for (unsigned long capability = 0; prctl(PR_CAPBSET_READ, capability) >= 0; capability++) {
        if (prctl(PR_CAPBSET_DROP, capability) < 0 && errno != EPERM)
            return false;
    }
    return syscall(SYS_capset, &header, none) == 0;
}

int drop_privileges(void)
{
    /* This process is a copy of gym, so the command must not read its memory and environment. */
    bool dropped = prctl(PR_SET_DUMPABLE, 0UL) == 0 && drop_capabilities() &&
                   prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) == 0;
    int r = dropped ? seccomp_install() : negative_errno();

    return r < 0 ? fail_errno(r, "cannot drop the sandbox's privileges") : 0;
}
