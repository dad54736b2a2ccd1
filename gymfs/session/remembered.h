/*
 * The options that a session remembers for its next runs, beyond the limits and switches that its
 * manifest has. They let hosts and files in, so they are stored only in gym's state directory,
 * which no sandbox can write. A session that lives elsewhere has no say in them.
 */
#pragma once

#include "session/session.h"

struct remembered {
    char *flag;
    char *value;       /* NULL if the option takes none */
    char *fingerprint; /* of the file that the value named when it was given, or NULL */
};

DEFINE_VEC(remembered_vec, struct remembered);

#define AUTO_REMEMBERED AUTO(remembered_clear)

/* Appends an option, with copies of the texts, and returns it. */
struct remembered *remembered_push(struct remembered_vec *options, const char *flag,
                                   const char *value);
bool remembered_is(const struct remembered *option, const char *flag);
/* As a person would type it, for the caller to free. */
char *remembered_format(const struct remembered *option);
/* Takes the option out of the list, and frees it. */
void remembered_drop(struct remembered_vec *options, struct remembered *option);
/*
 * Drops each option that one of `later` replaces. Options that can be repeated replace only one
 * that is about the same thing, as --hide X does --show X; and --no-network replaces the hosts.
 */
void remembered_drop_replaced(struct remembered_vec *options, const struct remembered_vec *later);
void remembered_clear(struct remembered_vec *options);

/* These log their failures. Options are in the order in which they were given. */
int remembered_read(const struct session *session, struct remembered_vec *options);
int remembered_write(const struct session *session, const struct remembered_vec *options);
/* Stores `later` in place of what it replaces. `earlier` gets all that was stored before. */
int remembered_add(const struct session *session, const struct remembered_vec *later,
                   struct remembered_vec *earlier);
/* For a new session that is about to be moved into the state directory. */
int remembered_copy(const struct session *from, const struct session *to);
/* For a session that is being removed. */
void remembered_remove(const struct session *session);
