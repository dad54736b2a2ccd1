/*
 * The life of a session's remote sandbox. There is at most one at a time: it is made at first need,
 * or taken over from an earlier run, and is replaced if it expires. Its record (remote_record.h) is
 * on the disk before it exists. Any thread may call these functions, and they log their failures.
 */
#pragma once

#include "run/remote/clouds/cloud.h"
#include "session/remote_record.h"

#include <stdatomic.h>

/* It is never freed, since threads may go on using one that has been replaced. */
struct remote_sandbox {
    struct cloud_sandbox handle;
    atomic_bool is_gone;
};

struct remote_settings {
    const struct session *session;
    const struct cloud *cloud;
    const char *image; /* or NULL */
};

/* Checks the cloud's variables, and takes the session's record. Sends nothing. */
int remote_sandbox_begin(const struct remote_settings *settings);
/* Takes over `network`, and applies it to the sandbox, if there is one. */
int remote_sandbox_set_network(struct cloud_network *network);
/* Before a command runs in it. */
void remote_sandbox_note_command(void);
/* Whether there may be one in which a command has run, without asking the cloud. */
bool remote_sandbox_may_have_work(void);
/*
 * Gets the sandbox of this name; -ESTALE, unlogged, if that is gone. With NULL it gets any, and
 * makes one if need be.
 */
int remote_sandbox_get(const char *name, struct remote_sandbox **sandbox);
/* The one in use, or NULL. */
struct remote_sandbox *remote_sandbox_current(void);
/* After a failure: wakes the sandbox if it sleeps. -ESTALE, unlogged, if it is gone. */
int remote_sandbox_check(struct remote_sandbox *sandbox);
void remote_sandbox_keep_alive(void);
void remote_sandbox_note_state(enum remote_state state);
/* Deletes the sandbox, or keeps it and says so. None is made afterwards. */
int remote_sandbox_end(bool keeps);

/* Deletes the sandbox of a spent record, and then the record. */
int remote_sandbox_delete_recorded(const char *name);
