/* opencode's conversations. Each is kept in the session whose files it speaks of. */
#pragma once

#include "session/session.h"

/* The folder of the session that is opencode's data folder, and all that the sandbox sees of it. */
#define OPENCODE_STATE_DIR "opencode"

/* Whether the session holds the conversation `id`, or any if that is NULL. In doubt, it does. */
bool conversation_is_in(const struct session *session, const char *id);
/* The directory of the project's last used session that holds it. Logs if there is none. */
int conversation_find(const char *project, const char *id, char **session_dir);
