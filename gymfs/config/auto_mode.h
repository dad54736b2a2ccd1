/* The mode auto, which stands for another that the user's variables choose. */
#pragma once

#include "config/settings.h"

/* Puts the mode that it stands for in place of auto, and says which. Logs its failures. */
int settings_resolve_auto(struct settings *settings, bool quiet);
/* Whether the mode can send the project to a cloud. */
bool mode_may_upload(enum mode mode);
/* Whether `text` has the key of a cloud in it, as the user's variables give those. */
bool has_cloud_key(const char *text);
