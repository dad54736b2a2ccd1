/*
 * A repository can borrow objects from other object directories, as after `git clone --shared`.
 * git calls those its alternates.
 */
#pragma once

#include "lib/vec.h"

enum {
    MAX_OBJECT_STORES = 32 /* alternates can form a ring */
};

/* Fills the empty `stores` with the object directory `store`, and then with all its alternates. */
void alternates_list(const char *store, struct strvec *stores);
