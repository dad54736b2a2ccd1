#include "run/lifecycle/exit_warnings.h"

#include "lib/alloc.h"
#include "lib/quote.h"
#include "session/event_log.h"

#include <inttypes.h>
#include <string.h>

static bool field_is(const json_t *event, const char *key, const char *value)
{
    const char *found = json_string_value(json_object_get(event, key));

    return found && strcmp(found, value) == 0;
}

/* This run's events of one kind, in which `key` has this value. */
static json_t *select_events(const json_t *log, const char *kind, const char *key,
                             const char *value)
{
    json_t *selected = allocated(json_array());

    for (size_t i = 0; i < json_array_size(log); i++) {
        json_t *event = json_array_get(log, i);
        if (event_is(event, "start"))
            json_array_clear(selected);
        else if (event_is(event, kind) && field_is(event, key, value))
            json_array_append(selected, event);
    }
    return selected;
}

static void print_hidden(FILE *out, const json_t *log, const char *reason, const char *what)
{
    AUTO_JSON json_t *events = select_events(log, "hidden", "reason", reason);
    AUTO_OWNED struct strvec paths = {0};

    events_paths(events, &paths);
    if (paths.count == 0)
        return;
    AUTO_FREE char *names = quote_names(&paths);
    AUTO_FREE char *example = quote_shell(paths.items[0]);
    fprintf(out, "%s %s. To let one in: --show %s\n", what, names, example);
}

/* Twice the limit, as its flag takes it. */
static char *doubled(enum limit limit, uint64_t max)
{
    const uint64_t mebibyte = 1 << 20;

    if (limit == LIMIT_FILES)
        return xasprintf("%" PRIu64, 2 * max);
    return xasprintf("%" PRIu64 "M", (2 * max + mebibyte - 1) / mebibyte);
}

static void print_limit(FILE *out, const struct session *session, const json_t *log,
                        enum limit limit)
{
    AUTO_JSON json_t *events = select_events(log, "quota", "limit", limit_key(limit));
    AUTO_OWNED struct strvec paths = {0};

    events_paths(events, &paths);
    if (paths.count == 0)
        return;
    uint64_t max = json_get_count(json_array_get(events, json_array_size(events) - 1), "max");
    AUTO_FREE char *names = quote_names(&paths);
    AUTO_FREE char *flag = session_flag(session);
    AUTO_FREE char *more = doubled(limit, max);
    fprintf(out, "The limit of %s refused a write to %s. To raise it:\n  gym limit %s %s %s\n",
            limit_describe(limit, max).text, names, flag, limit_flag(limit), more);
}

void exit_warnings_print(FILE *out, const struct session *session)
{
    AUTO_JSON json_t *log = event_log_read(session, NULL);

    print_hidden(out, log, "secret", "Hid as secrets:");
    print_hidden(out, log, "credentials", "Hid the credentials in");
    print_hidden(out, log, "ignored", "Hid as ignored:");
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
        print_limit(out, session, log, limit);
}
