#include "cli/refusals.h"

#include "base/alloc.h"
#include "base/quote.h"
#include "base/size.h"
#include "layer/events.h"

#include <inttypes.h>
#include <string.h>

static char *describe_limit(enum limit limit, uint64_t max)
{
    if (limit == LIMIT_FILES)
        return xasprintf("%" PRIu64 " files", max);
    return xasprintf("%s %s", size_format(max).text, limit == LIMIT_DISK ? "in all" : "a file");
}

static void print_limit(FILE *out, enum limit limit, const json_t *events, size_t first)
{
    const json_t *example = NULL;
    size_t count = 0;

    for (size_t i = first; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        const char *key = json_string_value(json_object_get(event, "limit"));
        if (key && strcmp(key, limit_key(limit)) == 0 && count++ == 0)
            example = event;
    }
    if (!example)
        return;
    AUTO_FREE char *path = json_get_text(example, "path");
    AUTO_FREE char *name = quote_name(path ? path : "");
    AUTO_FREE char *max = describe_limit(limit, json_get_count(example, "max"));
    AUTO_FREE char *more = count > 1 ? xasprintf(", and %zu more", count - 1) : xstrdup("");
    fprintf(out, "The limit of %s refused a write to %s%s. %s raises it.\n", max, name, more,
            limit_flag(limit));
}

void refusals_print(FILE *out, const struct session *session, const json_t *earlier)
{
    AUTO_JSON json_t *events = events_read(session, "quota");
    /* A log that has dropped its start is mostly this run's. */
    bool has_start = json_equal(json_array_get(events, 0), json_array_get(earlier, 0));

    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
        print_limit(out, limit, events, has_start ? json_array_size(earlier) : 0);
}
