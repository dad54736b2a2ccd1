/* The temporary names that a merge uses in the project. No view shows them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Comes before a file's own name while gym-transfer writes it. Such a name does show in the view.
 */
#define FETCHED_PREFIX ".gym-fetch."

/* The caller frees the name. */
char *temp_name_make(uint32_t salt, size_t number);
/* Whether temp_name_make() could have made the name, with or without a "~" after it. */
bool is_temp_name(const char *name);
