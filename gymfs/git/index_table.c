#include "git/index_table.h"

#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/buf.h"
#include "lib/hash.h"
#include "lib/path.h"

#include <string.h>

struct row {
    uint64_t path_hash;
    uint64_t stamp;
    struct object_id id;
};

struct index_table {
    struct buf sorted; /* struct row, by the hash of the path */
};

struct loader {
    struct index_table *table;
    const char *project;
    const char *top;    /* the work tree that is being read */
    struct strvec tops; /* all that were found */
};

/* Of what the index stores about a file, in as many bits. */
static uint64_t stamp_of(uint64_t size, struct timespec modified, struct timespec changed)
{
    const uint32_t parts[] = {(uint32_t)size, (uint32_t)modified.tv_sec, (uint32_t)modified.tv_nsec,
                              (uint32_t)changed.tv_sec, (uint32_t)changed.tv_nsec};

    return hash_bytes(parts, sizeof parts);
}

static void add_entry(const struct index_entry *entry, void *context)
{
    struct loader *loader = context;
    AUTO_FREE char *full = path_join(loader->top, entry->path);
    const char *path = path_beneath(full, loader->project);

    if (!path || !path_is_safe(path))
        return;
    if (entry->mode == MODE_SUBMODULE) {
        AUTO_FREE char *top = work_tree_around(full);
        if (top && strcmp(top, full) == 0)
            vec_push(&loader->tops, TAKE_PTR(top));
        return;
    }
    struct row row = {hash_string(path), stamp_of(entry->size, entry->modified, entry->changed),
                      index_entry_id(entry)};
    buf_add(&loader->table->sorted, &row, sizeof row);
}

static int compare_rows(const void *a, const void *b)
{
    uint64_t left = ((const struct row *)a)->path_hash;
    uint64_t right = ((const struct row *)b)->path_hash;

    return (left > right) - (left < right);
}

struct index_table *index_table_load(const char *project)
{
    struct loader loader = {xzalloc(sizeof *loader.table), .project = project};
    struct buf *sorted = &loader.table->sorted;
    char *outermost = work_tree_around(project);

    buf_reserve(sorted, 0);
    if (outermost)
        vec_push(&loader.tops, outermost);
    VEC_EACH (const char *, top, &loader.tops) {
        loader.top = top;
        index_each_tracked(top, add_entry, &loader);
    }
    vec_free_items(&loader.tops);
    qsort(sorted->data, sorted->length / sizeof(struct row), sizeof(struct row), compare_rows);
    return loader.table;
}

void index_table_free(struct index_table *table)
{
    if (table)
        buf_clear(&table->sorted);
    free(table);
}

static const struct row *find(const struct index_table *table, const char *path)
{
    const struct row key = {.path_hash = hash_string(path)};

    return bsearch(&key, table->sorted.data, table->sorted.length / sizeof key, sizeof key,
                   compare_rows);
}

bool index_table_has(const struct index_table *table, const char *path)
{
    return find(table, path);
}

const struct object_id *index_table_find_blob(const struct index_table *table, const char *path,
                                              const struct stat *file)
{
    const struct row *row = find(table, path);
    uint64_t stamp = stamp_of((uint64_t)file->st_size, file->st_mtim, file->st_ctim);

    return row && row->stamp == stamp ? &row->id : NULL;
}
