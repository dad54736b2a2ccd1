/* gym acp: finds out what it is asked for, and leaves the rest to the relay. */
#include "run/acp/acp.h"
#include "cmd/commands.h"
#include "cmd/run_options.h"
#include "git/repository.h"
#include "lib/env.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/process.h"
#include "run/acp/desktop_env.h"
#include "run/lifecycle/lifecycle.h"

/* An editor that starts its agents at home or in / says only later which project it means. */
static int choose_start(const struct run_options *options, struct acp_setup *setup)
{
    AUTO_FREE char *here = realpath(".", NULL);
    AUTO_FREE char *home = user_home();
    AUTO_FREE char *project = NULL;

    if (!options->has_dir && (!here || path_is_within(home ?: "/", here)))
        return 0;
    setup->dir = options->dir;
    return project_find(options->dir, options->only_dir, &project);
}

static int read_command_line(char **words, struct run_options *options, struct acp_setup *setup)
{
    int r = run_options_parse(words, options);

    setup->only_dir = options->only_dir;
    setup->one_session = options->session.name || options->session.dir;
    return r != 0 ? r : choose_start(options, setup);
}

/* --discard and --publish are for this start's own session: not for old work, or a port twice. */
static int run_agent(const char *dir, const char *session_dir, void *context)
{
    struct run *run = context;

    run->options.dir = dir;
    if (session_dir) {
        run->options.session.dir = session_dir;
        run->options.discard = false;
        vec_clear(&run->options.published);
    }
    return run_start(run, NULL);
}

static int serve(char **words)
{
    AUTO_RUN struct run run = {.options.kind = RUN_ACP};
    struct log_capture capture;
    struct acp_setup setup = {.run = run_agent, .context = &run};

    desktop_env_complete();
    /* Few editors show standard error, so the messages also go into the protocol. */
    log_capture_begin(&capture);
    int r = read_command_line(words, &run.options, &setup);
    AUTO_FREE char *messages = log_capture_end(&capture);
    log_forward(messages);
    if (r > 0) {
        command_print_help(&ACP_COMMAND);
        return EXIT_SUCCESS;
    }
    if (r < 0)
        setup.failure = *messages ? messages : "gym acp has wrong arguments; see `gym acp --help`";
    return acp_serve(&setup);
}

const struct command ACP_COMMAND = {
    .name = "acp",
    .summary = "opencode in a sandbox, as an editor's agent",
    .usage =
        "Usage: gym acp [OPTIONS]\n"
        "\n"
        "Runs opencode in a sandbox, for an editor that speaks the Agent Client Protocol on\n"
        "standard input and output. There is no time limit unless you set one.\n" RUN_HELP_SESSION,
    .options = RUN_OPTIONS,
    .notes = RUN_HELP_EXIT_STATUS,
    .examples = "  gym acp\n"
                "  gym acp -C ~/src/app -n app --allow-host npm\n",
    .run = serve,
};
