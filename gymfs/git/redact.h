/* Removes credentials from a git config file, or from a reflog, which quotes `git pull URL`. */
#pragma once

#include "lib/buf.h"

#include <stdbool.h>

/*
 * Takes the logins and queries out of URLs, and blanks each entry that is named like a credential
 * or sets one. Spaces make up for what goes, so the file keeps its size. Returns whether anything
 * was removed.
 */
bool redact_git_file(struct buf *text);
/* Erases the logs of a table of refs if they hold a credential, and returns whether it has. */
bool redact_reftable(struct buf *bytes);
/* Whether `text`, after any comments, starts with the heading of a section. */
bool looks_like_git_config(const struct buf *text);
