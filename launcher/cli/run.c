/* gym run: one command, or one prompt for opencode, in a sandbox. */
#include "base/alloc.h"
#include "base/duration.h"
#include "base/log.h"
#include "base/path.h"
#include "cli/commands.h"
#include "cli/run_session.h"
#include "opencode/opencode.h"
#include "review/project.h"
#include "sandbox/binds.h"
#include "sandbox/job.h"
#include "sandbox/process.h"
#include "sandbox/system.h"
#include "sandbox/user.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

static const char HELP[] =
    "Usage: gym run [OPTIONS] PROMPT [opencode's arguments]\n"
    "       gym run [OPTIONS] -- COMMAND [ARG...]\n"
    "\n"
    "Runs opencode, or any command, in a sandbox. What it writes in the project goes to a\n"
    "session, for you to review with `gym diff` and take with `gym merge`.\n"
    "\n"
    "  -n, --name NAME        start or continue this session\n"
    "  --session-dir DIR      the same, for a session on any disk\n"
    "  -C DIR                 start here; the project is the git work tree around it\n"
    "  --only-dir             the project is that directory alone\n"
    "  --network              share the host's network, which opencode needs for its model\n"
    "  --no-network           only a loopback of the sandbox's own (the default)\n"
    "  --timeout TIME         such as 90s, 30m or 2h; 0 for none (default 1h)\n"
    "  --persist              keep the session even without changes\n"
    "  --discard              drop the session at exit\n"
    "  --bind-ro SRC[:DEST]   show a file or folder of the host\n"
    "  --bind-rw SRC[:DEST]   the same, and writes go straight to the host\n"
    "  --env NAME[=VALUE]     pass on or set a variable\n"
    "  --max-file-size SIZE   limit each written file; 0 for no limit\n"
    "  --max-disk SIZE        limit all written files together\n"
    "  --max-files N          limit their number\n"
    "  --config FILE          read these settings last\n"
    "  --mode process         isolate with namespaces (the only mode)\n"
    "  -q                     no summary at exit\n"
    "\n"
    "Exit status: the command's own; 128+N for signal N; 124 timed out; 125 gym failed;\n"
    "126 not executable; 127 not found.\n"
    "\n"
    "Examples:\n"
    "  gym run --network 'fix the failing test'\n"
    "  gym run --network -c 'now add a changelog entry'\n"
    "  gym run -n upgrade --network -- npm update\n"
    "  gym run --discard --timeout 10m -- make check\n";

struct run {
    struct run_options options;
    struct settings settings;
    struct opencode_request request;
    char *opencode; /* its program, or NULL for `-- COMMAND` */
    char *project;
    char *start_dir;
};

static void run_clear(struct run *run)
{
    run_options_clear(&run->options);
    settings_clear(&run->settings);
    opencode_request_clear(&run->request);
    free(run->opencode);
    free(run->project);
    free(run->start_dir);
}

/* The next file that gym opened would stand in for a closed stream, and reach the sandbox. */
static int check_streams(void)
{
    struct stat st;

    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        bool is_open = fstat(fd, &st) == 0;
        if (!is_open && open("/dev/null", O_RDWR) < 0)
            return fail_errno(negative_errno(), "cannot open /dev/null");
        if (is_open && S_ISDIR(st.st_mode))
            return fail(-EISDIR, "a standard stream is a directory, which would lead out of the "
                                 "sandbox; redirect it from a file, or use --bind-ro");
    }
    return 0;
}

/* A view of the home directory would show every key and login in it. */
static int check_project(const char *project, const char *start_dir)
{
    AUTO_FREE char *home = user_home();

    if (strcmp(project, "/") != 0 && !(home && path_is_within(home, project)))
        return 0;
    if (strcmp(project, start_dir) != 0)
        return fail(-EPERM,
                    "the git work tree around %s is %s, which holds your home directory and so "
                    "cannot be a project; add --only-dir",
                    start_dir, project);
    return fail(-EPERM,
                "%s holds your home directory, so it cannot be a project; go to a "
                "project's folder, or name one with -C",
                project);
}

