/*
 * What git does to a file on its way into a commit, by the project's attributes and config. The
 * session's have no say, and no filter is run.
 */
#pragma once

#include "review/export/candidate_paths.h"

/* Sets each entry's conversion, to any but CONVERSION_GUESSED. Logs its failures. */
int eol_decide(const struct repo_export *export, const struct candidate_path_vec *entries);
