/*
 * fault [OPTION...] MODE N COMMAND...: runs the command, and injects a fault at the Nth call of a
 * kind that any thread of its first process makes.
 *
 *   MODE     counts the calls that       and then
 *   kill     write to a disk             the process is killed just before that call
 *   stall    write to a disk             that call never returns
 *   fail     write to a disk             that call fails with EIO
 *   full     write to a disk             it, and each later one that could need room, has ENOSPC
 *   read     open, look up or read       that call fails with EIO
 *   memory   do either                   that call fails with ENOMEM
 *   files    make a descriptor           that call fails with EMFILE
 *   alloc    allocate (fail_alloc.c)     malloc(), calloc() or realloc() returns NULL
 *
 *   --while FILE   count and inject only while FILE exists
 *   --in NAME      the calls are those of the processes of that name (not with alloc)
 *   --on PATTERN   the calls are those whose "CALL PATH" matches, as in the log (not with alloc)
 *   --lasting      each later call of the kind fails as well
 *   --log FILE     add a line "N CALL PATH" for each injected fault
 *
 * Exits as the command does, or with 77 if that made fewer such calls and succeeded.
 *
 * No set-id program works beneath this one, so an ordinary user mounts in a user namespace.
 */
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <getopt.h>
#include <limits.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <seccomp.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define SET_LISTENER_FLAGS _IOW('!', 4, uint64_t)
#define WAKE_ON_SAME_CPU 1UL

enum {
    NEVER_INJECTED = 77,
    BROKEN = 99,
};

enum trait {
    WRITES = 1 << 0,
    NEEDS_ROOM = 1 << 1,
    READS = 1 << 2,
    MAKES_FD = 1 << 3,
    ON_ANY_FD = 1 << 4, /* its first argument may as well be a pipe, a socket or a device */
    MAY_CREATE = 1 << 5,
};

static const struct kind {
    unsigned traits;
    const char *names;
} KINDS[] = {
    {WRITES | NEEDS_ROOM | ON_ANY_FD, "write writev"},
    {WRITES | NEEDS_ROOM, "copy_file_range fallocate fsetxattr linkat mkdir mkdirat mknodat "
                          "pwrite64 pwritev pwritev2 setxattr symlinkat"},
    {WRITES, "chmod fchmod fchmodat fchown fchownat fdatasync fremovexattr fsync ftruncate "
             "removexattr rename renameat renameat2 rmdir syncfs unlink unlinkat utimensat"},
    {READS | ON_ANY_FD, "fstat lseek read"},
    {READS, "access faccessat faccessat2 fgetxattr flistxattr fstatfs getdents64 getxattr "
            "listxattr newfstatat pread64 readlink readlinkat statfs statx"},
    {READS | MAKES_FD | MAY_CREATE, "openat openat2"},
    {MAKES_FD, "accept4 dup eventfd2 inotify_init1 memfd_create pidfd_open pipe2 signalfd4 socket "
               "socketpair"},
    {0, "execve set_tid_address"},
};

enum effect {
    FAIL,
    KILL,
    STALL,
    STARVE,
};

static const struct mode {
    const char *name;
    unsigned counts;
    enum effect effect;
    int error;
} MODES[] = {
    {"kill", WRITES, KILL, EINTR},     {"stall", WRITES, STALL, EINTR},
    {"fail", WRITES, FAIL, EIO},       {"full", WRITES, FAIL, ENOSPC},
    {"read", READS, FAIL, EIO},        {"memory", READS | WRITES, FAIL, ENOMEM},
    {"files", MAKES_FD, FAIL, EMFILE}, {"alloc", 0, STARVE, ENOMEM},
};

static unsigned traits_by_number[1024];
static volatile sig_atomic_t was_starved;

struct injector {
    const struct mode *mode;
    long at;
    const char *switch_file;
    const char *name;
    const char *pattern;
    const char *log;
    bool is_lasting;

    sem_t has_child;
    int listener;
    pid_t child;
    bool is_loading; /* the dynamic loader's calls are not the program's */
    atomic_long count;
    atomic_bool has_injected;
};

static void die(const char *what)
{
    perror(what);
    _exit(BROKEN);
}

