/* The contents of a change's three versions: a file's bytes, or a symlink's target. */
#pragma once

#include "lib/tmpdir.h"
#include "review/changes/change.h"

enum {
    MAX_TEXT_SIZE = 16 << 20 /* a bigger file is never held in memory, and so counts as binary */
};

enum version {
    VERSION_BASE,
    VERSION_HOST,
    VERSION_VIEW,
};

/* A mode of 0 if there is no such entry. */
struct stat_data content_stat_data(const struct change *change, enum version version);
/* Whether the session never wrote the bytes, and left them where they were. */
bool content_is_untouched(const struct change *change);
/* Whether two versions have one type and the same contents. One that cannot be read differs. */
bool content_same(struct changeset *changeset, const struct change *change, enum version a,
                  enum version b);
/* Whether the session has written other bytes to `new` than the base of `old` had. */
bool content_differs(struct changeset *changeset, const struct change *old,
                     const struct change *new);
/* Fills the empty file `to`, and keeps holes. -ENODATA for a base that nobody has any more. */
int content_copy(struct changeset *changeset, const struct change *change, enum version version,
                 int to);
/* Appends the contents to `out`; -EFBIG if they are more than `limit` bytes. */
int content_read(struct changeset *changeset, const struct change *change, enum version version,
                 size_t limit, struct buf *out);
/* Stores one version of a change as the regular file `name`. Fails as content_copy() does. */
int content_store(const struct tmpdir *scratch, const char *name, struct changeset *changeset,
                  const struct change *change, enum version version);
