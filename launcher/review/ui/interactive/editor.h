/* The user's text editor, found as git finds it. */
#pragma once

#include "lib/buf.h"

/* Lets the user edit `text`. git's config is that of `project`. Logs its failures. */
int editor_run(const char *project, const char *file_name, struct buf *text);
