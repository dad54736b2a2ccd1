#include "git/index.h"

#include "git/git_cmd.h"
#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/buf.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/path.h"
#include "lib/process.h"

#include <endian.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

enum {
    HEADER_SIZE = 12,
    VERSION_AT = 4,
    COUNT_AT = 8,
    CHANGED_AT = 0,
    MODIFIED_AT = 8,
    MODE_AT = 24,
    SIZE_AT = 36,
    ID_AT = 40,
    FLAGS_SIZE = 2,
    HAS_MORE_FLAGS = 0x40,
    SKIPS_WORK_TREE = 0x40, /* in the second word of flags */
    ALIGNMENT = 8,
    VERSION_COMPRESSED_PATHS = 4,
    NAME_SIZE = 4,
    EXTENSION_HEADER_SIZE = 8,
    WINDOW_SIZE = 256 << 10,
    MAX_ENTRY_SIZE = 2 * INDEX_MAX_PATH,
    MAX_EXTENSIONS = 64, /* git has a dozen kinds, and writes each once */
};

/* The file is read and not mapped, because a running session can truncate it at any time. */
struct index_reader {
    int fd;
    unsigned char *window;
    off_t end_offset; /* of `end`, in the file */
    const unsigned char *at;
    const unsigned char *end;
    bool compressed_paths; /* each path is stored as a change to the one before */
    size_t id_size;
    struct buf path;
};

static void reader_clear(struct index_reader *reader)
{
    free(reader->window);
    buf_clear(&reader->path);
}

static size_t bytes_left(const struct index_reader *reader)
{
    return (size_t)(reader->end - reader->at);
}

static off_t offset_of(const struct index_reader *reader)
{
    return reader->end_offset - (off_t)bytes_left(reader);
}

static void move_window(struct index_reader *reader, off_t offset)
{
    ssize_t length = pread_full(reader->fd, reader->window, WINDOW_SIZE, offset);

    reader->at = reader->window;
    reader->end = reader->window + (length < 0 ? 0 : length);
    reader->end_offset = offset + (off_t)bytes_left(reader);
}

static uint32_t number_at(const unsigned char *bytes)
{
    uint32_t number;

    memcpy(&number, bytes, sizeof number);
    return be32toh(number);
}

/* How much of the last path to drop, in the variable-length form of git's packs. */
static size_t read_dropped(struct index_reader *reader)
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

static const char *read_compressed_path(struct index_reader *reader)
{
    size_t dropped = read_dropped(reader);
    const unsigned char *nul = memchr(reader->at, '\0', bytes_left(reader));

    if (!nul || dropped > reader->path.length)
        return NULL;
    reader->path.length -= dropped;
    buf_add(&reader->path, reader->at, (size_t)(nul - reader->at));
    reader->at = nul + 1;
    return reader->path.data;
}

static const char *read_padded_path(struct index_reader *reader, const unsigned char *entry)
{
    const char *path = (const char *)reader->at;
    const unsigned char *nul = memchr(path, '\0', bytes_left(reader));
    size_t padding = nul ? ALIGNMENT - (size_t)(nul - entry) % ALIGNMENT : 0;

    if (!nul || padding > (size_t)(reader->end - nul))
        return NULL;
    reader->at = nul + padding;
    return path;
}

static bool read_entry(struct index_reader *reader, struct index_entry *entry)
{
    size_t fixed = ID_AT + reader->id_size + FLAGS_SIZE;

    if (bytes_left(reader) < MAX_ENTRY_SIZE && reader->end == reader->window + WINDOW_SIZE)
        move_window(reader, offset_of(reader));
    if (bytes_left(reader) < fixed + FLAGS_SIZE)
        return false;

    const unsigned char *start = reader->at;
    bool has_more_flags = start[fixed - FLAGS_SIZE] & HAS_MORE_FLAGS;
    reader->at += fixed + (has_more_flags ? FLAGS_SIZE : 0);
    *entry = (struct index_entry){
        .path = reader->compressed_paths ? read_compressed_path(reader)
                                         : read_padded_path(reader, start),
        .mode = number_at(start + MODE_AT),
        .id = start + ID_AT,
        .id_size = reader->id_size,
        .size = number_at(start + SIZE_AT),
        .modified = {number_at(start + MODIFIED_AT), number_at(start + MODIFIED_AT + 4)},
        .changed = {number_at(start + CHANGED_AT), number_at(start + CHANGED_AT + 4)},
        .is_sparse = has_more_flags && (start[fixed] & SKIPS_WORK_TREE)};
    return entry->path && strnlen(entry->path, MAX_ENTRY_SIZE) <= INDEX_MAX_PATH;
}

