/* Output of a diff: exact bytes into a pipe, and harmless, coloured ones to a terminal. */
#pragma once

#include "base/cleanup.h"

enum ink {
    INK_PLAIN,
    INK_HEADER,
    INK_HUNK,
    INK_ADDED,
    INK_REMOVED,
};

void ink_write(enum ink ink, const char *bytes, size_t length);
void ink_print(enum ink ink, const char *format, ...) PRINTF(2, 3);
