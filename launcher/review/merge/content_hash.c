#include "review/merge/content_hash.h"

#include "lib/file.h"
#include "lib/hash.h"

#include <endian.h>
#include <fcntl.h>
#include <string.h>

/* A word at a time, since it goes over all that is merged. Stored plans depend on the values. */
uint64_t content_hash(const char *bytes, size_t length)
{
    uint64_t word;
    size_t rest = length % sizeof word;
    uint64_t hash = hash_bytes(bytes, rest);

    for (size_t at = rest; at < length; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        hash = hash_number(hash ^ le64toh(word));
    }
    return hash | 1;
}

bool content_hash_matches(int project_fd, const char *path, uint64_t hash)
{
    AUTO_CLOSE int fd = open_beneath(project_fd, path, O_PATH | O_NOFOLLOW, 0);
    AUTO_FREE char *target = NULL;
    AUTO_BUF struct buf bytes = {0};

    if (fd >= 0 && read_link(fd, "", &target) == 0)
        return content_hash(target, strlen(target)) == hash;
    return read_file(project_fd, path, SIZE_MAX, &bytes) == 0 &&
           content_hash(bytes.data, bytes.length) == hash;
}
