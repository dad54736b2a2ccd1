#include "git/objects.h"

#include "git/git_cmd.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/str.h"
#include "lib/tmpdir.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>

enum {
    MAX_ALTERNATES_SIZE = 1 << 16,
    DIR_DIGITS = 2,
    MAX_HEADER_SIZE = 32, /* "TYPE SIZE\0" */
    CHUNK = 4096,
};

bool is_object_id(const char *word)
{
    size_t length = word ? strlen(word) : 0;

    return (length == SHA1_DIGITS || length == SHA256_DIGITS) &&
           strspn(word, "0123456789abcdefABCDEF") == length;
}

struct object_id object_id_parse(const char *text)
{
    size_t digits = strspn(text, "0123456789abcdef");
    struct object_id id = {0};

    /* git writes zeros where there is no object. */
    if ((digits != SHA1_DIGITS && digits != SHA256_DIGITS) || strspn(text, "0") == digits)
        return id;
    for (; id.size < digits / 2; id.size++, text += 2)
        id.bytes[id.size] = (unsigned char)strtoul((char[]){text[0], text[1], '\0'}, NULL, 16);
    return id;
}

struct object_name object_id_name(const struct object_id *id)
{
    struct object_name name = {0};

    for (size_t i = 0; i < 2 * (size_t)id->size; i++)
        name.text[i] = "0123456789abcdef"[id->bytes[i / 2] >> (i % 2 ? 0 : 4) & 0xf];
    return name;
}

bool object_id_same(const struct object_id *a, const struct object_id *b)
{
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

/* An absolute path keeps its spelling, because git follows that spelling in a sandbox. */
static void add_alternates(const char *store, struct strvec *stores)
{
    AUTO_CLOSE int fd = open(store, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_BUF struct buf list = {0};

    if (fd < 0 || read_file(fd, "info/alternates", MAX_ALTERNATES_SIZE, &list) < 0)
        return;
    char *rest = list.data;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        AUTO_FREE char *beside = path_join(store, line);
        char *alternate = *line == '/' ? xstrdup(line) : realpath(beside, NULL);
        if (alternate && *line && stores->count < MAX_OBJECT_STORES)
            vec_push(stores, alternate);
        else
            free(alternate);
    }
}

void alternates_list(const char *store, struct strvec *stores)
{
    vec_push(stores, xstrdup(store));
    for (size_t i = 0; i < stores->count; i++)
        add_alternates(stores->items[i], stores);
}

static bool is_hex(const char *text, size_t digits)
{
    return strspn(text, "0123456789abcdef") == digits && !text[digits];
}

bool loose_is_object_name(const char *dir, const char *name)
{
    return is_hex(dir, DIR_DIGITS) &&
           (is_hex(name, SHA1_DIGITS - DIR_DIGITS) || is_hex(name, SHA256_DIGITS - DIR_DIGITS));
}

void loose_list(const char *git_dir, struct strvec *ids)
{
    AUTO_FREE char *objects = path_join(git_dir, "objects");
    AUTO_CLOSE int fd = checked(open(objects, O_PATH | O_DIRECTORY | O_CLOEXEC));
    AUTO_OWNED struct strvec dirs = {0};

    list_dir(fd, "", &dirs);
    VEC_EACH (const char *, dir, &dirs) {
        AUTO_OWNED struct strvec names = {0};
        if (is_hex(dir, DIR_DIGITS))
            list_dir(fd, dir, &names);
        VEC_EACH (const char *, name, &names) {
            if (loose_is_object_name(dir, name))
                vec_push(ids, xasprintf("%s%s", dir, name));
        }
    }
}

static void inflate_prefix(int fd, size_t max_size, struct buf *out)
{
    unsigned char chunk[CHUNK];
    z_stream stream = {.next_out = (unsigned char *)buf_reserve(out, max_size),
                       .avail_out = (unsigned)max_size};
    int r = inflateInit(&stream);

    while (r == Z_OK && stream.avail_out > 0) {
        ssize_t length = pread_full(fd, chunk, sizeof chunk, (off_t)stream.total_in);
        stream.next_in = chunk;
        stream.avail_in = (unsigned)MAX(length, 0);
        r = inflate(&stream, Z_NO_FLUSH);
    }
    buf_advance(out, stream.total_out);
    inflateEnd(&stream);
}

int loose_read(const char *git_dir, const char *id, size_t max_size, struct buf *body)
{
    AUTO_FREE char *path = xasprintf("%s/objects/%.2s/%s", git_dir, id, id + DIR_DIGITS);
    AUTO_CLOSE int fd = checked(open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC));
    AUTO_BUF struct buf object = {0};

    if (fd < 0)
        return fd;
    inflate_prefix(fd, MAX_HEADER_SIZE + max_size, &object);
    size_t header = strlen(object.data) + 1;
    if (header > object.length)
        return -EUCLEAN;
    buf_add(body, object.data + header, MIN(object.length - header, max_size));
    if (starts_with(object.data, "blob "))
        return LOOSE_BLOB;
    return starts_with(object.data, "commit ") ? LOOSE_COMMIT : LOOSE_OTHER;
}