/* Each extension has a name and a size. The file ends in a checksum, as long as an id. */
static int check_extensions(struct index_reader *reader)
{
    for (int count = 0; bytes_left(reader) >= EXTENSION_HEADER_SIZE + reader->id_size; count++) {
        if (count == MAX_EXTENSIONS)
            return -EUCLEAN;
        if (memcmp(reader->at, "link", NAME_SIZE) == 0)
            return -EOPNOTSUPP;
        move_window(reader,
                    offset_of(reader) + EXTENSION_HEADER_SIZE + number_at(reader->at + NAME_SIZE));
    }
    return 0;
}

int index_each(int fd, size_t id_digits, index_visitor *visit, void *context)
{
    AUTO(reader_clear)
    struct index_reader reader = {fd, xzalloc(WINDOW_SIZE), .id_size = id_digits / 2};
    struct index_entry entry;

    move_window(&reader, 0);
    if (bytes_left(&reader) < HEADER_SIZE || memcmp(reader.at, "DIRC", NAME_SIZE) != 0)
        return -EUCLEAN;
    reader.compressed_paths = number_at(reader.at + VERSION_AT) == VERSION_COMPRESSED_PATHS;
    uint32_t count = number_at(reader.at + COUNT_AT);
    for (reader.at += HEADER_SIZE; count > 0; count--) {
        if (!read_entry(&reader, &entry))
            return -EUCLEAN;
        visit(&entry, context);
    }
    return check_extensions(&reader);
}

static int list_with_git(const char *top, index_visitor *visit, void *context)
{
    AUTO_BUF struct buf answer = {0};
    int r = git_ask(top, NULL, WORDS("ls-files", "--stage", "-z"), NULL, &answer);

    if (r < 0)
        return r;
    /* git prints "MODE ID STAGE\tPATH". */
    for (size_t at = 0; at < answer.length; at += strlen(answer.data + at) + 1) {
        const char *tab = strchr(answer.data + at, '\t');
        char *space;
        mode_t mode = (mode_t)strtoul(answer.data + at, &space, 8);
        if (!tab)
            continue;
        struct object_id id = object_id_parse(space + 1);
        visit(&(struct index_entry){tab + 1, mode, id.bytes, .id_size = id.size}, context);
    }
    return 0;
}