static void watch(scmp_filter_ctx filter, const struct kind *kind)
{
    char name[32];
    int length;

    for (const char *rest = kind->names; sscanf(rest, "%31s%n", name, &length) == 1;) {
        int number = seccomp_syscall_resolve_name(name);
        if (number >= 0 && (size_t)number < LENGTH(traits_by_number)) {
            traits_by_number[number] = kind->traits;
            seccomp_rule_add(filter, SCMP_ACT_NOTIFY, number, 0);
        }
        rest += length;
    }
}

/* The filter binds the calling thread and its children, but no thread that is already there. */
static int listen_to_calls(const struct mode *mode)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

    for (const struct kind *kind = KINDS; kind < KINDS + LENGTH(KINDS); kind++) {
        if (kind->traits == 0 || kind->traits & (mode->counts | MAY_CREATE))
            watch(filter, kind);
    }
    if (seccomp_load(filter) < 0)
        die("seccomp");
    /* From Linux 6.6 on, this spares each call two trips through the scheduler's queue. */
    ioctl(seccomp_notify_fd(filter), SET_LISTENER_FLAGS, WAKE_ON_SAME_CPU);
    return seccomp_notify_fd(filter);
}

static void read_argument(const struct seccomp_notif *call, int index, void *bytes, size_t length)
{
    struct iovec there = {.iov_len = length};

    memcpy(&there.iov_base, &call->data.args[index], sizeof there.iov_base);
    process_vm_readv((pid_t)call->pid, &(struct iovec){bytes, length}, 1, &there, 1, 0);
}

struct path {
    char text[PATH_MAX];
};

/* By name, since a stat() of a file in a view would wait for the daemon, which waits for us. */
static struct path path_of_fd(const struct seccomp_notif *call)
{
    struct path path = {0};
    char link[64];

    snprintf(link, sizeof link, "/proc/%u/fd/%d", call->pid, (int)call->data.args[0]);
    if (readlink(link, path.text, sizeof path.text - 1) < 0)
        path.text[0] = '\0';
    return path;
}

static bool is_on_disk(const struct seccomp_notif *call)
{
    struct path path = path_of_fd(call);

    /* /dev/fuse goes by the shorter name if a sandbox has opened it. */
    return call->data.args[0] > STDERR_FILENO && path.text[0] == '/' &&
           strcmp(path.text, "/fuse") != 0 &&
           (strncmp(path.text, "/dev/", 5) != 0 || strncmp(path.text, "/dev/shm/", 9) == 0);
}

static unsigned traits_of(const struct seccomp_notif *call)
{
    unsigned traits = traits_by_number[call->data.nr];
    struct open_how how = {.flags = call->data.nr == SYS_openat ? call->data.args[2] : 0};

    if (call->data.nr == SYS_openat2)
        read_argument(call, 2, &how, sizeof how);
    if (how.flags & O_CREAT || (how.flags & O_TMPFILE) == O_TMPFILE)
        return WRITES | NEEDS_ROOM | MAKES_FD;
    return traits & ON_ANY_FD && !is_on_disk(call) ? 0 : traits;
}

struct description {
    char text[2 * PATH_MAX];
};

static struct description describe(const struct seccomp_notif *call)
{
    char *call_name = seccomp_syscall_resolve_num_arch(call->data.arch, call->data.nr);
    struct description line;
    char name[128] = "";

    if (strstr(call_name, "at") && strcmp(call_name, "fstatfs") != 0)
        read_argument(call, 1, name, sizeof name - 1);
    snprintf(line.text, sizeof line.text, "%s %s %s", call_name, path_of_fd(call).text, name);
    free(call_name);
    return line;
}

static void log_injection(const struct injector *injector, const struct seccomp_notif *call)
{
    FILE *log = injector->log ? fopen(injector->log, "ae") : NULL;

    if (!log)
        return;
    fprintf(log, "%ld %s\n", (long)injector->count, describe(call).text);
    fclose(log);
}

static bool is_selected(const struct injector *injector, pid_t thread)
{
    char path[64];
    char name[32] = "";

    if (!injector->name)
        return tgkill(injector->child, thread, 0) == 0;
    snprintf(path, sizeof path, "/proc/%d/comm", thread);
    FILE *file = fopen(path, "re");
    bool has_name = file && fscanf(file, "%31s", name) == 1 && strcmp(name, injector->name) == 0;
    if (file)
        fclose(file);
    return has_name;
}

