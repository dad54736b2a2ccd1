#include "run/net/host_log.h"

#include "lib/alloc.h"
#include "lib/quote.h"
#include "session/event_log.h"

#include <string.h>

enum {
    /* Few enough that a flood of names cannot push the commands out of the log. */
    MAX_ENTRIES = 256,
    MAX_SHOWN = 8,
};

void host_log_add(struct host_log *host_log, const struct endpoint *target, const char *reason)
{
    struct strvec *entries = reason ? &host_log->refused : &host_log->reached;
    struct endpoint_text name = endpoint_format(target);

    pthread_mutex_lock(&host_log->lock);
    if (entries->count < MAX_ENTRIES && !strvec_lists(entries, name.text)) {
        vec_push(entries, xstrdup(name.text));
        AUTO_JSON json_t *fields = allocated(json_object());
        json_set_text(fields, "host", target->host);
        json_set_count(fields, "port", target->port);
        if (reason)
            json_set_text(fields, "reason", reason);
        event_log_add(host_log->session, reason ? "host_refused" : "host", fields);
    }
    pthread_mutex_unlock(&host_log->lock);
}

/* The value of --allow-host for the target. It has no port, unless a rule needs one. */
static char *allow_host_value(const struct endpoint *target, bool is_private)
{
    struct endpoint shown = *target;

    if (port_is_web(target->port) && !is_private && !host_is_loopback(target->host))
        shown.port = 0;
    return quote_shell(endpoint_format(&shown).text);
}

char *refusal_explain(const struct endpoint *target, const char *reason)
{
    struct endpoint_text name = endpoint_format(target);
    bool is_private = strcmp(reason, REFUSED_PRIVATE) == 0;
    AUTO_FREE char *value = allow_host_value(target, is_private);

    if (strcmp(reason, REFUSED_MALFORMED) == 0)
        return xstrdup("a malformed host name");
    if (strcmp(reason, REFUSED_SPECIAL) == 0)
        return xasprintf("%s, which has a link-local or reserved address", name.text);
    if (strcmp(reason, REFUSED_CLOSED) == 0)
        return xasprintf("%s; --allow-host %s in place of --no-network allows it", name.text,
                         value);
    return xasprintf("%s%s; --allow-host %s allows it", name.text,
                     is_private ? ", which has a local or private address" : "", value);
}

static void print_refusal(FILE *out, const json_t *event)
{
    struct endpoint target = {.port = (uint16_t)json_get_count(event, "port")};

    snprintf(target.host, sizeof target.host, "%s", json_string_at(event, "host") ?: "");
    AUTO_FREE char *explanation =
        refusal_explain(&target, json_string_at(event, "reason") ?: REFUSED_UNLISTED);
    fprintf(out, "Refused a connection to %s.\n", explanation);
}

void host_log_print_refusals(FILE *out, const struct session *session, const json_t *earlier)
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
