/*
 * A session is the directory that stores all that was written over one project. This module opens,
 * creates, locks and removes one, and knows its name, project and settings. overlay/overlay.h deals
 * with the changes in it, and docs/internals/formats.md describes its files.
 */
#pragma once

#include "config/settings.h"
#include "git/head.h"

#include <time.h>

#define LOCK_NAME "lock"
#define COMMANDS_NAME "commands"
#define GATEWAYS_NAME "gateways"
#define KEYS_NAME "keys" /* the socket of the key proxy */
#define KEYS_LOCK_NAME "keys.lock"
#define DAEMON_LOG_NAME "daemon.log"
/* Begins the name of a pack in which a session keeps copies of the project's git objects. */
#define HELD_PACK_PREFIX "held-"
/* Within a session, the session that is laid over a git directory outside the project. */
#define EXTERNAL_GITDIR_SESSION "git-dir"

enum {
    SESSION_FORMAT = 2
};

/* The settings that a session keeps, for its daemon and for review. */
enum pattern_list {
    PATTERNS_LARGE,
    PATTERNS_HIDE,
    PATTERNS_HIDE_KEY,
    PATTERNS_SHOW,
    PATTERNS_SENSITIVE,
    PATTERNS_HIDE_CONTENT, /* regexes */
    PATTERN_LISTS,
};

/* The key in gym.ini that fills the list. */
const char *pattern_list_key(enum pattern_list list);

struct session {
    char *name;
    char *dir;     /* absolute, without symlinks */
    char *project; /* absolute, without symlinks */
    char *prompt;  /* what it was started to do, or NULL */
    struct timespec created;
    struct head first_head; /* the project's, when the session began; empty if that is unknown */
    char *first_project;    /* if the project has moved: where it was then */
    char *directory_id;     /* these two tell the project once it has moved; either may be NULL */
    char *repository_id;
    bool persist;
    struct limits limits;
    struct strvec patterns[PATTERN_LISTS];
    bool hide_ignored;
    bool is_new;        /* session_start() has just created it */
    bool is_old_format; /* as it was read; session_save() writes the current one */
    int dir_fd;
    int lock_fd; /* -1 unless this process has the lock */
};

#define AUTO_SESSION AUTO(session_release)

/* How a command line names a session: -n NAME, --session-dir DIR, or neither. */
struct session_choice {
    const char *name;
    const char *dir;
};

/* $XDG_STATE_HOME/gym/sessions, which may not exist yet. Logs its failures. */
int sessions_dir(char **dir);
/* The directory that holds the sessions and logins, for the caller to free; or NULL. */
char *gym_state_dir(void);
/* Appends the directories in sessions_dir(), in no order. Logs its failures. */
int sessions_list(struct strvec *dirs);
/* Fails, and logs why, for a bad name, or unless exactly one of the two is given. */
int session_check_choice(const struct session_choice *choice);
/* The directory of the chosen session, which need not exist. Logs its failures. */
int session_locate(const struct session_choice *choice, char **dir);
/* The directory for a new session, with a name that is made up from `purpose`. Logs its failures.
 */
int session_locate_new(const char *purpose, char **dir);
/* `text` made into a valid, short session name, for the caller to free. */
char *session_name_from(const char *text);
/* The name of the session that lives in `dir`, for the caller to free. */
char *session_name_of_dir(const char *dir);
/* Whether the session is in sessions_dir(), so that -n finds it. */
bool session_is_in_state_dir(const struct session *session);
/* "-n NAME" or "--session-dir DIR", quoted for a shell, for the caller to free. */
char *session_flag(const struct session *session);

/* Opens a session and changes nothing. Logs its failures: a missing, newer or damaged one. */
int session_open(const char *dir, struct session **session);
/*
 * Opens a directory from sessions_list() as session_open() does, but gives -ESTALE, and logs
 * nothing, if the session is just being made or removed. A removal waits a moment for
 * session_release(), so that the session stays whole while it is read.
 */
int session_open_listed(const char *dir, struct session **session);
/* Returns what session_open_listed() opens, or NULL. Logs nothing. */
struct session *session_open_quietly(const char *dir);
/* Opens the session over the project's external git directory, if any. Logs its failures. */
int gitdir_session_open(const struct session *session, struct session **external);
/*
 * Opens or creates the session, locks it and brings its settings up to date. Logs its failures:
 * also a session that is in use, belongs to another project or lies inside this one.
 */
int session_start(const char *dir, const char *project, const struct settings *settings,
                  struct session **session);
/*
 * Writes the session's fields to session.json. A power cut leaves the old ones or the new. Needs
 * the lock.
 */
int session_save(const struct session *session);
/* Takes a pattern of --hide out of the session's fields, in memory. */
void session_unhide(struct session *session, const char *pattern);
/* Makes session.json, the journal and the directories above them survive a power cut. */
int session_sync(const struct session *session);
/* Deletes the session. Needs the lock. Logs its failures. */
int session_remove(struct session *session);
void session_release(struct session **session);
/* Logs damage that `gymfs fsck --repair` can repair, and says so. Returns -EUCLEAN. */
int session_damaged(const struct session *session, const char *cause);

/*
 * Only the lock's owner writes to the session. The lock belongs to the open file, so a child that
 * inherits lock_fd shares it, and it is free once the last of them is gone. -EBUSY if it is taken.
 */
int session_lock(struct session *session);
/* Whether another process has the lock. */
bool session_is_running(const struct session *session);
/* Whether anyone has the lock of the session in this directory. */
bool session_dir_is_locked(int dir_fd);
