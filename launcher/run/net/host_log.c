#include "run/net/host_log.h"

#include "lib/alloc.h"
#include "lib/quote.h"
#include "session/event_log.h"
#include "session/remembered.h"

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
        const char *preset = reason ? net_policy_preset_for(host_log->policy, target) : NULL;
        if (preset)
            json_set_text(fields, "preset", preset);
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

struct refusal refusal_of_event(const json_t *event)
{
    struct refusal refusal = {.target.port = (uint16_t)json_get_count(event, "port"),
                              .reason = json_string_at(event, "reason") ?: REFUSED_UNLISTED,
                              .preset = json_string_at(event, "preset")};

    snprintf(refusal.target.host, sizeof refusal.target.host, "%s",
             json_string_at(event, "host") ?: "");
    return refusal;
}

char *refusal_explain(const struct refusal *refusal, const struct session *session)
{
    struct endpoint_text name = endpoint_format(&refusal->target);
    bool is_private = strcmp(refusal->reason, REFUSED_PRIVATE) == 0;
    bool is_closed = strcmp(refusal->reason, REFUSED_CLOSED) == 0;
    AUTO_FREE char *value = allow_host_value(&refusal->target, is_private);
    AUTO_FREE char *flag = session ? session_flag(session) : NULL;
    struct buf text = {0};

    if (strcmp(refusal->reason, REFUSED_MALFORMED) == 0)
        return xstrdup("a malformed host name");
    if (strcmp(refusal->reason, REFUSED_SPECIAL) == 0)
        return xasprintf("%s, which has a link-local or reserved address", name.text);
    buf_printf(&text, "%s%s; ", name.text,
               is_private ? ", which has a local or private address" : "");
    if (flag)
        buf_printf(&text, "`gym allow %s %s` or ", flag, value);
    buf_printf(&text, "--allow-host %s%s allows it", value,
               is_closed ? " in place of --no-network" : "");
    if (refusal->preset && !is_private)
        buf_printf(&text, ", and so does the preset %s", refusal->preset);
    return buf_take(&text);
}

/* What `gym allow` has added since the refusal. */
static bool is_allowed_now(const struct net_policy *policy, const json_t *event)
{
    struct refusal refusal = refusal_of_event(event);
    const struct net_rule *rule = net_policy_find(policy, &refusal.target);

    if (strcmp(refusal.reason, REFUSED_PRIVATE) == 0 ||
        strcmp(refusal.reason, REFUSED_SPECIAL) == 0)
        return rule && rule->configured;
    return rule || net_policy_forwards(policy, &refusal.target) ||
           (refusal.preset && strvec_lists(&policy->entries, refusal.preset));
}

/* Appends the events from `first` on whose host is still not allowed, the first of each host. */
static void select_open(const struct session *session, const json_t *events, size_t first,
                        json_t *open)
{
    AUTO_REMEMBERED struct remembered_vec options = {0};
    AUTO_NET_POLICY struct net_policy policy = {0};
    AUTO_OWNED struct strvec seen = {0};

    if (first < json_array_size(events))
        remembered_read(session, &options);
    VEC_EACH (const struct remembered *, option, &options) {
        if (remembered_is(option, "--allow-host"))
            net_policy_allow(&policy, option->flag, option->value);
    }
    JSON_EACH (event, events) {
        struct refusal refusal = refusal_of_event(event);
        struct endpoint_text name = endpoint_format(&refusal.target);
        if (event_at < first || strvec_lists(&seen, name.text) || is_allowed_now(&policy, event))
            continue;
        vec_push(&seen, xstrdup(name.text));
        json_array_append(open, event);
    }
}

void host_log_open_refusals(const struct session *session, json_t *refusals)
{
    AUTO_JSON json_t *events = event_log_read(session, "host_refused");

    select_open(session, events, 0, refusals);
}

void host_log_print_refusals(FILE *out, const struct session *session, const json_t *earlier,
                             bool session_stays)
{
    AUTO_JSON json_t *events = event_log_read(session, "host_refused");
    AUTO_JSON json_t *open = allocated(json_array());
    size_t first = 0;

    while (first < json_array_size(events) &&
           json_equal(json_array_get(events, first), json_array_get(earlier, first)))
        first++;
    select_open(session, events, first, open);
    for (size_t i = 0; i < json_array_size(open) && i < MAX_SHOWN; i++) {
        struct refusal refusal = refusal_of_event(json_array_get(open, i));
        AUTO_FREE char *explanation = refusal_explain(&refusal, session_stays ? session : NULL);
        fprintf(out, "Refused a connection to %s.\n", explanation);
    }
    if (json_array_size(open) > MAX_SHOWN)
        fprintf(out, "Refused connections to more hosts: `gym allow` lists them.\n");
}
