#include "git/raw_diff.h"

#include "git/git_cmd.h"
#include "git/objects.h"
#include "lib/alloc.h"
#include "lib/process.h"

#include <string.h>

enum {
    PACKED_BATCH = 1000
};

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
    raw_diff_clear(diff);
    int r = git_query(git_dir, command, input, &diff->text);
    parse(diff);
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

struct added_reader {
    const char *git_dir;
    size_t max_size;
    added_file_visitor *visit;
    void *context;
    struct raw_change_vec packed;
};

/* Lists the ids of the small blobs. A "-" for each large one keeps git's answers in step. */
static void list_small(const struct added_reader *reader, struct buf *small)
{
    AUTO_BUF struct buf ids = {0};
    AUTO_BUF struct buf sizes = {0};

    VEC_EACH (const struct raw_change *, change, &reader->packed)
        buf_add_line(&ids, change->id);
    git_query(reader->git_dir, WORDS("cat-file", "--batch-check=%(objectsize)"), &ids, &sizes);
    char *rest = sizes.data;
    VEC_EACH (const struct raw_change *, change, &reader->packed) {
        const char *size = strsep(&rest, "\n") ?: "";
        buf_add_line(small, strtoull(size, NULL, 10) <= reader->max_size ? change->id : "-");
    }
}

static void read_packed(struct added_reader *reader)
{
    AUTO_FREE struct buf *texts = xzalloc(reader->packed.count * sizeof *texts);
    AUTO_BUF struct buf ids = {0};
    AUTO_BUF struct buf answer = {0};

    list_small(reader, &ids);
    git_query(reader->git_dir, WORDS(GIT_PRINT_BLOBS), &ids, &answer);
    git_split_blobs(&answer, texts, reader->packed.count);
    VEC_EACH (struct raw_change *, change, &reader->packed) {
        reader->visit(reader->context, change, &texts[change_at]);
        buf_clear(&texts[change_at]);
    }
    vec_clear(&reader->packed);
}

void added_files_read(const char *git_dir, const struct raw_change_vec *changes, size_t max_size,
                      added_file_visitor *visit, void *context)
{
    struct added_reader reader = {
        .git_dir = git_dir, .max_size = max_size, .visit = visit, .context = context};

    VEC_EACH (struct raw_change *, change, changes) {
        AUTO_BUF struct buf text = {0};
        if (loose_read(git_dir, change->id, max_size + 1, &text) < 0)
            vec_push(&reader.packed, change);
        else
            visit(context, change, &text);
        if (reader.packed.count == PACKED_BATCH)
            read_packed(&reader);
    }
    if (reader.packed.count > 0)
        read_packed(&reader);
}
