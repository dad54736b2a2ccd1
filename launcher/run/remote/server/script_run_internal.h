/* What script_follow.c needs of script_run.c. */
#pragma once

#include "run/remote/server/script_run.h"
#include "run/remote/server/shared_shell.h"

enum {
    ATTEMPTS = 3
};

/* Sends the script, and reads all of its output. -ECONNRESET, unlogged, if that is cut short. */
int script_send_to_spare(struct script_run *run);
/* Lets other threads write to the shell. */
void script_set_shell(struct script_run *run, struct shared_shell *shell);
/* Returns 0 once all output has come. Short of that, -ESRCH if the shell has ended. */
int script_read_output(struct script_run *run, struct cloud_shell *shell);
void script_take_output(struct script_run *run, size_t stream, const char *bytes, size_t length);
bool script_has_all_output(const struct script_run *run);
/* Wakes the threads that wait for the script, and has its files removed later. */
void script_finish(struct script_run *run);

/* Runs a repeatable script of gym's own, and returns its status. `output` may be NULL. */
int script_call(struct remote_sandbox *sandbox, const char *text, struct buf (*output)[STREAMS]);
void script_streams_clear(struct buf (*output)[STREAMS]);
