/* One component of a gitignore pattern: bytes, "?", "*", [classes] and backslash escapes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct glob;

/*
 * Compiles `*text` up to its end or to the slash, escaped or not, that ends the component, and
 * leaves `*text` there. NULL if it is malformed, which to git means that it matches nothing.
 */
struct glob *glob_compile(const char **text);
/* At worst quadratic in `length`, whatever the glob. */
bool glob_matches(const struct glob *glob, const char *name, size_t length);
void glob_free(struct glob *glob);
