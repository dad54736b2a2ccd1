#include "review/ui/pager.h"

#include "git/git_cmd.h"
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/signals.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/wait.h>

static const char DEFAULT_PAGER[] = "if command -v less >/dev/null; then exec less; else cat; fi";

/* Asked outside the project, because a merge can change what a repository's config includes. */
static char *configured_pager(void)
{
    const char *args[] = {"--git-dir", "/dev/null", "config", "-z", "--get", "core.pager", NULL};
    AUTO_BUF struct buf answer = {0};

    if (git_capture(&(struct git_cmd){.dir = "/", .args = args}, &answer) != 0)
        return NULL;
    return buf_take(&answer);
}

static char *choose_pager(void)
{
    const char *for_git = getenv("GIT_PAGER");

    if (for_git)
        return xstrdup(for_git);
    return configured_pager() ?: xstrdup(getenv("PAGER") ?: DEFAULT_PAGER);
}

/* With git's defaults: leave at once if it fits, pass colours, and keep the screen. */
static _Noreturn void become_pager(const struct pager *pager, int input_fd)
{
    setenv("LESS", "FRX", 0);
    setenv("LV", "-c", 0);
    sigprocmask(SIG_SETMASK, &pager->mask, NULL);
    if (dup2(input_fd, STDIN_FILENO) >= 0)
        execl("/bin/sh", "sh", "-c", pager->command, NULL);
    _exit(STATUS_NOT_EXECUTABLE);
}

/* The keys that raise these are the pager's, and a reader that has left is no cause to die. */
static sigset_t pagers_signals(void)
{
    return SIGNAL_SET(SIGINT, SIGQUIT, SIGPIPE);
}

void pager_start(struct pager *pager)
{
    AUTO_FREE char *command = choose_pager();
    sigset_t signals = pagers_signals();
    int ends[2];

    if (!*command || strcmp(command, "cat") == 0 || pipe2(ends, O_CLOEXEC) < 0)
        return;

    AUTO_CLOSE int read_fd = ends[0];
    AUTO_CLOSE int write_fd = ends[1];
    AUTO_CLOSE int terminal_fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    pager->command = command;
    sigprocmask(SIG_BLOCK, &signals, &pager->mask);
    pid_t pid = terminal_fd < 0 ? -1 : fork();
    if (pid == 0)
        become_pager(pager, read_fd);
    if (pid < 0) {
        sigprocmask(SIG_SETMASK, &pager->mask, NULL);
        return;
    }
    *pager = (struct pager){pid, take_fd(&terminal_fd), TAKE_PTR(command), pager->mask};
    dup2(write_fd, STDOUT_FILENO);
    setvbuf(stdout, NULL, _IOFBF, 0);
}

static void take_terminal_back(struct pager *pager)
{
    fflush(stdout);
    __fpurge(stdout);
    clearerr(stdout);
    dup2(pager->terminal_fd, STDOUT_FILENO);
    close_fd(&pager->terminal_fd);
}

int pager_finish(struct pager *pager)
{
    sigset_t signals = pagers_signals();
    int status = 0;

    if (pager->pid == 0)
        return 0;

    AUTO_FREE char *command = TAKE_PTR(pager->command);
    take_terminal_back(pager);
    waitpid(pager->pid, &status, 0);
    pager->pid = 0;
    while (sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0)
        ;
    sigprocmask(SIG_SETMASK, &pager->mask, NULL);
    if (!WIFEXITED(status) ||
        (WEXITSTATUS(status) != STATUS_NOT_EXECUTABLE && WEXITSTATUS(status) != STATUS_NOT_FOUND))
        return 0;
    return fail(
        -ENOENT,
        "cannot run the pager '%s'; set GIT_PAGER, core.pager or PAGER to another, or to cat",
        command);
}
