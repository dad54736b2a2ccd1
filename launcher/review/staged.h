/*
 * Contents that the session has staged, and that no file has any more: in the project's repository,
 * a submodule or a nested one, and in any of their work trees. commits.h asks whether the project
 * has them.
 */
#pragma once

#include "review/strays.h"

/* Appends a struct waiting_ref for each. */
void staged_find(const struct git_store *store, struct vec *strays);
