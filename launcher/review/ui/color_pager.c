#include "review/ui/color_pager.h"

#include "git/git_cmd.h"
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/quote.h"
#include "lib/signals.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/wait.h>

static const char *const ESCAPES[] = {
    [COLOR_HEADER] = "\033[1m",   [COLOR_HUNK] = "\033[36m",       [COLOR_ADDED] = "\033[32m",
    [COLOR_REMOVED] = "\033[31m", [COLOR_CONFLICT] = "\033[1;33m",
};

static enum color_mode color_mode;

static const char DEFAULT_PAGER[] = "if command -v less >/dev/null; then exec less; else cat; fi";

/* The keys that raise these are the pager's, and a pager that has left is no cause to die. */
#define PAGER_SIGNALS SIGNAL_SET(SIGINT, SIGQUIT, SIGPIPE)

static struct {
    bool was_tried;
    pid_t pid; /* 0 if no pager runs */
    int terminal_fd;
    char *command;
    sigset_t old_mask;
} pager;

bool output_is_terminal(void)
{
    static int answer = -1;

    if (answer < 0)
        answer = isatty(STDOUT_FILENO);
    return answer;
}

bool output_is_for_people(void)
{
    return color_mode == COLORS_ALWAYS || output_is_terminal();
}

void color_set_mode(enum color_mode mode)
{
    color_mode = mode;
}

static bool uses_colors(void)
{
    if (color_mode != COLORS_AUTO)
        return color_mode == COLORS_ALWAYS;
    return output_is_terminal() && !env_get("NO_COLOR") &&
           strcmp(getenv("TERM") ?: "", "dumb") != 0;
}

enum color color_of_line(const char *line)
{
    if (*line == '+' || *line == '-')
        return *line == '+' ? COLOR_ADDED : COLOR_REMOVED;
    return *line == '@' ? COLOR_HUNK : COLOR_PLAIN;
}

void color_write(enum color color, const char *bytes, size_t length)
{
    if (color == COLOR_PLAIN || length == 0 || !uses_colors()) {
        print_escaped(stdout, bytes, length);
        return;
    }
    bool ends_line = bytes[length - 1] == '\n';
    fputs(ESCAPES[color], stdout);
    print_escaped(stdout, bytes, length - ends_line);
    fputs(ends_line ? "\033[m\n" : "\033[m", stdout);
}

/* git is asked outside the project, since a merge can change what its config includes. */
char *users_git_setting(const char *key)
{
    const char *args[] = {"--git-dir", "/dev/null", "config", "-z", "--get", key, NULL};
    AUTO_BUF struct buf value = {0};

    return git_capture(&(struct git_cmd){.dir = "/", .args = args}, &value) == 0 ? buf_take(&value)
                                                                                 : NULL;
}

static char *choose_pager(void)
{
    const char *for_git = getenv("GIT_PAGER");

    if (for_git)
        return xstrdup(for_git);
    return users_git_setting("core.pager") ?: xstrdup(getenv("PAGER") ?: DEFAULT_PAGER);
}

/* If the pager does not start, the output stays where it was. */
static void pager_start(void)
{
    AUTO_FREE char *command = choose_pager();
    sigset_t signals = PAGER_SIGNALS;
    int ends[2];

    if (!*command || strcmp(command, "cat") == 0 || pipe2(ends, O_CLOEXEC) < 0)
        return;

    AUTO_CLOSE int read_fd = ends[0];
    AUTO_CLOSE int write_fd = ends[1];
    AUTO_CLOSE int terminal_fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    /* As git does, this has less quit if all fits, pass colours, and keep the screen. */
    setenv("LESS", "FRX", 0);
    setenv("LV", "-c", 0);
    sigprocmask(SIG_BLOCK, &signals, &pager.old_mask);
    pid_t pid =
        terminal_fd < 0
            ? -1
            : process_start(&(struct spawn_options){
                  WORDS("/bin/sh", "-c", command), .fds = {read_fd, STDOUT_FILENO, STDERR_FILENO}});
    if (pid < 0) {
        sigprocmask(SIG_SETMASK, &pager.old_mask, NULL);
        return;
    }
    pager.pid = pid;
    pager.terminal_fd = take_fd(&terminal_fd);
    pager.command = TAKE_PTR(command);
    dup2(write_fd, STDOUT_FILENO);
    setvbuf(stdout, NULL, _IOFBF, 0);
}

/* The pager starts this late so that warnings come before it, and an empty diff opens none. */
void pager_write(enum color color, const char *bytes, size_t length)
{
    if (!pager.was_tried && output_is_terminal())
        pager_start();
    pager.was_tried = true;
    if (ferror(stdout))
        return;
    if (output_is_for_people())
        color_write(color, bytes, length);
    else
        fwrite(bytes, 1, length, stdout);
}

void pager_printf(enum color color, const char *format, ...)
{
    AUTO_FREE char *text = NULL;
    va_list args;

    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    pager_write(color, allocated(length < 0 ? NULL : text), (size_t)length);
}

int pager_finish(void)
{
    AUTO_FREE char *command = TAKE_PTR(pager.command);
    sigset_t signals = PAGER_SIGNALS;
    int status = 0;

    if (pager.pid == 0)
        return 0;
    /* To leave the pager early is no failure, so what it has not read is dropped. */
    fflush(stdout);
    __fpurge(stdout);
    clearerr(stdout);
    dup2(pager.terminal_fd, STDOUT_FILENO);
    close_fd(&pager.terminal_fd);
    waitpid(pager.pid, &status, 0);
    pager.pid = 0;
    while (sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &pager.old_mask, NULL);
    status = shell_status(status);
    if (status != STATUS_NOT_EXECUTABLE && status != STATUS_NOT_FOUND)
        return 0;
    return fail(
        -ENOENT,
        "cannot run the pager '%s'; set GIT_PAGER, core.pager or PAGER to another, or to cat",
        command);
}
