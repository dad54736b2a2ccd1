#include "git/reftable.h"

#include "git/objects.h"
#include "lib/alloc.h"
#include "lib/path.h"
#include "lib/str.h"

#include <endian.h>
#include <fnmatch.h>
#include <zlib.h>

enum {
    BUDGET = 256 << 20,
    RECORD_COST = 256,
    TABLE_COST = 64 << 10,
    HEADER_SIZE_V1 = 24,
    HEADER_SIZE_V2 = 28,
    FOOTER_EXTRA = 44, /* the footer repeats the header, and adds five positions and a CRC */
    LOG_POSITION_AT = 24,
    BLOCK_HEADER_SIZE = 4,
};

enum value_type {
    VALUE_DELETION,
    VALUE_ID,
    VALUE_PEELED_ID,
    VALUE_SYMBOLIC,
};

/* Once `bad` is set it stays set and all reads give zeros, so one check at the end is enough. */
struct byte_cursor {
    const unsigned char *at;
    size_t left;
    bool bad;
};

struct table_layout {
    const unsigned char *bytes;
    size_t header_size;
    size_t footer_at;
    size_t block_size; /* 0 if blocks are not padded */
    uint8_t id_size;
    uint64_t min_update_index;
    size_t logs_at; /* where the first log block starts; `footer_at` if there is none */
};

struct table_parser {
    struct reftable *table;
    enum reftable_parts parts;
    struct table_layout layout;
    int64_t budget; /* bounds the time and memory that compression lets a small file cost */
};

static const unsigned char *take_bytes(struct byte_cursor *in, uint64_t length)
{
    in->bad |= length > in->left;
    if (in->bad)
        return NULL;
    in->at += length;
    in->left -= length;
    return in->at - length;
}

static uint64_t big_endian(const unsigned char *bytes, size_t length)
{
    uint64_t number = 0;

    for (size_t i = 0; bytes && i < length; i++)
        number = number << 8 | bytes[i];
    return number;
}

/* This is the encoding of a delta's offset in a pack, where each further byte also adds one. */
static uint64_t take_varint(struct byte_cursor *in)
{
    uint64_t byte = big_endian(take_bytes(in, 1), 1);
    uint64_t number = byte & 0x7f;

    while (byte & 0x80) {
        byte = big_endian(take_bytes(in, 1), 1);
        number = (number + 1) << 7 | (byte & 0x7f);
    }
    return number;
}

static char *first_line(const char *bytes, size_t length)
{
    char *text = xstrndup(bytes ?: "", bytes ? length : 0);

    text[strcspn(text, "\n")] = '\0';
    return text;
}

static char *take_text(struct byte_cursor *in)
{
    uint64_t length = take_varint(in);

    return first_line((const char *)take_bytes(in, length), length);
}

static char *take_id(struct byte_cursor *in, uint8_t size)
{
    struct object_id id = {.size = size};
    const unsigned char *bytes = take_bytes(in, size);

    if (bytes)
        memcpy(id.bytes, bytes, size);
    return xstrdup(object_id_name(&id).text);
}

/* Each key is stored as what it adds to a prefix of the one before. Returns the value's type. */
static enum value_type take_key(struct byte_cursor *in, struct buf *key)
{
    uint64_t prefix = take_varint(in);
    uint64_t suffix_and_type = take_varint(in);
    const unsigned char *suffix = take_bytes(in, suffix_and_type >> 3);

    in->bad |= prefix > key->length;
    if (!in->bad) {
        key->length = prefix;
        buf_add(key, suffix, suffix_and_type >> 3);
    }
    return suffix_and_type & 7;
}

static void take_ref(const struct table_layout *layout, struct byte_cursor *in,
                     enum value_type type, struct reftable_record *ref)
{
    ref->update_index = layout->min_update_index + take_varint(in);
    if (type == VALUE_ID || type == VALUE_PEELED_ID)
        ref->id = take_id(in, layout->id_size);
    if (type == VALUE_PEELED_ID)
        take_bytes(in, layout->id_size);
    if (type == VALUE_SYMBOLIC)
        ref->target = take_text(in);
    in->bad |= type > VALUE_SYMBOLIC;
}

