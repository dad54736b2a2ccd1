#include "review/export/git_plumbing.h"

#include "git/git_cmd.h"
#include "git/objects.h"
#include "lib/alloc.h"
#include "lib/log.h"

#include <string.h>

static int run_in_sandbox(const void *sandbox, const struct strvec *argv,
                          const struct strvec *variables, const int streams[3])
{
    return tool_sandbox_run(sandbox, argv, variables, streams);
}

/*
 * `cmd` has the arguments and the input. The output goes to `output_fd`, unless that is negative.
 */
static int run(const struct git *git, struct git_cmd cmd, struct buf *output, int output_fd)
{
    AUTO_OWNED struct strvec args = {0};
    AUTO_BUF struct buf unwanted = {0};

    argv_add(&args, WORDS("--no-replace-objects", "-c", "core.hooksPath=/dev/null", "-c",
                          "hook.reference-transaction.enabled=false", GIT_STREAM_BIG_FILES));
    /* A session may be removed as soon as the project has its commits, so those are synced. */
    argv_add(&args, git->is_bare ? WORDS(GIT_NO_SYNC, "--git-dir", ".")
                                 : WORDS("-c", "core.fsync=committed"));
    argv_add(&args, cmd.args);
    buf_add_string(output ?: &unwanted, "");
    if (cmd.input_fd && lseek(*cmd.input_fd, 0, SEEK_SET) < 0)
        return negative_errno();

    cmd.dir = git->dir;
    cmd.args = WORDS_OF(&args);
    cmd.pristine = git->is_bare;
    cmd.without_index = true;
    cmd.runner = (struct git_runner){git->sandbox ? run_in_sandbox : NULL, git->sandbox};
    return output_fd >= 0 ? git_run(&cmd, output_fd) : git_capture(&cmd, output ?: &unwanted);
}

static int run_or_log(const struct git *git, struct git_cmd cmd, struct buf *output, int output_fd)
{
    AUTO_BUF struct buf errors = {0};
    const char *const *name = cmd.args;

    while (strcmp(*name, "-c") == 0)
        name += 2;
    cmd.errors = &errors;
    int r = run(git, cmd, output, output_fd);
    if (r <= 0)
        return r < 0 ? fail_errno(r, "cannot run git %s", *name) : 0;
    while (errors.length > 0 && errors.data[errors.length - 1] == '\n')
        errors.data[--errors.length] = '\0';
    return fail(-EIO, "git %s failed%s%s: %s", *name, git->is_bare ? "" : " in ",
                git->is_bare ? "" : git->dir,
                errors.length > 0 ? errors.data : "it gave no reason");
}

int git_do(const struct git *git, const char *const *args, const struct buf *input,
           struct buf *output)
{
    return run_or_log(git, (struct git_cmd){.args = args, .input = input}, output, -1);
}

int git_from_file(const struct git *git, const char *const *args, int input_fd)
{
    return run_or_log(git, (struct git_cmd){.args = args, .input_fd = &input_fd}, NULL, -1);
}

int git_to_file(const struct git *git, const char *const *args, const struct buf *input,
                int output_fd)
{
    return run_or_log(git, (struct git_cmd){.args = args, .input = input}, NULL, output_fd);
}

int git_make(const struct git *git, const char *const *args, const struct buf *input,
             const char *what, char **id)
{
    AUTO_BUF struct buf line = {0};
    int r = git_do(git, args, input, &line);

    if (r < 0)
        return r;
    line.data[strcspn(line.data, "\n")] = '\0';
    if (!is_object_id(line.data))
        return fail(-EIO, "git has made no %s", what);
    *id = buf_take(&line);
    return 0;
}

bool git_test(const struct git *git, const char *const *args, const struct buf *input,
              struct buf *output)
{
    return run(git, (struct git_cmd){.args = args, .input = input}, output, -1) == 0;
}

char *git_line(const struct git *git, const char *const *args)
{
    AUTO_BUF struct buf line = {0};

    if (!git_test(git, args, NULL, &line) || line.length < 2)
        return NULL;
    return xstrndup(line.data, line.length - 1);
}

char *git_id(const struct git *git, const char *const *args)
{
    AUTO_FREE char *line = git_line(git, args);

    return is_object_id(line) ? TAKE_PTR(line) : NULL;
}

bool git_is_ancestor(const struct git *git, const char *id, const char *of)
{
    return id && of && git_test(git, WORDS("merge-base", "--is-ancestor", id, of), NULL, NULL);
}

int git_is_beyond(const struct git *git, const char *id, const struct buf *exclusions)
{
    AUTO_BUF struct buf revisions = {0};
    AUTO_BUF struct buf count = {0};

    add_git_line(&revisions, "", id);
    buf_add_string(&revisions, exclusions->data ?: "");
    if (!git_test(git, WORDS("rev-list", "--count", "--stdin"), &revisions, &count))
        return -ENOENT;
    return *count.data != '0';
}

int git_diff(const struct git *git, const char *const *args, const struct buf *input,
             struct raw_diff *diff)
{
    int r = git_do(git, args, input, &diff->text);

    raw_diff_parse(diff);
    return r;
}

static int ask(const void *git, const char *const *args, const struct buf *input,
               struct buf *output)
{
    return git_do(git, args, input, output);
}

int git_load(const struct git *git, const struct file_state_vec *states, uint64_t max_size)
{
    return file_states_load(ask, git, states, max_size);
}

/* fast-import loads only the directories that it needs. */
int git_look_up(const struct git *git, const char *commit, const struct strvec *names,
                const struct file_state_vec *states)
{
    AUTO_BUF struct buf questions = {0};
    AUTO_BUF struct buf answers = {0};

    if (!commit || names->count == 0)
        return 0;
    VEC_EACH (const char *, name, names) {
        AUTO_FREE char *quoted = quote_for_git(name);
        buf_printf(&questions, "ls %s %s\n", commit, quoted);
    }
    int r = git_do(git, WORDS("fast-import", "--quiet"), &questions, &answers);
    if (r < 0)
        return r;
    char *rest = answers.data;
    VEC_EACH (struct file_state *, state, states) {
        char *line = strsep(&rest, "\n"); /* "MODE TYPE ID\tNAME", or "missing NAME" */
        state->mode = (mode_t)strtoul(strsep(&line, " ") ?: "", NULL, 8);
        strsep(&line, " ");
        if (state->mode && line)
            state->id = xstrndup(line, strcspn(line, "\t"));
    }
    return 0;
}

void split_output(const struct buf *text, char separator, struct strvec *items)
{
    for (size_t at = 0, length; at < text->length; at += length + 1) {
        length = (size_t)(strchrnul(text->data + at, separator) - (text->data + at));
        if (length > 0)
            vec_push(items, xstrndup(text->data + at, length));
    }
}

void add_git_line(struct buf *input, const char *prefix, const char *value)
{
    if (value)
        buf_printf(input, "%s%s\n", prefix, value);
}

char *quote_for_git(const char *name)
{
    struct buf quoted = {0};

    buf_add_char(&quoted, '"');
    for (const char *c = name; *c; c++) {
        if (*c == '"' || *c == '\\' || *c == '\n')
            buf_add_char(&quoted, '\\');
        buf_add(&quoted, *c == '\n' ? "n" : c, 1);
    }
    buf_add_char(&quoted, '"');
    return buf_take(&quoted);
}

bool same_id(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}
