/*
 * Keeps a repository in the view consistent while the user goes on using git in the project.
 *
 * With the session's index and a HEAD that follows the project, the agent's next commit would
 * revert the user's. So the session's first write in a git directory *pins* it: HEAD, the index,
 * the refs and their logs are copied up together, and stop following the project. The user's later
 * commits then appear as uncommitted edits.
 *
 * Objects still show through. But `git gc` in the project keeps only those that the project's refs
 * and index lead to, so the session copies any other that it builds on (git_objects.c). Nobody
 * asked for these copies, so they are made only while they leave half of the quota free.
 */
#pragma once

#include "daemon/daemon.h"

/* Call before `name` is created in `dir`, as every write of git's starts. May refuse, or park. */
int git_pin_before(struct daemon *daemon, struct node *dir, const char *name);

/* Copies the blobs that only the index leads to, for a git directory that was just pinned. */
void git_objects_copy_staged(struct daemon *daemon, struct node *git_dir);
/*
 * Call before a file's time is set to now, which git does in place of writing an object that is
 * there already. A loose object is copied, and that may park. A pack is refused with -EPERM, as
 * another user's would be, upon which git writes the object after all.
 */
int git_objects_before_touch(struct daemon *daemon, struct node *node);
