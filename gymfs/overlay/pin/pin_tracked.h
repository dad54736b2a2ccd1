/* The files that one repository tracks, and which of them git can give back byte for byte. */
#pragma once

#include "git/index.h"
#include "overlay/pin/pin_internal.h"

struct tracked_file {
    char *path;                /* in the project */
    char *name;                /* in the repository */
    struct index_entry staged; /* its `path` and `id` are void */
    struct object_id id;
    bool is_in_head;  /* in any version */
    bool is_as_head;  /* in the staged one */
    bool has_blob;    /* a partial clone may lack it */
    bool is_filtered; /* so that even a blob of the same size may have other bytes */
    uint64_t blob_size;
};

DEFINE_VEC(tracked_file_vec, struct tracked_file);

struct tracked_list {
    size_t repository;             /* its place in the pin */
    struct tracked_file_vec files; /* sorted by path */
    struct timespec index_written;
};

#define AUTO_TRACKED_LIST AUTO(tracked_list_clear)

/* Fills `list`, which has only its `repository`. */
int tracked_list_load(const struct pin *pin, struct tracked_list *list);
void tracked_list_clear(struct tracked_list *list);
/* Pins a file that HEAD has, and whose status is `st`. Its bytes are saved only if git lacks them.
 */
int tracked_file_pin(struct pin *pin, const struct tracked_list *list,
                     const struct tracked_file *file, struct lower *lower, const struct stat *st,
                     struct pin_version *version);
