/* Credentials in a git config file. */
#pragma once

#include "base/buf.h"

#include <stdbool.h>

/*
 * Takes the logins out of URLs, and blanks extra HTTP headers, passwords and tokens. Spaces make up
 * for what goes, so the file keeps its size. Returns whether there were any.
 */
bool censor_git_config(struct buf *config);
