/* `gym review`: a session's changes on a full screen, to read, choose, comment on and merge. */
#pragma once

#include "session/session.h"

/* Appends the directories of the sessions of the project around `dir`, the newest first. */
typedef int session_lister(const char *dir, struct strvec *dirs);

/* Fails, and logs why, unless standard input and output are a terminal that can show a screen. */
int screen_check_terminal(void);
/* Runs until the user quits. Logs its failures. */
int screen_run(const char *session_dir, session_lister *list_sessions);
