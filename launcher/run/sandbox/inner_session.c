#include "run/sandbox/inner_session.h"

#include "lib/path.h"
#include "session/event_log.h"

void inner_session_begin(struct inner_session *inner, struct session *started, const char *place)
{
    *inner = (struct inner_session){started, place, event_log_read(started, "quota")};
}

void inner_session_end(const struct session *session, struct inner_session *inner)
{
    if (!inner->session)
        return;
    AUTO_JSON json_t *refusals = event_log_read(inner->session, "quota");

    for (size_t i = json_array_size(inner->earlier_refusals); i < json_array_size(refusals); i++) {
        json_t *refusal = json_array_get(refusals, i);
        AUTO_FREE char *inside = json_get_text(refusal, "path");
        AUTO_FREE char *path = path_join(inner->place, inside ?: "");
        json_set_text(refusal, "path", path);
        event_log_add(session, "quota", refusal);
    }
    json_decref(TAKE_PTR(inner->earlier_refusals));
    session_release(&inner->session);
}
