/* Running another command of gym on the session, so that it does what it does from a shell. */
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/process.h"
#include "lib/signals.h"
#include "review/ui/screen/screen_state.h"

/* Ctrl-C is for the command. With `output` negative, that has the terminal. */
static int call(const struct screen *screen, const char *const *words, int output)
{
    AUTO_OWNED struct strvec argv = {0};
    const sigset_t keys = SIGNAL_SET(SIGINT, SIGQUIT);
    sigset_t before;
    char *gym = NULL;
    int r = program_own(&gym);

    if (r < 0)
        return r;
    vec_push(&argv, gym);
    vec_push(&argv, xstrdup(words[0]));
    vec_push(&argv, xasprintf("--session-dir=%s", screen->session->dir));
    argv_add(&argv, words + 1);
    struct spawn_options options = {WORDS_OF(&argv), .fds = {-1, output, output}};
    for (int fd = STDIN_FILENO; output < 0 && fd <= STDERR_FILENO; fd++)
        options.fds[fd] = fd;
    sigprocmask(SIG_BLOCK, &keys, &before);
    r = process_call(&options);
    while (sigtimedwait(&keys, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &before, NULL);
    return r;
}

bool subcommand_run(struct screen *screen, const char *const *words, bool tells_success)
{
    AUTO_CLOSE int output = memory_file(NULL, 0);
    AUTO_FREE char *title = xasprintf("gym %s", words[0]);
    AUTO_BUF struct buf printed = {0};

    screen_say_busy(screen, title);
    int r = output < 0 ? output : call(screen, words, output);
    reload_now(screen);
    read_back(output, &printed);
    size_t first_line = strcspn(printed.data ?: "", "\n");
    if (r != 0 || (tells_success && first_line + 1 < printed.length))
        dialog_tell(screen, title, printed.length > 0 ? printed.data : "It has failed.");
    else if (tells_success && first_line > 0)
        screen_say(screen, "%.*s", (int)first_line, printed.data);
    return r == 0;
}

void subcommand_run_on_terminal(struct screen *screen, const char *const *words)
{
    struct sigaction redraws;

    terminal_leave();
    /* After Ctrl-Z and fg, curses would draw the review over the command's screen. */
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_DFL}, &redraws);
    int r = call(screen, words, -1);
    if (r != 0) {
        fputs("\nPress Enter to go back to the review. ", stderr);
        for (char typed = 0; typed != '\n' && read(STDIN_FILENO, &typed, 1) > 0;)
            continue;
    }
    sigaction(SIGTSTP, &redraws, NULL);
    terminal_show();
    reload_now(screen);
}
