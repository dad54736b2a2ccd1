/* gym doctor: what this machine lacks, and the fix. */
#include "cmd/commands.h"
#include "config/auto_mode.h"
#include "git/repository.h"
#include "installed.h"
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/quote.h"
#include "run/agent/agent.h"
#include "run/agent/version.h"
#include "run/backend/backend.h"
#include "run/lifecycle/lifecycle.h"
#include "run/sandbox/probes.h"

#include <string.h>
#include <sys/utsname.h>

enum {
    ENOUGH_WATCHES = 65536
};

struct checkup {
    char **options; /* as they were typed, up to a NULL */
    struct settings_flags flags;
    struct settings settings;
    const struct backend *backend;
    bool failed;
};

static const struct option OPTIONS[] = {
    {NULL, "--mode", "MODE",
     "try this mode: docker with its engine and image, and a\ncloud with a sandbox that is deleted "
     "again",
     SETTING_FIELD(struct checkup, flags)},
    {NULL, "--image", "IMAGE", "try this image", SETTING_FIELD(struct checkup, flags)},
    {0},
};

/*
 * Prints one check's result, with `advice` unless it is `met`. Without what is `needed` gym cannot
 * start; without the rest, only a part of it is lost.
 */
static void report(struct checkup *checkup, bool met, bool needed, const char *subject,
                   const char *advice)
{
    printf("%s  %s\n", met ? "ok  " : needed ? "FAIL" : "warn", subject);
    while (!met && *advice) {
        size_t length = strcspn(advice, "\n");
        fputs("      ", stdout);
        print_escaped(stdout, advice, length);
        putchar('\n');
        advice += length + (advice[length] == '\n');
    }
    checkup->failed |= needed && !met;
}

/* Settings that cannot be read leave the default backend to be checked. */
static void check_settings(struct checkup *checkup)
{
    AUTO_FREE char *project = NULL;

    project_find(".", false, &project);
    int r = settings_load(project, &checkup->flags, &checkup->settings)
                ?: settings_resolve_auto(&checkup->settings, false);
    report(checkup, r == 0, true, "settings", "Correct the line that is named above.");
    checkup->backend = backend_of(&checkup->settings);
}

/* A profile holds for one path, so a gym in a checkout needs one of its own. */
static char *apparmor_advice(void)
{
    AUTO_FREE char *own = NULL;
    AUTO_FREE char *profile = quote_shell(GYM_APPARMOR_PROFILE);

    if (program_own(&own) < 0 || strcmp(own, GYM_INSTALLED_PROGRAM) == 0)
        return xasprintf("AppArmor restricts them. To allow them for the installed gym alone:\n"
                         "  sudo install -m 644 %s /etc/apparmor.d/gym\n"
                         "  sudo apparmor_parser -r /etc/apparmor.d/gym",
                         profile);
    AUTO_FREE char *text =
        xasprintf("abi <abi/4.0>, profile gym-local \"%s\" flags=(unconfined) { userns, }", own);
    AUTO_FREE char *word = quote_shell(text);
    return xasprintf("AppArmor restricts them, and gym's profile is only for " GYM_INSTALLED_PROGRAM
                     ".\nTo allow them for whatever program is at this gym's path:\n"
                     "  echo %s | sudo tee /etc/apparmor.d/gym-local\n"
                     "  sudo apparmor_parser -r /etc/apparmor.d/gym-local",
                     word);
}

static char *namespace_advice(int error)
{
    if (error == -ENOSPC)
        return xstrdup("Their limit is 0, or used up:\n"
                       "  sudo sysctl user.max_user_namespaces=15000");
    if (sysctl_read("kernel/unprivileged_userns_clone") == 0)
        return xstrdup("They are off for ordinary users:\n"
                       "  sudo sysctl kernel.unprivileged_userns_clone=1");
    if (sysctl_read("kernel/apparmor_restrict_unprivileged_userns") == 1)
        return apparmor_advice();
    return xstrdup("A container or a chroot around gym usually forbids them. Run gym outside it.");
}

