/* The packs of one of the host's repositories. A pack's name has no suffix: "pack-1f0c...". */
#pragma once

#include "lib/buf.h"
#include "lib/vec.h"

/* Files without a name. */
struct pack_files {
    int pack;
    int index;
};

/* Appends the packs that have a file with this suffix. */
void packs_list(const char *git_dir, const char *suffix, struct strvec *packs);
/* Appends copies of those `ids` that the pack holds. */
int pack_find_objects(const char *git_dir, const char *pack, const struct strvec *ids,
                      struct strvec *found);
/* Appends the pack's ids, one a line, but for the sorted `left_out`. */
int pack_list_objects(const char *git_dir, const char *pack, const struct strvec *left_out,
                      struct buf *lines);
/* Makes the pack anew in TMPDIR, without the sorted `left_out`. */
int pack_copy_without(const char *git_dir, const char *pack, const struct strvec *left_out,
                      struct pack_files *copy);