void packs_list(const char *git_dir, const char *suffix, struct strvec *packs)
{
    AUTO_FREE char *dir = path_join(git_dir, "objects/pack");
    AUTO_OWNED struct strvec names = {0};

    list_path(dir, &names);
    VEC_EACH (const char *, name, &names) {
        if (ends_with(name, suffix))
            vec_push(packs, xstrndup(name, strlen(name) - strlen(suffix)));
    }
}

static int open_index(const char *git_dir, const char *pack)
{
    AUTO_FREE char *path = xasprintf("%s/objects/pack/%s.idx", git_dir, pack);

    return checked(open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

/* Every version of a pack's index stores the ids as plain bytes. */
int pack_find_objects(const char *git_dir, const char *pack, const struct strvec *ids,
                      struct strvec *found)
{
    AUTO_CLOSE int fd = open_index(git_dir, pack);
    AUTO_BUF struct buf index = {0};

    if (fd < 0)
        return fd;
    int r = read_all(fd, SIZE_MAX, &index);
    if (r < 0 || index.length == 0)
        return r;
    VEC_EACH (const char *, name, ids) {
        struct object_id id = object_id_parse(name);
        if (memmem(index.data, index.length, id.bytes, id.size))
            vec_push(found, xstrdup(name));
    }
    return 0;
}

/* git prints "OFFSET ID (CHECKSUM)". */
int pack_list_objects(const char *git_dir, const char *pack, const struct strvec *left_out,
                      struct buf *lines)
{
    AUTO_CLOSE int fd = open_index(git_dir, pack);
    AUTO_BUF struct buf text = {0};

    if (fd < 0)
        return fd;
    if (git_capture(&(struct git_cmd){git_dir, git_dir, WORDS("show-index"), .input_fd = &fd},
                    &text) != 0)
        return -EIO;
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, " ");
        const char *id = strsep(&line, " ");
        if (id && !strvec_has(left_out, id))
            buf_add_line(lines, id);
    }
    return 0;
}

/*
 * git writes its temporary files among the objects. So it gets an object directory of its own,
 * with the host's as an alternate.
 */
static int open_temp_store(const char *git_dir, struct tmpdir *tmp)
{
    AUTO_FREE char *objects = path_join(git_dir, "objects");
    int r = tmpdir_open(tmp);

    if (r < 0)
        return r;
    if (mkdirat(tmp->fd, "info", 0700) < 0 || symlinkat(objects, tmp->fd, "host") < 0)
        return negative_errno();
    return replace_file(tmp->fd, "info/alternates", "host", strlen("host"), false);
}

int pack_copy_without(const char *git_dir, const char *pack, const struct strvec *left_out,
                      struct pack_files *copy)
{
    AUTO_TMPDIR struct tmpdir tmp = {0};
    AUTO_BUF struct buf ids = {0};
    AUTO_BUF struct buf checksum = {0};
    int r = pack_list_objects(git_dir, pack, left_out, &ids);

    if (r < 0)
        return r;
    r = open_temp_store(git_dir, &tmp);
    if (r < 0)
        return r;
    /* Deltas are reused. git writes out in full what was a delta against an object that is left
     * out. */
    AUTO_FREE char *start = path_join(tmp.dir, "copy");
    const char *const *args = WORDS("-c", "pack.packSizeLimit=0", "pack-objects", "-q",
                                    "--window=0", "--delta-base-offset", start);
    if (git_capture(&(struct git_cmd){git_dir, git_dir, args, &ids, .objects = tmp.dir},
                    &checksum) != 0 ||
        checksum.length == 0)
        return -EIO;
    AUTO_FREE char *pack_name =
        xasprintf("copy-%.*s.pack", (int)checksum.length - 1, checksum.data);
    AUTO_FREE char *index_name =
        xasprintf("copy-%.*s.idx", (int)checksum.length - 1, checksum.data);
    AUTO_CLOSE int pack_fd = open_regular(tmp.fd, pack_name);
    AUTO_CLOSE int index_fd = open_regular(tmp.fd, index_name);
    if (pack_fd < 0 || index_fd < 0)
        return pack_fd < 0 ? pack_fd : index_fd;
    *copy = (struct pack_files){take_fd(&pack_fd), take_fd(&index_fd)};
    return 0;
}
