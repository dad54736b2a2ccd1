#include "git/git_cmd.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/io_error.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/signals.h"
#include "lib/str.h"

#include <fcntl.h>
#include <string.h>

/* A query must not start a fetch, as it would in a partial clone, nor write the index. */
static const char *const COMMON_ENV[] = {
    "LC_ALL=C", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=", "GIT_OPTIONAL_LOCKS=0", NULL,
};

/*
 * git gets only the variables that find the user's config. Inside a git hook, GIT_DIR would name
 * another repository.
 */
static bool is_passed_on(const char *variable, bool pristine)
{
    if (starts_with(variable, "PATH="))
        return true;
    return !pristine && (starts_with(variable, "HOME=") || starts_with(variable, "GIT_CONFIG_") ||
                         starts_with(variable, "XDG_CONFIG_HOME="));
}

/* With a runner, this waits for git, and returns its exit status. */
int git_start(const struct git_cmd *cmd, const int streams[3])
{
    AUTO_OWNED struct strvec argv = {0};
    AUTO_OWNED struct strvec variables = {0};

    argv_add(&argv, WORDS("git", "-C", cmd->dir, "-c", "core.fsmonitor="));
    if (cmd->git_dir)
        argv_add(&argv, WORDS("--git-dir", cmd->git_dir));
    argv_add(&argv, cmd->args);
    argv_add(&variables, COMMON_ENV);
    if (cmd->pristine)
        argv_add(&variables,
                 WORDS("GIT_DIR=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1"));
    for (char **variable = environ; *variable; variable++) {
        if (is_passed_on(*variable, cmd->pristine))
            vec_push(&variables, xstrdup(*variable));
    }
    if (cmd->without_index || cmd->index)
        vec_push(&variables, xasprintf("GIT_INDEX_FILE=%s", cmd->index ?: ""));
    if (cmd->objects)
        vec_push(&variables, xasprintf("GIT_OBJECT_DIRECTORY=%s", cmd->objects));
    if (cmd->runner.run)
        return cmd->runner.run(cmd->runner.place, &argv, &variables, streams);
    return process_start(&(struct spawn_options){.argv = WORDS_OF(&argv),
                                                 .env = WORDS_OF(&variables),
                                                 .fds = {streams[0], streams[1], streams[2]}});
}

static int open_input(const struct git_cmd *cmd)
{
    if (cmd->input_fd)
        return checked(fcntl(*cmd->input_fd, F_DUPFD_CLOEXEC, 0));
    return cmd->input ? memory_file(cmd->input->data, cmd->input->length) : memory_file(NULL, 0);
}

/* The streams are files rather than pipes, so that neither side can ever wait for the other. */
int git_run(const struct git_cmd *cmd, int output_fd)
{
    AUTO_CLOSE int input_fd = open_input(cmd);
    AUTO_CLOSE int error_fd =
        cmd->errors ? memory_file(NULL, 0) : checked(open("/dev/null", O_WRONLY | O_CLOEXEC));

    if (input_fd < 0 || error_fd < 0)
        return input_fd < 0 ? input_fd : error_fd;
    int r = git_start(cmd, (int[]){input_fd, output_fd, error_fd});
    if (r >= 0 && !cmd->runner.run)
        r = process_wait(r);
    if (cmd->errors)
        read_back(error_fd, cmd->errors);
    if (r == -EINTR && !cmd->runner.run && !signals_waiting()) {
        log_error("git was killed, perhaps for lack of memory");
        io_error_note(-EIO);
    }
    return r;
}

int git_capture(const struct git_cmd *cmd, struct buf *output)
{
    AUTO_CLOSE int fd = memory_file(NULL, 0);

    if (fd < 0)
        return fd;
    int status = git_run(cmd, fd);
    if (status < 0)
        return status;
    int r = read_back(fd, output);
    return r < 0 ? r : status;
}

int git_ask(const char *dir, const char *git_dir, const char *const *args, const struct buf *input,
            struct buf *output)
{
    int r = git_capture(&(struct git_cmd){dir, git_dir, args, .input = input}, output);

    return r > 0 ? -EIO : r;
}

int git_query(const void *git_dir, const char *const *args, const struct buf *input,
              struct buf *output)
{
    return git_ask(git_dir, git_dir, args, input, output);
}

void git_list_lacking(const char *git_dir, const struct strvec *ids, struct strvec *lacking)
{
    AUTO_BUF struct buf lines = {0};
    AUTO_BUF struct buf answers = {0};

    VEC_EACH (const char *, id, ids)
        buf_add_line(&lines, id);
    bool has_answers =
        git_dir && ids->count > 0 &&
        git_ask("/", git_dir, WORDS("cat-file", "--batch-check=known"), &lines, &answers) == 0;
    char *rest = has_answers ? answers.data : NULL;
    VEC_EACH (char *, id, ids) {
        if (strcmp(strsep(&rest, "\n") ?: "", "known") != 0)
            vec_push(lacking, id);
    }
}

/* git prints "NAME\0ATTRIBUTE\0VALUE\0". */
const char *git_next_attribute(const struct buf *output, size_t *at)
{
    buf_next_field(output, at);
    buf_next_field(output, at);
    return buf_next_field(output, at) ?: "";
}

bool git_attribute_has_value(const char *value)
{
    return strcmp(value, "unspecified") != 0 && strcmp(value, "unset") != 0;
}
