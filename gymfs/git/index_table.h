/*
 * Which of a project's files git holds byte for byte, going by the index as it was when it was
 * read. Submodules count too.
 */
#pragma once

#include "git/index.h"

#include <sys/stat.h>

struct index_table;

/* `project` is resolved. Without a repository, or if git cannot tell, nothing is tracked. */
struct index_table *index_table_load(const char *project);
void index_table_free(struct index_table *table);

bool index_table_has(const struct index_table *table, const char *path);
/* The blob of a file that is as it was staged, or NULL. */
const struct object_id *index_table_find_blob(const struct index_table *table, const char *path,
                                              const struct stat *file);
