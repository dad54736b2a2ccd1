#include "sandbox/git_session.h"

#include "base/path.h"
#include "layer/events.h"

int git_session_start(const struct session *session, const char *common_dir,
                      struct git_session *outer)
{
    AUTO_FREE char *dir = path_join(session->dir, OUTER_GIT_SESSION);
    /* A bare repository can hold its work trees, and so their secrets. */
    struct settings settings = {.limits = session->limits,
                                .hide = session->patterns[PATTERNS_HIDE],
                                .hide_key = session->patterns[PATTERNS_HIDE_KEY],
                                .hide_content = session->patterns[PATTERNS_HIDE_CONTENT],
                                .show = session->patterns[PATTERNS_SHOW]};

    /* Packs are large, and no one file in .git/ is limited either. */
    settings.limits.max[LIMIT_FILE_SIZE] = 0;
    settings.limits.chosen = 0;
    int r = session_start(dir, common_dir, &settings, &outer->session);
    if (r == 0)
        outer->earlier_refusals = events_read(outer->session, "quota");
    return r;
}

void git_session_end(const struct session *session, struct git_session *outer)
{
    if (!outer->session)
        return;
    AUTO_JSON json_t *refusals = events_read(outer->session, "quota");

    for (size_t i = json_array_size(outer->earlier_refusals); i < json_array_size(refusals); i++) {
        json_t *refusal = json_array_get(refusals, i);
        AUTO_FREE char *inside = json_get_text(refusal, "path");
        AUTO_FREE char *path = path_join(outer->session->project, inside ?: "");
        json_set_text(refusal, "path", path);
        events_add(session, "quota", refusal);
    }
    json_decref(TAKE_PTR(outer->earlier_refusals));
    session_release(&outer->session);
}
