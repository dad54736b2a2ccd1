/* An editor that was started from a desktop's menu passes on little of what a shell has set. */
#include "lib/alloc.h"
#include "lib/buf.h"
#include "lib/env.h"
#include "lib/path.h"
#include "run/acp/acp.h"
#include "run/agent/agent.h"

#include <glob.h>
#include <string.h>

static void complete_path(void)
{
    static const char *const system_dirs[] = {"/usr/local/bin", "/usr/bin", "/bin"};
    AUTO_OWNED struct strvec dirs = {0};
    AUTO_BUF struct buf path = {0};

    search_path_split(getenv("PATH"), &dirs);
    for (size_t i = 0; i < LENGTH(system_dirs); i++) {
        if (!strvec_lists(&dirs, system_dirs[i]))
            vec_push(&dirs, xstrdup(system_dirs[i]));
    }
    VEC_EACH (const char *, dir, &dirs)
        buf_printf(&path, "%s%s", dir_at > 0 ? ":" : "", dir);
    setenv("PATH", path.data ?: "", 1);
}

static int compare_versions(const void *a, const void *b)
{
    return strverscmp(*(char *const *)b, *(char *const *)a);
}

/* Where the pattern matches several versions of Node, the newest that has the program wins. */
static char *find_in_dirs(const char *pattern, const char *name)
{
    char *program = NULL;
    glob_t found = {0};

    if (glob(pattern, GLOB_TILDE | GLOB_NOSORT, NULL, &found) == 0)
        qsort(found.gl_pathv, found.gl_pathc, sizeof(char *), compare_versions);
    for (size_t i = 0; !program && i < found.gl_pathc; i++) {
        AUTO_FREE char *path = path_join(found.gl_pathv[i], name);
        program = program_find(path);
    }
    globfree(&found);
    return program;
}

/* These directories do not go on PATH, which would show them in the sandbox. */
static void find_agent(const struct agent *agent)
{
    static const char *const usual_dirs[] = {
        "~/.local/bin",       "~/.npm-global/bin",
        "~/.bun/bin",         "~/.nvm/versions/node/*/bin",
        "~/.nix-profile/bin", "/home/linuxbrew/.linuxbrew/bin",
    };
    AUTO_FREE char *install_dir =
        path_join("~", definition_value(&agent->definition, "program", "install_dir"));
    AUTO_FREE char *program = find_in_dirs(install_dir, agent->name);

    for (size_t i = 0; !program && i < LENGTH(usual_dirs); i++)
        program = find_in_dirs(usual_dirs[i], agent->name);
    if (program)
        setenv(agent->program_variable, program, 1);
}

void desktop_env_complete(void)
{
    const struct agent *agent = agent_default();
    AUTO_FREE char *home = user_home();

    if (home && *(getenv("HOME") ?: "") != '/')
        setenv("HOME", home, 1);
    complete_path();
    AUTO_FREE char *on_path = program_find(agent->name);
    if (!on_path && !env_get(agent->program_variable))
        find_agent(agent);
}