int index_each_tracked(const char *top, index_visitor *visit, void *context)
{
    const char *args[] = {"rev-parse", "--show-object-format", "--git-path", "index", NULL};
    AUTO_BUF struct buf answer = {0};
    int r = git_ask(top, NULL, args, NULL, &answer);

    if (r < 0)
        return r;
    char *name = answer.data;
    const char *format = strsep(&name, "\n");
    if (!name || !*name)
        return -EIO;
    name[strlen(name) - 1] = '\0';

    AUTO_FREE char *path = path_from(top, name);
    AUTO_CLOSE int fd = checked(open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    size_t digits = strcmp(format, "sha256") == 0 ? SHA256_DIGITS : SHA1_DIGITS;
    if (fd == -ENOENT || (fd >= 0 && index_each(fd, digits, visit, context) == 0))
        return 0;
    return list_with_git(top, visit, context);
}

struct object_id index_entry_id(const struct index_entry *entry)
{
    struct object_id id = {.size = (uint8_t)entry->id_size};

    memcpy(id.bytes, entry->id, entry->id_size);
    return id;
}

static bool is_stored_as(struct timespec time, struct timespec stored)
{
    return (uint32_t)time.tv_sec == stored.tv_sec && time.tv_nsec == stored.tv_nsec;
}

bool index_entry_is_of(const struct index_entry *entry, uint64_t size, struct timespec modified,
                       struct timespec changed)
{
    return (uint32_t)size == entry->size && is_stored_as(modified, entry->modified) &&
           is_stored_as(changed, entry->changed);
}

mode_t git_mode(mode_t mode)
{
    if (S_ISREG(mode))
        return S_IFREG | (mode & S_IXUSR ? 0755 : 0644);
    return S_ISLNK(mode) ? S_IFLNK : 0;
}

struct index_row {
    uint64_t path_hash;
    uint64_t stat_hash;
    struct object_id id;
};

struct index_table {
    struct buf sorted; /* struct index_row, by the hash of the path */
};

struct table_loader {
    struct index_table *table;
    const char *project;
    const char *top;    /* the work tree that is being read */
    struct strvec tops; /* all that were found */
};

/* Hashes a file's size and times, cut to the 32 bits that the index stores of each. */
static uint64_t stat_hash(uint64_t size, struct timespec modified, struct timespec changed)
{
    const uint32_t parts[] = {(uint32_t)size, (uint32_t)modified.tv_sec, (uint32_t)modified.tv_nsec,
                              (uint32_t)changed.tv_sec, (uint32_t)changed.tv_nsec};

    return hash_bytes(parts, sizeof parts);
}

static void add_row(const struct index_entry *entry, void *context)
{
    struct table_loader *loader = context;
    AUTO_FREE char *full = path_join(loader->top, entry->path);
    const char *path = path_beneath(full, loader->project);

    if (!path || !path_is_safe(path))
        return;
    if (entry->mode == MODE_SUBMODULE) {
        AUTO_FREE char *top = work_tree_around(full);
        if (top && strcmp(top, full) == 0)
            vec_push(&loader->tops, TAKE_PTR(top));
        return;
    }
    struct index_row row = {hash_string(path),
                            stat_hash(entry->size, entry->modified, entry->changed),
                            index_entry_id(entry)};
    buf_add(&loader->table->sorted, &row, sizeof row);
}

static int compare_rows(const void *a, const void *b)
{
    uint64_t left = ((const struct index_row *)a)->path_hash;
    uint64_t right = ((const struct index_row *)b)->path_hash;

    return (left > right) - (left < right);
}

struct index_table *index_table_load(const char *project)
{
    struct table_loader loader = {xzalloc(sizeof *loader.table), .project = project};
    struct buf *sorted = &loader.table->sorted;
    char *outermost = work_tree_around(project);

    buf_reserve(sorted, 0);
    if (outermost)
        vec_push(&loader.tops, outermost);
    VEC_EACH (const char *, top, &loader.tops) {
        loader.top = top;
        index_each_tracked(top, add_row, &loader);
    }
    vec_free_items(&loader.tops);
    qsort(sorted->data, sorted->length / sizeof(struct index_row), sizeof(struct index_row),
          compare_rows);
    return loader.table;
}

void index_table_free(struct index_table *table)
{
    if (table)
        buf_clear(&table->sorted);
    free(table);
}

static const struct index_row *find_row(const struct index_table *table, const char *path)
{
    const struct index_row key = {.path_hash = hash_string(path)};

    return bsearch(&key, table->sorted.data, table->sorted.length / sizeof key, sizeof key,
                   compare_rows);
}

bool index_table_has(const struct index_table *table, const char *path)
{
    return find_row(table, path);
}

const struct object_id *index_table_find_blob(const struct index_table *table, const char *path,
                                              const struct stat *file)
{
    const struct index_row *row = find_row(table, path);
    uint64_t hash = stat_hash((uint64_t)file->st_size, file->st_mtim, file->st_ctim);

    return row && row->stat_hash == hash ? &row->id : NULL;
}
