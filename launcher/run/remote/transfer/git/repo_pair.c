#include "run/remote/transfer/git/repo_pair.h"

#include "git/objects.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/quote.h"
#include "lib/str.h"
#include "run/remote/transfer/files/digest.h"

enum {
    MAX_SNAPSHOT_SIZE = 128 << 20,
    MAX_SNAPSHOT_ITEMS = 200 * 1000,
};

char *repo_note_key(const struct repo_pair *pair, const char *name)
{
    return path_join(pair->record->path, name);
}

void repo_pair_open(struct transfer *transfer, struct record *record, struct repo_pair *pair)
{
    *pair = (struct repo_pair){transfer, record,
                               .dir = path_join(transfer->project, record->parent->path)};
    AUTO_FREE char *key = repo_note_key(pair, "agreed");
    snapshot_parse(&pair->agreed, records_note(&transfer->records, key));
}

void repo_pair_clear(struct repo_pair *pair)
{
    free(pair->dir);
    snapshot_clear(&pair->agreed);
    snapshot_clear(&pair->view);
    snapshot_clear(&pair->remote);
    buf_clear(&pair->errors);
}

int repo_pair_save(struct repo_pair *pair)
{
    struct records *records = &pair->transfer->records;
    struct record *record = pair->record;
    struct agreed agreed = record->agreed;
    AUTO_FREE char *key = repo_note_key(pair, "agreed");
    AUTO_FREE char *text = snapshot_format(&pair->agreed);
    AUTO_OWNED struct strvec differing = {0};

    snapshots_diff(&pair->agreed, &pair->remote, &differing);
    records_set_note(records, key, text);
    record->listed = (struct stat_data){MODE_REPOSITORY, .ino = pair->checksum};
    agreed.remote = differing.count == 0 ? record->listed : (struct stat_data){0};
    records_agree(records, record, &agreed);
    return records_flush(records);
}

static void add_script(const struct repo_pair *pair, const char *text, struct buf *whole)
{
    text_set(whole, "repo", pair->dir);
    buf_printf(whole, "%s%s", GIT_SCRIPT, text);
}

int repo_run_in_view(struct repo_pair *pair, const char *text, struct buf *output)
{
    AUTO_BUF struct buf whole = {0};

    buf_printf(&whole, "%sis_view=1\n", COMMON_SCRIPT);
    add_script(pair, text, &whole);
    AUTO_CLOSE int input_fd = memory_file(whole.data, whole.length);
    AUTO_CLOSE int output_fd = memory_file(NULL, 0);
    AUTO_CLOSE int error_fd = memory_file(NULL, 0);
    if (input_fd < 0 || output_fd < 0 || error_fd < 0)
        return -EMFILE;
    /* In a partial clone, git would try to fetch what it lacks. */
    int status = process_call(&(struct spawn_options){
        .argv = WORDS("/bin/sh", "-c", "export GIT_ALLOW_PROTOCOL=; eval \"$(cat)\""),
        .fds = {input_fd, output_fd, error_fd}});
    buf_clear(&pair->errors);
    read_back(error_fd, &pair->errors);
    return (output ? read_back(output_fd, output) : 0) ?: status;
}

int repo_start_remotely(struct repo_pair *pair, const char *text, bool has_input, struct call *call)
{
    AUTO_BUF struct buf whole = {0};

    buf_add_line(&whole, "is_view=");
    add_script(pair, text, &whole);
    return call_start(pair->transfer, &whole, has_input, call);
}

bool repo_read_view(struct repo_pair *pair)
{
    AUTO_BUF struct buf text = {0};
    struct stat_data dir;

    snapshot_clear(&pair->view);
    if (view_stat(pair->transfer, pair->record->parent->path, &dir) < 0 || !S_ISDIR(dir.mode) ||
        repo_run_in_view(pair, "git_snapshot", &text) != 0)
        return false;
    snapshot_parse(&pair->view, text.data ?: "");
    return true;
}

bool repo_read_remote(struct repo_pair *pair, struct call *call)
{
    const char *line = call_read_line(call);
    size_t size = 0;

    snapshot_clear(&pair->remote);
    if (!line || !starts_with(line, "checksum "))
        return false;
    pair->checksum = strtoull(line + strlen("checksum "), NULL, 16);
    while ((line = call_read_line(call)) && (size += strlen(line)) < MAX_SNAPSHOT_SIZE &&
           pair->remote.items.count < MAX_SNAPSHOT_ITEMS) {
        if (strcmp(line, "end .") == 0)
            return *snapshot_get(&pair->remote, "HEAD") && *snapshot_get(&pair->remote, "index");
        snapshot_add_line(&pair->remote, line);
    }
    return false;
}

