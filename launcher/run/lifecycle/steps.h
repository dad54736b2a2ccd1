/* The steps of run_start(), in order. They log their failures. */
#pragma once

#include "review/notes/comments.h"
#include "run/agent/agent.h"
#include "run/backend/backend.h"
#include "run/lifecycle/lifecycle.h"
#include "run/sandbox/monitor.h"

/* Keys of the shared config (join_group.h), for the summary that the last command prints. */
#define SHARED_EARLIER_REFUSALS "earlier_refusals"
#define SHARED_EARLIER_QUOTA_HITS "earlier_quota_hits"

/* choose_agent.c: for run_prepare(), sets run->agent, and reads its arguments into run->request. */
int choose_agent(struct run *run);
/* recall.c: for run_prepare(), takes the options of the session that the run will continue. */
int recall_options(struct run *run);
/* Adds the run's options to the session's. Returns 1 if it has, with the old ones in `earlier`. */
int remember_options(const struct run *run, struct remembered_vec *earlier);

/*
 * open_session.c: chooses run->session, and starts or joins it. Returns 0 or the status to exit
 * with. close_session() follows in any case.
 */
int open_session(struct run *run);

/*
 * join.c: waits for the join lock of the session in `dir`. If the session is running, opens
 * run->session without its lock, and changes run->settings to those that hold there. Otherwise it
 * leaves run->session NULL.
 */
int join_if_running(struct run *run, const char *dir);
/* For a session's first command: fills the shared config, for those that join. */
void share_start(struct run *run);

/* pass_comments.c: if the agent is to get the session's comments, adds them to its prompt. */
void add_comments(struct run *run, struct comment_vec *comments);
/* Once the run has ended well, takes those out of the session. */
void retire_comments(const struct run *run, const struct comment_vec *comments,
                     const struct run_result *result);

/* build_spec.c: fills in the sandbox's spec. If the command is the agent, this starts `agent`. */
int build_spec(const struct run *run, struct sandbox *sandbox, struct agent_run *agent);
/* remote_variables.c: for a cloud mode, once the spec has the user's variables. */
void choose_remote_variables(const struct settings *settings, struct sandbox_spec *spec);
/* connect_keys.c: sets `connection` for key_proxy_leave(), if the run has any credential. */
int connect_keys(const struct run *run, struct sandbox_spec *spec, int *connection);
/* interactive_shell.c: makes run->shell the sandbox's command. */
void add_interactive_shell(const struct run *run, struct sandbox *sandbox);

/* missing_files.c: after a failure, names what the host has and the sandbox has lacked. */
void print_missing_files(const struct run *run, struct sandbox_spec *spec,
                         const struct run_result *result, time_t since);

/*
 * close_session.c: unless other commands remain in the session, removes it or keeps it, and says
 * which on standard error. Returns whether that summary has listed unmerged work.
 */
bool close_session(struct run *run, const struct run_result *result);
