/*
 * Which of the project's files the view hides, or shows with their credentials cut out.
 *
 * That depends on a file's path and bytes in the project, and on the project's own index and ignore
 * rules, so nothing that happens in the view can reveal a secret. It is decided when the file is
 * looked up, so a start costs nothing, whatever the size of the project.
 */
#pragma once

#include "overlay/lower.h"

struct secrets *secrets_new(const struct session *session);
void secrets_free(struct secrets *secrets);

/*
 * Whether the file at `lower`, which has this status now, is hidden. Sets the size in `status` to
 * the one that the view shows. While a daemon serves the view, each hidden path is logged once.
 */
bool secrets_hide(struct overlay *overlay, struct lower *lower, struct lower_status *status);
/* Whether a name that has left the project may have been hidden, as far as its path tells. */
bool secrets_may_have_hidden(struct overlay *overlay, struct lower *dir, const char *name,
                             bool is_dir);
/* Whether credentials are cut from a file in the work tree that secrets_hide() has let pass. */
bool secrets_is_redacted(const struct overlay *overlay, const struct lower *lower);
/* Whether listings omit the name: a blob that may be a secret's, which only its id then finds. */
bool secrets_unlist(struct overlay *overlay, struct lower *dir, const char *name);
/* Takes over a file's descriptor. Returns it, or one for a copy without the credentials. */
int secrets_redact(struct overlay *overlay, struct lower *lower, const struct stat *st, int fd);
/* Call when the user has changed `name`. Returns whether that may hide or show its neighbours. */
bool secrets_notice_edit(struct overlay *overlay, const char *name);
/* Call when the user has changed `name`. Tells the observer of hidden names that may show now. */
void secrets_reconsider(struct overlay *overlay, struct lower *dir, const char *name);
/* Appends the hidden names in the project's top directory, sorted. */
void secrets_list_top(struct overlay *overlay, struct strvec *hidden);
