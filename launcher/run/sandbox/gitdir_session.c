#include "run/sandbox/gitdir_session.h"

#include "lib/path.h"

int gitdir_session_start(const struct session *session, const char *common_dir,
                         struct inner_session *outer)
{
    AUTO_FREE char *dir = path_join(session->dir, EXTERNAL_GITDIR_SESSION);
    /* A bare repository can hold its work trees, and so their secrets. */
    struct settings settings = {.limits = session->limits,
                                .hide = session->patterns[PATTERNS_HIDE],
                                .hide_key = session->patterns[PATTERNS_HIDE_KEY],
                                .hide_content = session->patterns[PATTERNS_HIDE_CONTENT],
                                .show = session->patterns[PATTERNS_SHOW]};

    /* Packs are large, and no one file in .git/ is limited either. */
    settings.limits.max[LIMIT_FILE_SIZE] = 0;
    settings.limits.chosen = 0;
    struct session *started = NULL;
    int r = session_start(dir, common_dir, &settings, &started);
    if (r == 0)
        inner_session_begin(outer, started, common_dir);
    return r;
}
