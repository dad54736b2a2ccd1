/* Prints the sides of a big file as git's binary patch: deflated, and in base 85. */
#include "git/git_cmd.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/process.h"
#include "review/changes/content.h"
#include "review/ui/filepairs.h"

#include <string.h>
#include <sys/param.h>
#include <zlib.h>

enum {
    LINE_BYTES = 52,
    LETTERS = 26,
    GROUP_BYTES = 4,
    GROUP_DIGITS = 5,
    CHUNK_SIZE = LINE_BYTES * 1024,
};

static const char DIGITS[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
                             "!#$%&()*+-;<=>?@^_`{|}~";

struct packer {
    z_stream stream;
    unsigned char packed[CHUNK_SIZE];
};

static void packer_clear(struct packer *packer)
{
    deflateEnd(&packer->stream);
}

/* A line is a letter for the number of bytes, and then the bytes in base 85. */
static void print_line(const unsigned char *bytes, size_t count)
{
    char line[1 + LINE_BYTES / GROUP_BYTES * GROUP_DIGITS + 1];
    size_t length = 0;

    line[length++] = (char)(count <= LETTERS ? 'A' + count - 1 : 'a' + count - LETTERS - 1);
    for (size_t at = 0; at < count; at += GROUP_BYTES, length += GROUP_DIGITS) {
        uint32_t number = 0;
        for (size_t i = at; i < at + GROUP_BYTES; i++)
            number = number << 8 | (i < count ? bytes[i] : 0);
        for (size_t i = GROUP_DIGITS; i-- > 0; number /= sizeof DIGITS - 1)
            line[length + i] = DIGITS[number % (sizeof DIGITS - 1)];
    }
    line[length++] = '\n';
    fwrite(line, 1, length, stdout);
}

static void print_packed(struct packer *packer)
{
    size_t count = packer->stream.next_out ? CHUNK_SIZE - packer->stream.avail_out : 0;

    for (size_t at = 0; at < count; at += LINE_BYTES)
        print_line(packer->packed + at, MIN(count - at, LINE_BYTES));
    packer->stream.next_out = packer->packed;
    packer->stream.avail_out = CHUNK_SIZE;
}

static void pack(struct packer *packer, unsigned char *bytes, size_t length, int flush)
{
    int status = Z_OK;

    packer->stream.next_in = bytes;
    packer->stream.avail_in = (unsigned)length;
    while (status == Z_OK && (packer->stream.avail_in > 0 || flush == Z_FINISH)) {
        if (packer->stream.avail_out == 0)
            print_packed(packer);
        status = deflate(&packer->stream, flush);
    }
}

/* Prints "literal SIZE", the encoded bytes and an empty line. */
int big_file_print(int fd)
{
    AUTO(packer_clear) struct packer packer = {0};
    unsigned char bytes[CHUNK_SIZE];
    struct stat st = {0};

    if (fd >= 0 && fstat(fd, &st) < 0)
        return negative_errno();
    if (deflateInit(&packer.stream, Z_BEST_SPEED) != Z_OK)
        return -ENOMEM;
    printf("literal %jd\n", (intmax_t)st.st_size);
    for (off_t at = 0; at < st.st_size && !ferror(stdout);) {
        ssize_t length = pread_full(fd, bytes, sizeof bytes, at);
        if (length <= 0)
            return length < 0 ? (int)length : -EIO;
        pack(&packer, bytes, (size_t)length, Z_NO_FLUSH);
        at += length;
    }
    pack(&packer, NULL, 0, Z_FINISH);
    print_packed(&packer);
    putchar('\n');
    return 0;
}

int big_file_open(struct changeset *changeset, const struct change *change, enum version version,
                  char id[SHA1_DIGITS])
{
    const char *const *args = WORDS(GIT_STREAM_BIG_FILES, "hash-object", "--no-filters", "copy");
    AUTO_TMPDIR struct tmpdir tmp = {0};
    AUTO_BUF struct buf answer = {0};
    int r = tmpdir_open(&tmp);

    if (r < 0)
        return r;
    r = content_store(&tmp, "copy", changeset, change, version)
            ?: git_capture(&(struct git_cmd){tmp.dir, .args = args, .pristine = true}, &answer);
    if (r != 0 || answer.length < SHA1_DIGITS)
        return fail_errno(r < 0 ? r : -EIO, "cannot compare %s", change->path);
    memcpy(id, answer.data, SHA1_DIGITS);
    r = open_regular(tmp.fd, "copy");
    return r < 0 ? fail_errno(r, "cannot compare %s", change->path) : r;
}
