#include "run/remote/transfer/files/listing.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "overlay/temp_name.h"

#include <inttypes.h>
#include <limits.h>

enum {
    MAX_RECORD_BYTES = 1 << 30,
    OWNER_ENTERS = S_IRUSR | S_IXUSR,
};

struct listing_reader {
    bool is_unknown;
    bool is_unmarked;
    bool has_ended;
};

static const char *parse_time(const char *at, struct timespec *time)
{
    char *end;

    time->tv_sec = strtoll(at, &end, 10);
    if (*end != '.')
        return "";
    time->tv_nsec = (long)(strtoul(end + 1, &end, 10) % 1000000000);
    return end;
}

const char *listing_parse(const char *line, struct stat_data *data)
{
    char *end;

    data->mode = (uint32_t)strtoul(line, &end, 16);
    data->ino = strtoull(end, &end, 0);
    data->size = strtoull(end, &end, 10);
    const char *rest = parse_time(parse_time(end, &data->mtime), &data->ctime);
    return *rest == ' ' ? rest + 1 : NULL;
}

void listing_format(const struct record *record, struct buf *out)
{
    const struct stat_data *data = &record->listed;

    buf_printf(out, "%" PRIx32 " %" PRIu64 " %" PRIu64 " %jd.%09ld %jd.%09ld ", data->mode,
               data->ino, data->size, (intmax_t)data->mtime.tv_sec, data->mtime.tv_nsec,
               (intmax_t)data->ctime.tv_sec, data->ctime.tv_nsec);
    for (const char *at = record->path; *at; at++) {
        if (*at == '%' || *at == '\n')
            buf_printf(out, "%%%02X", *at);
        else
            buf_add_char(out, *at);
    }
    buf_add_char(out, '\n');
}

bool listing_enters(const struct record *record)
{
    return !record->parent || (S_ISDIR(record->listed.mode) && !record->stays_remote &&
                               (record->listed.mode & OWNER_ENTERS) == OWNER_ENTERS);
}

bool listing_has_change(const struct record *record)
{
    const struct agreed *agreed = &record->agreed;

    if (record->is_unknown || record->listed.mode == MODE_REPOSITORY ||
        agreed->remote.mode == MODE_REPOSITORY)
        return false;
    if (record->stays_remote)
        return agreed->version.mode && !S_ISDIR(agreed->version.mode);
    return !same_stat_data(&record->listed, &agreed->remote);
}

void listing_settle(struct transfer *transfer)
{
    VEC_EACH (struct record *, record, &transfer->records.all) {
        const struct record *parent = record->parent;
        if (!parent)
            continue;
        bool is_entered = listing_enters(parent);
        if (!is_entered)
            record->listed = (struct stat_data){0};
        record->is_unknown = parent->is_unknown || (!is_entered && S_ISDIR(parent->listed.mode));
        record->stays_remote &= S_ISDIR(record->listed.mode);
    }
}

/* Nothing in a .git travels as a file, whatever the remote side claims. */
static bool is_acceptable(const char *path, uint32_t mode)
{
    bool is_git = strcmp(path_basename(path), ".git") == 0;

    return strlen(path) < PATH_MAX && path_is_safe(path) && !path_is_within(path, STAGING_NAME) &&
           !starts_with(path, ".git/") && !strstr(path, "/.git/") &&
           !strstr(path, FETCHED_PREFIX) && (mode == 0 || is_git == (mode == MODE_REPOSITORY));
}

static int take_entry(struct transfer *transfer, const char *line)
{
    struct stat_data data = {0};
    const char *escaped = *line == '+' ? listing_parse(line + 1, &data) : line + 1;
    AUTO_BUF struct buf path = {0};

    if (escaped)
        buf_add_percent_decoded(&path, escaped, escaped + strlen(escaped));
    if (!path.data || !is_acceptable(path.data, data.mode))
        return 0;
    if (transfer->records.bytes > MAX_RECORD_BYTES)
        return fail(-E2BIG, "the remote project has too many files; remove some, or name their "
                            "folder in .gitignore");
    struct record *record = records_get(&transfer->records, path.data);
    if (data.mode != MODE_REPOSITORY && !same_stat_data(&record->listed, &data))
        record->error = 0;
    record->listed = data;
    return 0;
}

/* Repositories are listed in full each time. */
static void forget_listed(struct transfer *transfer, bool forgets_files)
{
    VEC_EACH (struct record *, record, &transfer->records.all) {
        if (forgets_files || record->listed.mode == MODE_REPOSITORY)
            record->listed = (struct stat_data){0};
    }
}

static int take_line(struct transfer *transfer, struct listing_reader *reader, const char *line)
{
    struct remote_tree *remote = &transfer->remote;

    if (*line == '+' || *line == '-')
        return take_entry(transfer, line);
    if (strcmp(line, "all") == 0 || strcmp(line, "changes") == 0) {
        forget_listed(transfer, *line == 'a');
    } else if (starts_with(line, "clock ")) {
        remote->clock = strtoll(line + strlen("clock "), NULL, 10);
    } else if (starts_with(line, "end ")) {
        snprintf(remote->checksum, sizeof remote->checksum, "%s", line + strlen("end "));
        reader->has_ended = true;
    }
    reader->is_unknown |= strcmp(line, "unknown") == 0;
    reader->is_unmarked |= strcmp(line, "unmarked") == 0;
    return 0;
}

