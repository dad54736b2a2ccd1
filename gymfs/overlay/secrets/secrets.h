/*
 * What the view leaves out. It is decided by an entry's path and bytes in the project, and by the
 * project's own index and ignore rules, so nothing that happens in the view can unmask it. And it
 * is decided when the entry is looked at, so a start costs nothing, whatever the size of the
 * project.
 */
#pragma once

#include "overlay/lower.h"

struct secrets *secrets_new(const struct session *session);
void secrets_free(struct secrets *secrets);

/*
 * `seen` is what is there now, and gets the size that the view shows. A session that is being
 * served logs each hidden path once.
 */
bool secrets_hide(struct overlay *overlay, struct lower *lower, struct lower_status *seen);
/* For a file of the work tree that secrets_hide() let pass: whether credentials are cut from it. */
bool secrets_is_redacted(const struct overlay *overlay, const struct lower *lower);
/* Whether a listing leaves the name out: a blob that may be a secret's, and only its id finds. */
bool secrets_unlist(struct overlay *overlay, struct lower *dir, const char *name);
/* Takes over a file's descriptor, and returns it or one for the same file without credentials. */
int secrets_redact(struct overlay *overlay, const struct lower *lower, const struct stat *st,
                   int fd);
/* Call when the host has changed `name`. Returns whether that may hide or show its neighbours. */
bool secrets_notice_edit(struct overlay *overlay, const char *name);
/* Call then too: it announces the hidden names that the change may have brought back. */
void secrets_reconsider(struct overlay *overlay, struct lower *dir, const char *name);
/* Appends the names in the project's top directory that are hidden. */
void secrets_list_top(struct overlay *overlay, struct strvec *hidden);
