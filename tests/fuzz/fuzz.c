#include "fuzz.h"

#include "lib/dir.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/path.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    SMALL = 4096
};

/* The disk is not the subject here, and to wait for it would take most of the time. */
int fsync(UNUSED int fd)
{
    return 0;
}

int fdatasync(UNUSED int fildes)
{
    return 0;
}

int syncfs(UNUSED int fd)
{
    return 0;
}

/* To standard output, because standard error is dropped with all that the parsers log. */
void fuzz_fail(const char *file, int line, const char *property)
{
    dprintf(STDOUT_FILENO, "# %s:%d: this does not hold: %s\n", file, line, property);
    abort();
}

bool is_small(const struct buf *input)
{
    return input->length <= SMALL;
}

bool same_bytes(const struct buf *a, const struct buf *b)
{
    return a->length == b->length && (a->length == 0 || memcmp(a->data, b->data, a->length) == 0);
}

void put_bytes(const char *path, const struct buf *bytes)
{
    AUTO_FREE char *dir = path_dirname(path);

    if (*dir && access(dir, F_OK) < 0)
        require(make_dirs(dir, 0755) == 0);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    require(write_all(fd, bytes->data, bytes->length) == 0);
    require(ftruncate(fd, (off_t)bytes->length) == 0);
}

struct pieces pieces_of(const char *bytes, size_t length)
{
    return (struct pieces){.at = bytes, .left = length, .random_state = hash_bytes(bytes, length)};
}

/* Half of the pieces are one byte long. */
bool next_piece(struct pieces *pieces)
{
    pieces->random_state = hash_number(pieces->random_state + 1);
    size_t wanted =
        1 + pieces->random_state % 2 * (pieces->random_state / 2 % (pieces->left / 2 + 1));

    pieces->at += pieces->length;
    pieces->length = MIN(wanted, pieces->left);
    pieces->left -= pieces->length;
    return pieces->length > 0;
}
