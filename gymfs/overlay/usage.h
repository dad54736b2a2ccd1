/* What counts against a session's limits. */
#pragma once

#include <stdint.h>

struct usage {
    uint64_t bytes; /* the apparent size of what is in upper/, and of unlinked files still in use */
    uint64_t files; /* the names of those, and the directories that the session made */
};
