#include "run/remote/transfer/files/send_files.h"

#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/units.h"
#include "run/remote/transfer/files/digest.h"
#include "run/remote/transfer/files/listing.h"
#include "run/remote/transfer/files/upload_plan.h"
#include "run/remote/transfer/notices.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>

#define PURPOSE "upload to the remote sandbox"

enum {
    MIN_COMPRESSED = 64 << 10,
    TAR_BLOCK = 512,
};

struct file_sender {
    struct transfer *transfer;
    struct upload_progress *progress;
    struct call call;
    char staging[64];
    struct archive *archive;
    bool is_cut; /* the script takes no more */
    struct plan_step_vec steps;
};

static void sender_clear(struct file_sender *sender)
{
    sender->is_cut = true;
    archive_write_free(sender->archive);
    call_clear(&sender->call);
    vec_free_items(&sender->steps);
}

uint64_t changes_size(const struct record_vec *changes)
{
    uint64_t size = 0;

    VEC_EACH (const struct record *, record, changes)
        size += record->is_offered && S_ISREG(record->seen.mode) ? record->seen.size : 0;
    return size;
}

static la_ssize_t write_block(UNUSED struct archive *archive, void *context, const void *bytes,
                              size_t length)
{
    struct file_sender *sender = context;

    sender->is_cut = sender->is_cut || call_write(&sender->call, bytes, length) < 0;
    return (la_ssize_t)length;
}

static void add_header(struct file_sender *sender, const char *path, const struct stat_data *data,
                       const char *target)
{
    struct archive_entry *entry = allocated(archive_entry_new());

    archive_entry_copy_pathname(entry, path);
    archive_entry_set_mode(entry, data->mode);
    archive_entry_set_size(entry, S_ISREG(data->mode) ? (la_int64_t)data->size : 0);
    archive_entry_set_mtime(entry, MAX(data->mtime.tv_sec, 0), 0);
    archive_entry_copy_symlink(entry, target);
    archive_write_header(sender->archive, entry);
    archive_entry_free(entry);
}

static void add_text(struct file_sender *sender, const char *name, const struct buf *text)
{
    add_header(sender, name, &(struct stat_data){S_IFREG | 0600, .size = text->length}, NULL);
    archive_write_data(sender->archive, text->data, text->length);
}

/* A file that shrinks meanwhile is filled up with zeros, and the next upload sends it again. */
static int add_contents(struct file_sender *sender, int fd, struct plan_step *step)
{
    AUTO_DIGEST EVP_MD_CTX *digest = digest_new();
    char block[64 << 10];

    for (uint64_t at = 0; at < step->view.size && !sender->is_cut; at += sizeof block) {
        size_t length = MIN(sizeof block, step->view.size - at);
        ssize_t got = pread_full(fd, block, length, (off_t)at);
        if (got < 0)
            return (int)got;
        memset(block + got, 0, length - (size_t)got);
        EVP_DigestUpdate(digest, block, length);
        archive_write_data(sender->archive, block, length);
        progress_add(sender->progress, length);
    }
    EVP_DigestFinal_ex(digest, step->version.digest, NULL);
    return 0;
}

/*
 * make would take an edit for older than what was built without it, if the remote clock is ahead,
 * or if a command was running at the time.
 */
static bool would_look_old(const struct transfer *transfer, struct timespec mtime)
{
    const struct remote_tree *remote = &transfer->remote;

    return remote->last_scan.tv_sec && mtime.tv_sec >= remote->last_scan.tv_sec - 1 &&
           mtime.tv_sec <= remote->clock;
}

