#include "run/lifecycle/lifecycle.h"

#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/log.h"
#include "lib/quote.h"
#include "lib/units.h"
#include "overlay/history/checkpoint.h"
#include "review/export/sync_autocommit.h"
#include "run/acp/acp.h"
#include "run/keys/key_proxy.h"
#include "run/lifecycle/steps.h"
#include "run/sandbox/probes.h"
#include "run/sandbox/running_commands.h"
#include "session/event_log.h"

static void log_start(const struct sandbox *sandbox)
{
    AUTO_JSON json_t *fields = allocated(json_object());
    AUTO_FREE char *command = quote_command(&sandbox->spec.argv);

    json_set_text(fields, "command", command);
    json_set_text(fields, "mode", sandbox->backend->name);
    event_log_add(sandbox->session, sandbox->join_group->has_joined ? "join" : "start", fields);
}

static void log_exit(const struct session *session, int status, int64_t began_ms)
{
    AUTO_JSON json_t *fields = allocated(json_pack("{si}", "status", status));

    json_set_count(fields, "ms", (uint64_t)(monotonic_ms() - began_ms));
    event_log_add(session, "exit", fields);
}

/* A daemon that starts or ends with the command takes these checkpoints by itself. */
static struct run_result run_between_checkpoints(struct sandbox *sandbox, const sigset_t *mask)
{
    if (sandbox->join_group->has_joined)
        session_note_cause(sandbox->session, (struct cause){.command = sandbox->spec.command});
    struct run_result result = sandbox_run(sandbox, mask);
    session_note_cause(sandbox->session, (struct cause){0});
    return result;
}

static struct run_result run_sandbox(struct run *run, const sigset_t *mask)
{
    AUTO_SANDBOX struct sandbox sandbox = {.session = run->session, .join_group = &run->join_group};
    AUTO(agent_run_stop)
    struct agent_run agent = {.agent = run->agent,
                              .program = run->agent_program,
                              .request = &run->request,
                              .settings = &run->settings,
                              .sandbox = &sandbox};
    AUTO(key_proxy_leave) int keys = -1;
    AUTO_COMMENTS struct comment_vec comments = {0};

    add_comments(run, &comments);
    if (build_spec(run, &sandbox, &agent) < 0 || connect_keys(run, &sandbox.spec, &keys) < 0)
        return RUN_FAILED;
    AUTO_FREE char *command =
        run->agent_program || run->options.kind == RUN_FETCH ? NULL : run_purpose(run);
    sandbox.spec.command = command;
    AUTO_FREE char *view = sandbox_path(&sandbox, run->project);
    if (run->options.kind == RUN_ACP && acp_announce(run->session, view) < 0)
        return RUN_FAILED;
    AUTO_REMEMBERED struct remembered_vec earlier = {0};
    int remembered = remember_options(run, &earlier);
    if (remembered < 0)
        return RUN_FAILED;
    if (!sandbox.spec.caps.joinable)
        join_group_announce(&run->join_group);
    log_start(&sandbox);
    int64_t began_ms = monotonic_ms();
    time_t began = time(NULL);
    struct run_result result = run_between_checkpoints(&sandbox, mask);
    agent_run_stop(&agent);
    key_proxy_leave(&keys);
    /* An option that keeps the sandbox from starting must not do so again. */
    if (remembered > 0 && !result.started)
        remembered_write(run->session, &earlier);
    if (result.timed_out)
        log_error("the time limit of %s ended the command; --timeout raises it",
                  duration_format(sandbox.spec.timeout_ms).text);
    if (result.stopped)
        log_error("`gym stop` ended the command");
    if (result.started && !run->options.quiet)
        print_missing_files(run, &sandbox.spec, &result, began);
    if (run->agent_program && run->agent->driver->check_quota &&
        run->agent->driver->check_quota(run->session) < 0)
        result.status = STATUS_FAILED;
    retire_comments(run, &comments, &result);
    log_exit(run->session, result.status, began_ms);
    return result;
}

/* With --discard the branch is to be the only copy, so the session stays for what that lacks. */
static struct run_result run_with_autocommit(struct run *run, const sigset_t *mask)
{
    /* A command that is not isolated could itself do all that its objects might make git do. */
    bool unconfined = !backend_of(&run->settings)->caps.own_root && probe_namespaces() < 0;
    struct autocommit autocommit;

    if (autocommit_start(run->session, unconfined, &autocommit) < 0)
        return RUN_FAILED;
    struct run_result result = run_sandbox(run, mask);
    autocommit_stop(&autocommit);
    int r = result.started ? autocommit_finish(&autocommit, run->options.quiet) : 0;
    if (r > 0 && run->options.discard)
        log_warning(
            "the branches lack some of its work, so session %s is kept in spite of --discard",
            run->session->name);
    run->options.discard &= r == 0;
    return result;
}

int run_start(struct run *run, unmerged_handler *on_unmerged)
{
    struct run_result result = {.status = run_prepare(run)};

    if (result.status != 0)
        return result.status;

    /* From here on there is a session to look after, so no signal may end gym. */
    sigset_t mask = job_block_signals();
    result.status = open_session(run);
    AUTO_CLOSE int listing = run->session ? running_commands_add_self(run->session) : -1;
    if (run->session && result.status == 0)
        result = run->options.sync ? run_with_autocommit(run, &mask) : run_sandbox(run, &mask);
    AUTO_FREE char *unmerged = close_session(run, &result) ? xstrdup(run->session->dir) : NULL;
    session_release(&run->session);
    join_group_clear(&run->join_group);
    close_fd(&listing);

    if (result.interrupted)
        job_die_interrupted();
    if (unmerged && on_unmerged)
        on_unmerged(unmerged, &mask);
    return result.status;
}
