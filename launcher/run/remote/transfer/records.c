#include "run/remote/transfer/records.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/log.h"
#include "lib/path.h"

/* A frame is this header, a key with its NUL, and a value. */
struct record_frame {
    uint64_t checksum; /* of all that follows it */
    uint32_t kind;
    uint32_t length;
};

enum record_frame_kind {
    FRAME_SANDBOX = 1,
    FRAME_AGREED,
    FRAME_NOTE,
};

static void add_frame(struct records *records, enum record_frame_kind kind, const char *key,
                      const void *value, size_t size)
{
    struct record_frame header = {0, kind, (uint32_t)(strlen(key) + 1 + size)};
    struct buf *out = &records->unwritten;
    size_t start = out->length;
    size_t checked_from = start + sizeof header.checksum;

    buf_add(out, &header, sizeof header);
    buf_add_field(out, key);
    buf_add(out, value, size);
    header.checksum = hash_bytes(out->data + checked_from, out->length - checked_from);
    memcpy(out->data + start, &header, sizeof header);
}

struct record *records_find(const struct records *records, const char *path)
{
    const struct strmap_entry *entry = strmap_find(&records->by_path, path);

    return entry ? records->all.items[entry->number] : NULL;
}

struct record *records_get(struct records *records, const char *path)
{
    struct record *record = records_find(records, path);

    if (record)
        return record;
    AUTO_FREE char *dir = path_dirname(path);
    struct record *parent = *path ? records_get(records, dir) : NULL;
    struct strmap_entry *entry = strmap_add(&records->by_path, path);

    entry->number = (int)records->all.count;
    record = NEW(struct record, .path = entry->key, .parent = parent);
    vec_push(&records->all, record);
    records->bytes += sizeof *record + strlen(path);
    return record;
}

static void put_note(struct records *records, const char *key, const char *text, size_t length)
{
    struct strmap_entry *entry = strmap_get(&records->notes, key);

    free((void *)(uintptr_t)entry->text);
    entry->text = xstrndup(text, length);
}

/* Returns the frame's size, or 0 if it is torn. */
static size_t load_frame(struct records *records, const char *at, size_t available)
{
    struct record_frame header;

    if (available < sizeof header)
        return 0;
    memcpy(&header, at, sizeof header);
    const char *key = at + sizeof header;
    size_t size = sizeof header + header.length;
    if (size > available || !memchr(key, '\0', header.length) ||
        hash_bytes(at + sizeof header.checksum, size - sizeof header.checksum) != header.checksum)
        return 0;
    const char *value = key + strlen(key) + 1;
    size_t value_size = (size_t)(at + size - value);

    if (header.kind == FRAME_SANDBOX && !records->sandbox)
        records->sandbox = xstrdup(key);
    else if (header.kind == FRAME_AGREED && value_size == sizeof(struct agreed))
        memcpy(&records_get(records, key)->agreed, value, value_size);
    else if (header.kind == FRAME_NOTE)
        put_note(records, key, value, value_size);
    return size;
}

int records_load(struct records *records, int fd)
{
    AUTO_BUF struct buf text = {0};
    int r = read_back(fd, &text);
    size_t at = 0;

    records->fd = fd;
    records_get(records, "");
    if (r < 0)
        return r;
    for (size_t size = 1; size > 0 && at < text.length; at += size)
        size = load_frame(records, text.data + at, text.length - at);
    records->length = (off_t)at;
    return checked(ftruncate(fd, records->length));
}

int records_reset(struct records *records, const char *sandbox)
{
    VEC_EACH (struct strmap_entry *, note, &records->notes.entries)
        free((void *)(uintptr_t)note->text);
    strmap_clear(&records->notes);
    strmap_clear(&records->by_path);
    vec_free_items(&records->all);
    buf_clear(&records->unwritten);
    free(records->sandbox);
    *records = (struct records){.fd = records->fd, .sandbox = sandbox ? xstrdup(sandbox) : NULL};
    records_get(records, "");
    if (sandbox)
        add_frame(records, FRAME_SANDBOX, sandbox, "", 0);
    if (ftruncate(records->fd, 0) < 0)
        return fail_errno(negative_errno(), "cannot write to the session");
    return records_flush(records);
}

void records_agree(struct records *records, struct record *record, const struct agreed *agreed)
{
    record->agreed = *agreed;
    add_frame(records, FRAME_AGREED, record->path, agreed, sizeof *agreed);
}

void records_set_note(struct records *records, const char *key, const char *text)
{
    if (strcmp(records_note(records, key), text) == 0)
        return;
    add_frame(records, FRAME_NOTE, key, text, strlen(text));
    put_note(records, key, text, strlen(text));
}

const char *records_note(const struct records *records, const char *key)
{
    const struct strmap_entry *entry = strmap_find(&records->notes, key);

    return entry ? entry->text : "";
}

int records_flush(struct records *records)
{
    struct buf *unwritten = &records->unwritten;
    int r = pwrite_all(records->fd, unwritten->data, unwritten->length, records->length);

    if (r < 0)
        return fail_errno(r, "cannot note in the session what the remote sandbox has");
    records->length += (off_t)unwritten->length;
    buf_clear(unwritten);
    return 0;
}
