/* What people who come from the opencode-bwrap wrapper have set up. */
#pragma once

#include "config/settings.h"
#include "lib/buf.h"

/* Takes the text of an opencode-bwrap.conf. Logs a bad line. */
int settings_take_bwrap_file(struct settings *settings, const char *file, const struct buf *text);
/* Takes OPENCODE_BWRAP_PASSTHROUGH. Logs a bad name. */
int settings_take_bwrap_variables(struct settings *settings);