static void check_namespaces(struct checkup *checkup)
{
    int r = probe_namespaces();

    AUTO_FREE char *fix = namespace_advice(r);
    AUTO_FREE char *advice = xasprintf(
        "%s\nWithout them, --mode directory guards the project, but not the machine.", fix);
    report(checkup, r == 0, checkup->backend->needs_namespaces, "user namespaces", advice);
}

static void check_fuse(struct checkup *checkup)
{
    int r = probe_fuse();
    bool is_denied = r == -EACCES || r == -EPERM;

    AUTO_FREE char *advice =
        xasprintf("It cannot be opened (%s):\n  sudo %s\nA container needs --device /dev/fuse.",
                  strerror(-r), is_denied ? "chmod 666 /dev/fuse" : "modprobe fuse");
    report(checkup, r == 0, checkup->backend->caps.has_view, "/dev/fuse", advice);
}

static void check_program(struct checkup *checkup, bool needed, const char *name,
                          const char *advice)
{
    AUTO_FREE char *program = program_find(name);

    report(checkup, program, needed, name, advice);
}

static void check_trial(struct checkup *checkup)
{
    AUTO_FREE char *subject = xasprintf("a trial run in %s mode", checkup->backend->name);
    AUTO_BUF struct buf messages = {0};

    int r = probe_run(checkup->options, checkup->backend->caps.is_remote, &messages);
    remote_leftovers_clean_up();
    report(checkup, r == 0, true, subject,
           messages.length > 0 ? messages.data : "`gym run -- true` fails without a message.");
}

static bool has_cgroup(const struct checkup *checkup)
{
    const struct settings *settings = &checkup->settings;

    if (checkup->backend->has_cgroup)
        return checkup->backend->has_cgroup(settings);
    struct cgroup trial =
        cgroup_create((struct resource_limits){settings->max_memory, settings->max_processes});
    bool is_made = trial.dir;
    cgroup_remove(&trial);
    return is_made;
}

/* Every method keeps the limits, so none is worth a warning. */
static void check_limits(struct checkup *checkup)
{
    const struct settings *settings = &checkup->settings;
    const char *method = "polling, as no cgroup can be had here";

    if (!settings->max_memory && !settings->max_processes)
        return;
    if (has_cgroup(checkup))
        method = "a cgroup";
    else if (checkup->backend->needs_namespaces && geteuid() != 0)
        method = "polling and RLIMIT_NPROC, as no cgroup can be had here";
    AUTO_FREE char *subject = xasprintf("limits on memory and processes, by %s", method);
    report(checkup, true, false, subject, "");
}

static void check_version(struct checkup *checkup, const struct agent *agent, const char *program)
{
    AUTO_FREE char *project = NULL;

    project_find(".", false, &project);
    AUTO_FREE char *version = program_version_uncached(program, project);
    AUTO_FREE char *major = xasprintf("%d", version_major(version));
    AUTO_FREE char *subject = xasprintf("%s %s", agent->name, version ?: "of an unknown version");
    report(checkup,
           !definition_value(&agent->definition, "program", "versions") ||
               definition_lists(&agent->definition, "program", "versions", major),
           false, subject,
           "gym does not know this major version, so its command rules and switches may not\n"
           "hold there. Update gym.");
}

static void check_logins(struct checkup *checkup, const struct agent *agent)
{
    AUTO_OWNED struct strvec places = {0};
    AUTO_BUF struct buf subject = {0};
    const char *how = definition_value(&agent->definition, "program", "login");
    AUTO_FREE char *advice = xasprintf("To give it one, %s.", how ?: "see gym-agents(7)");

    if (!agent->driver->describe_logins)
        return;
    agent->driver->describe_logins(agent, &checkup->settings, &places);
    buf_printf(&subject, "%s's login: %s", agent->name, places.count > 0 ? "" : "none");
    VEC_EACH (const char *, place, &places)
        buf_printf(&subject, "%s%s", place_at > 0 ? ", " : "", place);
    report(checkup, places.count > 0 || !how, false, subject.data, advice);
}