void repo_pair_forget(struct repo_pair *pair)
{
    AUTO_FREE char *agreed_key = repo_note_key(pair, "agreed");
    AUTO_FREE char *offered_key = repo_note_key(pair, "offered");
    struct agreed agreed = pair->record->agreed;

    snapshot_clear(&pair->agreed);
    records_set_note(&pair->transfer->records, agreed_key, "");
    records_set_note(&pair->transfer->records, offered_key, "");
    agreed.view = (struct stat_data){0};
    records_agree(&pair->transfer->records, pair->record, &agreed);
}

struct git_cmd repo_git(const struct repo_pair *pair, const char *const *args)
{
    return (struct git_cmd){.dir = pair->dir, .git_dir = ".git", .args = args};
}

int repo_ask(const struct repo_pair *pair, const char *const *args, const struct buf *input,
             struct strvec *lines)
{
    AUTO_OWNED struct strvec argv = {0};
    AUTO_BUF struct buf output = {0};

    argv_add(&argv, WORDS("--no-replace-objects"));
    argv_add(&argv, args);
    int r = git_ask(pair->dir, ".git", WORDS_OF(&argv), input, &output);
    for (char *rest = output.data; r == 0 && rest && *rest;)
        vec_push(lines, xstrdup(strsep(&rest, "\n")));
    return r < 0 ? -EIO : 0;
}

void text_add_call(struct buf *text, const char *const *words)
{
    for (; *words; words++) {
        quote_posix(text, *words);
        buf_add_char(text, words[1] ? ' ' : '\n');
    }
}

const char *snapshot_object_format(const struct snapshot *snapshot)
{
    return strcspn(snapshot_get(snapshot, "index"), "\n") == SHA256_DIGITS ? "sha256" : "sha1";
}

static int oldest_first(const void *a, const void *b)
{
    size_t first = (*(const struct snapshot_item *const *)a)->line;
    size_t second = (*(const struct snapshot_item *const *)b)->line;

    return (first < second) - (first > second);
}

static void add_new_stashes(const struct snapshot *from, const struct snapshot *to,
                            struct buf *text)
{
    AUTO_VEC struct snapshot_item_vec stashes = {0};

    VEC_EACH (struct snapshot_item *, item, &to->items) {
        if (starts_with(item->key, STASH_KEY) && !snapshots_agree_on(from, to, item->key))
            vec_push(&stashes, item);
    }
    vec_sort(&stashes, oldest_first);
    VEC_EACH (const struct snapshot_item *, item, &stashes) {
        const char *message = strchr(item->value.data, ' ') + 1;
        text_add_call(text, WORDS("add_stash", snapshot_id(to, item->key), STASH_EMAIL,
                                  *message ? message : "stash"));
    }
}

static const char *message_for(const struct snapshot *messages, const char *key)
{
    const char *message = messages ? snapshot_get(messages, key) : "";

    return *message ? message : "gym: transfer";
}

/* Deletions come first, since "a" and "a/b" cannot both be refs. */
void repo_add_steps(const struct snapshot *from, const struct snapshot *to,
                    const struct snapshot *messages, struct buf *text)
{
    AUTO_OWNED struct strvec keys = {0};
    const char *index = snapshot_get(to, "index");
    AUTO_FREE char *tree = xstrndup(index, strcspn(index, "\n"));

    snapshots_diff(from, to, &keys);
    VEC_EACH (const char *, key, &keys) {
        if (starts_with(key, "refs/") && !*snapshot_get(to, key))
            text_add_call(text, WORDS("delete_ref", key, snapshot_get(from, key)));
        else if (starts_with(key, STASH_KEY) && !*snapshot_get(to, key))
            text_add_call(text, WORDS("drop_stash", snapshot_id(from, key)));
    }
    VEC_EACH (const char *, key, &keys) {
        if (starts_with(key, "refs/") && *snapshot_get(to, key))
            text_add_call(text, WORDS("set_ref", key, snapshot_get(to, key),
                                      snapshot_get(from, key), message_for(messages, key)));
    }
    add_new_stashes(from, to, text);
    if (strvec_has(&keys, "HEAD"))
        text_add_call(text,
                      WORDS("set_head", snapshot_get(to, "HEAD"), message_for(messages, "HEAD")));
    if (strvec_has(&keys, "MERGE_HEAD") || strvec_has(&keys, "MERGE_MSG"))
        text_add_call(text, WORDS("set_merge", snapshot_get(to, "MERGE_HEAD"),
                                  snapshot_get(to, "MERGE_MSG")));
    if (strvec_has(&keys, "index"))
        text_add_call(text, WORDS("set_index", tree, index_lines(index)));
}
