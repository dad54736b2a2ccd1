#include "run/agent/agent.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/log.h"
#include "lib/path.h"
#include "run/agent/opencode/opencode.h"

#include <string.h>

const struct agent *agent_default(void)
{
    return &OPENCODE_AGENT;
}

static char *real_program(const char *name)
{
    AUTO_FREE char *path = name ? program_find(name) : NULL;

    return path ? realpath(path, NULL) : NULL;
}

int agent_find(const struct agent *agent, char **program)
{
    const char *variable = agent->program_variable;
    const char *chosen = env_get(variable);
    AUTO_FREE char *in_home = path_join(agent->install_dir, agent->name);
    AUTO_FREE char *installed = user_path(USER_HOME, in_home);

    *program = chosen ? real_program(chosen) : real_program(agent->name) ?: real_program(installed);
    if (*program)
        return 0;
    if (chosen)
        return fail(-ENOENT, "%s is %s, which is no program", variable, chosen);
    return fail(-ENOENT,
                "%s is not on PATH or in ~/%s. Install it (%s) or set %s; any other command runs "
                "with `gym run -- COMMAND`.",
                agent->name, agent->install_dir, agent->install_command, variable);
}

int agent_find_conversation(const struct agent *agent, const char *project, const char *id,
                            char **session_dir)
{
    AUTO_OWNED struct strvec dirs = {0};
    AUTO_SESSION struct session *newest = NULL;
    int r = sessions_list(&dirs);

    if (r < 0)
        return r;
    VEC_EACH (const char *, dir, &dirs) {
        AUTO_SESSION struct session *session = NULL;
        if (session_open_listed(dir, &session) < 0 || strcmp(session->project, project) != 0)
            continue;
        if ((!newest || agent->last_used(session) > agent->last_used(newest)) &&
            agent->has_conversation(session, id)) {
            session_release(&newest);
            newest = TAKE_PTR(session);
        }
    }
    if (!newest && id)
        return fail(-ENOENT,
                    "no session of %s holds the conversation %s; -c continues the last one",
                    project, id);
    if (!newest)
        return fail(-ENOENT,
                    "no session of %s has a conversation to continue; `gym` starts a new one",
                    project);
    *session_dir = xstrdup(newest->dir);
    return 0;
}

int agent_run_start(struct agent_run *run)
{
    int r = shell_service_start(&run->shell, run->settings, run->sandbox->session);

    if (r < 0)
        return r;
    AUTO_FREE char *shell = shell_service_add_to_sandbox(&run->shell, run->sandbox);
    return run->agent->start(run, shell);
}

void agent_run_stop(struct agent_run *run)
{
    if (run->state)
        run->agent->stop(run);
    run->state = NULL;
    shell_service_stop(&run->shell);
}