/* A log's key is the ref's name, a NUL, and the inverted update index. */
static void take_log_entry(const struct table_layout *layout, struct byte_cursor *in,
                           enum value_type type, const struct buf *key,
                           struct reftable_record *entry)
{
    const size_t index_size = sizeof entry->update_index;

    in->bad |= key->length <= index_size || type > VALUE_ID;
    if (in->bad)
        return;
    entry->update_index =
        ~big_endian((const unsigned char *)key->data + key->length - index_size, index_size);
    if (type == VALUE_DELETION)
        return;
    entry->old_id = take_id(in, layout->id_size);
    entry->id = take_id(in, layout->id_size);
    take_bytes(in, take_varint(in)); /* the name */
    take_bytes(in, take_varint(in)); /* the email address */
    take_varint(in);                 /* the time */
    take_bytes(in, sizeof(int16_t)); /* its zone */
    entry->message = take_text(in);
}

/*
 * `in` holds a block after its header: the records, their restart offsets, and the count of those.
 */
static int parse_records(struct table_parser *parser, struct byte_cursor in, bool is_log)
{
    struct reftable_record_vec *records = is_log ? &parser->table->logs : &parser->table->refs;
    size_t trailer = in.left < 2 ? 2 : 2 + 3 * big_endian(in.at + in.left - 2, 2);
    AUTO_BUF struct buf key = {0};

    if (trailer > in.left)
        return -EUCLEAN;
    for (in.left -= trailer; in.left > 0 && !in.bad;) {
        enum value_type type = take_key(&in, &key);
        parser->budget -= (int64_t)key.length + RECORD_COST;
        if (parser->budget < 0)
            return -EFBIG;
        struct reftable_record *record = NEW(
            struct reftable_record, first_line(key.data, key.length), .position = records->count);
        vec_push(records, record);
        if (is_log)
            take_log_entry(&parser->layout, &in, type, &key, record);
        else
            take_ref(&parser->layout, &in, type, record);
    }
    return in.bad ? -EUCLEAN : 0;
}

/*
 * If a block of this type starts at `start`, sets `body` to the rest of the table after the block's
 * header, and `length` to how much of that the block holds. The first block includes the table's
 * header.
 */
static bool open_block(const struct table_layout *layout, size_t start, unsigned char type,
                       struct byte_cursor *body, size_t *length)
{
    size_t header_at = start ?: layout->header_size;
    size_t body_at = header_at + BLOCK_HEADER_SIZE;

    if (body_at > layout->footer_at || layout->bytes[header_at] != type)
        return false;
    size_t end = start + big_endian(layout->bytes + header_at + 1, 3);
    *body = (struct byte_cursor){layout->bytes + body_at, .left = layout->footer_at - body_at};
    *length = end > body_at ? end - body_at : 0;
    return true;
}

static int parse_ref_blocks(struct table_parser *parser)
{
    const struct table_layout *layout = &parser->layout;
    struct byte_cursor body;
    size_t length;

    for (size_t start = 0; open_block(layout, start, 'r', &body, &length);) {
        if (length > body.left)
            return -EUCLEAN;
        int r = parse_records(parser, (struct byte_cursor){body.at, .left = length}, false);
        if (r < 0)
            return r;
        size_t end = (size_t)(body.at - layout->bytes) + length;
        bool is_padded = layout->bytes[end] == '\0' && start + layout->block_size > end;
        start = is_padded ? start + layout->block_size : end;
    }
    return 0;
}

