/*
 * An SQLite database is its file together with the side files that are named after it. A side file
 * from another moment than the database corrupts it, so they change hands as one.
 */
#pragma once

#include "overlay/node.h"

enum side_file {
    SIDE_FILE_WAL,
    SIDE_FILE_JOURNAL,
    SIDE_FILE_SHM, /* only an index to the first, which SQLite makes anew */
    SIDE_FILES,
};

/* Of a name or a path. The caller frees it. */
char *side_file_name(const char *database, enum side_file which);
/* The database that a side file of this name would belong to, for the caller to free; or NULL. */
char *side_file_owner(const char *name, enum side_file *which);
/* Whether the file begins as a database does. `fd` may be an error. */
bool is_database(int fd);
/* Whether the session has its own version of the database that `name` is a side file of. */
bool side_file_is_superseded(struct overlay *overlay, const struct node *dir, const char *name);
