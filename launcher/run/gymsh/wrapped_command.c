#include "run/gymsh/wrapped_command.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/quote.h"
#include "run/remote/remote_command.h"
#include "run/remote/remote_script.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>

enum {
    FIRST_FD = 10 /* a script may use those below for itself */
};

static int inherited_file(const char *text)
{
    AUTO_CLOSE int fd = memory_file(text, strlen(text));

    return fd < 0 ? fd : checked(fcntl(fd, F_DUPFD, FIRST_FD));
}

/* Where a directory is not on this machine, the agent is to notice that it cannot stay there. */
static char *call_text(const char *gymsh, int command_fd, int directory_fd)
{
    struct buf call = {0};

    buf_add_string(&call, "{ ");
    quote_posix(&call, gymsh);
    if (directory_fd < 0)
        buf_printf(&call, " --wrapped %d; }", command_fd);
    else
        buf_printf(&call,
                   " --wrapped %d %d; gym_status=$?; if IFS= read -r gym_dir </proc/self/fd/%d; "
                   "then cd -- \"$gym_dir\" 2>/dev/null || cd /; fi; (exit $gym_status); }",
                   command_fd, directory_fd, directory_fd);
    return buf_take(&call);
}

int wrapped_command_prepare(const char *gymsh, const struct bash_command *command, char **script)
{
    /* Following a directory may mean making it, which is only for a wrapper that asks for it. */
    bool follows_directory = strcasestr(command->after, "pwd");
    int command_fd = inherited_file(command->text);
    int directory_fd = follows_directory ? inherited_file("") : -1;
    struct buf text = {0};

    if (command_fd < 0 || (follows_directory && directory_fd < 0))
        return fail_errno(command_fd < 0 ? command_fd : directory_fd, "cannot start the command");
    AUTO_FREE char *call = call_text(gymsh, command_fd, directory_fd);
    buf_add_string(&text, command->before);
    if (command->is_word)
        quote_posix(&text, call);
    else
        buf_add_string(&text, call);
    buf_add_string(&text, command->after);
    *script = buf_take(&text);
    return 0;
}

static int fd_named(const char *number)
{
    return (int)strtol(number, NULL, 10);
}

int wrapped_command_run(int dir_fd, const char *command_fd, const char *directory_fd)
{
    AUTO_BUF struct buf command = {0};
    AUTO_FREE char *directory = NULL;
    int r = read_all(fd_named(command_fd), SIZE_MAX, &command);

    if (r < 0)
        return fail_status(STATUS_FAILED, r, "cannot read the command, so it was not run");
    /* An agent that aborts a command may kill only the shell that it has started. */
    prctl(PR_SET_PDEATHSIG, (unsigned long)SIGTERM);
    int status =
        remote_command_run_text(dir_fd, command.data ?: "", directory_fd ? &directory : NULL);
    if (directory) {
        AUTO_FREE char *line = xasprintf("%s\n", directory);
        pwrite_all(fd_named(directory_fd), line, strlen(line), 0);
    }
    return status;
}
