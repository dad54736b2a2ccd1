/* gateway_print_refusals() */
#include "run/net/gateway.h"

#include "run/net/host_log.h"
#include "session/event_log.h"

enum {
    MAX_SHOWN = 8
};

static void print_refusal(FILE *out, const json_t *event)
{
    AUTO_FREE char *host = json_get_text(event, "host");
    AUTO_FREE char *reason = json_get_text(event, "reason");
    struct endpoint target = {.port = (uint16_t)json_get_count(event, "port")};

    snprintf(target.host, sizeof target.host, "%s", host ? host : "");
    AUTO_FREE char *explanation = refusal_explain(&target, reason ? reason : REFUSED_UNLISTED);
    fprintf(out, "Refused a connection to %s.\n", explanation);
}

void gateway_print_refusals(FILE *out, const struct session *session, const json_t *earlier)
{
    AUTO_JSON json_t *events = event_log_read(session, "host_refused");
    size_t count = json_array_size(events);
    size_t first = 0;

    while (first < count &&
           json_equal(json_array_get(events, first), json_array_get(earlier, first)))
        first++;
    for (size_t i = first; i < count && i - first < MAX_SHOWN; i++)
        print_refusal(out, json_array_get(events, i));
    if (count - first > MAX_SHOWN)
        fprintf(out, "Refused connections to more hosts: `gym log` lists them.\n");
}
