#include "child.h"

#include "files.h"
#include "lib/alloc.h"
#include "lib/file.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

struct program {
    const char *const *argv;
    int output_fd;
};

pid_t start_job(int (*job)(const void *), const void *argument)
{
    pid_t child = OK(fork());

    if (child > 0)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    /* cmocka catches these, and would go on to run the remaining tests in the child. */
    signal(SIGBUS, SIG_DFL);
    signal(SIGSEGV, SIG_DFL);
    _exit(job(argument));
}

static int execute(const void *argument)
{
    const struct program *program = argument;
    union {
        const char *const *given;
        char *const *taken;
    } argv = {program->argv};

    dup2(program->output_fd, STDOUT_FILENO);
    execvp(argv.taken[0], argv.taken);
    perror(argv.taken[0]);
    return 127;
}

pid_t start_program(const char *const *argv, const char *output)
{
    AUTO_CLOSE int output_fd = open_file(output, O_WRONLY | O_CREAT | O_TRUNC);

    return start_job(execute, &(struct program){argv, output_fd});
}

int finish(pid_t child)
{
    int status;

    OK(waitpid(child, &status, 0));
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

bool thread_is_in_state(pid_t pid, pid_t thread, char state)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/stat", pid, thread);
    AUTO_BUF struct buf line = {0};

    return read_path(path, KIB, &line) == 0 && strrchr(line.data, ')')[2] == state;
}

void stop_process(pid_t pid)
{
    OK(tgkill(pid, pid, SIGSTOP));
    EVENTUALLY(thread_is_in_state(pid, pid, 'T'));
}
