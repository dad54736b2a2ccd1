/* Credentials in a git config file, or in a reflog, which quotes `git pull URL`. */
#pragma once

#include "base/buf.h"

#include <stdbool.h>

/*
 * Takes the logins out of URLs, and blanks extra HTTP headers, passwords and tokens. Spaces make up
 * for what goes, so the file keeps its size. Returns whether there were any.
 */
bool censor_git_file(struct buf *text);