static int parse_log_blocks(struct table_parser *parser)
{
    const struct table_layout *layout = &parser->layout;
    struct byte_cursor body;
    size_t length;

    for (size_t start = layout->logs_at; open_block(layout, start, 'g', &body, &length);) {
        parser->budget -= (int64_t)length;
        if (parser->budget < 0)
            return -EFBIG;
        AUTO_FREE unsigned char *records = xzalloc(length + 1);
        uLongf inflated = length;
        uLong used = body.left;
        if (uncompress2(records, &inflated, body.at, &used) != Z_OK)
            return -EUCLEAN;
        int r = parse_records(parser, (struct byte_cursor){records, .left = inflated}, true);
        if (r < 0)
            return r;
        start = (size_t)(body.at - layout->bytes) + used;
    }
    return 0;
}

static int find_layout(const struct buf *table, struct table_layout *layout)
{
    const unsigned char *bytes = (const unsigned char *)table->data;

    if (table->length < HEADER_SIZE_V2 || memcmp(bytes, "REFT", 4) != 0 || bytes[4] < 1 ||
        bytes[4] > 2)
        return -EUCLEAN;
    size_t header_size = bytes[4] == 1 ? HEADER_SIZE_V1 : HEADER_SIZE_V2;
    if (table->length < 2 * header_size + FOOTER_EXTRA)
        return -EUCLEAN;
    size_t footer_at = table->length - header_size - FOOTER_EXTRA;
    if (memcmp(bytes, bytes + footer_at, header_size) != 0)
        return -EUCLEAN;
    bool is_sha256 = bytes[4] == 2 && memcmp(bytes + HEADER_SIZE_V1, "s256", 4) == 0;
    uint64_t logs_at = big_endian(bytes + footer_at + header_size + LOG_POSITION_AT, 8);
    if (logs_at > footer_at || (logs_at > 0 && logs_at < header_size))
        return -EUCLEAN;
    *layout = (struct table_layout){
        .bytes = bytes,
        .header_size = header_size,
        .footer_at = footer_at,
        .block_size = big_endian(bytes + 5, 3),
        .id_size = (is_sha256 ? SHA256_DIGITS : SHA1_DIGITS) / 2,
        .min_update_index = big_endian(bytes + 8, 8),
        .logs_at = logs_at > 0 || bytes[header_size] == 'g' ? logs_at : footer_at,
    };
    return 0;
}

static int parse_table(struct table_parser *parser, const struct buf *bytes)
{
    int r = find_layout(bytes, &parser->layout);

    if (r < 0)
        return r;
    r = parse_ref_blocks(parser);
    if (r < 0 || parser->parts == REFTABLE_REFS)
        return r;
    return parse_log_blocks(parser);
}

static void record_free(struct reftable_record *record)
{
    free(record->name);
    free(record->id);
    free(record->target);
    free(record->old_id);
    free(record->message);
    free(record);
}

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_records(const void *a, const void *b)
{
    const struct reftable_record *left = *(struct reftable_record *const *)a;
    const struct reftable_record *right = *(struct reftable_record *const *)b;

    return strcmp(left->name, right->name)
               ?: compare_numbers(left->update_index, right->update_index)
               ?: compare_numbers(left->position, right->position);
}

/* A later record replaces an earlier one with the same key, and a deletion just removes that. */
static void keep_latest(struct reftable_record_vec *records, bool is_log)
{
    AUTO_VEC struct reftable_record_vec all = *records;

    *records = (struct reftable_record_vec){0};
    vec_sort(&all, compare_records);
    VEC_EACH (struct reftable_record *, record, &all) {
        const struct reftable_record *next = vec_at(&all, record_at + 1);
        bool is_replaced = next && strcmp(next->name, record->name) == 0 &&
                           (!is_log || next->update_index == record->update_index);
        if (is_replaced || (!record->id && !record->target))
            record_free(record);
        else
            vec_push(records, record);
    }
}

/* git keeps this HEAD file only so that older versions recognize the repository, and stop. */
bool reftable_is_used(tree_reader *reader, void *tree, const char *dir)
{
    AUTO_FREE char *path = path_join(dir, "HEAD");
    AUTO_BUF struct buf text = {0};

    return reader(tree, path, &text) == 0 && text.length > 0 &&
           starts_with(text.data, "ref: refs/heads/.invalid");
}

