/*
 * Prints what some system calls answer. Their arguments are empty or invalid, so that none has an
 * effect beyond this process even without a filter.
 */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static void report(const char *name, long result)
{
    printf("%s %s\n", name, result < 0 ? strerrorname_np(errno) : "ok");
}

static void *idle(void *nothing)
{
    return nothing;
}

int main(void)
{
    pthread_t thread;
    int pair[2];

    report("keyctl", syscall(SYS_keyctl, -1, 0, 0, 0, 0));
    report("bpf", syscall(SYS_bpf, -1, NULL, 0));
    report("perf_event_open", syscall(SYS_perf_event_open, NULL, 0, -1, -1, 0));
    report("userfaultfd", syscall(SYS_userfaultfd, -1));
    report("io_uring_setup", syscall(SYS_io_uring_setup, 0, NULL));
    report("clone3", syscall(SYS_clone3, NULL, 0));
    report("setns", setns(-1, 0));
    report("unshare", unshare(CLONE_NEWUSER));
    report("TIOCSTI", ioctl(-1, TIOCSTI, NULL));
    report("vsock", socket(AF_VSOCK, -1, 0));
    report("vsock pair", socketpair(AF_VSOCK, -1, 0, pair));
    report("unix pair", socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    report("netlink", socket(AF_NETLINK, SOCK_RAW, 0));
    report("thread", -pthread_create(&thread, NULL, idle, NULL));
    report("personality", personality(ADDR_NO_RANDOMIZE));
    report("ptrace", ptrace(PTRACE_TRACEME, 0, NULL, NULL));
    return 0;
}
