/* gym auth: logins of gym's own, which the agent makes on the host in gym's store. */
#include "cmd/commands.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/str.h"
#include "lib/vec.h"
#include "run/agent/agent.h"

static int run(const struct command *command, char **words)
{
    static const char *const actions[] = {"login", "list", "logout"};
    const struct agent *agent = agent_default();
    AUTO_FREE char *program = NULL;

    for (char **word = words; *word; word++) {
        if (is_help_flag(*word)) {
            command_print_help(command);
            return EXIT_SUCCESS;
        }
    }
    if (!*words || !IS_ONE_OF(*words, actions))
        return fail(STATUS_FAILED, "`gym auth` takes login, list or logout; see `gym auth --help`");
    if (agent_find(agent, &program) < 0)
        return STATUS_NOT_FOUND;
    return agent->driver->exec_auth(program, words);
}

const struct command AUTH_COMMAND = {
    .name = "auth",
    .summary = "a provider login of gym's own",
    .usage = "Usage: gym auth login [opencode's arguments]\n"
             "       gym auth list\n"
             "       gym auth logout [PROVIDER]\n"
             "\n"
             "Logs in to a provider for gym alone. gym then prefers this login to opencode's.\n"
             "It runs `opencode auth` on the host, with a data directory of gym's own.\n",
    .options = NO_OPTIONS,
    .examples = "  gym auth login\n"
                "  gym auth list\n",
    .run = run,
};
