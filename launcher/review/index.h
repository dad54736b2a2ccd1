/* A git index, read as untrusted bytes. gitformat-index(5) has the layout. */
#pragma once

#include "base/buf.h"

#include <stdint.h>
#include <time.h>

enum {
    SHA1_DIGITS = 40,
    SHA256_DIGITS = 64,
};

struct index_entry {
    const char *path;
    char id[SHA256_DIGITS + 1];
    uint32_t size; /* the file's when it was staged, less its upper bits */
    struct timespec modified;
};

typedef void index_visitor(const struct index_entry *entry, void *context);

/* Visits the entries, up to the first that is malformed. `id_digits` is one of the above. */
void index_each(const struct buf *index, size_t id_digits, index_visitor *visit, void *context);
