/*
 * Reads the refs and logs of a repository that keeps them as reftable, as git's technical document
 * of that name describes. A session's tables are untrusted, so git is not asked about them.
 */
#pragma once

#include "git/tree_reader.h"
#include "lib/buf.h"
#include "lib/vec.h"

#include <stdint.h>

#define REFTABLE_DIR "reftable"
#define REFTABLE_LIST REFTABLE_DIR "/tables.list"

/* A ref, or one entry of a ref's log. Its strings hold no newline. */
struct reftable_record {
    char *name;
    uint64_t update_index; /* counts the repository's transactions */
    char *id;              /* NULL for a symbolic ref */
    char *target;          /* of a symbolic ref */
    char *old_id;          /* in a log */
    char *message;         /* in a log */
    size_t position;       /* among all records, the oldest table's first */
};

DEFINE_VEC(reftable_record_vec, struct reftable_record);

struct reftable {
    struct reftable_record_vec refs; /* sorted by name */
    struct reftable_record_vec logs; /* sorted by name, and then the oldest first */
};

#define AUTO_REFTABLE AUTO(reftable_clear)

enum reftable_parts {
    REFTABLE_REFS,
    REFTABLE_REFS_AND_LOGS,
};

/* Whether the git directory `dir` of `tree` keeps its refs this way. */
bool reftable_is_used(tree_reader *reader, void *tree, const char *dir);
/*
 * Fills the empty `table` from all the tables of the git directory `dir`. -EUCLEAN if one is
 * malformed, and -EFBIG if they unpack to more than 256 MiB.
 */
int reftable_read(tree_reader *reader, void *tree, const char *dir, enum reftable_parts parts,
                  struct reftable *table);
void reftable_clear(struct reftable *table);
/* Appends the log of the ref `name`, or with NULL of all refs, as the lines of a file in logs/. */
void reftable_format_log(const struct reftable *table, const char *name, struct buf *text);
/* The last transaction in the table that has this file name; 0 if it is no table's name. */
uint64_t reftable_last_update(const char *file_name);

/* Like reftable_read(), for the bytes of one table. */
int reftable_parse(const struct buf *bytes, struct reftable *table);
/* Erases the logs in the bytes of one table. It keeps its size and its refs. */
void reftable_erase_logs(struct buf *bytes);
