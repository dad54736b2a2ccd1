#include "git/loose_objects.h"

#include "git/index.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/str.h"

#include <fcntl.h>
#include <sys/param.h>
#include <zlib.h>

enum {
    DIR_DIGITS = 2,
    LONGEST_HEADER = 32, /* "TYPE SIZE\0" */
    CHUNK = 4096,
};

static bool is_hex(const char *text, size_t digits)
{
    return strspn(text, "0123456789abcdef") == digits && !text[digits];
}

bool loose_is_place(const char *dir, const char *name)
{
    return is_hex(dir, DIR_DIGITS) &&
           (is_hex(name, SHA1_DIGITS - DIR_DIGITS) || is_hex(name, SHA256_DIGITS - DIR_DIGITS));
}

static void list_one_dir(int objects_fd, const char *dir, struct strvec *ids)
{
    AUTO_OWNED struct strvec names = {0};

    list_dir(objects_fd, dir, &names);
    VEC_EACH (const char *, name, &names) {
        if (loose_is_place(dir, name))
            vec_push(ids, xasprintf("%s%s", dir, name));
    }
}

void loose_list(const char *git_dir, struct strvec *ids)
{
    AUTO_FREE char *objects = path_join(git_dir, "objects");
    AUTO_CLOSE int fd = checked(open(objects, O_PATH | O_DIRECTORY | O_CLOEXEC));
    AUTO_OWNED struct strvec dirs = {0};

    if (fd >= 0)
        list_dir(fd, "", &dirs);
    VEC_EACH (const char *, dir, &dirs) {
        if (is_hex(dir, DIR_DIGITS))
            list_one_dir(fd, dir, ids);
    }
}

static void inflate_start(int fd, size_t most, struct buf *out)
{
    unsigned char chunk[CHUNK];
    z_stream stream = {.next_out = (unsigned char *)buf_reserve(out, most),
                       .avail_out = (unsigned)most};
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

int loose_read(const char *git_dir, const char *id, size_t most, struct buf *body)
{
    AUTO_FREE char *path = xasprintf("%s/objects/%.2s/%s", git_dir, id, id + DIR_DIGITS);
    AUTO_CLOSE int fd = checked(open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC));
    AUTO_BUF struct buf object = {0};

    if (fd < 0)
        return fd;
    inflate_start(fd, LONGEST_HEADER + most, &object);
    size_t header = strlen(object.data) + 1;
    if (header > object.length)
        return -EUCLEAN;
    buf_add(body, object.data + header, MIN(object.length - header, most));
    if (starts_with(object.data, "blob "))
        return LOOSE_BLOB;
    return starts_with(object.data, "commit ") ? LOOSE_COMMIT : LOOSE_OTHER;
}