/* Returns 1 if the path can no longer be read as the scan saw it. */
static int stage(struct file_sender *sender, struct plan_step *step)
{
    struct transfer *transfer = sender->transfer;
    struct record *record = step->record;
    bool is_file = S_ISREG(record->seen.mode);
    AUTO_FREE char *name = path_join(STAGED_FILES, record->path);
    AUTO_FREE char *target = NULL;
    AUTO_CLOSE int fd =
        is_file ? open_regular(transfer->project_fd, record->path)
                : open_beneath(transfer->project_fd, record->path, O_PATH | O_NOFOLLOW, 0);
    struct stat st;
    int r = fd < 0 ? fd : checked(fstat(fd, &st));

    if (r == 0 && S_ISLNK(st.st_mode))
        r = read_link(fd, "", &target);
    if (r < 0 && r != -ENOENT)
        notice_not_sent(transfer, record, strerror(-r));
    if (r < 0 || !same_type(st.st_mode, record->seen.mode))
        return 1;
    step->view = view_trusted_stat(stat_data_of(&st));
    step->version.mode = transferred_mode(st.st_mode);
    step->is_staged = true;
    step->is_touched = is_file && would_look_old(transfer, st.st_mtim);
    if (target)
        digest_bytes(target, strlen(target), step->version.digest);

    struct stat_data header = step->view;
    header.mode = step->version.mode | (S_ISDIR(st.st_mode) ? S_IRWXU : 0);
    add_header(sender, name, &header, target);
    r = is_file ? add_contents(sender, fd, step) : 0;
    if (r < 0)
        notice_path(transfer, record->path, "cannot be read for the upload: %s", strerror(-r));
    return r < 0 ? -EIO : 0;
}

static bool is_dir_on_both_sides(const struct record *record)
{
    return record->is_offered && S_ISDIR(record->seen.mode) && S_ISDIR(record->listed.mode);
}

/* Why the change cannot go up now; "" if that needs no telling, and NULL if it can. */
static const char *find_obstacle(const struct transfer *transfer, const struct record *record)
{
    if (record->is_unknown || (record->parent->is_marked && record->is_offered))
        return "";
    if (listing_has_change(record) && !is_dir_on_both_sides(record))
        return "its remote version has not come back yet";
    if (record->is_offered && S_ISREG(record->seen.mode) &&
        faccessat(transfer->project_fd, record->path, R_OK, 0) < 0)
        return strerror(errno);
    return NULL;
}

void changes_drop_blocked(struct transfer *transfer, struct record_vec *changes)
{
    struct record_vec kept = {0};

    VEC_EACH (struct record *, record, &transfer->records.all)
        record->is_marked = false;
    VEC_EACH (struct record *, record, changes) {
        const char *obstacle = find_obstacle(transfer, record);
        record->is_marked = obstacle != NULL;
        if (!obstacle)
            vec_push(&kept, record);
        else if (*obstacle)
            notice_not_sent(transfer, record, obstacle);
    }
    vec_clear(changes);
    *changes = kept;
}

/* Leaves marked the directories that the archive makes. */
static int add_change(struct file_sender *sender, struct record *record)
{
    if (record->is_offered && !listing_enters(record->parent) && !record->parent->is_marked)
        return 0;
    AUTO_FREE struct plan_step *step = NEW(struct plan_step, .record = record);
    int r = 0;

    if (is_dir_on_both_sides(record))
        step->version.mode = transferred_mode(record->seen.mode);
    else if (record->is_offered)
        r = stage(sender, step);
    record->is_marked = step->is_staged;
    if (r == 0)
        vec_push(&sender->steps, TAKE_PTR(step));
    return MIN(r, 0);
}

/* After a kill, the next fetch must know these versions from a remote command's. */
static int note_sent(struct file_sender *sender)
{
    struct records *records = &sender->transfer->records;

    VEC_EACH (const struct plan_step *, step, &sender->steps) {
        struct agreed agreed = step->record->agreed;
        agreed.sent = step->version;
        agreed.has_sent = true;
        records_agree(records, step->record, &agreed);
    }
    return records_flush(records);
}

