/* gym auth: logins of gym's own, which opencode makes on the host in gym's store. */
#include "cmd/commands.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/vec.h"
#include "run/agent/opencode/logins.h"
#include "run/agent/opencode/program.h"

#include <string.h>

static bool is_action(const char *word)
{
    return strcmp(word, "login") == 0 || strcmp(word, "list") == 0 || strcmp(word, "logout") == 0;
}

/* Unconfined, so the config and plugins of the project around must have no part in it. */
static int become_opencode(char *program, const char *store, char **words)
{
    AUTO_VEC struct strvec command = {0};

    vec_push(&command, program);
    vec_push(&command, (char[]){"auth"});
    for (char **word = words; *word; word++)
        vec_push(&command, *word);
    unsetenv("OPENCODE_AUTH_CONTENT");
    unsetenv("OPENCODE_DB");
    if (chdir(store) == 0 && setenv("PWD", store, 1) == 0 &&
        setenv("XDG_DATA_HOME", store, 1) == 0 &&
        setenv("OPENCODE_DISABLE_PROJECT_CONFIG", "1", 1) == 0)
        execv(program, (char **)command.items);
    log_with_cause(negative_errno(), "cannot run %s", program);
    return STATUS_NOT_EXECUTABLE;
}

static int run(char **words)
{
    AUTO_FREE char *program = NULL;
    AUTO_FREE char *store = NULL;

    for (char **word = words; *word; word++) {
        if (is_help_flag(*word)) {
            command_print_help(&AUTH_COMMAND);
            return EXIT_SUCCESS;
        }
    }
    if (!*words || !is_action(*words)) {
        log_error("`gym auth` takes login, list or logout; see `gym auth --help`");
        return STATUS_FAILED;
    }
    if (opencode_find(&program) < 0)
        return STATUS_NOT_FOUND;
    return login_store_dir(&store) < 0 ? STATUS_FAILED : become_opencode(program, store, words);
}

const struct command AUTH_COMMAND = {
    .name = "auth",
    .summary = "a provider login of gym's own",
    .usage = "Usage: gym auth login [opencode's arguments]\n"
             "       gym auth list\n"
             "       gym auth logout [PROVIDER]\n"
             "\n"
             "Logs in to a provider for gym alone. The sandbox then uses this login instead of a "
             "copy of\n"
             "opencode's, so a token that is renewed inside cannot log opencode out. It runs\n"
             "`opencode auth` on the host, with a data folder of gym's own.\n",
    .options = NO_OPTIONS,
    .examples = "  gym auth login\n"
                "  gym auth login --provider openai\n",
    .run = run,
};
