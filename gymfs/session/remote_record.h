/*
 * What gym knows of a remote sandbox, from before it is made until it is deleted. The record is
 * stored twice: in the session, for its next run; and in a directory of its own in gym's state
 * directory, where every gym command finds what a killed one has left. Whoever uses the sandbox
 * holds a lock on that directory.
 */
#pragma once

#include "session/session.h"

#define REMOTE_DIR "remote"
/* An empty file in a session that has ever had a remote sandbox. */
#define UPLOADED_NAME "uploaded"

enum remote_state {
    REMOTE_IN_USE,
    REMOTE_ENDING, /* its gym was killed, and gym-remote is bringing its changes back */
    REMOTE_KEPT,   /* the last fetch has failed */
    REMOTE_SPENT,  /* it only remains to be deleted */
};

/* All zeros is none. */
struct remote_record {
    char *cloud; /* its mode */
    char *name;  /* gym's own for it */
    char *id;    /* the cloud's, or NULL while that is unknown */
    char *session_dir;
    enum remote_state state;
    uint16_t key_check; /* tells most keys from the one that last reached it, and gives none away */
    time_t tried;       /* when a clean-up last began, or 0 */
};

#define AUTO_REMOTE_RECORD AUTO(remote_record_clear)

/* A name for a new sandbox, for the caller to free. */
char *remote_name_new(void);
/* Appends the names of all of this user's records. */
void remote_records_list(struct strvec *names);
/* The record's own directory, for the caller to free; NULL if there can be none. */
char *remote_record_dir(const char *name);
/* Opens that, which is made if `creates`. */
int remote_record_open_dir(const char *name, bool creates);

int remote_record_read(const char *name, struct remote_record *record);
/* -ENOENT if the session has none. */
int remote_record_of_session(const struct session *session, struct remote_record *record);
/* Survives a power cut. `session` is NULL to leave that as it is. */
int remote_record_write(const struct remote_record *record, const struct session *session);
/* `session` may be NULL. */
void remote_record_remove(const char *name, const struct session *session);
void remote_record_clear(struct remote_record *record);

/* Whether the session has a remote sandbox that may hold changes which the session lacks. */
bool session_has_remote_work(const struct session *session);
/* Whether commands have worked on a copy of the view, and so have read it unobserved. */
bool session_was_uploaded(const struct session *session);
/* For a session that is being removed: leaves its remote sandbox to the next clean-up. */
void remote_record_abandon(const struct session *session);
