#include "git/file_state.h"

#include "lib/log.h"
#include "lib/process.h"

/* For each object, git prints "SIZE\nBYTES\n" or "ID missing\n". */
static int split_blobs(const struct buf *answer, const struct file_state_vec *states)
{
    for (size_t i = 0, at = 0; i < states->count && at < answer->length; i++) {
        char *end = NULL;
        size_t size = strtoull(answer->data + at, &end, 10);
        at += strcspn(answer->data + at, "\n") + 1;
        if (*end != '\n')
            continue;
        if (at > answer->length || size > answer->length - at)
            return fail(-EIO, "git cat-file has cut its answer short");
        buf_add(&states->items[i]->bytes, answer->data + at, size);
        states->items[i]->has_bytes = true;
        at += size + 1;
    }
    return 0;
}

int file_states_load(git_asker *ask, const void *repository, const struct file_state_vec *states,
                     uint64_t max_size)
{
    AUTO_BUF struct buf ids = {0};
    AUTO_BUF struct buf sizes = {0};
    AUTO_BUF struct buf blobs = {0};
    AUTO_VEC struct file_state_vec small = {0};

    VEC_EACH (const struct file_state *, state, states) {
        if (state->id)
            buf_add_line(&ids, state->id);
    }
    if (ids.length == 0)
        return 0;
    int r = ask(repository, WORDS("cat-file", "--batch-check=%(objectsize)"), &ids, &sizes);
    if (r < 0)
        return r;
    buf_clear(&ids);
    char *rest = sizes.data;
    VEC_EACH (struct file_state *, state, states) {
        const char *line = state->id ? strsep(&rest, "\n") : NULL;
        if (!line || strchr(line, ' ')) /* "ID missing" */
            continue;
        state->size = strtoull(line, NULL, 10);
        if (state->size <= max_size) {
            vec_push(&small, state);
            buf_add_line(&ids, state->id);
        }
    }
    r = ask(repository, WORDS("cat-file", "--batch=%(objectsize)"), &ids, &blobs);
    return r < 0 ? r : split_blobs(&blobs, &small);
}

void file_state_clear(struct file_state *state)
{
    free(state->id);
    buf_clear(&state->bytes);
    *state = (struct file_state){0};
}
