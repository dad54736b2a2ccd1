#include "config/limits.h"

#include "lib/units.h"

#include <inttypes.h>
#include <stdio.h>

struct limit_text limit_describe(enum limit limit, uint64_t max)
{
    struct limit_text out = {"no limit"};

    if (max > 0 && limit == LIMIT_FILES)
        snprintf(out.text, sizeof out.text, "%" PRIu64 " files", max);
    else if (max > 0)
        snprintf(out.text, sizeof out.text, "%s %s", size_format(max).text,
                 limit == LIMIT_DISK ? "in all" : "a file");
    return out;
}
