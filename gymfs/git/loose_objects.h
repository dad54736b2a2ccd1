/* The loose objects of one of the host's repositories. Ids are in hexadecimal. */
#pragma once

#include "lib/buf.h"
#include "lib/vec.h"

enum loose_type {
    LOOSE_BLOB,
    LOOSE_COMMIT,
    LOOSE_OTHER,
};

/* Whether objects/DIR/NAME is the place of an object. */
bool loose_is_place(const char *dir, const char *name);
void loose_list(const char *git_dir, struct strvec *ids);
/* Returns the object's type, and fills `body` with its first `most` bytes. */
int loose_read(const char *git_dir, const char *id, size_t most, struct buf *body);
