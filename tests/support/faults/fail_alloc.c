/*
 * The allocator that `fault alloc` preloads. $FAIL_ALLOC is that program's process id, the number
 * of the allocation to refuse, and whether to refuse all later ones. It hears of a refusal by
 * SIGUSR1.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *glibc_malloc(size_t size) __asm__("__libc_malloc");
void *glibc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *glibc_realloc(void *memory, size_t size) __asm__("__libc_realloc");

static struct {
    pid_t injector;
    long at; /* 0: refuse nothing */
    bool is_lasting;
    const char *switch_file;
    const char *log;
} options;

__attribute__((constructor)) static void read_options(void)
{
    char *rest = getenv("FAIL_ALLOC");

    if (!rest || (options.injector = (pid_t)strtol(rest, &rest, 10)) != getppid())
        return;
    options.at = strtol(rest, &rest, 10);
    options.is_lasting = strtol(rest, &rest, 10);
    options.switch_file = getenv("FAIL_ALLOC_WHILE");
    options.log = getenv("FAIL_ALLOC_LOG");
}

static void report(const char *line)
{
    int log = open(options.log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);

    if (write(log, line, strlen(line)) < 0)
        abort();
    close(log);
    kill(options.injector, SIGUSR1);
}

static bool refuses(const char *line)
{
    static atomic_long count;
    int saved = errno;
    long number = options.at > 0 && access(options.switch_file, F_OK) == 0 ? ++count : -1;
    bool is_due = options.is_lasting ? number >= options.at : number == options.at;
    bool injects = is_due && getppid() == options.injector;

    if (injects)
        report(line);
    errno = injects ? ENOMEM : saved;
    return injects;
}

void *malloc(size_t size)
{
    return refuses("malloc\n") ? NULL : glibc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    return refuses("calloc\n") ? NULL : glibc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    return refuses("realloc\n") ? NULL : glibc_realloc(ptr, size);
}
