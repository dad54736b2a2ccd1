#include "run/remote/transfer/fetch.h"

#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/quote.h"
#include "run/remote/transfer/files/download.h"
#include "run/remote/transfer/files/folders.h"
#include "run/remote/transfer/files/listing.h"
#include "run/remote/transfer/git/git_fetch.h"
#include "run/remote/transfer/notices.h"

enum {
    MAX_ROUNDS = 8,
    MAX_RULE_DEPTH = 3,
    MAX_SINGLE_FILES = 1000,  /* each takes a remote process */
    MAX_DOWNLOADS = 3,        /* of a file that the remote side does not send as listed */
    MAX_CHEAP_SIZE = 1 << 20, /* a larger file that the view has refused waits for its next try */
    RETRY_SHARE = 10,
};

static bool is_due(const struct record *record, enum fetch_kind kind, int64_t started)
{
    if (!record->error)
        return true;
    if (record->tried_at >= started || kind == FETCH_UNASKED)
        return false;
    return kind == FETCH_LAST || record->listed.size <= MAX_CHEAP_SIZE ||
           started >= record->retry_at;
}

static void note_attempt(const struct record_vec *tried, int64_t since)
{
    int64_t now = monotonic_ns();

    VEC_EACH (struct record *, record, tried) {
        record->tried_at = now;
        record->retry_at = now + (now - since) * RETRY_SHARE;
    }
}

static bool is_new_ignore_file(const struct record *record)
{
    return record && S_ISREG(record->listed.mode) && listing_has_change(record) && !record->error;
}

/* Lists the outermost of the changed .gitignore files that have a new folder beneath them. */
static void list_ignore_files(const struct records *records, struct record_vec *files)
{
    VEC_EACH (struct record *, record, &records->all)
        record->is_marked = false;
    VEC_EACH (const struct record *, record, &records->all) {
        struct record *outermost = NULL;
        if (!S_ISDIR(record->listed.mode) || !listing_has_change(record))
            continue;
        for (const struct record *dir = record->parent; dir; dir = dir->parent) {
            AUTO_FREE char *path = path_join(dir->path, ".gitignore");
            struct record *file = records_find(records, path);
            /* A file of the view is still in the way of what lies beneath. */
            if (dir->agreed.version.mode && !S_ISDIR(dir->agreed.version.mode))
                outermost = NULL;
            else if (is_new_ignore_file(file))
                outermost = file;
        }
        if (outermost && !outermost->is_marked) {
            outermost->is_marked = true;
            vec_push(files, outermost);
        }
    }
}

/* New ignore rules decide about the folders that come with them, so they are fetched first. */
static int settle_folders(struct transfer *transfer)
{
    int r = folders_update(transfer);

    for (int depth = 0; r == 0 && !transfer->is_read_only && depth < MAX_RULE_DEPTH; depth++) {
        AUTO_VEC struct record_vec files = {0};
        list_ignore_files(&transfer->records, &files);
        if (files.count == 0)
            break;
        r = download(transfer, &files, false) ?: folders_update(transfer);
    }
    return r;
}

/* Returns 1 if some were not sent as listed, and may be after another listing. */
static int fetch_files(struct transfer *transfer, enum fetch_kind kind, int64_t started, int round)
{
    AUTO_VEC struct record_vec changes = {0};
    bool is_final = round + 1 >= MAX_DOWNLOADS;
    int64_t since = monotonic_ns();
    bool has_missed = false;

    VEC_EACH (struct record *, record, &transfer->records.all) {
        if (listing_has_change(record) && is_due(record, kind, started))
            vec_push(&changes, record);
    }
    int r = download(transfer, &changes, is_final && changes.count < MAX_SINGLE_FILES);
    note_attempt(&changes, since);
    VEC_EACH (struct record *, record, &changes) {
        has_missed |= record->is_wanted && !record->error;
        if (record->is_wanted && is_final && r == 0)
            record->error = -ENODATA;
    }
    return r < 0 ? r : has_missed && !is_final && kind != FETCH_UNASKED;
}

/* Returns 1 if the view's index may have changed. */
static int fetch_repositories(struct transfer *transfer, enum fetch_kind kind, int64_t started)
{
    bool has_any = false;

    VEC_EACH (struct record *, record, &transfer->records.all) {
        if (!git_has_change(record) || !is_due(record, kind, started))
            continue;
        record->tried_at = monotonic_ns();
        int r = git_fetch(transfer, record);
        if (r < 0)
            return r;
        has_any = true;
    }
    return has_any;
}

