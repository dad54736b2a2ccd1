/*
 * The objects of one of the host's repositories: their ids, and the loose files, packs and
 * alternates that store them. An id that is passed as a string is in hexadecimal.
 */
#pragma once

#include "lib/buf.h"
#include "lib/vec.h"

#include <stdint.h>

enum {
    SHA1_DIGITS = 40,
    SHA256_DIGITS = 64,
    MAX_OBJECT_STORES = 32, /* alternates can form a ring */
};

struct object_id {
    uint8_t size; /* 0: there is no object */
    unsigned char bytes[SHA256_DIGITS / 2];
};

struct object_name {
    char text[SHA256_DIGITS + 1];
};

/* Whether `word`, which may be NULL, is an object id in hex. */
bool is_object_id(const char *word);
/* Parses the hex digits that `text` starts with. The id has size 0 unless they name an object. */
struct object_id object_id_parse(const char *text);
struct object_name object_id_name(const struct object_id *id);
bool object_id_same(const struct object_id *a, const struct object_id *b);

/*
 * Fills the empty `stores` with the object directory `store`, and then with its alternates: the
 * directories whose objects it shares, as after `git clone --shared`.
 */
void alternates_list(const char *store, struct strvec *stores);

enum loose_type {
    LOOSE_BLOB,
    LOOSE_COMMIT,
    LOOSE_OTHER,
};

/* Whether objects/DIR/NAME is named like a loose object. */
bool loose_is_object_name(const char *dir, const char *name);
void loose_list(const char *git_dir, struct strvec *ids);
/* Returns a loose object's type, and fills `body` with its first `max_size` bytes. */
int loose_read(const char *git_dir, const char *id, size_t max_size, struct buf *body);

/* The descriptors of a pack and its index, both unlinked. */
struct pack_files {
    int pack;
    int index;
};

/* Appends the packs that have a file with this suffix. A pack's name has none: "pack-1f0c...". */
void packs_list(const char *git_dir, const char *suffix, struct strvec *packs);
/* Appends copies of those `ids` that the pack holds. */
int pack_find_objects(const char *git_dir, const char *pack, const struct strvec *ids,
                      struct strvec *found);
/* Appends the pack's ids, one a line, except for those in the sorted `left_out`. */
int pack_list_objects(const char *git_dir, const char *pack, const struct strvec *left_out,
                      struct buf *lines);
/* Writes a copy of the pack in TMPDIR, without the objects in the sorted `left_out`. */
int pack_copy_without(const char *git_dir, const char *pack, const struct strvec *left_out,
                      struct pack_files *copy);