static int write_archive(struct file_sender *sender, const struct record_vec *changes,
                         bool compresses)
{
    AUTO_BUF struct buf plan = {0};
    AUTO_BUF struct buf expected = {0};
    int r = 0;

    sender->archive = allocated(archive_write_new());
    archive_write_set_format_gnutar(sender->archive);
    archive_write_set_bytes_in_last_block(sender->archive, 1);
    if (compresses) {
        archive_write_add_filter_gzip(sender->archive);
        archive_write_set_filter_option(sender->archive, "gzip", "compression-level", "3");
    }
    archive_write_open(sender->archive, sender, NULL, write_block, NULL);
    VEC_EACH (struct record *, record, &sender->transfer->records.all)
        record->is_marked = false;
    for (size_t i = 0; r == 0 && i < changes->count && !sender->is_cut; i++)
        r = add_change(sender, changes->items[i]);
    r = r ?: note_sent(sender);
    if (r < 0)
        return r;
    plan_write(sender->transfer, sender->staging, &sender->steps, &plan, &expected);
    add_text(sender, "expected", &expected);
    add_text(sender, "plan", &plan);
    if (archive_write_close(sender->archive) != ARCHIVE_OK)
        return fail(-EIO, "cannot pack the upload: %s", archive_error_string(sender->archive));
    call_end_input(&sender->call);
    return 0;
}

/* Whether the listing shows what was sent, and not what a remote process has made of it since. */
static bool is_listed_as_sent(const struct plan_step *step, struct timespec touched)
{
    const struct stat_data *listed = &step->record->listed;
    struct timespec mtime = {MAX(step->view.mtime.tv_sec, 0), 0};

    if (transferred_mode(listed->mode) != step->version.mode)
        return false;
    return !step->version.mode || S_ISDIR(listed->mode) ||
           (listed->size == step->view.size &&
            (S_ISLNK(listed->mode) ||
             same_time(listed->mtime, step->is_touched ? touched : mtime)));
}

static int agree_on_steps(struct file_sender *sender, struct timespec touched)
{
    static const struct stat_data matches_nothing = {.mode = S_IFMT};
    struct transfer *transfer = sender->transfer;

    VEC_EACH (const struct plan_step *, step, &sender->steps) {
        struct record *record = step->record;
        struct agreed agreed = {step->version, step->view, .remote = record->listed};
        /* What is missing at once is sent again, and not taken for a deletion. */
        if (!record->listed.mode)
            agreed = (struct agreed){0};
        else if (!is_listed_as_sent(step, touched))
            agreed.remote = matches_nothing;
        if (record->is_users && step->is_staged)
            record->users_upload = transfer->uploads;
        record->is_told = false;
        records_agree(&transfer->records, record, &agreed);
    }
    return records_flush(&transfer->records);
}

static void announce(struct upload_progress *progress, const struct record_vec *changes)
{
    uint64_t size = changes_size(changes);
    size_t files = 0;

    VEC_EACH (const struct record *, record, changes)
        files += record->is_offered && !S_ISDIR(record->seen.mode);
    if (progress->is_shown)
        log_error("uploading %zu file%s (%s) to the remote sandbox", files, plural(files),
                  size_format(size).text);
    progress_begin(progress, "files", size);
}

int send_files(struct transfer *transfer, const struct record_vec *changes,
               struct upload_progress *progress)
{
    AUTO(sender_clear) struct file_sender sender = {transfer, progress, .call = CALL_INIT};
    AUTO_BUF struct buf text = {0};
    bool compresses = changes_size(changes) + changes->count * TAR_BLOCK >= MIN_COMPRESSED;
    struct stat_data touched = {0};

    listing_add_script(transfer, &text);
    /* A script that is still running from a broken connection must not clean this one's up. */
    snprintf(sender.staging, sizeof sender.staging, STAGING_NAME "/%" PRId64, monotonic_ns());
    text_set(&text, "staging", sender.staging);
    buf_printf(&text, "%sput %s\n", PUT_SCRIPT, compresses ? "z" : "''");
    int r = call_start(transfer, &text, true, &sender.call);
    if (r < 0)
        return r;
    announce(progress, changes);
    r = write_archive(&sender, changes, compresses);
    progress_end(progress);
    if (r < 0)
        return r;
    const char *first = call_read_line(&sender.call);
    if (first)
        listing_parse(first, &touched);
    r = listing_read(transfer, &sender.call, PURPOSE);
    if (r == 0 && !transfer->remote.is_listed)
        r = listing_update(transfer);
    if (r == 0 && transfer->remote.has_no_project)
        return -ENOENT;
    return r ?: agree_on_steps(&sender, touched.mtime);
}
