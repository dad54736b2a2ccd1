/* Reads git's index, as untrusted bytes. gitformat-index(5) has the layout. */
#pragma once

#include "git/objects.h"

#include <sys/stat.h>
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
 * Visits the entries in one pass, with memory that does not grow. `id_digits` is SHA1_DIGITS or
 * SHA256_DIGITS. Returns -EUCLEAN at the first malformed entry, and -EOPNOTSUPP for a split index,
 * which has more entries in another file.
 */
int index_each(int fd, size_t id_digits, index_visitor *visit, void *context);
/*
 * Visits the index of one of the host's work trees. An entry may come twice, and may lack its size
 * and times. git is asked only if index_each() fails, because that takes several times as long.
 */
int index_each_tracked(const char *top, index_visitor *visit, void *context);

/* The mode that git would give a file: 0100644, 0100755 or 0120000; 0 for any other type. */
mode_t git_mode(mode_t mode);

/*
 * An index table says which of a project's files git holds byte for byte, going by the indexes of
 * its repository and submodules as they were when the table was loaded.
 */
struct index_table;

/* `project` is resolved. Without a repository, or if git cannot tell, the table is empty. */
struct index_table *index_table_load(const char *project);
void index_table_free(struct index_table *table);

bool index_table_has(const struct index_table *table, const char *path);
/* The blob of a file that is as it was staged, or NULL. */
const struct object_id *index_table_find_blob(const struct index_table *table, const char *path,
                                              const struct stat *file);
