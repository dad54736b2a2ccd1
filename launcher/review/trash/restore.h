/* Bringing an entry of the trash back. It never overwrites anything, nor touches the project. */
#pragma once

#include "review/trash/trash_entry.h"

/*
 * Opens the newest entry of the session that `choice` names; if it names none, of the project
 * around `dir`. Logs its failures.
 */
int trash_choose(const struct session_choice *choice, const char *dir, struct trash_entry *entry);
/*
 * A whole session returns to its place, or gets a name like NAME-2 if that is taken. Files become
 * changes of the session that they came from; or of a new one, if that is gone or has since changed
 * one of their paths. Sets `session_dir` to where they are. Logs its failures.
 */
int restore(struct trash_entry *entry, char **session_dir);
