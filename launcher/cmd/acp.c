/* gym acp: finds out what it is asked for, and leaves the rest to the relay. */
#include "run/acp/acp.h"

#include "cmd/commands.h"
#include "cmd/run_help.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/process.h"
#include "review/changes/find_project.h"
#include "run/acp/desktop_env.h"
#include "run/lifecycle/lifecycle.h"
#include "run/sandbox/run_result.h"
#include "run/spec/user.h"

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
    return r < 0 || options->help ? r : choose_start(options, setup);
}

/* Few editors show standard error, so what is logged meanwhile is also appended to `said`. */
static int read_command_line_aloud(char **words, struct run_options *options,
                                   struct acp_setup *setup, struct buf *said)
{
    struct capture capture = errors_capture();
    int r = read_command_line(words, options, setup);

    errors_release(&capture, said);
    write_all(STDERR_FILENO, said->data, said->length);
    return r;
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
    return run_start(run);
}

int command_acp(UNUSED int argc, char **argv)
{
    AUTO_RUN struct run run = {.options.kind = RUN_ACP};
    AUTO_BUF struct buf said = {0};
    struct acp_setup setup = {.run = run_agent, .context = &run};

    desktop_env_complete();
    if (read_command_line_aloud(argv + 1, &run.options, &setup, &said) < 0)
        setup.failure = said.data ?: "gym acp has wrong arguments; see `gym acp --help`";
    else if (run.options.help)
        return run_help_print(RUN_ACP) < 0 ? STATUS_FAILED : 0;
    return acp_serve(&setup);
}
