/*
 * The seccomp filter. It denies what no development tool needs, where that reaches the host or
 * opens much of the kernel. All else is allowed, ptrace() included.
 */
#include "run/sandbox/isolation.h"

#include "lib/alloc.h"

#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

/* These calls give ENOSYS. A kernel can be built without them, so programs can do without them. */
static const char *const ABSENT[] = {
    /* No namespace separates the user's keyrings. */
    "add_key", "keyctl", "request_key",
    /* io_uring would also do its work where no filter sees it. */
    "io_uring_setup", "io_uring_enter", "io_uring_register",
    /* Large, and the usual tools of kernel exploits. */
    "bpf", "perf_event_open", "userfaultfd", "fanotify_init", "modify_ldt", "vm86", "vm86old",
    "uselib",
    /* A filter cannot read clone3's flags. The C library falls back on clone(). */
    "clone3"};

/* These calls give EPERM. Most need a capability too, but the kernel is not even to parse them. */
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

/* The first two type into the terminal, for the user's shell to run. The last loads drivers. */
static const unsigned FORBIDDEN_IOCTLS[] = {TIOCSTI, TIOCLINUX, TIOCSETD};

/* A filter in the making, and the first error that it has met. */
struct seccomp_builder {
    scmp_filter_ctx filter;
    int error;
};

static void note_result(struct seccomp_builder *builder, int result)
{
    builder->error = builder->error ?: result;
}

static void deny_if(struct seccomp_builder *builder, int call, unsigned error,
                    struct scmp_arg_cmp condition)
{
    note_result(builder,
                seccomp_rule_add(builder->filter, SCMP_ACT_ERRNO(error), call, 1, condition));
}

/* A call that is too new for the libseccomp at hand has no name there, and is left out. */
static void deny_calls(struct seccomp_builder *builder, const char *const *names, size_t count,
                       unsigned error)
{
    for (size_t i = 0; i < count; i++) {
        int call = seccomp_syscall_resolve_name(names[i]);
        if (call != __NR_SCMP_ERROR)
            note_result(builder, seccomp_rule_add(builder->filter, SCMP_ACT_ERRNO(error), call, 0));
    }
}

/* Each family is a protocol stack, and AF_VSOCK leaves even a network namespace. */
static void deny_rare_sockets(struct seccomp_builder *builder, int call)
{
    deny_if(builder, call, EAFNOSUPPORT, SCMP_A0(SCMP_CMP_GT, AF_NETLINK));
    for (unsigned family = AF_INET + 1; family < AF_NETLINK; family++) {
        if (family != AF_INET6)
            deny_if(builder, call, EAFNOSUPPORT, SCMP_A0(SCMP_CMP_EQ, family));
    }
}

int seccomp_install(void)
{
    const struct scmp_arg_cmp new_user = SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER);
    scmp_filter_ctx filter = allocated(seccomp_init(SCMP_ACT_ALLOW));
    struct seccomp_builder builder = {.filter = filter};

    /* 32-bit programs get the same rules. A call of any other ABI, such as x32, kills. */
    note_result(&builder, seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS));
    if (seccomp_arch_native() == SCMP_ARCH_X86_64)
        note_result(&builder, seccomp_arch_add(filter, SCMP_ARCH_X86));
    if (seccomp_arch_native() == SCMP_ARCH_AARCH64)
        note_result(&builder, seccomp_arch_add(filter, SCMP_ARCH_ARM));

    deny_calls(&builder, ABSENT, LENGTH(ABSENT), ENOSYS);
    deny_calls(&builder, FORBIDDEN, LENGTH(FORBIDDEN), EPERM);
    /* The kernel ignores the upper half of an ioctl's request, so the filter must too. */
    for (size_t i = 0; i < LENGTH(FORBIDDEN_IOCTLS); i++)
        deny_if(&builder, SCMP_SYS(ioctl), EPERM,
                SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, FORBIDDEN_IOCTLS[i]));
    /* In a user namespace of its own, a process has every capability again. */
    deny_if(&builder, SCMP_SYS(unshare), EPERM, new_user);
    deny_if(&builder, SCMP_SYS(clone), EPERM, new_user);
    deny_rare_sockets(&builder, SCMP_SYS(socket));
    deny_rare_sockets(&builder, SCMP_SYS(socketpair));

    int r = builder.error ?: seccomp_load(filter);
    seccomp_release(filter);
    return r;
}