/* An agent that is not installed is passed over, unless it is the one that `gym` would start. */
static void check_agent(struct checkup *checkup, const char *name, bool is_chosen)
{
    const struct agent *agent = agent_load(name);
    AUTO_OWNED struct strvec tools = {0};
    AUTO_FREE char *program = NULL;
    struct log_capture capture;

    if (!agent) {
        report(checkup, false, false, name, "Follow the advice above.");
        return;
    }
    log_capture_begin(&capture);
    agent_find(agent, &program);
    AUTO_FREE char *messages = log_capture_end(&capture);
    if (!program && !is_chosen)
        return;
    log_forward(messages);
    if (program) {
        check_version(checkup, agent, program);
        check_logins(checkup, agent);
    } else {
        report(checkup, false, false, name,
               "Until it is installed, name another agent, as in `gym claude`.");
    }
    definition_words(&agent->definition, "program", "tools", &tools);
    VEC_EACH (const char *, tool, &tools) {
        AUTO_FREE char *advice =
            xasprintf("%s needs it, and cannot download it in the sandbox. Install %s.", name,
                      strcmp(tool, "rg") == 0 ? "ripgrep" : tool);
        check_program(checkup, false, tool, advice);
    }
}

static void check_agents(struct checkup *checkup)
{
    const char *chosen = checkup->settings.agent ?: agent_default()->name;
    AUTO_OWNED struct strvec names = {0};

    check_agent(checkup, chosen, true);
    definitions_list(&names);
    VEC_EACH (const char *, name, &names) {
        if (strcmp(name, chosen) != 0)
            check_agent(checkup, name, false);
    }
}

static void examine(struct checkup *checkup)
{
    struct utsname system = {0};

    check_settings(checkup);
    const struct backend *backend = checkup->backend;
    uname(&system);
    report(checkup, strverscmp(system.release, "5.12") >= 0, backend->needs_namespaces,
           "Linux 5.12 or later", "Upgrade the kernel.");
    check_namespaces(checkup);
    check_fuse(checkup);
    check_program(checkup, backend->needs_fusermount, "fusermount3",
                  "--mode directory and `gymfs mount` need it. Install the package fuse3.");
    if (backend->check) {
        AUTO_FREE char *found = backend->check(&checkup->settings);
        report(checkup, found, true, found ?: backend->requirement, "Follow the advice above.");
    }
    check_program(checkup, false, "git", "`gym diff` and `gym merge` need it. Install git.");
    check_agents(checkup);
    long watches = sysctl_read("fs/inotify/max_user_watches");
    report(checkup, watches < 0 || watches >= ENOUGH_WATCHES, false, "inotify watches",
           "A large project will be slower, because there are few:\n"
           "  sudo sysctl fs.inotify.max_user_watches=524288");
    if (!checkup->failed)
        check_limits(checkup);
    if (!checkup->failed)
        check_trial(checkup);
}

static void checkup_clear(struct checkup *checkup)
{
    settings_flags_clear(&checkup->flags);
    settings_clear(&checkup->settings);
}

static int run(const struct command *command, char **words)
{
    AUTO(checkup_clear) struct checkup checkup = {.options = words};
    int status;

    if (!command_parse(command, words, &checkup, NULL, &status))
        return status;
    /* So that what other parts of gym log stands next to the check that it belongs to. */
    setlinebuf(stdout);
    examine(&checkup);
    puts(checkup.failed ? "\ngym cannot run here yet." : "\ngym can run here.");
    return checkup.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command DOCTOR_COMMAND = {
    .name = "doctor",
    .summary = "what this machine lacks, and the fix",
    .usage =
        "Usage: gym doctor [OPTIONS]\n"
        "\n"
        "Tries what gym needs on this machine, with your settings, and says how to get what is\n"
        "missing. It changes nothing. Exit status: 0 if gym can run here, else 1.\n",
    .options = OPTIONS,
    .examples = "  gym doctor\n"
                "  gym doctor --mode docker\n"
                "  gym doctor --mode e2b\n"
                "  gym doctor | grep -v '^ok'\n",
    .run = run,
};
