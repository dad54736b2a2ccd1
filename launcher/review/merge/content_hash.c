#include "review/merge/content_hash.h"

#include "lib/file.h"
#include "lib/hash.h"

#include <endian.h>
#include <fcntl.h>
#include <string.h>

/* A word at a time, since it goes over all that is merged. Stored plans depend on the values. */
uint64_t digest_of(const char *bytes, size_t length)
{
    uint64_t word;
    size_t rest = length % sizeof word;
    uint64_t digest = hash_bytes(bytes, rest);

    for (size_t at = rest; at < length; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        digest = hash_number(digest ^ le64toh(word));
    }
    return digest | 1;
}

bool digest_matches(int project_fd, const char *path, uint64_t digest)
{
    AUTO_CLOSE int fd = open_beneath(project_fd, path, O_PATH | O_NOFOLLOW, 0);
    AUTO_FREE char *target = NULL;
    AUTO_BUF struct buf bytes = {0};

    if (fd >= 0 && read_link(fd, "", &target) == 0)
        return digest_of(target, strlen(target)) == digest;
    return read_file(project_fd, path, SIZE_MAX, &bytes) == 0 &&
           digest_of(bytes.data, bytes.length) == digest;
}
