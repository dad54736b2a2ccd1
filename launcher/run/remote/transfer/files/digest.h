/* The digests in a `struct path_version`. Nothing here logs. */
#pragma once

#include "run/remote/transfer/transfer.h"

#include <openssl/evp.h>

#define AUTO_DIGEST AUTO(digest_free)

EVP_MD_CTX *digest_new(void);
void digest_free(EVP_MD_CTX **digest);
void digest_bytes(const void *bytes, size_t length, unsigned char out[DIGEST_SIZE]);

/* A path that leads nowhere has all zeros. One that is another mount's gives -EXDEV. */
int view_stat(const struct transfer *transfer, const char *path, struct stat_data *data);
/* Reads what is at `path`, which has the stat data `seen`. */
int view_read_version(const struct transfer *transfer, const char *path,
                      const struct stat_data *seen, struct path_version *version);
/*
 * `data` as it may be kept, to stand for contents that are read after this call. If the file could
 * still change without getting other times, the result matches no file.
 */
struct stat_data view_trusted_stat(struct stat_data data);
