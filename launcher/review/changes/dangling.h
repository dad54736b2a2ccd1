/* The commits that HEAD has moved away from without carrying their work on, for `gym branch`. */
#pragma once

#include "review/changes/pending_refs.h"

/* Appends a struct pending_ref for each, whether the project has it or not. */
void dangling_find(const struct git_store *store, struct pending_ref_vec *dangling);