static int read_tables(tree_reader *reader, void *tree, const char *dir,
                       struct table_parser *parser)
{
    AUTO_FREE char *list_path = path_join(dir, REFTABLE_LIST);
    AUTO_FREE char *tables_dir = path_dirname(list_path);
    AUTO_BUF struct buf list = {0};
    int r = reader(tree, list_path, &list);

    if (r < 0)
        return r;
    for (char *rest = list.data, *name; (name = strsep(&rest, "\n")) && *name;) {
        if (strchr(name, '/') || !path_is_safe(name))
            return -EUCLEAN;
        AUTO_FREE char *path = path_join(tables_dir, name);
        AUTO_BUF struct buf bytes = {0};
        r = reader(tree, path, &bytes);
        if (r < 0)
            return r;
        parser->budget -= (int64_t)bytes.length + TABLE_COST;
        r = parser->budget < 0 ? -EFBIG : parse_table(parser, &bytes);
        if (r < 0)
            return r;
    }
    return 0;
}

/* Leaves the table empty after a failure, and passes `result` on. */
static int finish(struct reftable *table, int result)
{
    if (result < 0)
        reftable_clear(table);
    keep_latest(&table->refs, false);
    keep_latest(&table->logs, true);
    return result;
}

int reftable_read(tree_reader *reader, void *tree, const char *dir, enum reftable_parts parts,
                  struct reftable *table)
{
    struct table_parser parser = {table, parts, .budget = BUDGET};

    return finish(table, read_tables(reader, tree, dir, &parser));
}

int reftable_parse(const struct buf *bytes, struct reftable *table)
{
    struct table_parser parser = {table, REFTABLE_REFS_AND_LOGS, .budget = BUDGET};

    return finish(table, parse_table(&parser, bytes));
}

void reftable_clear(struct reftable *table)
{
    VEC_EACH (struct reftable_record *, ref, &table->refs)
        record_free(ref);
    VEC_EACH (struct reftable_record *, entry, &table->logs)
        record_free(entry);
    vec_clear(&table->refs);
    vec_clear(&table->logs);
}

/* An entry from no commit to no commit only says that the log exists. */
void reftable_format_log(const struct reftable *table, const char *name, struct buf *text)
{
    VEC_EACH (const struct reftable_record *, entry, &table->logs) {
        bool is_move = entry->id[strspn(entry->id, "0")] || strcmp(entry->id, entry->old_id) != 0;
        if (is_move && (!name || strcmp(entry->name, name) == 0))
            buf_printf(text, "%s %s <> 0 +0000\t%s\n", entry->old_id, entry->id, entry->message);
    }
}

uint64_t reftable_last_update(const char *file_name)
{
    if (fnmatch("0x*-0x*-*.ref", file_name, FNM_PATHNAME) != 0)
        return 0;
    return strtoull(strchr(file_name, '-') + 1, NULL, 16);
}

void reftable_erase_logs(struct buf *bytes)
{
    struct table_layout layout;

    if (find_layout(bytes, &layout) < 0 || layout.logs_at == layout.footer_at)
        return;
    unsigned char *data = (unsigned char *)bytes->data;
    size_t block_at = layout.logs_at ?: layout.header_size;
    size_t crc_at = bytes->length - sizeof(uint32_t);
    size_t positions_at = layout.footer_at + layout.header_size + LOG_POSITION_AT;

    if (block_at < layout.footer_at) {
        memset(data + block_at, 0, layout.footer_at - block_at);
        /* git stops reading refs at a block of another type, and reads no index unasked. */
        data[block_at] = 'i';
    }
    memset(data + positions_at, 0, crc_at - positions_at);
    uint32_t crc =
        htobe32((uint32_t)crc32_z(0, data + layout.footer_at, crc_at - layout.footer_at));
    memcpy(data + crc_at, &crc, sizeof crc);
}
