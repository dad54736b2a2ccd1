#include "run/agent/agent.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/process.h"
#include "run/agent/generic/generic.h"
#include "run/agent/opencode/opencode.h"

#include <string.h>

DEFINE_VEC(agent_vec, struct agent);

static const struct agent_driver *const DRIVERS[] = {&GENERIC_DRIVER, &OPENCODE_DRIVER};

static const struct agent_driver *find_driver(const struct definition *definition)
{
    const char *name = definition_value(definition, "program", "driver") ?: DRIVERS[0]->name;

    for (size_t i = 0; i < LENGTH(DRIVERS); i++) {
        if (strcmp(name, DRIVERS[i]->name) == 0)
            return DRIVERS[i];
    }
    log_error("%s.ini: there is no driver '%s'; leave that line out", definition->name, name);
    return NULL;
}

const struct agent *agent_load(const char *name)
{
    static struct agent_vec loaded;
    struct agent *agent = vec_scan_by(&loaded, name, name);
    AUTO(definition_clear) struct definition definition = {0};

    if (agent || definition_load(name, &definition) < 0)
        return agent;
    const struct agent_driver *driver = find_driver(&definition);
    if (!driver)
        return NULL;
    agent = NEW(struct agent, definition.name,
                definition_value(&definition, "program", "name") ?: definition.name,
                definition_value(&definition, "program", "variable"), definition, driver);
    definition = (struct definition){0};
    vec_push(&loaded, agent);
    return agent;
}

const struct agent *agent_default(void)
{
    const struct agent *agent = agent_load("opencode");

    if (!agent)
        exit(STATUS_FAILED);
    return agent;
}

static char *real_program(const char *name)
{
    AUTO_FREE char *path = name ? program_find(name) : NULL;

    return path ? realpath(path, NULL) : NULL;
}

int agent_find(const struct agent *agent, char **program)
{
    const char *variable = agent->program_variable;
    const char *chosen = variable ? env_get(variable) : NULL;
    const char *dir =
        definition_value(&agent->definition, "program", "install_dir") ?: ".local/bin";
    const char *command = definition_value(&agent->definition, "program", "install");
    AUTO_FREE char *in_home = path_join(dir, path_basename(agent->program_name));
    AUTO_FREE char *installed = user_path(USER_HOME, in_home);
    AUTO_FREE char *named = user_expand(agent->program_name);
    AUTO_BUF struct buf advice = {0};

    *program = chosen ? real_program(chosen) : real_program(named) ?: real_program(installed);
    if (*program)
        return 0;
    if (chosen)
        return fail(-ENOENT, "%s is %s, which is no program", variable, chosen);
    buf_add_string(&advice, "Install it");
    if (command)
        buf_printf(&advice, " (%s)", command);
    if (variable)
        buf_printf(&advice, " or set %s", variable);
    return fail(-ENOENT,
                "%s is not on PATH or in ~/%s. %s; any other command runs with `gym run -- "
                "COMMAND`.",
                agent->program_name, dir, advice.data);
}

int agent_find_conversation(const struct agent *agent, const char *project, const char *id,
                            char **session_dir)
{
    AUTO_OWNED struct strvec dirs = {0};
    AUTO_SESSION struct session *newest = NULL;
    double newest_time = 0;
    int r = sessions_list(&dirs);

    if (r < 0)
        return r;
    VEC_EACH (const char *, dir, &dirs) {
        AUTO_SESSION struct session *session = NULL;
        if (session_open_listed(dir, &session) < 0 || strcmp(session->project, project) != 0)
            continue;
        const struct agent *its = agent ?: session_agent_to_resume(session);
        double time = its ? its->driver->last_used(its, session) : 0;
        if (its && (!newest || time > newest_time) &&
            its->driver->has_conversation(its, session, id)) {
            newest_time = time;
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

int agent_run_prepare(struct agent_run *run)
{
    struct sandbox_spec *spec = &run->sandbox->spec;
    AUTO_OWNED struct strvec variables = {0};
    AUTO_OWNED struct strvec tools = {0};

    definition_words(&run->agent->definition, "run", "variables", &variables);
    VEC_EACH (const char *, pattern, &variables)
        spec_forward_env(spec, pattern);
    int r = run->agent->driver->prepare(run);
    if (r < 0 || !spec->caps.has_view)
        return r;
    definition_words(&run->agent->definition, "program", "tools", &tools);
    VEC_EACH (const char *, tool, &tools)
        sandbox_add_host_tool(run->sandbox, tool);
    return 0;
}

int agent_run_start(struct agent_run *run)
{
    int r = shell_service_start(&run->shell, run->settings, run->sandbox->session);

    if (r < 0)
        return r;
    session_note_agent(run->sandbox->session, run->agent);
    AUTO_FREE char *shell = shell_service_add_to_sandbox(&run->shell, run->sandbox);
    return run->agent->driver->start(run, shell);
}

void agent_run_stop(struct agent_run *run)
{
    if (run->state)
        run->agent->driver->stop(run);
    run->state = NULL;
    shell_service_stop(&run->shell);
}
