/* The life of a session around one run: chosen or made, then kept, summed up or removed. */
#pragma once

#include "base/json.h"
#include "cli/run_options.h"
#include "opencode/arguments.h"
#include "sandbox/outcome.h"

struct run_session {
    struct session *session; /* locked */
    bool is_new;
    json_t *earlier_refusals;
};

#define AUTO_RUN_SESSION AUTO(run_session_clear)

/* With `-- COMMAND`, `request` is all zeros. Logs its failures. */
int run_session_begin(struct run_session *run, const char *project, const struct settings *settings,
                      const struct run_options *options, const struct opencode_request *request);
/* Removes the session or keeps it, and says which on standard error. */
void run_session_end(struct run_session *run, const struct run_options *options,
                     const struct outcome *outcome);
void run_session_clear(struct run_session *run);
