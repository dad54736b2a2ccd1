#include "cmd/commands.h"
#include "cmd/review_command.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/quote.h"
#include "review/changes/content.h"
#include "review/history/history.h"

static const struct option OPTIONS[] = {
    {.include = HISTORY_SESSION_OPTIONS},
    {NULL, "--at", "CHECKPOINT", "as it was at this checkpoint",
     OPTION_ONCE(struct review_args, to)},
    {0},
};

/* An agent's file must not act on the terminal. Anywhere else its bytes go as they are. */
static int print_file(int fd)
{
    AUTO_BUF struct buf text = {0};
    char chunk[64 * 1024];

    if (isatty(STDOUT_FILENO)) {
        int r = read_all(fd, MAX_TEXT_SIZE, &text);
        if (r == -EFBIG || looks_binary(text.data, text.length))
            return -ENOTTY;
        buf_crlf_to_lf(&text);
        print_escaped(stdout, text.data, text.length);
        return r;
    }
    for (off_t offset = 0;; offset += (off_t)sizeof chunk) {
        ssize_t length = pread_full(fd, chunk, sizeof chunk, offset);
        if (length <= 0 || fwrite(chunk, 1, (size_t)length, stdout) < sizeof chunk)
            return length < 0 ? (int)length : 0;
    }
}

static int print_path(struct changeset *changeset, const char *path, const char *name)
{
    AUTO_FREE char *target = NULL;
    struct stat st;
    int r = changeset_stat(changeset, path, &st);

    if (r == -ENOENT || r == -ENOTDIR)
        return fail(
            r, "the session has no file %s there; `gym status` and `gym history` show what it has",
            name);
    if (r == 0 && S_ISLNK(st.st_mode) && changeset_read_link(changeset, path, &target) == 0)
        return fail(-EINVAL, "%s is a symlink to %s; name the file itself", name, target);
    if (r == 0 && !S_ISREG(st.st_mode))
        return fail(-EINVAL, "%s is %s; name a file", name,
                    S_ISDIR(st.st_mode) ? "a directory" : "no regular file");
    AUTO_CLOSE int fd = r ?: changeset_open(changeset, path);
    r = fd < 0 ? fd : print_file(fd);
    if (r == -ENOTTY)
        return fail(r, "%s is no text for a terminal; send it to a file with >", name);
    if (r == -ENODATA)
        return fail(r, "that checkpoint has lost %s, to a crash or for lack of room", name);
    return r < 0 ? fail_errno(r, "cannot read %s", name) : 0;
}

static int cat(const struct review_args *args)
{
    const char *project = args->session->project;
    AUTO_FREE char *absolute =
        path_normalize(path_is_within(args->dir, project) ? args->dir : project, args->operand);
    AUTO_FREE char *name = quote_name(args->operand);
    AUTO_CHANGESET struct changeset *changeset = NULL;
    const char *path = path_beneath(absolute, project);
    uint64_t number = CHECKPOINT_NOW;

    if (!path)
        return fail(-EINVAL, "%s lies outside the project, %s", name, project);
    int r = args->to ? checkpoint_find(args->session, args->to, &number) : 0;
    r = r ?: changeset_read_at(args->session, number, &changeset);
    return r ?: print_path(changeset, path, name);
}

const struct command CAT_COMMAND = {
    .name = "cat",
    .summary = "print a file as a session has it",
    .usage = "Usage: gym cat [-n NAME] [--at CHECKPOINT] PATH\n"
             "\n"
             "Prints a file as a session has it, or had it at a checkpoint. Nothing is merged.\n",
    .options = OPTIONS,
    .examples = "  gym cat shots/login.png > /tmp/login.png\n"
                "  gym cat -n fix-login --at 3 src/auth.c\n",
    .run = review_command_run,
    .data = &(const struct review_action){cat, .operand = "PATH",
                                          .locate = session_locate_last_written},
};
