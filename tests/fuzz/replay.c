/* Makes a target into a test: it tries each file of a folder at its full size, and prints TAP. */
#include "fuzz.h"

#include "lib/dir.h"
#include "lib/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

/* Far above what an input needs, and far below what one that was slow has taken. */
enum {
    MAX_CPU_SECONDS = 60
};

static _Noreturn void try_file(int dir_fd, const char *name)
{
    AUTO_BUF struct buf bytes = {0};

    require(read_file(dir_fd, name, SIZE_MAX, &bytes) == 0);
    setrlimit(RLIMIT_CPU, &(struct rlimit){MAX_CPU_SECONDS, MAX_CPU_SECONDS});
    /* Only the stream is replaced: a sanitizer's report goes to the descriptor. */
    stderr = allocated(fopen("/dev/null", "we"));
    fuzz_try(bytes.data, bytes.length, SIZE_MAX);
    buf_clear(&bytes);
    exit(0);
}

static bool passes(int dir_fd, const char *name)
{
    int status = 0;

    fflush(stdout);
    pid_t child = fork();
    if (child == 0)
        try_file(dir_fd, name);
    require(child > 0 && waitpid(child, &status, 0) == child);
    if (WIFSIGNALED(status))
        printf("# %s\n", strsignal(WTERMSIG(status)));
    return status == 0;
}

int main(int argc, char **argv)
{
    AUTO_CLOSE int dir_fd = argc == 2 ? open(argv[1], O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    AUTO_OWNED struct strvec names = {0};
    bool all_pass = true;

    if (list_dir(dir_fd, "", &names) < 0 || names.count == 0) {
        fprintf(stderr, "usage: %s FOLDER, which holds one input in each file\n", argv[0]);
        return 2;
    }
    strvec_sort(&names);
    printf("1..%zu\n", names.count);
    VEC_EACH (const char *, name, &names) {
        bool passed = passes(dir_fd, name);
        printf("%s %zu - %s\n", passed ? "ok" : "not ok", name_at + 1, name);
        all_pass &= passed;
    }
    return all_pass ? 0 : 1;
}
