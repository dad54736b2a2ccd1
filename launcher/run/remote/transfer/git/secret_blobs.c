#include "run/remote/transfer/git/secret_blobs.h"

#include "lib/alloc.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/str.h"
#include "run/remote/transfer/ask_project.h"
#include "run/remote/transfer/files/digest.h"

enum {
    MAX_READ_SIZE = 4 << 20,
    MAX_BATCH_SIZE = 32 << 20,
};

struct sent_blob {
    const char *line;
    char *id;
    char *path; /* in the project */
    uint64_t size;
    struct question question;
};

DEFINE_VEC(sent_blob_vec, struct sent_blob);

struct blob_filter {
    struct repo_pair *pair;
    struct sent_blob_vec blobs;
    struct buf *sent;
    struct strvec *withheld;
};

static void filter_clear(struct blob_filter *filter)
{
    VEC_EACH (struct sent_blob *, blob, &filter->blobs) {
        free(blob->id);
        free(blob->path);
    }
    vec_free_items(&filter->blobs);
}

static const char *path_in_line(const char *line)
{
    const char *space = strchr(line, ' ');

    return space ? space + 1 : "";
}

/* Passes on all that is no blob. */
static int find_blobs(struct blob_filter *filter, const struct strvec *objects)
{
    AUTO_BUF struct buf ids = {0};
    AUTO_OWNED struct strvec answers = {0};

    VEC_EACH (const char *, line, objects)
        buf_printf(&ids, "%.*s\n", (int)strcspn(line, " "), line);
    int r = repo_ask(filter->pair, WORDS("cat-file", "--batch-check"), &ids, &answers);
    if (r < 0 || answers.count != objects->count)
        return -EIO;
    VEC_EACH (char *, rest, &answers) {
        const char *line = objects->items[rest_at];
        const char *id = strsep(&rest, " ");
        const char *type = strsep(&rest, " ");
        if (!rest)
            vec_push(filter->withheld, xstrdup(id));
        else if (strcmp(type, "blob") != 0 || strcmp(rest, "0") == 0)
            buf_add_line(filter->sent, line);
        else
            vec_push(&filter->blobs,
                     NEW(struct sent_blob, line, xstrdup(id),
                         path_join(filter->pair->record->parent->path, path_in_line(line)),
                         .size = strtoull(rest, NULL, 10)));
    }
    return 0;
}

static bool is_uploaded(const struct transfer *transfer, const struct buf *text)
{
    unsigned char digest[DIGEST_SIZE];

    digest_bytes(text->data, text->length, digest);
    VEC_EACH (const struct record *, record, &transfer->records.all) {
        if (memcmp(record->agreed.version.digest, digest, DIGEST_SIZE) == 0)
            return true;
    }
    return false;
}

static bool is_users_ignored(const struct sent_blob *blob)
{
    return blob->question.facts & PROJECT_IGNORES && blob->question.facts & PROJECT_HAS;
}

/* `text` is empty for a blob that was not read. */
static void judge(struct blob_filter *filter, const struct sent_blob *blob, const struct buf *text)
{
    struct transfer *transfer = filter->pair->transfer;

    if ((is_users_ignored(blob) || is_secret_file(&transfer->secrets, blob->path, text)) &&
        !(text->length > 0 && is_uploaded(transfer, text)))
        vec_push(filter->withheld, xstrdup(blob->id));
    else
        buf_add_line(filter->sent, blob->line);
}

/* git prints a line, the bytes and a newline for each. */
static int read_and_judge(struct blob_filter *filter, const struct sent_blob_vec *blobs)
{
    AUTO_BUF struct buf ids = {0};
    AUTO_BUF struct buf output = {0};
    size_t at = 0;

    VEC_EACH (const struct sent_blob *, blob, blobs)
        buf_add_line(&ids, blob->id);
    int r = git_ask(filter->pair->dir, ".git",
                    WORDS("--no-replace-objects", "cat-file", "--batch=="), &ids, &output);
    VEC_EACH (const struct sent_blob *, blob, blobs) {
        if (r < 0 || output.length - at < blob->size + strlen("=\n\n"))
            return -EIO;
        struct buf text = {output.data + at + strlen("=\n"), blob->size, 0};
        text.data[text.length] = '\0';
        judge(filter, blob, &text);
        at += blob->size + strlen("=\n\n");
    }
    return 0;
}

static bool needs_reading(struct secret_rules *rules, const struct sent_blob *blob)
{
    if (blob->size <= MAX_SEARCHED_SIZE && secrecy_needs_contents(rules, blob->path))
        return true;
    return blob->size <= MAX_READ_SIZE &&
           (is_users_ignored(blob) || is_secret_file(rules, blob->path, &(struct buf){0}));
}

/* Appends the ids of all that HEAD has, sorted. */
static void list_head(const struct repo_pair *pair, struct strvec *ids)
{
    repo_ask(
        pair,
        WORDS("rev-list", "--objects", "--no-object-names", "--missing=allow-any", "HEAD^{tree}"),
        NULL, ids);
    strvec_sort(ids);
}

static int judge_all(struct blob_filter *filter)
{
    AUTO_OWNED struct strvec in_head = {0};
    AUTO_VEC struct sent_blob_vec batch = {0};
    uint64_t batch_size = 0;
    int r = 0;

    list_head(filter->pair, &in_head);
    for (size_t i = 0; r == 0 && i < filter->blobs.count; i++) {
        struct sent_blob *blob = filter->blobs.items[i];
        if (blob->question.facts & PROJECT_TRACKS && strvec_has(&in_head, blob->id)) {
            buf_add_line(filter->sent, blob->line);
        } else if (!needs_reading(&filter->pair->transfer->secrets, blob)) {
            judge(filter, blob, &(struct buf){0});
        } else {
            vec_push(&batch, blob);
            batch_size += blob->size;
        }
        if (batch.count > 0 && (batch_size >= MAX_BATCH_SIZE || i + 1 == filter->blobs.count)) {
            r = read_and_judge(filter, &batch);
            vec_clear(&batch);
            batch_size = 0;
        }
    }
    return r;
}

int secret_blobs_filter(struct repo_pair *pair, const struct strvec *objects, struct buf *sent,
                        struct strvec *withheld)
{
    AUTO(filter_clear) struct blob_filter filter = {pair, .sent = sent, .withheld = withheld};
    AUTO_VEC struct question_vec questions = {0};
    int r = objects->count > 0 ? find_blobs(&filter, objects) : 0;

    if (r < 0 || filter.blobs.count == 0)
        return r;
    VEC_EACH (struct sent_blob *, blob, &filter.blobs) {
        blob->question.path = blob->path;
        vec_push(&questions, &blob->question);
    }
    return ask_project(pair->transfer, &questions) ?: judge_all(&filter);
}
