#include "run/remote/transfer/files/download.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/str.h"
#include "run/remote/transfer/call.h"
#include "run/remote/transfer/files/landing.h"

#include <archive_entry.h>

enum {
    MIN_COMPRESSED = 128 << 10,
    TAR_BLOCK = 512,
    DELETIONS_PER_LINE = 1000,
};

static bool is_file_or_link(const struct record *record)
{
    return S_ISREG(record->listed.mode) || S_ISLNK(record->listed.mode);
}

/* What was in a directory that is gone, or is now a file, needs no confirmation of its own. */
static bool needs_confirmation(const struct record *record)
{
    return !record->listed.mode && record->agreed.version.mode &&
           (!record->parent->parent || S_ISDIR(record->parent->listed.mode));
}

static void add_deletion_checks(const struct record_vec *deleted, struct buf *text)
{
    for (size_t i = 0; i < deleted->count;) {
        buf_add_string(text, "gone");
        do
            text_add_path(text, deleted->items[i++]->path);
        while (i < deleted->count && i % DELETIONS_PER_LINE != 0);
        buf_add_line(text, "; echo");
    }
}

/* tar would send only the first of several names of one file. */
static void add_packing(const struct record_vec *files, bool one_by_one, struct buf *text)
{
    AUTO_OWNED struct strvec together = {0};
    AUTO_BUF struct buf singly = {0};
    struct table inodes = {0};
    uint64_t size = 0;

    VEC_EACH (struct record *, record, files) {
        bool is_readable = record->listed.mode & S_IRUSR;
        size += record->listed.size + TAR_BLOCK;
        if (is_readable && !one_by_one && !id_map_find(&inodes, record->listed.ino)) {
            id_map_add(&inodes, record->listed.ino, record);
            vec_push(&together, xstrdup(record->path));
            continue;
        }
        buf_add_string(&singly, is_readable ? "pack" : "pack_unreadable");
        text_add_path(&singly, record->path);
        buf_add_char(&singly, '\n');
    }
    id_map_clear(&inodes);
    buf_add_line(text, "await_tick\n(");
    text_add_command(text, "pack", &together, " || exit");
    buf_printf(text, "%s:\n) | %s\n", singly.data ?: "", size < MIN_COMPRESSED ? "cat" : "gzip -1");
}

static void finish(struct record *record, int result)
{
    record->is_error_told &= record->error == result;
    record->error = result;
    record->is_wanted = false;
}

/* Leaves marked the deletions that are in doubt. */
static void read_confirmations(struct call *call, const struct record_vec *deleted)
{
    const char *answers = "";

    for (size_t i = 0; i < deleted->count; i++) {
        if (i % DELETIONS_PER_LINE == 0)
            answers = call_read_line(call) ?: "";
        deleted->items[i]->is_marked = *answers != '1';
        answers += *answers != '\0';
    }
}

static bool is_removal(const struct record *record)
{
    uint32_t agreed = record->agreed.version.mode;

    return !transferred_mode(record->listed.mode) ||
           (agreed && S_ISDIR(agreed) != S_ISDIR(record->listed.mode));
}

static bool is_rules_of_removed_dir(const struct record *record)
{
    return is_ignore_file(record) && record->parent->parent &&
           !S_ISDIR(record->parent->listed.mode);
}

/* The rules of a removed folder stay with the files that they keep from going up. */
static void land_rules_removal(struct transfer *transfer, const struct record *dir)
{
    AUTO_FREE char *path = path_join(dir->path, ".gitignore");
    struct record *rules = records_find(&transfer->records, path);
    AUTO_OWNED struct strvec names = {0};

    if (!rules || !rules->is_wanted || !is_rules_of_removed_dir(rules))
        return;
    bool stays = list_dir(transfer->project_fd, dir->path, &names) == 0 && names.count > 1;
    if (stays)
        records_agree(&transfer->records, rules, &(struct agreed){0});
    finish(rules, stays ? 0 : land_removal(transfer, rules));
}

