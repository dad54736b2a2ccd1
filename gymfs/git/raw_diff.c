#include "git/raw_diff.h"

#include "git/git_cmd.h"
#include "lib/alloc.h"
#include "lib/process.h"

#include <string.h>

static char *next_field(const struct buf *text, size_t *at)
{
    char *field = *at < text->length ? text->data + *at : NULL;

    *at += field ? strlen(field) + 1 : 0;
    return field;
}

/* ":MODE MODE ID ID STATUS\0PATH\0", with more of each for a merge, and two paths for a move. */
static void parse(struct raw_diff *diff)
{
    size_t at = 0;

    for (char *head; (head = next_field(&diff->text, &at));) {
        char *status = *head == ':' ? strrchr(head, ' ') : NULL;
        if (!status)
            continue;
        *status++ = '\0';
        if (*status == 'R' && head[1] != ':')
            next_field(&diff->text, &at);
        const char *path = next_field(&diff->text, &at);
        const char *id = strrchr(head, ' ');
        if (!path || !id)
            return;
        struct raw_change *change = xzalloc(sizeof *change);
        *change = (struct raw_change){path, id + 1, *status == 'A'};
        vec_push(&diff->changes, change);
    }
}

int raw_diff_read(const char *git_dir, const char *const *command, const struct buf *input,
                  struct raw_diff *diff)
{
    AUTO_OWNED struct strvec args = {0};

    argv_add(&args, WORDS("--git-dir", git_dir));
    argv_add(&args, command);
    raw_diff_clear(diff);
    int r = git_capture(&(struct git_cmd){.dir = git_dir, .args = WORDS_OF(&args), .input = input},
                        &diff->text);
    parse(diff);
    return r > 0 ? -EIO : r;
}

int raw_diff_of_commits(const char *git_dir, const struct buf *ids, struct raw_diff *diff)
{
    const char *const *command =
        WORDS("diff-tree", "--stdin", "--no-commit-id", "-r", "--root", "-c", RAW_DIFF);

    raw_diff_clear(diff);
    return ids->length > 0 ? raw_diff_read(git_dir, command, ids, diff) : 0;
}

void raw_diff_clear(struct raw_diff *diff)
{
    buf_clear(&diff->text);
    vec_free_items(&diff->changes);
}
