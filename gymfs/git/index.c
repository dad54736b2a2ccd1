#include "git/index.h"

#include "git/git_cmd.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"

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
    SKIPS_WORK_TREE = 0x40, /* one of those */
    ALIGNMENT = 8,
    VERSION_SHORT_PATHS = 4,
    NAME_SIZE = 4,
    EXTENSION_HEADER_SIZE = 8,
    WINDOW_SIZE = 256 << 10,
    LONGEST_ENTRY = 2 * INDEX_MAX_PATH,
    MAX_EXTENSIONS = 64, /* git has a dozen kinds, and writes each once */
};

/* It reads rather than maps, because a running session can cut its index short at any time. */
struct index_reader {
    int fd;
    unsigned char *window;
    off_t end_offset; /* of `end`, in the file */
    const unsigned char *at;
    const unsigned char *end;
    bool short_paths; /* each path is told as a change to the one before */
    size_t id_size;
    struct buf path;
};

static void reader_clear(struct index_reader *reader)
{
    free(reader->window);
    buf_clear(&reader->path);
}

static size_t left_in(const struct index_reader *reader)
{
    return (size_t)(reader->end - reader->at);
}

static off_t offset_of(const struct index_reader *reader)
{
    return reader->end_offset - (off_t)left_in(reader);
}

static void move_window(struct index_reader *reader, off_t offset)
{
    ssize_t length = pread_full(reader->fd, reader->window, WINDOW_SIZE, offset);

    reader->at = reader->window;
    reader->end = reader->window + (length < 0 ? 0 : length);
    reader->end_offset = offset + (off_t)left_in(reader);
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

static const char *read_short_path(struct index_reader *reader)
{
    size_t dropped = read_dropped(reader);
    const unsigned char *nul = memchr(reader->at, '\0', left_in(reader));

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
    const unsigned char *nul = memchr(path, '\0', left_in(reader));
    size_t padding = nul ? ALIGNMENT - (size_t)(nul - entry) % ALIGNMENT : 0;

    if (!nul || padding > (size_t)(reader->end - nul))
        return NULL;
    reader->at = nul + padding;
    return path;
}

static bool read_entry(struct index_reader *reader, struct index_entry *entry)
{
    size_t fixed = ID_AT + reader->id_size + FLAGS_SIZE;

    if (left_in(reader) < LONGEST_ENTRY && reader->end == reader->window + WINDOW_SIZE)
        move_window(reader, offset_of(reader));
    if (left_in(reader) < fixed + FLAGS_SIZE)
        return false;

    const unsigned char *start = reader->at;
    bool has_more_flags = start[fixed - FLAGS_SIZE] & HAS_MORE_FLAGS;
    reader->at += fixed + (has_more_flags ? FLAGS_SIZE : 0);
    *entry = (struct index_entry){
        .path = reader->short_paths ? read_short_path(reader) : read_padded_path(reader, start),
        .mode = number_at(start + MODE_AT),
        .id = start + ID_AT,
        .id_size = reader->id_size,
        .size = number_at(start + SIZE_AT),
        .modified = {number_at(start + MODIFIED_AT), number_at(start + MODIFIED_AT + 4)},
        .changed = {number_at(start + CHANGED_AT), number_at(start + CHANGED_AT + 4)},
        .is_sparse = has_more_flags && (start[fixed] & SKIPS_WORK_TREE)};
    return entry->path && strnlen(entry->path, LONGEST_ENTRY) <= INDEX_MAX_PATH;
}

/* Each extension has a name and a size. The file ends in a checksum, as long as an id. */
static int check_extensions(struct index_reader *reader)
{
    for (int count = 0; left_in(reader) >= EXTENSION_HEADER_SIZE + reader->id_size; count++) {
        if (count == MAX_EXTENSIONS)
            return -EUCLEAN;
        if (memcmp(reader->at, "link", NAME_SIZE) == 0)
            return -EREMOTE;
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
    if (left_in(&reader) < HEADER_SIZE || memcmp(reader.at, "DIRC", NAME_SIZE) != 0)
        return -EUCLEAN;
    reader.short_paths = number_at(reader.at + VERSION_AT) == VERSION_SHORT_PATHS;
    uint32_t count = number_at(reader.at + COUNT_AT);
    for (reader.at += HEADER_SIZE; count > 0; count--) {
        if (!read_entry(&reader, &entry))
            return -EUCLEAN;
        visit(&entry, context);
    }
    return check_extensions(&reader);
}

static int ask(const char *top, const char *const *args, struct buf *answer)
{
    int r = git_capture(&(struct git_cmd){.dir = top, .args = args}, answer);

    return r > 0 ? -EIO : r;
}

static int list_with_git(const char *top, index_visitor *visit, void *context)
{
    AUTO_BUF struct buf answer = {0};
    int r = ask(top, (const char *[]){"ls-files", "--stage", "-z", NULL}, &answer);

    /* "MODE ID STAGE\tPATH" */
    for (size_t at = 0; r == 0 && at < answer.length; at += strlen(answer.data + at) + 1) {
        const char *tab = strchr(answer.data + at, '\t');
        char *space;
        mode_t mode = (mode_t)strtoul(answer.data + at, &space, 8);
        if (!tab)
            continue;
        struct object_id id = object_id_parse(space + 1);
        visit(&(struct index_entry){tab + 1, mode, id.bytes, .id_size = id.size}, context);
    }
    return r;
}

int index_each_tracked(const char *top, index_visitor *visit, void *context)
{
    const char *args[] = {"rev-parse", "--show-object-format", "--git-path", "index", NULL};
    AUTO_BUF struct buf answer = {0};
    int r = ask(top, args, &answer);
    char *name = answer.data;
    const char *format = strsep(&name, "\n");

    if (r < 0 || !name || !*name)
        return r < 0 ? r : -EIO;
    name[strlen(name) - 1] = '\0';

    AUTO_FREE char *path = path_join(*name == '/' ? "" : top, name);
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
