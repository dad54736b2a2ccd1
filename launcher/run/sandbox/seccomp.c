#include "run/sandbox/seccomp.h"

#include "lib/alloc.h"

#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

/* A kernel can be built without these, so programs know how to do without. */
static const char *const ABSENT[] = {
    /* No namespace separates the user's keyrings. */
    "add_key", "keyctl", "request_key",
    /* io_uring would also do its work where no filter sees it. */
    "io_uring_setup", "io_uring_enter", "io_uring_register",
    /* Large, and the usual tools of kernel exploits. */
    "bpf", "perf_event_open", "userfaultfd", "fanotify_init", "modify_ldt", "vm86", "vm86old",
    "uselib",
    /* A filter cannot read its flags. The C library falls back on clone(). */
    "clone3"};

/* Most take a capability as well. Denying them here keeps the kernel from even parsing them. */
static const char *const FORBIDDEN[] = {
    /* The kernel itself. */
    "init_module", "finit_module", "delete_module", "kexec_load", "kexec_file_load", "reboot",
    "syslog", "acct", "swapon", "swapoff", "iopl", "ioperm", "lookup_dcookie", "vhangup",
    /* The clock. */
    "settimeofday", "stime", "clock_settime", "clock_settime64",
    /* Mounts, and ways around them. */
    "mount", "umount", "umount2", "pivot_root", "chroot", "setns", "open_tree", "move_mount",
    "fsopen", "fsconfig", "fsmount", "fspick", "mount_setattr", "open_by_handle_at", "quotactl",
    "quotactl_fd"};

/* A call that is too new for the libseccomp at hand has no name there, and is left out. */
static int deny_calls(scmp_filter_ctx filter, const char *const *names, size_t count,
                      unsigned error)
{
    int r = 0;

    for (size_t i = 0; r == 0 && i < count; i++) {
        int call = seccomp_syscall_resolve_name(names[i]);
        if (call != __NR_SCMP_ERROR)
            r = seccomp_rule_add(filter, SCMP_ACT_ERRNO(error), call, 0);
    }
    return r;
}

/* The first two put input into the terminal, for the user's shell to run; the last loads drivers.
 */
static int deny_terminal_tricks(scmp_filter_ctx filter)
{
    static const unsigned requests[] = {TIOCSTI, TIOCLINUX, TIOCSETD};
    int r = 0;

    /* The kernel ignores a request's upper half, so the filter must too. */
    for (size_t i = 0; r == 0 && i < LENGTH(requests); i++)
        r = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(ioctl), 1,
                             SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, requests[i]));
    return r;
}

/* In a user namespace of its own a process has every capability again. */
static int deny_user_namespaces(scmp_filter_ctx filter)
{
    struct scmp_arg_cmp asks = SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER);
    int r = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(unshare), 1, asks);

    return r < 0 ? r : seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(clone), 1, asks);
}

/* Each family is a protocol stack, and AF_VSOCK leaves even a network namespace. */
static int deny_rare_sockets(scmp_filter_ctx filter, int call)
{
    const uint32_t unsupported = SCMP_ACT_ERRNO(EAFNOSUPPORT);
    int r = seccomp_rule_add(filter, unsupported, call, 1, SCMP_A0(SCMP_CMP_GT, AF_NETLINK));

    for (unsigned family = AF_INET + 1; r == 0 && family < AF_NETLINK; family++) {
        if (family != AF_INET6)
            r = seccomp_rule_add(filter, unsupported, call, 1, SCMP_A0(SCMP_CMP_EQ, family));
    }
    return r;
}

/* The machine's 32-bit programs get the same rules. A call of any other ABI, such as x32, kills. */
static int choose_architectures(scmp_filter_ctx filter)
{
    int r = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS);

    if (r == 0 && seccomp_arch_native() == SCMP_ARCH_X86_64)
        r = seccomp_arch_add(filter, SCMP_ARCH_X86);
    if (r == 0 && seccomp_arch_native() == SCMP_ARCH_AARCH64)
        r = seccomp_arch_add(filter, SCMP_ARCH_ARM);
    return r;
}

int seccomp_install(void)
{
    scmp_filter_ctx filter = allocated(seccomp_init(SCMP_ACT_ALLOW));
    int r = choose_architectures(filter);

    if (r == 0)
        r = deny_calls(filter, ABSENT, LENGTH(ABSENT), ENOSYS);
    if (r == 0)
        r = deny_calls(filter, FORBIDDEN, LENGTH(FORBIDDEN), EPERM);
    if (r == 0)
        r = deny_terminal_tricks(filter);
    if (r == 0)
        r = deny_user_namespaces(filter);
    if (r == 0)
        r = deny_rare_sockets(filter, SCMP_SYS(socket));
    if (r == 0)
        r = deny_rare_sockets(filter, SCMP_SYS(socketpair));
    if (r == 0)
        r = seccomp_load(filter);
    seccomp_release(filter);
    return r;
}