static bool counts(struct injector *injector, const struct seccomp_notif *call)
{
    if (!is_selected(injector, (pid_t)call->pid))
        return false;
    if (call->data.nr == SYS_execve || call->data.nr == SYS_set_tid_address)
        injector->is_loading = call->data.nr == SYS_execve;
    return !injector->is_loading &&
           (!injector->switch_file || access(injector->switch_file, F_OK) == 0) &&
           traits_of(call) & injector->mode->counts &&
           (!injector->pattern || fnmatch(injector->pattern, describe(call).text, 0) == 0);
}

static int error_for(struct injector *injector, const struct seccomp_notif *call)
{
    int error = injector->mode->error;

    if (!counts(injector, call) || ++injector->count < injector->at)
        return 0;
    if (error == ENOSPC ? !(traits_of(call) & NEEDS_ROOM)
                        : injector->count > injector->at && !injector->is_lasting)
        return 0;
    injector->has_injected = true;
    log_injection(injector, call);
    if (injector->mode->effect == KILL) {
        injector->is_lasting = true;
        kill((pid_t)call->pid, SIGKILL);
    }
    return -error;
}

static void *answer_calls(void *context)
{
    struct injector *injector = context;
    struct seccomp_notif *call;
    struct seccomp_notif_resp *reply;

    sem_wait(&injector->has_child);
    while (seccomp_notify_alloc(&call, &reply) == 0) {
        if (seccomp_notify_receive(injector->listener, call) == 0) {
            reply->id = call->id;
            reply->error = error_for(injector, call);
            reply->flags = reply->error ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE;
            if (!reply->error || injector->mode->effect != STALL)
                seccomp_notify_respond(injector->listener, reply);
        }
        seccomp_notify_free(call, reply);
    }
    _exit(BROKEN);
}

/* Returns the command, or NULL for wrong usage. */
static char **parse(int argc, char **argv, struct injector *injector)
{
    static const struct option OPTIONS[] = {
        {"while", required_argument, NULL, 'w'}, {"in", required_argument, NULL, 'i'},
        {"on", required_argument, NULL, 'o'},    {"log", required_argument, NULL, 'l'},
        {"lasting", no_argument, NULL, 'a'},     {0},
    };

    for (int option; (option = getopt_long(argc, argv, "+", OPTIONS, NULL)) != -1;) {
        if (option == 'w')
            injector->switch_file = optarg;
        else if (option == 'i')
            injector->name = optarg;
        else if (option == 'o')
            injector->pattern = optarg;
        else if (option == 'l')
            injector->log = optarg;
        else if (option == 'a')
            injector->is_lasting = true;
        else
            return NULL;
    }
    for (size_t i = 0; optind + 2 < argc && i < LENGTH(MODES); i++) {
        if (strcmp(argv[optind], MODES[i].name) == 0) {
            injector->mode = &MODES[i];
            injector->at = strtol(argv[optind + 1], NULL, 10);
            return argv + optind + 2;
        }
    }
    return NULL;
}

static void intercept_calls(struct injector *injector)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, answer_calls, injector) != 0)
        die("pthread_create");
    injector->listener = listen_to_calls(injector->mode);
}

static void on_refused_allocation(int signal)
{
    was_starved = signal;
}

static void preload_allocator(const struct injector *injector)
{
    char terms[64];

    snprintf(terms, sizeof terms, "%d %ld %d", getpid(), injector->at, injector->is_lasting);
    setenv("FAIL_ALLOC", terms, 1);
    setenv("FAIL_ALLOC_WHILE", injector->switch_file ?: "/", 1);
    setenv("FAIL_ALLOC_LOG", injector->log ?: "/dev/null", 1);
    setenv("LD_PRELOAD", FAIL_ALLOC_LIBRARY, 1);
    signal(SIGUSR1, on_refused_allocation);
}

int main(int argc, char **argv)
{
    static struct injector injector;
    char **command = parse(argc, argv, &injector);
    int status = 0;

    if (!command || sem_init(&injector.has_child, 0, 0) < 0)
        return BROKEN;
    if (injector.mode->effect == STARVE)
        preload_allocator(&injector);
    else
        intercept_calls(&injector);
    injector.child = fork();
    if (injector.child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execvp(*command, command);
        die(*command);
    }
    sem_post(&injector.has_child);
    if (injector.child < 0 || waitpid(injector.child, &status, 0) < 0)
        die(*command);
    if (WIFSIGNALED(status))
        _exit(128 + WTERMSIG(status));
    bool has_injected = was_starved || injector.has_injected;
    _exit(!has_injected && status == 0 ? NEVER_INJECTED : WEXITSTATUS(status));
}