/* Without gym's mark, the sandbox may have lost its disk, so what it lacks is not deleted. */
static int forget_absent(struct transfer *transfer)
{
    size_t count = 0;

    VEC_EACH (struct record *, record, &transfer->records.all) {
        if (record->listed.mode || record->is_unknown ||
            !(record->agreed.version.mode || record->agreed.is_remotes))
            continue;
        records_agree(&transfer->records, record, &(struct agreed){0});
        count++;
    }
    if (count > 0)
        log_warning("the remote sandbox has lost %s; they stay in the session, and go up again",
                    transfer->remote.has_no_project ? "the project's folder with all its files"
                                                    : "gym's state and some of the files");
    return records_flush(&transfer->records);
}

static int take_missing_project(struct transfer *transfer)
{
    forget_listed(transfer, true);
    listing_settle(transfer);
    transfer->remote.has_no_project = true;
    transfer->remote.is_listed = true;
    return forget_absent(transfer);
}

/* Files that vanish during a listing cause errors too, which are no news. */
static void tell_of_gap(struct transfer *transfer, const struct call *call)
{
    AUTO_FREE char *errors = xstrdup(call->script.errors.data ?: "");

    for (char *rest = errors; rest && !transfer->remote.is_gap_told;) {
        const char *line = strsep(&rest, "\n");
        bool is_cut = strlen(line) >= PATH_MAX; /* only a path that is too long fills the buffer */
        transfer->remote.is_gap_told =
            strstr(line, "Permission denied") || strstr(line, "too long") || is_cut;
        if (transfer->remote.is_gap_told)
            log_warning("some remote files cannot be listed, so they do not come back: %s",
                        is_cut ? "a path is too long" : line);
    }
}

int listing_read(struct transfer *transfer, struct call *call, const char *purpose)
{
    struct remote_tree *remote = &transfer->remote;
    struct listing_reader reader = {0};
    int r = 0;

    for (const char *line; r == 0 && (line = call_read_line(call));) {
        /* Until its end has come, the records hold a mixture of two listings. */
        if (!reader.has_ended) {
            remote->is_listed = false;
            *remote->checksum = '\0';
        }
        r = take_line(transfer, &reader, line);
    }
    if (r == 0)
        r = call_finish(call, purpose);
    if (r < 0 || reader.is_unknown)
        return r;
    if (!reader.has_ended)
        return fail(-EPROTO, "cannot %s: the remote sandbox's answer is cut short", purpose);
    tell_of_gap(transfer, call);
    listing_settle(transfer);
    remote->is_listed = true;
    remote->has_no_project = remote->has_new_folders = false;
    r = reader.is_unmarked ? forget_absent(transfer) : 0;
    remote->needs_mark = reader.is_unmarked && r == 0;
    return r;
}

/* The arguments of find that match the folders that stay remote. */
static char *folder_tests(const struct transfer *transfer)
{
    struct buf tests = {0};

    buf_add_string(&tests, "-path ./" STAGING_NAME);
    VEC_EACH (const struct record *, record, &transfer->records.all) {
        AUTO_BUF struct buf pattern = {0};
        if (!record->stays_remote)
            continue;
        for (const char *at = record->path; *at; at++)
            buf_printf(&pattern, "%s%c", strchr("\\*?[", *at) ? "\\" : "", *at);
        buf_add_string(&tests, " -o -path");
        text_add_path(&tests, pattern.data);
    }
    return buf_take(&tests);
}

static void add_script(const struct transfer *transfer, const char *folders, struct buf *text)
{
    buf_add_string(text, LIST_SCRIPT);
    text_set(text, "known", *transfer->remote.checksum ? transfer->remote.checksum : "none");
    text_set(text, "folders", folders);
    if (transfer->remote.needs_mark)
        buf_add_line(text, "rm -rf \"$state\"; mkdir -p \"$state/made\"");
}

void listing_add_script(const struct transfer *transfer, struct buf *text)
{
    add_script(transfer, "", text);
}

static int list_once(struct transfer *transfer)
{
    const struct remote_tree *remote = &transfer->remote;
    AUTO_FREE char *folders =
        remote->has_new_folders || !*remote->checksum ? folder_tests(transfer) : xstrdup("");
    AUTO_BUF struct buf text = {0};
    AUTO_CALL struct call call = CALL_INIT;

    add_script(transfer, folders, &text);
    buf_add_line(&text, "list");
    int r = call_start(transfer, &text, false, &call);
    if (r == 0)
        r = listing_read(transfer, &call, "list the remote files");
    return r == -ENOENT ? take_missing_project(transfer) : r;
}

int listing_update(struct transfer *transfer)
{
    int r = list_once(transfer);

    if (r == 0 && !transfer->remote.is_listed)
        r = list_once(transfer);
    if (r == 0 && !transfer->remote.is_listed)
        return fail(-EPROTO, "the remote sandbox does not list its files");
    return r;
}
