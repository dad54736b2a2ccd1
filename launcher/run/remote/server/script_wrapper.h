/*
 * The shell code around a script, and the reading of its output. This is what makes a cloud's bare
 * shell report an exit status, run a script at most once, and repeat output that was lost.
 *
 * The wrapper prints a *marker* on each stream before and after the script. So a script has ended
 * when its markers come, even while a process in the background keeps the streams open. It also
 * copies both streams to *spool* files, up to a limit, from which a broken connection is made up.
 */
#pragma once

#include "lib/buf.h"

#include <stdint.h>

/* What a spare shell runs. It waits for a text from wrapper_text(), and leaves the rest unread. */
extern const char SPARE_COMMAND[];

enum {
    STREAMS = 2 /* standard output and standard error, as enum shell_event_kind numbers them */
};

struct stream_state {
    struct buf held; /* may be the start of a marker */
    uint64_t offset; /* in the spool, of the first byte that is held or yet to come */
    bool has_begun;
    bool has_ended;
};

struct script_wrapper {
    char *token; /* names its markers and its files */
    struct stream_state streams[STREAMS];
    unsigned pid; /* of the parent of all that the script starts; 0 until it has begun */
    int status;   /* once a stream has ended */
    char *note;   /* likewise: what the script has written to $GYM_NOTE */
};

enum wrapper_kind {
    WRAPPER_REPEATABLE, /* has no files and no spool */
    WRAPPER_COMMAND,
    WRAPPER_TERMINAL, /* a command with one stream, and no spool */
};

#define AUTO_WRAPPER AUTO(wrapper_clear)

void wrapper_init(struct script_wrapper *wrapper);
void wrapper_clear(struct script_wrapper *wrapper);
/* What to write to a spare shell, for the caller to free. `finished` has tokens whose files go. */
char *wrapper_text(const struct script_wrapper *wrapper, enum wrapper_kind kind, const char *script,
                   bool has_input, const char *finished);
/* Takes bytes of a stream, and appends those that are the script's own to `out`. */
void wrapper_read(struct script_wrapper *wrapper, size_t stream, const char *bytes, size_t length,
                  struct buf *out);

/* Scripts about a wrapper, for the caller to free. */

/* Stores a terminal's wrapper, since a terminal would change the text as it is typed. */
char *wrapper_store_script(const struct script_wrapper *wrapper, const char *script);
/* The command for a terminal that runs what was stored. */
char *wrapper_stored_command(const struct script_wrapper *wrapper);

/* The exit status of wrapper_recovery_script(). */
enum recovery {
    RECOVERY_RUNS,           /* ask again */
    RECOVERY_NEVER_RAN = 70, /* and now it never will */
    RECOVERY_ENDED,          /* the output has all that was spooled */
};

/* Prints what the spools have from each stream's offset on. It drops what is held. */
char *wrapper_recovery_script(struct script_wrapper *wrapper);
/* Prints the exit status of a command that has ended, or nothing. */
char *wrapper_status_script(const struct script_wrapper *wrapper);
/* Kills a stream's tee, so that what the command writes there meets a broken pipe. */
char *wrapper_close_script(const struct script_wrapper *wrapper, size_t stream);
/* Signals all that the script has started. With NULL, all that any command has. */
char *wrapper_signal_script(const struct script_wrapper *wrapper, int signal);