/* Takes each remote change for agreed, but not the view's, so that the next upload undoes it. */
static void drop_changes(struct transfer *transfer)
{
    VEC_EACH (struct record *, record, &transfer->records.all) {
        if (!listing_has_change(record))
            continue;
        records_agree(&transfer->records, record,
                      &(struct agreed){{transferred_mode(record->listed.mode), {0}},
                                       .remote = record->listed});
        if (!transfer->remote.is_drop_told)
            log_warning("the project is read-only, so what commands change in it is dropped");
        transfer->remote.is_drop_told = true;
    }
}

/* Returns 1 if another round is needed. */
static int fetch_round(struct transfer *transfer, enum fetch_kind kind, int64_t started, int round)
{
    int r = listing_update(transfer) ?: settle_folders(transfer);

    if (r == 0 && transfer->is_read_only)
        drop_changes(transfer);
    r = r ?: git_fetch_removals(transfer) ?: fetch_files(transfer, kind, started, round);
    if (r != 0)
        return r == -ENOENT ? 1 : r;
    r = fetch_repositories(transfer, kind, started);
    return r > 0 ? folders_update(transfer) : r;
}

static const char *explain(int error)
{
    switch (-error) {
    case EDQUOT:
        return "the session is over its limit; make room, or raise it with `gym limit`";
    case EFBIG:
        return "it is over the limit on a file's size; have git ignore it, or raise that with `gym "
               "limit`";
    case EROFS:
        return "the project is read-only";
    case EXDEV:
        return "another mount has that place";
    case ENODATA:
        return "the remote sandbox does not send it; it may be unreadable there";
    default:
        return strerror(-error);
    }
}

/* An upload that was interrupted has not arrived where the listing shows no change. */
static void forget_sent(struct transfer *transfer, struct record *record)
{
    struct agreed agreed = record->agreed;

    agreed.has_sent = false;
    if (record->agreed.has_sent)
        records_agree(&transfer->records, record, &agreed);
}

/* Appends the paths that have not come back, and says once why. */
static void tell_unfetched(struct transfer *transfer, struct strvec *paths)
{
    VEC_EACH (struct record *, record, &transfer->records.all) {
        if (!listing_has_change(record) && !git_has_change(record)) {
            forget_sent(transfer, record);
            continue;
        }
        vec_push(paths, xstrdup(record->path));
        if (!record->error || record->is_error_told || record->parent->error)
            continue;
        record->is_error_told = true;
        notice_path(transfer, record->path, "has changed remotely, but cannot come back: %s",
                    explain(record->error));
    }
}

/* The sandbox is about to go, and with it whatever lies in a directory that nobody could enter. */
static int open_closed_dirs(struct transfer *transfer)
{
    AUTO_BUF struct buf text = {0};
    AUTO_CALL struct call call = CALL_INIT;

    VEC_EACH (const struct record *, record, &transfer->records.all) {
        if (!S_ISDIR(record->listed.mode) || record->stays_remote || listing_enters(record))
            continue;
        buf_add_string(&text, "find");
        text_add_path(&text, record->path);
        buf_add_line(&text, " -type d ! -perm -500 -exec chmod u+rx {} \\; || :");
    }
    if (text.length == 0)
        return 0;
    return call_start(transfer, &text, false, &call) ?: call_finish(&call, "open remote folders") ?: 1;
}

static int fetch_all(struct transfer *transfer, enum fetch_kind kind)
{
    int64_t started = monotonic_ns();
    int r = 1;

    for (int round = 0; r == 1 && round < MAX_ROUNDS; round++)
        r = fetch_round(transfer, kind, started, round);
    return r == 1 ? fail(-EIO, "the remote project keeps changing too fast to be fetched") : r;
}

int fetch_changes(struct transfer *transfer, enum fetch_kind kind)
{
    AUTO_OWNED struct strvec left = {0};
    int r = fetch_all(transfer, kind);

    if (r == 0 && kind == FETCH_LAST && (r = open_closed_dirs(transfer)) == 1)
        r = fetch_all(transfer, kind);
    if (r < 0)
        return r;
    folders_tell(transfer);
    if (kind == FETCH_LAST)
        git_tell_unfinished(transfer);
    tell_unfetched(transfer, &left);
    r = records_flush(&transfer->records);
    if (r < 0 || kind != FETCH_LAST || left.count == 0)
        return r;
    AUTO_FREE char *names = quote_names(&left);
    return fail(-EIO, "the remote changes to %s have not come back", names);
}
