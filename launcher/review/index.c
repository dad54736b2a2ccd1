#include "review/index.h"

#include <endian.h>
#include <stdbool.h>
#include <string.h>

enum {
    HEADER_SIZE = 12,
    VERSION_AT = 4,
    COUNT_AT = 8,
    MODIFIED_AT = 8,
    SIZE_AT = 36,
    ID_AT = 40,
    FLAGS_SIZE = 2,
    HAS_MORE_FLAGS = 0x40,
    ALIGNMENT = 8,
    VERSION_SHORT_PATHS = 4,
};

struct reader {
    const unsigned char *at;
    const unsigned char *end;
    bool short_paths; /* each path is told as a change to the one before */
    size_t id_size;
    struct buf path;
};

static uint32_t number_at(const unsigned char *bytes)
{
    uint32_t number;

    memcpy(&number, bytes, sizeof number);
    return be32toh(number);
}

/* How much of the last path to drop, in the variable-length form of git's packs. */
static size_t read_dropped(struct reader *reader)
{
    size_t dropped = 0;

    while (reader->at < reader->end && dropped <= reader->path.length) {
        unsigned byte = *reader->at++;
        dropped = dropped << 7 | (byte & 0x7f);
        if (!(byte & 0x80))
            return dropped;
        dropped++;
    }
    return SIZE_MAX;
}

static bool read_path(struct reader *reader, const unsigned char *entry)
{
    size_t dropped = reader->short_paths ? read_dropped(reader) : reader->path.length;
    const unsigned char *nul = memchr(reader->at, '\0', (size_t)(reader->end - reader->at));

    if (!nul || dropped > reader->path.length)
        return false;
    reader->path.length -= dropped;
    buf_add(&reader->path, reader->at, (size_t)(nul - reader->at));
    size_t padding = reader->short_paths ? 1 : ALIGNMENT - (size_t)(nul - entry) % ALIGNMENT;
    if (padding > (size_t)(reader->end - nul))
        return false;
    reader->at = nul + padding;
    return true;
}

static bool read_entry(struct reader *reader, struct index_entry *entry)
{
    const unsigned char *start = reader->at;
    size_t fixed = ID_AT + reader->id_size + FLAGS_SIZE;

    if ((size_t)(reader->end - start) < fixed + FLAGS_SIZE)
        return false;
    reader->at += fixed + (start[fixed - FLAGS_SIZE] & HAS_MORE_FLAGS ? FLAGS_SIZE : 0);
    if (!read_path(reader, start))
        return false;
    *entry = (struct index_entry){
        .path = reader->path.data,
        .size = number_at(start + SIZE_AT),
        .modified = {number_at(start + MODIFIED_AT), number_at(start + MODIFIED_AT + 4)}};
    for (size_t i = 0; i < reader->id_size; i++) {
        entry->id[2 * i] = "0123456789abcdef"[start[ID_AT + i] >> 4];
        entry->id[2 * i + 1] = "0123456789abcdef"[start[ID_AT + i] & 0xf];
    }
    return true;
}

void index_each(const struct buf *index, size_t id_digits, index_visitor *visit, void *context)
{
    const unsigned char *bytes = (const unsigned char *)index->data;
    struct index_entry entry;

    if (index->length < HEADER_SIZE || memcmp(bytes, "DIRC", VERSION_AT) != 0)
        return;
    struct reader reader = {.at = bytes + HEADER_SIZE,
                            .end = bytes + index->length,
                            .short_paths = number_at(bytes + VERSION_AT) == VERSION_SHORT_PATHS,
                            .id_size = id_digits / 2};
    for (uint32_t left = number_at(bytes + COUNT_AT); left > 0 && read_entry(&reader, &entry);
         left--)
        visit(&entry, context);
    buf_clear(&reader.path);
}
