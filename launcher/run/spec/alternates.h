/* A repository can borrow objects from others, as after `git clone --shared`. */
#pragma once

#include "run/spec/spec.h"

enum {
    MAX_OBJECT_STORES = 32 /* they can form a ring */
};

/* Fills the empty `stores` with `store`, a folder of objects, and all that it borrows from. */
void alternates_list(const char *store, struct strvec *stores);
/* Names the bind for each such store that the finished spec does not show. */
void alternates_warn(const struct sandbox_spec *spec);
