/*
 * A session's directory: its name, its project, its limits and its lock. What it has changed is
 * the business of overlay.h. docs/internals/formats.md describes the files.
 */
#pragma once

#include "config/settings.h"

#include <time.h>

/* Begins the name of a pack in which a session holds the project's own objects. */
#define HELD_PACK_PREFIX "held-"
#define LOCK_NAME "lock"
#define DAEMON_LOG_NAME "daemon.log"
/* The folder, within a session's, of the session on a git directory outside the project. */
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

struct session {
    char *name;
    char *dir;     /* absolute, without symlinks */
    char *project; /* likewise */
    char *prompt;  /* what it was started to do, or NULL */
    struct timespec created;
    bool persist;
    struct limits limits;
    struct strvec patterns[PATTERN_LISTS];
    bool hide_ignored;
    bool is_new;        /* session_start() has just created it */
    bool is_old_format; /* as it was read; session_save() writes the current one */
    int dir_fd;
    int lock_fd; /* -1 unless this process holds the lock */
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
/* Logs a bad name, and both choices or neither. */
int session_check_choice(const struct session_choice *choice);
/* The directory of the chosen session, which need not exist. Logs its failures. */
int session_locate(const struct session_choice *choice, char **dir);
/* `text` made into a valid, short session name, for the caller to free. */
char *session_name_from(const char *text);
/* The name of the session that lives in `dir`, for the caller to free. */
char *session_name_of_dir(const char *dir);
/* Whether it is in sessions_dir(), so that -n finds it. */
bool session_is_in_state_dir(const struct session *session);
/* "-n NAME" or "--session-dir DIR", quoted for a shell, for the caller to free. */
char *session_flag(const struct session *session);

/* Opens a session and changes nothing. Logs its failures: a missing, newer or damaged one. */
int session_open(const char *dir, struct session **session);
/*
 * The same for one of sessions_list(); but -ESTALE, without a word, if it is just being made or
 * removed. Until it is released, a removal waits for a moment, so that it stays whole to read.
 */
int session_open_listed(const char *dir, struct session **session);
/*
 * Opens or creates the session, locks it and brings its settings up to date. Logs its failures:
 * also a session that is in use, belongs to another project or lies inside this one.
 */
int session_start(const char *dir, const char *project, const struct settings *settings,
                  struct session **session);
/* Stores the fields above. A power cut leaves the old ones or the new. Needs the lock. */
int session_save(const struct session *session);
/* Makes the manifest, the journal and the way to them outlast a power cut. */
int session_sync(const struct session *session);
/* Deletes the session. Needs the lock. Logs its failures. */
int session_remove(struct session *session);
void session_release(struct session **session);
/* Logs damage that repair.h can mend, and the way on. Returns -EUCLEAN. */
int session_damaged(const struct session *session, const char *cause);

/*
 * The lock's holder alone writes the session. It belongs to the open file, so a child that
 * inherits lock_fd shares it, and it is free once the last holder is gone. -EBUSY if it is taken.
 */
int session_lock(struct session *session);
/* Whether someone else holds the lock. */
bool session_is_running(const struct session *session);
/* The same, by the folder of a session that the caller has not opened. */
bool session_dir_is_locked(int dir_fd);
