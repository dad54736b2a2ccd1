#include "run/remote/transfer/git/git_fetch.h"

#include "git/objects.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/quote.h"
#include "lib/str.h"
#include "run/remote/transfer/files/digest.h"
#include "run/remote/transfer/files/place.h"
#include "run/remote/transfer/git/merge_refs.h"
#include "run/remote/transfer/notices.h"

#include <arpa/inet.h>
#include <fcntl.h>

#define PURPOSE "fetch from the remote repository"

enum {
    PACK_HEADER_SIZE = 12,
    MAX_LOOSE_OBJECTS = 100, /* git's own fetch keeps a pack from this size on */
    MAX_MESSAGES = 50,       /* each takes a process */
    MAX_SHALLOW = 10 * 1000,
};

bool git_has_change(const struct record *record)
{
    return record->listed.mode == MODE_REPOSITORY &&
           !same_stat_data(&record->listed, &record->agreed.remote);
}

/* Sets the record's error from what git has said in the view. */
static void note_refusal(struct repo_pair *pair)
{
    static const int errors[] = {EDQUOT, EFBIG, EROFS, ENOSPC};
    char *said = pair->errors.data;
    struct record *record = pair->record;
    int error = -EIO;

    for (size_t i = 0; said && i < LENGTH(errors); i++) {
        if (strstr(said, strerror(errors[i])))
            error = -errors[i];
    }
    record->is_error_told &= record->error == error;
    if (error == -EIO && said && !record->is_error_told)
        log_error("the local git says: %.*s", (int)strcspn(said, "\n"), said);
    record->error = error;
}

static void add_wanted(const struct repo_pair *pair, const struct strvec *keys, struct buf *wanted)
{
    AUTO_BUF struct buf staged = {0};
    AUTO_OWNED struct strvec ids = {0};

    VEC_EACH (const char *, key, keys) {
        if (*snapshot_id(&pair->remote, key) &&
            !snapshots_agree_on(&pair->view, &pair->remote, key))
            vec_push(&ids, xstrdup(snapshot_id(&pair->remote, key)));
    }
    index_add_new_lines(snapshot_get(&pair->remote, "index"), snapshot_get(&pair->agreed, "index"),
                        &staged);
    index_list_blobs(staged.data ?: "", &ids);
    strvec_sort_unique(&ids);
    VEC_EACH (const char *, id, &ids)
        buf_add_line(wanted, id);
}

/* The ids that both sides had, and that the view still has. */
static void add_had(const struct repo_pair *pair, struct buf *had)
{
    AUTO_BUF struct buf ids = {0};
    AUTO_OWNED struct strvec answers = {0};

    VEC_EACH (const struct snapshot_item *, item, &pair->agreed.items) {
        if (*snapshot_id(&pair->agreed, item->key))
            buf_add_line(&ids, snapshot_id(&pair->agreed, item->key));
    }
    repo_ask(pair, WORDS("cat-file", "--batch-check=%(objectname)"), &ids, &answers);
    VEC_EACH (const char *, answer, &answers) {
        if (is_object_id(answer))
            buf_add_line(had, answer);
    }
}

