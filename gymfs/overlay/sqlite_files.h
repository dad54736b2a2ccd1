/*
 * An SQLite database is its file together with the side files that are named after it. A side file
 * from another moment than the database corrupts it, so they are copied up and merged together.
 */
#pragma once

#include <stdbool.h>

enum side_file {
    SIDE_FILE_WAL,
    SIDE_FILE_JOURNAL,
    SIDE_FILE_SHM, /* only an index of the WAL, which SQLite can rebuild */
    SIDE_FILES,
};

/* The name or path of a database's side file, for the caller to free. */
char *side_file_name(const char *database, enum side_file which);
/* The database that a side file of this name would belong to, for the caller to free; or NULL. */
char *side_file_owner(const char *name, enum side_file *which);
/* Whether the file begins as a database does. `fd` may be an error. */
bool is_database(int fd);