static int find_project(struct run *run)
{
    int r = project_find(run->options.dir, run->options.only_dir, &run->project);

    if (r < 0)
        return r;
    r = path_resolve(run->options.dir, &run->start_dir);
    return r < 0 ? fail_errno(r, "cannot start in %s", run->options.dir)
                 : check_project(run->project, run->start_dir);
}

/* Finds all that the run needs. Returns 0, or the status to exit with. */
static int prepare(struct run *run)
{
    bool is_prompt = run->options.command.count == 0;

    if (is_prompt && opencode_read_arguments(&run->options.others, &run->request) < 0)
        return STATUS_FAILED;
    if (check_streams() < 0 || find_project(run) < 0)
        return STATUS_FAILED;
    if (settings_load(run->project, &run->options.settings, &run->settings) < 0)
        return STATUS_FAILED;
    run->settings.persist |= run->options.persist;
    return is_prompt && opencode_find(&run->opencode) < 0 ? STATUS_NOT_FOUND : 0;
}

/* The user's own spelling of the way to the project, symlinks and all, works inside too. */
static void plan_spelling(struct plan *plan, const char *dir)
{
    const char *here = getenv("PWD");
    AUTO_FREE char *spelled = *dir == '/' || !here ? xstrdup(dir) : path_join(here, dir);

    if (*spelled == '/')
        plan_mirror_links(plan, spelled);
}

static void plan_env_option(struct plan *plan, const char *entry)
{
    const char *equals = strchrnul(entry, '=');
    AUTO_FREE char *name = xstrndup(entry, (size_t)(equals - entry));
    const char *value = *equals ? equals + 1 : getenv(name);

    if (value)
        plan_set_env(plan, name, value);
    else
        log_warning("--env %s: there is no such variable to pass on", name);
}

static int make_plan(const struct run *run, const struct session *session, struct plan *plan)
{
    const struct run_options *options = &run->options;

    *plan = (struct plan){.project = run->project,
                          .start_dir = run->start_dir,
                          .host_network = options->network,
                          .timeout_ms = run->settings.timeout_ms,
                          .scratch_size = run->settings.tmp_size};
    plan_system(plan);
    plan_user(plan);
    plan_view(plan);
    plan_spelling(plan, options->dir);
    VEC_EACH (const char *, word, &options->command)
        vec_push(&plan->argv, xstrdup(word));
    int r = run->opencode ? opencode_plan_run(plan, session, run->opencode, &options->others) : 0;
    if (r < 0)
        return r;
    VEC_EACH (const char *, entry, &options->env)
        plan_env_option(plan, entry);
    return plan_binds(plan, &options->binds, session->dir);
}

static struct outcome run_in_session(const struct run *run, const sigset_t *mask)
{
    AUTO_RUN_SESSION struct run_session life = {0};
    AUTO_PLAN struct plan plan = {0};
    struct outcome outcome = {.status = STATUS_FAILED};

    if (run_session_begin(&life, run->project, &run->settings, &run->options, &run->request) == 0 &&
        make_plan(run, life.session, &plan) == 0) {
        if (run->opencode)
            opencode_forewarn(&plan);
        outcome = process_run(&plan, life.session, mask);
    }
    if (outcome.timed_out)
        log_error("the time limit of %s ended the command; --timeout raises it",
                  duration_format(plan.timeout_ms).text);
    run_session_end(&life, &run->options, &outcome);
    return outcome;
}

int command_run(UNUSED int argc, char **argv)
{
    AUTO(run_clear) struct run run = {0};

    if (run_options_parse(argv, &run.options) < 0)
        return STATUS_FAILED;
    if (run.options.help)
        return fputs(HELP, stdout) < 0 ? STATUS_FAILED : 0;
    int status = prepare(&run);
    if (status != 0)
        return status;

    /* From here on there is a session to look after, so no signal may end gym. */
    sigset_t mask = job_block_signals();
    struct outcome outcome = run_in_session(&run, &mask);
    if (outcome.interrupted)
        job_die_interrupted();
    return outcome.status;
}
