/* Chooses the session of a run, and which of its conversations goes on. */
#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/quote.h"
#include "overlay/history/checkpoint.h"
#include "overlay/pin/pin.h"
#include "run/backend/backend.h"
#include "run/gymsh/shell_service.h"
#include "run/lifecycle/steps.h"
#include "run/sandbox/join/join_group.h"

#include <assert.h>
#include <string.h>

/* Without a view, conversations are in the agent's own directory, and no session holds them. */
static bool keeps_conversations(const struct run *run)
{
    return backend_of(&run->settings)->caps.has_view;
}

int run_check_session(const struct run *run, const char *dir)
{
    AUTO_SESSION struct session *session = NULL;

    if (access(dir, F_OK) < 0)
        return fail(-ENOENT, "there is no session %s; `gym list --all` shows the sessions",
                    path_basename(dir));
    int r = session_open(dir, &session);
    if (r < 0 || strcmp(session->project, run->project) == 0)
        return r;
    AUTO_FREE char *project = quote_shell(session->project);
    AUTO_FREE char *top = work_tree_around(session->project);
    return fail(-EINVAL, "session %s belongs to another project; add -C %s%s", session->name,
                project, top && strcmp(top, session->project) != 0 ? " --only-dir" : "");
}

/* The directory of the named session, or of the one whose conversation goes on, or of a new one. */
static int locate_session(const struct run *run, const char *purpose, char **dir)
{
    const struct run_options *options = &run->options;
    bool continues = run->request.continues || options->kind == RUN_RESUME;

    if (options->session.name || options->session.dir) {
        int r = session_locate(&options->session, dir);
        if (r < 0)
            return r;
        return options->existing || options->kind == RUN_RESUME ? run_check_session(run, *dir) : 0;
    }
    if (!continues || !keeps_conversations(run))
        return session_locate_new(*purpose ? purpose : path_basename(run->project), dir);
    if (options->discard)
        return fail(-EINVAL, "--discard would drop the earlier work of the continued session too; "
                             "if you mean that, name the session with -n");
    return agent_find_conversation(run->agent, run->project, run->request.conversation_id, dir);
}

/* A session with no conversation can be resumed too: the agent then starts one, on its files. */
static int choose_conversation(struct run *run)
{
    const struct session *session = run->session;
    const char *id = run->request.conversation_id;

    if (!run->request.continues && run->options.kind != RUN_RESUME)
        return 0;
    bool is_there =
        !keeps_conversations(run) || run->agent->driver->has_conversation(run->agent, session, id);
    if (run->request.continues && !is_there)
        return fail(-ENOENT, "session %s holds no conversation%s%s to continue; leave out %s",
                    session->name, id ? " " : "", id ? id : "", id ? "-s" : "-c");
    run->request.resumes |= !run->request.continues && is_there;
    return 0;
}

char *run_purpose(const struct run *run)
{
    if (run->options.kind == RUN_SHELL)
        return xstrdup("shell");
    if (run->options.kind == RUN_ACP)
        return xstrdup("editor");
    return run->agent_program ? xstrdup(run->request.prompt) : quote_command(&run->options.command);
}

static int pin_session(const struct run *run)
{
    struct session *session = run->session;

    if (pin_exists(session))
        return 0;
    if (run->join_group.has_joined)
        return fail(-EBUSY, "session %s is running without a pin; end it first, or leave out --pin",
                    session->name);
    if (!session->is_new)
        log_warning("session %s began without --pin, so it is pinned to the project as it is now",
                    session->name);
    return pin_create(session);
}

int open_session(struct run *run)
{
    const struct strvec *command = &run->options.command;
    AUTO_FREE char *purpose = run_purpose(run);
    AUTO_FREE char *dir = NULL;

    join_group_init(&run->join_group);
    if (locate_session(run, purpose, &dir) < 0 || join_if_running(run, dir) < 0)
        return STATUS_FAILED;
    if (!run->session && session_start(dir, run->project, &run->settings, &run->session) < 0)
        return STATUS_FAILED;
    assert(run->session);
    if (session_finish_rewind(run->session) < 0)
        return STATUS_FAILED;
    run->join_group.session = run->session;
    if (run->options.pin && pin_session(run) < 0)
        return STATUS_FAILED;
    if (!run->join_group.has_joined)
        share_start(run);
    else if (command->count > 0 && rules_check_argv(&run->settings, command) < 0)
        return STATUS_NOT_EXECUTABLE;
    if (run->session->is_new && *purpose) {
        run->session->prompt = TAKE_PTR(purpose);
        int r = session_save(run->session);
        if (r < 0)
            return fail_status(STATUS_FAILED, r, "cannot write the session in %s", dir);
    }
    return choose_conversation(run) < 0 ? STATUS_FAILED : 0;
}
