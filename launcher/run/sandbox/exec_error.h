/* execvp() gives one error for a missing program and for its missing interpreter. */
#pragma once

#include "config/settings.h"

/* Logs which it was. Call it with the command's own PATH, folder and root. */
void exec_error_explain(const char *command, enum mode mode);
