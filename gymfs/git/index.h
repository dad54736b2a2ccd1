/* A git index, read as untrusted bytes. gitformat-index(5) has the layout. */
#pragma once

#include "git/object_id.h"

#include <sys/types.h>
#include <time.h>

enum {
    MODE_SUBMODULE = 0160000,
    INDEX_MAX_PATH = 32 << 10,
};

struct index_entry {
    const char *path;
    mode_t mode; /* git's */
    const unsigned char *id;
    size_t id_size;
    uint32_t size; /* the file's when it was staged, less its upper bits */
    struct timespec modified;
    struct timespec changed; /* both are 0 if it was not staged from a file */
    bool is_sparse;          /* it is left out of the work tree */
};

struct object_id index_entry_id(const struct index_entry *entry);
/* Whether the entry was staged from a file with this size and these times. */
bool index_entry_is_of(const struct index_entry *entry, uint64_t size, struct timespec modified,
                       struct timespec changed);

typedef void index_visitor(const struct index_entry *entry, void *context);

/*
 * Visits the entries in one pass, with memory that does not grow. `id_digits` is one of the above.
 * -EUCLEAN at the first that is malformed; -EREMOTE if the index is split, and so has more.
 */
int index_each(int fd, size_t id_digits, index_visitor *visit, void *context);
/*
 * The same for the index of one of the host's work trees. An entry may come twice, and may lack
 * its size and times. git is only asked to list a split index: on any other, that would take
 * several times as long.
 */
int index_each_tracked(const char *top, index_visitor *visit, void *context);

/* The mode that git would give it: 0100644, 0100755 or 0120000; 0 if git knows no such thing. */
mode_t git_mode(mode_t mode);