/* Streams the rest of the output to git. Returns git's status, or a negative errno. */
static int receive_pack(struct repo_pair *pair, struct call *call)
{
    AUTO_BUF struct buf start = {0};
    const void *bytes;
    ssize_t length;
    uint32_t count;
    int ends[2];

    while (start.length < PACK_HEADER_SIZE && (length = call_read(call, &bytes)) > 0)
        buf_add(&start, bytes, (size_t)length);
    AUTO_CLOSE int error_fd = memory_file(NULL, 0);
    if (start.length < PACK_HEADER_SIZE || error_fd < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return -EIO;
    memcpy(&count, start.data + PACK_HEADER_SIZE - sizeof count, sizeof count);
    struct git_cmd cmd = repo_git(pair, ntohl(count) < MAX_LOOSE_OBJECTS
                                            ? WORDS(GIT_STREAM_BIG_FILES, "unpack-objects", "-q")
                                            : WORDS(GIT_STREAM_BIG_FILES, "index-pack", "--stdin"));
    int child = git_start(&cmd, (int[]){ends[0], -1, error_fd});
    close(ends[0]);
    int r = write_all(ends[1], start.data, start.length);
    while (r == 0 && (length = call_read(call, &bytes)) > 0)
        r = write_all(ends[1], bytes, (size_t)length);
    close(ends[1]);
    r = child < 0 ? child : process_wait(child);
    buf_clear(&pair->errors);
    read_back(error_fd, &pair->errors);
    return r;
}

/* A repository that the agent has cloned remotely is as shallow in the view. No other is. */
static void read_shallow(struct repo_pair *pair, struct call *call, struct buf *steps)
{
    bool is_new = pair->record->agreed.is_remotes && snapshot_is_blank(&pair->view);
    const char *line;

    for (size_t i = 0; (line = call_read_line(call)) && *line; i++) {
        if (is_new && i < MAX_SHALLOW && is_object_id(line))
            text_add_call(steps, WORDS("add_shallow", line));
    }
}

/* Gets the objects, and why each ref last moved. Returns 1 if the view does not take them. */
static int fetch_objects(struct repo_pair *pair, const struct strvec *keys,
                         struct snapshot *messages, struct buf *steps)
{
    AUTO_BUF struct buf wanted = {0};
    AUTO_BUF struct buf had = {0};
    AUTO_BUF struct buf text = {0};
    AUTO_VEC struct strvec logged = {0};
    AUTO_CALL struct call call = CALL_INIT;

    add_wanted(pair, keys, &wanted);
    if (wanted.length == 0)
        return 0;
    add_had(pair, &had);
    VEC_EACH (char *, key, keys) {
        if (logged.count < MAX_MESSAGES &&
            (starts_with(key, "refs/heads/") || strcmp(key, "HEAD") == 0)) {
            vec_push(&logged, key);
            text_add_call(&text, WORDS("show_last_move", key));
        }
    }
    buf_add_line(&text, "show_shallow");
    text_add_call(&text, WORDS("send_pack", wanted.data, had.data ?: ""));
    int r = repo_start_remotely(pair, text.data, false, &call);
    if (r < 0)
        return r;
    VEC_EACH (const char *, key, &logged)
        snapshot_set(messages, key, call_read_line(&call) ?: "");
    read_shallow(pair, &call, steps);
    int status = receive_pack(pair, &call);
    r = call_finish(&call, PURPOSE);
    return r == -EIO || r == -EACCES ? 1 : r ?: status != 0;
}

static bool make_view_repository(struct repo_pair *pair)
{
    struct agreed agreed = pair->record->agreed;
    AUTO_BUF struct buf text = {0};
    struct stat_data dir;
    struct stat_data git;

    if (view_stat(pair->transfer, pair->record->parent->path, &dir) < 0 || !S_ISDIR(dir.mode) ||
        view_stat(pair->transfer, pair->record->path, &git) < 0 || (git.mode && !S_ISDIR(git.mode)))
        return false;
    snapshot_clear(&pair->agreed);
    agreed.is_remotes = !git.mode;
    records_agree(&pair->transfer->records, pair->record, &agreed);
    text_add_call(&text, WORDS("init", snapshot_object_format(&pair->remote)));
    return records_flush(&pair->transfer->records) == 0 &&
           repo_run_in_view(pair, text.data, NULL) == 0 && repo_read_view(pair);
}

/* Returns whether the view has all of `merged` now. git prints an index in a form of its own. */
static bool apply(struct repo_pair *pair, const struct snapshot *merged,
                  const struct snapshot *messages, struct buf *steps)
{
    AUTO_OWNED struct strvec failed = {0};

    repo_add_steps(&pair->view, merged, messages, steps);
    if (steps->length == 0)
        return true;
    int status = repo_run_in_view(pair, steps->data, NULL);
    struct buf errors = pair->errors;
    pair->errors = (struct buf){0};
    bool is_read = repo_read_view(pair);
    buf_clear(&pair->errors);
    pair->errors = errors;
    snapshots_diff(&pair->view, merged, &failed);
    return status == 0 && is_read && failed.count == (size_t)strvec_has(&failed, "index");
}

/* For a read-only view. The next upload undoes the remote changes. */
static int drop_changes(struct repo_pair *pair)
{
    AUTO_FREE char *remote = snapshot_format(&pair->remote);

    snapshot_clear(&pair->agreed);
    snapshot_parse(&pair->agreed, remote);
    pair->record->agreed.view = (struct stat_data){0};
    return repo_pair_save(pair);
}

int git_take_changes(struct repo_pair *pair)
{
    AUTO_OWNED struct strvec keys = {0};
    AUTO_SNAPSHOT struct snapshot messages = {0};
    AUTO_SNAPSHOT struct snapshot merged = {0};
    AUTO_BUF struct buf steps = {0};
    bool has_view = repo_read_view(pair);

    if (*snapshot_get(&pair->agreed, "mark") && !*snapshot_get(&pair->remote, "mark"))
        repo_pair_forget(pair);
    if (pair->transfer->is_read_only)
        return drop_changes(pair);
    if (!has_view && !make_view_repository(pair)) {
        note_refusal(pair);
        return 0;
    }
    /* A repository that was just made remotely has nothing to say to one that the view has. */
    bool is_mute = has_view && pair->agreed.items.count == 0 && snapshot_is_blank(&pair->remote);
    snapshots_diff(&pair->agreed, &pair->remote, &keys);
    int r = is_mute ? 0 : fetch_objects(pair, &keys, &messages, &steps);
    if (r < 0)
        return r;
    if (r == 0 && !is_mute)
        merge_refs(pair, &merged);
    bool is_done = r == 0 && (is_mute || apply(pair, &merged, &messages, &steps));
    VEC_EACH (const char *, key, &keys) {
        if (is_done || snapshots_agree_on(&pair->view, &pair->remote, key))
            snapshot_copy_item(&pair->agreed, &pair->remote, key);
    }
    if (is_done)
        pair->record->error = 0;
    else
        note_refusal(pair);
    return repo_pair_save(pair);
}

/* The listing also lacks a repository that git cannot read just now. Returns 1 if it is gone. */
static int confirm_removal(struct transfer *transfer, const struct record *record)
{
    AUTO_BUF struct buf text = {0};
    AUTO_CALL struct call call = CALL_INIT;

    buf_add_string(&text, "[ -e");
    text_add_path(&text, record->path);
    buf_add_line(&text, " ] || echo gone");
    int r = call_start(transfer, &text, false, &call);
    bool is_gone = r == 0 && call_read_line(&call);
    return r ?: call_finish(&call, PURPOSE) ?: (int)is_gone;
}

static int remove_from_view(struct transfer *transfer, struct record *record)
{
    AUTO_PLACE struct landing_place place = PLACE_INIT;
    AUTO_REPO_PAIR struct repo_pair pair;

    repo_pair_open(transfer, record, &pair);
    repo_pair_forget(&pair);
    records_agree(&transfer->records, record, &(struct agreed){0});
    if (place_open_dir(transfer, record->parent->path, &place) == 0)
        remove_tree(place.dir_fd, ".git");
    return records_flush(&transfer->records);
}

int git_fetch_removals(struct transfer *transfer)
{
    VEC_EACH (struct record *, record, &transfer->records.all) {
        if (!record->agreed.is_remotes || record->listed.mode || record->is_unknown)
            continue;
        int r = confirm_removal(transfer, record);
        if (r > 0)
            r = remove_from_view(transfer, record);
        if (r < 0)
            return r;
    }
    return 0;
}

void git_tell_unfinished(struct transfer *transfer)
{
    VEC_EACH (struct record *, record, &transfer->records.all) {
        if (record->listed.mode != MODE_REPOSITORY)
            continue;
        AUTO_REPO_PAIR struct repo_pair pair;
        repo_pair_open(transfer, record, &pair);
        if (*snapshot_get(&pair.agreed, "rebasing"))
            notice_path(transfer, record->path,
                        "has an unfinished rebase, which ends with the remote sandbox. The branch "
                        "is as it was before, and the session's HEAD and files are as the rebase "
                        "left them");
    }
}

int git_fetch(struct transfer *transfer, struct record *record)
{
    AUTO_REPO_PAIR struct repo_pair pair;
    AUTO_CALL struct call call = CALL_INIT;

    repo_pair_open(transfer, record, &pair);
    int r = repo_start_remotely(&pair, "show_snapshot || :", false, &call);
    if (r < 0)
        return r;
    bool is_whole = repo_read_remote(&pair, &call);
    r = call_finish(&call, PURPOSE);
    if (r == 0 && !is_whole)
        record->error = -ENODATA;
    return r < 0 || !is_whole ? r : git_take_changes(&pair);
}
