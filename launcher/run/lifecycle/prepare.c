/* All that is found and checked before there is a session: project, settings and command. */
#include "config/auto_mode.h"
#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/process.h"
#include "run/backend/backend.h"
#include "run/gymsh/shell_service.h"
#include "run/lifecycle/steps.h"
#include "run/spec/spec.h"

#include <string.h>
#include <sys/stat.h>

static int check_streams(void)
{
    struct stat st;

    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fstat(fd, &st) == 0 && S_ISDIR(st.st_mode))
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
    if (r < 0)
        return fail_errno(r, "cannot start in %s", run->options.dir);
    return check_project(run->project, run->start_dir);
}

/* An option that the backend cannot honour is refused, because the user counts on it. */
static int check_backend(const struct run *run)
{
    const struct settings *settings = &run->settings;
    const struct setting *host = vec_at(&settings->allow_hosts, 0);
    const struct setting *image = settings_latest(settings, "sandbox", "image");
    const struct capabilities *caps = &backend_of(settings)->caps;
    const char *mode = backend_of(settings)->name;

    if (!caps->has_image && !caps->is_remote && image && strcmp(image->origin, "--image") == 0)
        return fail(-EINVAL, "the mode %s has no container for --image; add --mode docker", mode);
    if (!caps->has_view && run->options.sync)
        return fail(-EINVAL, "the mode none has no view for --sync to commit; use another mode");
    if (!caps->has_view && run->options.pin)
        return fail(-EINVAL, "the mode none has no view for --pin to keep; use another mode");
    if (!caps->has_view && run->options.discard)
        return fail(-EINVAL, "the mode none writes the real project, so --discard could drop "
                             "nothing; use another mode");
    if (caps->own_network || settings->network == NETWORK_OPEN)
        return 0;
    if (settings->network == NETWORK_CLOSED || host)
        return fail(-EINVAL,
                    "the mode %s cannot limit the network, as %s asks; use --mode process, or "
                    "--network to do without the limit",
                    mode, settings->network == NETWORK_CLOSED ? "--no-network" : host->origin);
    return 0;
}

static int choose_shell(struct run *run)
{
    static const char *const fallbacks[] = {"/bin/bash", "/bin/sh"};
    const char *shell = getenv("SHELL");

    for (size_t i = 0; !shell || *shell != '/' || access(shell, X_OK) < 0; i++) {
        if (i == LENGTH(fallbacks))
            return fail(-ENOENT, "there is no shell to run; set SHELL");
        shell = fallbacks[i];
    }
    run->shell = xstrdup(shell);
    return 0;
}

static int find_command(struct run *run)
{
    if (run->options.kind == RUN_SHELL)
        return choose_shell(run) < 0 ? STATUS_NOT_FOUND : 0;
    if (run->options.kind == RUN_FETCH)
        return 0;
    if (run->options.command.count == 0)
        return agent_find(run->agent, &run->agent_program) < 0 ? STATUS_NOT_FOUND : 0;
    return rules_check_argv(&run->settings, &run->options.command) < 0 ? STATUS_NOT_EXECUTABLE : 0;
}

/* The default time limit is for a run that nobody is there to end. */
static bool is_attended(enum run_kind kind)
{
    return kind == RUN_ACP || isatty(STDIN_FILENO) || isatty(STDOUT_FILENO) ||
           isatty(STDERR_FILENO);
}

int run_prepare(struct run *run)
{
    enum run_kind kind = run->options.kind;

    if (check_streams() < 0 || find_project(run) < 0 || choose_agent(run) < 0 ||
        recall_options(run) < 0 ||
        settings_load(run->project, &run->options.settings, &run->settings) < 0 ||
        settings_resolve_auto(&run->settings, run->options.quiet) < 0)
        return STATUS_FAILED;
    if (is_attended(kind) && settings_latest(&run->settings, "limits", "timeout")->built_in)
        run->settings.timeout_ms = 0;
    return check_backend(run) < 0 ? STATUS_FAILED : find_command(run);
}

void run_clear(struct run *run)
{
    settings_flags_clear(&run->options.settings);
    vec_clear(&run->options.published);
    vec_clear(&run->options.others);
    vec_clear(&run->options.verbatim);
    vec_clear(&run->options.command);
    agent_request_clear(&run->request);
    remembered_clear(&run->options.given);
    settings_flags_clear(&run->recalled_flags);
    remembered_clear(&run->recalled);
    settings_clear(&run->settings);
    free(run->agent_program);
    free(run->shell);
    free(run->project);
    free(run->start_dir);
}
