/* Lists of gitignore patterns. All zeros is an empty list. */
#pragma once

#include "lib/vec.h"

#include <stdbool.h>

enum {
    PATTERN_MAX_NAMES = 128
};

DEFINE_VEC(pattern_vec, struct pattern);

struct patterns {
    struct pattern_vec rules;
};

#define AUTO_PATTERNS AUTO(patterns_clear)

enum pattern_result {
    PATTERN_UNMATCHED, /* no rule speaks of the path */
    PATTERN_MATCHED,   /* the last rule that does is a plain one */
    PATTERN_NEGATED,   /* the last rule that does starts with "!" */
};

/*
 * Adds one line of a .gitignore file. Blank lines and comments add nothing, and nor does a pattern
 * that is malformed or has too many names between its slashes.
 */
void patterns_add(struct patterns *patterns, const char *line);
void patterns_add_all(struct patterns *patterns, const struct strvec *lines);
/* What the rules say of exactly this path, which is relative to where they apply. */
enum pattern_result patterns_match_exact(const struct patterns *patterns, const char *path,
                                         bool is_dir);
/* Whether git would ignore the path: it is matched, or a directory above it is. */
bool patterns_match(const struct patterns *patterns, const char *path, bool is_dir);
void patterns_clear(struct patterns *patterns);
