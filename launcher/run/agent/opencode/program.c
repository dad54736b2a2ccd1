#include "run/agent/opencode/program.h"

#include "lib/env.h"
#include "lib/log.h"

static char *real_program(const char *name)
{
    AUTO_FREE char *path = name ? program_find(name) : NULL;

    return path ? realpath(path, NULL) : NULL;
}

int opencode_find(char **program)
{
    const char *chosen = env_get("OPENCODE_BIN");
    AUTO_FREE char *installed = user_path(USER_HOME, ".opencode/bin/opencode");

    if (chosen) {
        *program = real_program(chosen);
        return *program ? 0 : fail(-ENOENT, "OPENCODE_BIN is %s, which is no program", chosen);
    }
    *program = real_program("opencode") ?: real_program(installed);
    if (!*program)
        return fail(-ENOENT, "opencode is not on PATH or in ~/.opencode/bin. Install it (npm "
                             "install -g opencode-ai) or set OPENCODE_BIN; any other command "
                             "runs with `gym run -- COMMAND`.");
    return 0;
}
