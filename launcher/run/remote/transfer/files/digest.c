#include "run/remote/transfer/files/digest.h"

#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/file.h"

#include <fcntl.h>

EVP_MD_CTX *digest_new(void)
{
    EVP_MD_CTX *digest = allocated(EVP_MD_CTX_new());

    return allocated(EVP_DigestInit_ex(digest, EVP_sha256(), NULL) ? digest : NULL);
}

void digest_free(EVP_MD_CTX **digest)
{
    EVP_MD_CTX_free(*digest);
}

void digest_bytes(const void *bytes, size_t length, unsigned char out[DIGEST_SIZE])
{
    AUTO_DIGEST EVP_MD_CTX *digest = digest_new();

    EVP_DigestUpdate(digest, bytes, length);
    EVP_DigestFinal_ex(digest, out, NULL);
}

int view_stat(const struct transfer *transfer, const char *path, struct stat_data *data)
{
    AUTO_CLOSE int fd = open_beneath(transfer->project_fd, path, O_PATH | O_NOFOLLOW, 0);
    struct stat st;

    *data = (struct stat_data){0};
    if (fd < 0)
        return fd == -ENOENT || fd == -ENOTDIR || fd == -ELOOP ? 0 : fd;
    if (fstat(fd, &st) < 0)
        return negative_errno();
    *data = stat_data_of(&st);
    return st.st_dev == transfer->device ? 0 : -EXDEV;
}

static int digest_file(int fd, unsigned char out[DIGEST_SIZE])
{
    AUTO_DIGEST EVP_MD_CTX *digest = digest_new();
    char block[64 << 10];
    ssize_t length;

    for (off_t at = 0; (length = pread_full(fd, block, sizeof block, at)) > 0; at += length)
        EVP_DigestUpdate(digest, block, (size_t)length);
    EVP_DigestFinal_ex(digest, out, NULL);
    return (int)length;
}

int view_read_version(const struct transfer *transfer, const char *path,
                      const struct stat_data *seen, struct path_version *version)
{
    AUTO_FREE char *target = NULL;

    *version = (struct path_version){transferred_mode(seen->mode) ?: seen->mode, {0}};
    if (S_ISREG(seen->mode)) {
        AUTO_CLOSE int fd = open_regular(transfer->project_fd, path);
        return fd < 0 ? fd : digest_file(fd, version->digest);
    }
    if (!S_ISLNK(seen->mode))
        return 0;
    AUTO_CLOSE int fd = open_beneath(transfer->project_fd, path, O_PATH | O_NOFOLLOW, 0);
    int r = fd < 0 ? fd : read_link(fd, "", &target);
    if (r == 0)
        digest_bytes(target, strlen(target), version->digest);
    return r;
}

struct stat_data view_trusted_stat(struct stat_data data)
{
    int64_t tick = data.ctime.tv_nsec ? 20 * MILLISECOND : 2 * SECOND;
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    time_t seconds = now.tv_sec - data.ctime.tv_sec;
    if (labs(seconds) < 4 && seconds * SECOND + now.tv_nsec - data.ctime.tv_nsec < tick)
        data.ctime = (struct timespec){0};
    return data;
}
