/* gym doctor: what this machine lacks, and the fix. */
#include "cmd/commands.h"
#include "config/settings.h"
#include "git/repository.h"
#include "installed.h"
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/quote.h"
#include "run/agent/agent.h"
#include "run/backend/backend.h"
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
    {NULL, "--mode", "MODE", "try this mode; docker checks the engine and the image",
     SETTING_FIELD(struct checkup, flags)},
    {NULL, "--image", "IMAGE", "try this image", SETTING_FIELD(struct checkup, flags)},
    {0},
};

static void pass(const char *subject)
{
    printf("ok    %s\n", subject);
}

/* Without what is `needed` gym cannot start; without the rest, only a part of it is lost. */
static void lack(struct checkup *checkup, bool needed, const char *subject, const char *advice)
{
    printf("%s  %s\n", needed ? "FAIL" : "warn", subject);
    while (*advice) {
        size_t length = strcspn(advice, "\n");
        fputs("      ", stdout);
        print_escaped(stdout, advice, length);
        putchar('\n');
        advice += length + (advice[length] == '\n');
    }
    checkup->failed |= needed;
}

static void check_settings(struct checkup *checkup)
{
    AUTO_FREE char *project = NULL;

    /* Settings that cannot be read leave the default backend to be checked. */
    checkup->backend = backend_of(&checkup->settings);
    project_find(".", false, &project);
    if (settings_load(project, &checkup->flags, &checkup->settings) < 0) {
        lack(checkup, true, "settings", "Correct the line that is named above.");
        return;
    }
    checkup->backend = backend_of(&checkup->settings);
    pass("settings");
}

static void check_kernel(struct checkup *checkup)
{
    struct utsname system = {0};

    uname(&system);
    if (strverscmp(system.release, "5.12") >= 0)
        pass("Linux 5.12 or later");
    else
        lack(checkup, checkup->backend->needs_namespaces, "Linux 5.12 or later",
             "Upgrade the kernel.");
}

static char *apparmor_advice(void)
{
    AUTO_FREE char *profile = quote_shell(GYM_APPARMOR_PROFILE);

    return xasprintf("AppArmor restricts them. To allow them for the installed gym alone:\n"
                     "  sudo install -m 644 %s /etc/apparmor.d/gym\n"
                     "  sudo apparmor_parser -r /etc/apparmor.d/gym",
                     profile);
}

static char *namespace_advice(int error)
{
    if (error == -ENOSPC)
        return xstrdup("Their limit is 0, or used up:\n"
                       "  sudo sysctl user.max_user_namespaces=15000");
    if (probe_sysctl("kernel/unprivileged_userns_clone") == 0)
        return xstrdup("They are off for ordinary users:\n"
                       "  sudo sysctl kernel.unprivileged_userns_clone=1");
    if (probe_sysctl("kernel/apparmor_restrict_unprivileged_userns") == 1)
        return apparmor_advice();
    return xstrdup("A container or a chroot around gym usually forbids them. Run gym outside it.");
}

static void check_namespaces(struct checkup *checkup)
{
    int r = probe_namespaces();

    if (r == 0) {
        pass("user namespaces");
        return;
    }
    AUTO_FREE char *fix = namespace_advice(r);
    AUTO_FREE char *advice = xasprintf(
        "%s\nWithout them, --mode directory guards the project, but not the machine.", fix);
    lack(checkup, checkup->backend->needs_namespaces, "user namespaces", advice);
}

static void check_fuse(struct checkup *checkup)
{
    int r = probe_fuse();
    bool is_denied = r == -EACCES || r == -EPERM;

    if (r == 0) {
        pass("/dev/fuse");
        return;
    }
    AUTO_FREE char *advice =
        xasprintf("It cannot be opened (%s):\n  sudo %s\nA container needs --device /dev/fuse.",
                  strerror(-r), is_denied ? "chmod 666 /dev/fuse" : "modprobe fuse");
    lack(checkup, checkup->backend->caps.has_view, "/dev/fuse", advice);
}

static void check_program(struct checkup *checkup, bool needed, const char *name,
                          const char *advice)
{
    AUTO_FREE char *program = program_find(name);

    if (program)
        pass(name);
    else
        lack(checkup, needed, name, advice);
}

static void check_backend(struct checkup *checkup)
{
    AUTO_FREE char *found = checkup->backend->check(&checkup->settings);

    if (found)
        pass(found);
    else
        lack(checkup, true, checkup->backend->requirement, "Follow the advice above.");
}

static void check_agent(struct checkup *checkup)
{
    const struct agent *agent = agent_default();
    AUTO_FREE char *program = NULL;

    if (agent_find(agent, &program) == 0)
        pass(agent->name);
    else
        lack(checkup, false, agent->name,
             "Until it is installed, only `gym shell` and `gym run -- COMMAND` work.");
}

static void check_watches(struct checkup *checkup)
{
    long most = probe_sysctl("fs/inotify/max_user_watches");

    if (most < 0 || most >= ENOUGH_WATCHES)
        pass("inotify watches");
    else
        lack(checkup, false, "inotify watches",
             "A large project will be slower, because there are few:\n"
             "  sudo sysctl fs.inotify.max_user_watches=524288");
}

static void check_trial(struct checkup *checkup)
{
    AUTO_FREE char *subject = xasprintf("a trial run in %s mode", checkup->backend->name);
    AUTO_BUF struct buf messages = {0};

    if (probe_run(checkup->options, &messages) == 0)
        pass(subject);
    else
        lack(checkup, true, subject,
             messages.length > 0 ? messages.data : "`gym run -- true` fails without a message.");
}

static void examine(struct checkup *checkup)
{
    check_settings(checkup);
    check_kernel(checkup);
    check_namespaces(checkup);
    check_fuse(checkup);
    check_program(checkup, checkup->backend->needs_fusermount, "fusermount3",
                  "--mode directory and `gymfs mount` need it. Install the package fuse3.");
    if (checkup->backend->check)
        check_backend(checkup);
    check_program(checkup, false, "git", "`gym diff` and `gym merge` need it. Install git.");
    check_agent(checkup);
    check_program(checkup, false, "rg",
                  "opencode searches with it, and cannot download it in the sandbox. Install "
                  "ripgrep.");
    check_watches(checkup);
    if (!checkup->failed)
        check_trial(checkup);
}

static void checkup_clear(struct checkup *checkup)
{
    settings_flags_clear(&checkup->flags);
    settings_clear(&checkup->settings);
}

static int run(char **words)
{
    AUTO(checkup_clear) struct checkup checkup = {.options = words};
    int status;

    if (!command_parse(&DOCTOR_COMMAND, words, &checkup, NULL, &status))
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
                "  gym doctor | grep -v '^ok'\n",
    .run = run,
};
