/* Text in columns, as in `gym list`. */
#pragma once

#include "lib/vec.h"

/*
 * Appends a line for each row of `cells`, which holds one row after another. A column in which all
 * cells are empty takes no room, and no line ends in a space.
 */
void columns_format(const struct strvec *cells, size_t columns, struct strvec *lines);
/* Prints those lines to standard output. */
void columns_print(const struct strvec *cells, size_t columns);
