#include "git/raw_diff.h"

#include "git/file_state.h"
#include "git/git_cmd.h"
#include "git/objects.h"
#include "lib/alloc.h"
#include "lib/process.h"

#include <string.h>

enum {
    PACKED_BATCH = 1000
};

/* ":MODE MODE ID ID STATUS\0PATH\0", with more of each for a merge, and two paths for a move. */
void raw_diff_parse(struct raw_diff *diff)
{
    size_t at = 0;
    size_t commits = 0;

    for (char *head; (head = buf_next_field(&diff->text, &at));) {
        size_t parents = strspn(head, ":");
        char *status = parents > 0 ? strrchr(head, ' ') : NULL;
        commits += parents == 0;
        if (!status)
            continue;
        *status++ = '\0';
        if (*status == 'R' && parents == 1)
            buf_next_field(&diff->text, &at);
        const char *path = buf_next_field(&diff->text, &at);
        const char *id = strrchr(head, ' ');
        if (!path || !id)
            return;
        char *modes = head + parents;
        mode_t mode = 0;
        for (size_t i = 0; i <= parents; i++)
            mode = (mode_t)strtoul(modes, &modes, 8);
        vec_push(&diff->changes,
                 NEW(struct raw_change, path, id + 1, mode, *status == 'A', commits));
    }
}

int raw_diff_read(const char *git_dir, const char *const *command, const struct buf *input,
                  struct raw_diff *diff)
{
    raw_diff_clear(diff);
    int r = git_query(git_dir, command, input, &diff->text);
    raw_diff_parse(diff);
    return r;
}

int raw_diff_of_commits(const char *git_dir, const struct buf *ids, struct raw_diff *diff)
{
    const char *const *command =
        WORDS("diff-tree", "--stdin", "--no-commit-id", "-r", "--root", "-c", RAW_DIFF_OPTIONS);

    raw_diff_clear(diff);
    return ids->length > 0 ? raw_diff_read(git_dir, command, ids, diff) : 0;
}

void raw_diff_clear(struct raw_diff *diff)
{
    buf_clear(&diff->text);
    vec_free_items(&diff->changes);
}

void added_files_read(const char *git_dir, const struct raw_change_vec *changes, size_t max_size,
                      added_file_visitor *visit, void *context)
{
    AUTO_VEC struct raw_change_vec packed = {0};
    AUTO_OWNED struct file_state_vec states = {0};

    VEC_EACH (struct raw_change *, change, changes) {
        AUTO_BUF struct buf text = {0};
        if (loose_read(git_dir, change->id, max_size + 1, &text) >= 0) {
            visit(context, change, &text);
        } else {
            vec_push(&packed, change);
            vec_push(&states, NEW(struct file_state, .id = xstrdup(change->id)));
        }
        if (packed.count < PACKED_BATCH && change_at + 1 < changes->count)
            continue;
        file_states_load(git_query, git_dir, &states, max_size);
        VEC_EACH (struct file_state *, state, &states) {
            visit(context, packed.items[state_at], &state->bytes);
            file_state_clear(state);
        }
        vec_clear(&packed);
        vec_free_items(&states);
    }
}
