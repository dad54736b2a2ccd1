#include "git/added_files.h"

#include "git/git_cmd.h"
#include "git/loose_objects.h"
#include "lib/alloc.h"
#include "lib/process.h"

#include <string.h>

enum {
    BATCH = 1000
};

struct reading {
    const char *git_dir;
    size_t most;
    added_file_visitor *visit;
    void *context;
    struct raw_change_vec packed;
};

/* A line that names no object keeps the answers in step. */
static void list_small(const struct reading *reading, struct buf *small)
{
    const char *const *args =
        WORDS("--git-dir", reading->git_dir, "cat-file", "--batch-check=%(objectsize)");
    AUTO_BUF struct buf ids = {0};
    AUTO_BUF struct buf sizes = {0};

    VEC_EACH (const struct raw_change *, change, &reading->packed) {
        buf_add_string(&ids, change->id);
        buf_add_char(&ids, '\n');
    }
    git_capture(&(struct git_cmd){.dir = "/", .args = args, .input = &ids}, &sizes);
    char *rest = sizes.data;
    VEC_EACH (const struct raw_change *, change, &reading->packed) {
        const char *size = strsep(&rest, "\n") ?: "";
        buf_add_string(small, strtoull(size, NULL, 10) <= reading->most ? change->id : "-");
        buf_add_char(small, '\n');
    }
}

static void read_packed(struct reading *reading)
{
    const char *const *args = WORDS("--git-dir", reading->git_dir, GIT_PRINT_BLOBS);
    AUTO_FREE struct buf *texts = xzalloc(reading->packed.count * sizeof *texts);
    AUTO_BUF struct buf ids = {0};
    AUTO_BUF struct buf answer = {0};

    list_small(reading, &ids);
    git_capture(&(struct git_cmd){.dir = "/", .args = args, .input = &ids}, &answer);
    git_split_blobs(&answer, texts, reading->packed.count);
    VEC_EACH (struct raw_change *, change, &reading->packed) {
        reading->visit(reading->context, change, &texts[change_at]);
        buf_clear(&texts[change_at]);
    }
    vec_clear(&reading->packed);
}

void added_files_read(const char *git_dir, const struct raw_change_vec *changes, size_t most,
                      added_file_visitor *visit, void *context)
{
    struct reading reading = {.git_dir = git_dir, .most = most, .visit = visit, .context = context};

    VEC_EACH (struct raw_change *, change, changes) {
        AUTO_BUF struct buf text = {0};
        if (loose_read(git_dir, change->id, most + 1, &text) < 0)
            vec_push(&reading.packed, change);
        else
            visit(context, change, &text);
        if (reading.packed.count == BATCH)
            read_packed(&reading);
    }
    if (reading.packed.count > 0)
        read_packed(&reading);
}
