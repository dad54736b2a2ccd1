/*
 * ./dev coverage links this into every program. gcov writes a process's counts when it exits, which
 * would miss those that are killed, that call _exit(), or that have left the machine's files
 * behind. So all processes of a program count in one file, which is mapped over gcov's counters at
 * the start.
 *
 *   COVERAGE=reset PROGRAM    makes the file, with no counts in it
 *   COVERAGE=dump PROGRAM     turns it into gcov's own files
 */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef COUNTS_DIR
#define COUNTS_DIR "."
#endif

/* From counts.ld. A copy of a program has another name, but the same build ID. */
extern char counters_start[], counters_end[];
extern const uint32_t build_id[];

void write_gcov_files(void) __asm__("__gcov_dump");
/* The linker puts this in the place of gcov's own, which would write the files at each exit. */
void skip_gcov_files(void) __asm__("__wrap___gcov_exit");

void skip_gcov_files(void)
{
}

static size_t counters_size(void)
{
    return (uintptr_t)counters_end - (uintptr_t)counters_start;
}

/* Tests run as several users. */
static int reset(const char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);

    return fd < 0 || fchmod(fd, 0666) < 0 || ftruncate(fd, (off_t)counters_size()) < 0 ? -1 : 0;
}

static int share_counters(const char *path)
{
    int fd = open(path, O_RDWR | O_CLOEXEC);

    if (fd < 0)
        return -1;
    void *shared = counters_size() == 0
                       ? NULL
                       : mmap(counters_start, counters_size(), PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_FIXED, fd, 0);
    close(fd);
    return shared == MAP_FAILED ? -1 : 0;
}

/*
 * After gcov's constructors, which have a priority. A process that cannot count runs all the same.
 */
__attribute__((constructor)) static void start_counting(void)
{
    const char *order = getenv("COVERAGE");
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/%08" PRIx32 "%08" PRIx32, COUNTS_DIR, build_id[0], build_id[1]);
    if (order && strcmp(order, "reset") == 0)
        _exit(reset(path) < 0);
    int r = share_counters(path);
    if (order && strcmp(order, "dump") == 0) {
        write_gcov_files();
        _exit(r < 0);
    }
}
