/*
 * A cell is process mode for a tool of gym's own that reads what a sandbox wrote: the same walls
 * (namespaces.h), around nothing but the system's programs and the files that the tool is given. It
 * stays up from one run of the tool to the next, so the walls are paid for once.
 */
#pragma once

#include "run/spec/spec.h"
#include "session/session.h"

#include <sys/types.h>

/* All zeros is a closed one. */
struct cell {
    pid_t init;
    int channel;
    int root; /* to look at what it shows */
};

/* The system's programs, less what is the user's. The caller adds the tool's files. */
void cell_plan(const struct session *session, struct plan *plan);
/*
 * For the first `tool` on PATH that the plan shows. The caller has one thread. Logs its failures;
 * those in building the walls go to `log_fd`.
 */
int cell_open(const struct plan *plan, const char *tool, int log_fd, struct cell *cell);
/*
 * Returns the tool's exit status, once all that it started is gone too. A signal that kills it, or
 * that ends gym's process group, ends the cell: this run and all later ones give -EINTR.
 */
int cell_run(const struct cell *cell, const struct vec *argv, const struct vec *variables,
             const int streams[3]);
bool cell_has_ended(const struct cell *cell);
void cell_close(struct cell *cell);
