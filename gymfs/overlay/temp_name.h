/* The temporary names that a merge uses in the project. No view shows them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* For the caller to free. */
char *temp_name_make(uint32_t salt, size_t number);
/* Also with a "~" behind it. */
bool is_temp_name(const char *name);
