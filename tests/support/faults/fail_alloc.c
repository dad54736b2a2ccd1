/*
 * The allocator that `fault alloc` preloads. $SCARCE is that program's process id, the number of
 * the allocation to refuse, and whether to refuse all later ones. It hears of a refusal by SIGUSR1.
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
    pid_t striker;
    long at; /* 0: refuse nothing */
    bool is_lasting;
    const char *switch_file;
    const char *log;
} terms;

__attribute__((constructor)) static void read_terms(void)
{
    char *rest = getenv("SCARCE");

    if (!rest || (terms.striker = (pid_t)strtol(rest, &rest, 10)) != getppid())
        return;
    terms.at = strtol(rest, &rest, 10);
    terms.is_lasting = strtol(rest, &rest, 10);
    terms.switch_file = getenv("SCARCE_WHILE");
    terms.log = getenv("SCARCE_LOG");
}

static void report(const char *line)
{
    int log = open(terms.log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);

    if (write(log, line, strlen(line)) < 0)
        abort();
    close(log);
    kill(terms.striker, SIGUSR1);
}

static bool refuses(const char *line)
{
    static atomic_long count;
    int saved = errno;
    long number = terms.at > 0 && access(terms.switch_file, F_OK) == 0 ? ++count : -1;
    bool is_due = terms.is_lasting ? number >= terms.at : number == terms.at;
    bool strikes = is_due && getppid() == terms.striker;

    if (strikes)
        report(line);
    errno = strikes ? ENOMEM : saved;
    return strikes;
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
