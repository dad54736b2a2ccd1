/* Texts that nobody can guess. */
#pragma once

#include <stddef.h>

/* Two hex digits for each of up to 256 random bytes, for the caller to free. */
char *random_hex(size_t bytes);