static void land_removals(struct transfer *transfer, const struct record_vec *changes)
{
    VEC_EACH (struct record *, record, changes)
        record->is_marked |= record->parent->is_marked;
    for (size_t i = changes->count; i-- > 0;) {
        struct record *record = changes->items[i];
        if (record->is_marked || !is_removal(record) ||
            (is_rules_of_removed_dir(record) && record->parent->is_wanted))
            continue;
        land_rules_removal(transfer, record);
        int r = land_removal(transfer, record);
        if (r < 0 || !transferred_mode(record->listed.mode) || record->stays_remote)
            finish(record, r);
    }
}

static la_ssize_t read_block(UNUSED struct archive *archive, void *call, const void **bytes)
{
    ssize_t length = call_read(call, bytes);

    return length < 0 ? ARCHIVE_FATAL : length;
}

/* The record that an entry is for, if it was asked for and is of the listed type. */
static struct record *find_wanted(const struct transfer *transfer, struct archive_entry *entry)
{
    const char *name = archive_entry_pathname(entry) ?: "";
    struct record *record =
        records_find(&transfer->records, starts_with(name, "./") ? name + 2 : name);

    return record && record->is_wanted && is_file_or_link(record) &&
                   !archive_entry_hardlink(entry) &&
                   same_type(archive_entry_filetype(entry), record->listed.mode)
               ? record
               : NULL;
}

static int land_files(struct transfer *transfer, struct call *call)
{
    struct archive *archive = allocated(archive_read_new());
    struct archive_entry *entry;
    int r = 0;

    archive_read_support_filter_gzip(archive);
    archive_read_support_format_tar(archive);
    archive_read_set_options(archive, "tar:read_concatenated_archives,tar:!mac-ext");
    int status = archive_read_open(archive, call, NULL, read_block, NULL);
    while (r == 0 && status >= ARCHIVE_WARN &&
           (status = archive_read_next_header(archive, &entry)) >= ARCHIVE_WARN &&
           status <= ARCHIVE_OK) {
        struct record *record = find_wanted(transfer, entry);
        if (!record)
            continue;
        const char *target =
            S_ISLNK(record->listed.mode) ? archive_entry_symlink(entry) ?: "" : NULL;
        int result = land_file(transfer, record, archive, target);
        if (result == -EPROTO)
            break;
        finish(record, result);
        r = records_flush(&transfer->records);
    }
    archive_read_free(archive);
    return r;
}

static void land_dirs(struct transfer *transfer, const struct record_vec *changes)
{
    VEC_EACH (struct record *, record, changes) {
        int r = record->is_wanted && S_ISDIR(record->listed.mode) ? land_dir(transfer, record) : 0;
        if (r < 0)
            finish(record, r);
    }
}

static void land_dir_modes(struct transfer *transfer, const struct record_vec *changes)
{
    for (size_t i = changes->count; i-- > 0;) {
        struct record *record = changes->items[i];
        if (record->is_wanted && S_ISDIR(record->listed.mode))
            finish(record, land_dir_mode(transfer, record));
    }
}

int download(struct transfer *transfer, const struct record_vec *changes, bool one_by_one)
{
    AUTO_VEC struct record_vec deleted = {0};
    AUTO_VEC struct record_vec files = {0};
    AUTO_BUF struct buf text = {0};
    AUTO_CALL struct call call = CALL_INIT;

    VEC_EACH (struct record *, record, &transfer->records.all)
        record->is_marked = record->is_wanted = false;
    VEC_EACH (struct record *, record, changes) {
        record->is_wanted = true;
        if (is_file_or_link(record))
            vec_push(&files, record);
        else if (needs_confirmation(record))
            vec_push(&deleted, record);
    }
    bool asks = files.count + deleted.count > 0;
    buf_add_string(&text, GET_SCRIPT);
    add_deletion_checks(&deleted, &text);
    if (files.count > 0)
        add_packing(&files, one_by_one, &text);
    int r = asks ? call_start(transfer, &text, false, &call) : 0;
    if (r < 0)
        return r;
    read_confirmations(&call, &deleted);
    land_removals(transfer, changes);
    land_dirs(transfer, changes);
    r = files.count > 0 ? land_files(transfer, &call) : 0;
    land_dir_modes(transfer, changes);
    r = r ?: records_flush(&transfer->records);
    return r == 0 && asks ? call_finish(&call, "fetch from the remote sandbox") : r;
}
