#include "run/lifecycle/lifecycle.h"

#include "lib/log.h"
#include "lib/process.h"
#include "lib/units.h"
#include "review/export/autocommit.h"
#include "run/acp/acp.h"
#include "run/agent/opencode/state_quota.h"
#include "run/backend/backend.h"
#include "run/lifecycle/build_spec.h"
#include "run/lifecycle/run_session.h"
#include "run/sandbox/job_control.h"
#include "run/sandbox/probes.h"

static struct run_result run_sandbox(const struct run *run, struct run_session *life,
                                     const sigset_t *mask)
{
    struct session *session = life->session;
    AUTO_SANDBOX struct sandbox sandbox = {.session = session, .join_group = &life->join_group};
    AUTO_OPENCODE_RUN struct opencode_run opencode = {
        .program = run->opencode,
        .arguments = &run->options.others,
        .request = &run->request,
        .settings = &run->settings,
        .session = session,
        .sandbox = &sandbox,
    };

    if (build_spec(run, &opencode, &sandbox) < 0)
        return RUN_FAILED;
    AUTO_FREE char *view = sandbox_path(&sandbox, run->project);
    if (run->options.kind == RUN_ACP && acp_announce(session, view) < 0)
        return RUN_FAILED;
    if (!sandbox.spec.caps.joinable)
        join_group_announce(&life->join_group);
    run_session_log_start(&sandbox);
    struct run_result result = sandbox_run(&sandbox, mask);
    opencode_end(&opencode);
    if (result.timed_out)
        log_error("the time limit of %s ended the command; --timeout raises it",
                  duration_format(sandbox.spec.timeout_ms).text);
    if (run->opencode && state_quota_check(session) < 0)
        result.status = STATUS_FAILED;
    run_session_log_exit(session, result.status);
    return result;
}

/* With --discard the branch is to be the only copy, so the session stays for what that lacks. */
static struct run_result run_synced(struct run *run, struct run_session *life, const sigset_t *mask)
{
    /* A command that is not isolated could itself do all that its objects might make git do. */
    bool unconfined = !backend_of(&run->settings)->caps.own_root && probe_namespaces() < 0;
    struct autocommit sync;

    if (autocommit_start(life->session, unconfined, &sync) < 0)
        return (struct run_result){.status = STATUS_FAILED};
    struct run_result result = run_sandbox(run, life, mask);
    autocommit_stop(&sync);
    int r = result.started ? autocommit_finish(&sync, run->options.quiet) : 0;
    if (r > 0 && run->options.discard)
        log_warning(
            "the branches lack some of its work, so session %s is kept in spite of --discard",
            life->session->name);
    run->options.discard &= r == 0;
    return result;
}

/* Sets `unmerged` to the session's directory, if it is left with work to decide on. */
static struct run_result run_in_session(struct run *run, const sigset_t *mask, char **unmerged)
{
    AUTO_RUN_SESSION struct run_session life = {0};
    struct run_result result = {.status = STATUS_FAILED};
    int r = run_session_begin(&life, run);

    if (r == 0)
        result = run->options.sync ? run_synced(run, &life, mask) : run_sandbox(run, &life, mask);
    else if (r == -EKEYREJECTED)
        result.status = STATUS_NOT_EXECUTABLE;
    *unmerged = run_session_end(&life, run, &result);
    return result;
}

int run_start(struct run *run, unmerged_handler *on_unmerged)
{
    AUTO_FREE char *unmerged = NULL;
    int status = run_prepare(run);

    if (status != 0)
        return status;

    /* From here on there is a session to look after, so no signal may end gym. */
    sigset_t mask = job_block_signals();
    struct run_result result = run_in_session(run, &mask, &unmerged);
    if (result.interrupted)
        job_die_interrupted();
    if (unmerged && on_unmerged)
        on_unmerged(unmerged, &mask);
    return result.status;
}
