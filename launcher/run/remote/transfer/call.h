/* One run of a script of gym-transfer's in the remote sandbox, and reading what it prints. */
#pragma once

#include "run/remote/remote_script.h"
#include "run/remote/transfer/transfer.h"

enum {
    STATUS_CHANGED = 73,    /* a script's: the remote side is not as gym last saw it */
    STATUS_NO_PROJECT = 74, /* a script's: the project's folder is gone */
};

/* The files in scripts/. */
extern const char COMMON_SCRIPT[], GET_SCRIPT[], GIT_SCRIPT[], LIST_SCRIPT[], PREPARE_SCRIPT[],
    PUT_SCRIPT[];

struct call {
    struct remote_script script;
    /* Private. */
    const char *unread;
    size_t unread_length;
    struct buf line;
    struct buf input;
};

#define AUTO_CALL AUTO(call_clear)
#define CALL_INIT                                                                                  \
    {                                                                                              \
        .script = SCRIPT_INIT                                                                      \
    }

/* Appends the line NAME=VALUE. */
void text_set(struct buf *text, const char *name, const char *value);
/* Appends a space, and `path` as a word that starts with "./". */
void text_add_path(struct buf *text, const char *path);
/* Appends `words` and the paths, in as many lines as their length takes, each ending in `tail`. */
void text_add_command(struct buf *text, const char *words, const struct strvec *paths,
                      const char *tail);

/*
 * Runs `text` in the project, after common.sh. A text that takes no input may have any length.
 * Until it has been waited for, clearing the call kills the script.
 */
int call_start(struct transfer *transfer, const struct buf *text, bool has_input,
               struct call *call);
/* Runs `text` outside the project. This alone makes a sandbox, if the records name none. */
int call_start_making(struct transfer *transfer, const char *text, struct call *call);
/* -EPIPE, unlogged, if the script has ended; call_finish() then tells why. */
int call_write(struct call *call, const void *bytes, size_t length);
int call_end_input(struct call *call);
/* The next whole line, less its newline, until the next read. NULL at the end, or if it is huge. */
char *call_read_line(struct call *call);
/* As script_read(). */
ssize_t call_read(struct call *call, const void **bytes);
/*
 * Waits for the script, and logs that gym cannot do `purpose` if it fails: -EACCES if it was
 * refused, else -EIO. These results are not logged either: -EBUSY for STATUS_CHANGED, -ENOENT for
 * STATUS_NO_PROJECT, and -ENOSPC.
 */
int call_finish(struct call *call, const char *purpose);
void call_clear(struct call *call);
