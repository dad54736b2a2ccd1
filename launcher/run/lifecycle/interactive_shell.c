#include "run/lifecycle/interactive_shell.h"

#include "lib/alloc.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/quote.h"
#include "run/backend/directory/fake_root.h"
#include "run/spec/binds.h"

#include <string.h>

#define START_UP_DIR "/run/gym-shell"

/* The options that keep these from the files in HOME. */
static const struct {
    const char *shell;
    const char *options[3];
} OTHER_SHELLS[] = {
    {"fish", {"--no-config", "--private"}},
    {"tcsh", {"-f"}},
    {"csh", {"-f"}},
    {"nu", {"--no-config-file", "--no-history"}},
};

/* Returns where the command finds it. One that the user has bound to HOME is theirs, and is read.
 */
static char *plan_start_up(const struct run *run, const struct session *session, struct plan *plan,
                           const char *name, const char *lines)
{
    AUTO_FREE char *own = path_join(plan->home, name);
    AUTO_FREE char *word = quote_shell(name);
    bool is_bound = binds_provide(&run->settings.binds, own);
    AUTO_FREE char *text =
        is_bound ? xasprintf("%s[ ! -f ~/%s ] || . ~/%s\n", lines, word, word) : xstrdup(lines);
    AUTO_FREE char *place = path_join(START_UP_DIR, name);

    plan_mount(plan, MOUNT_TEXT, text, place);
    return layout_path(plan, session, place);
}

static char *plan_bash(const struct run *run, const struct session *session, struct plan *plan)
{
    AUTO_FREE char *keys = path_join(plan->home, ".inputrc");

    if (!binds_provide(&run->settings.binds, keys))
        plan_set_env(plan, "INPUTRC", "/etc/inputrc");
    return plan_start_up(run, session, plan, ".bashrc", "PS1='(gym) \\w \\$ '\nunset HISTFILE\n");
}

static void plan_zsh(const struct run *run, const struct session *session, struct plan *plan)
{
    AUTO_FREE char *file = plan_start_up(run, session, plan, ".zshrc", "PS1='(gym) %~ %# '\n");
    AUTO_FREE char *dir = path_parent(file);

    plan_set_env(plan, "ZDOTDIR", dir);
}

static void plan_other(const char *name, struct plan *plan)
{
    plan_set_env(plan, "PS1", "(gym) $ ");
    plan_set_env(plan, "ENV", "/dev/null");
    for (size_t i = 0; i < LENGTH(OTHER_SHELLS); i++) {
        if (strcmp(name, OTHER_SHELLS[i].shell) == 0)
            argv_add(&plan->argv, OTHER_SHELLS[i].options);
    }
}

/* The user's shell if the image has one of that name, else bash, else sh. */
static void plan_images_shell(const struct run *run, const struct session *session,
                              struct plan *plan)
{
    static const char choice[] =
        "rc=$1; shift; SHELL=$(command -v \"$0\") || { SHELL=$(command -v bash || echo /bin/sh); "
        "set --; }; case $SHELL in */bash) set -- --rcfile \"$rc\";; esac; export SHELL; "
        "exec \"$SHELL\" \"$@\"";
    AUTO_FREE char *file = plan_bash(run, session, plan);

    argv_add(&plan->argv, WORDS("/bin/sh", "-c", choice, path_name(run->shell), file));
    plan_zsh(run, session, plan);
    plan_other(path_name(run->shell), plan);
}

void run_shell_plan(const struct run *run, const struct session *session, struct plan *plan)
{
    const char *name = path_name(run->shell);

    if (plan->mode == MODE_DOCKER) {
        plan_images_shell(run, session, plan);
        return;
    }
    vec_push(&plan->argv, xstrdup(run->shell));
    plan_show(plan, MOUNT_READ_ONLY, run->shell);
    plan_set_env(plan, "SHELL", run->shell);
    if (plan->mode == MODE_NONE)
        return;
    if (strcmp(name, "bash") == 0) {
        AUTO_FREE char *file = plan_bash(run, session, plan);
        argv_add(&plan->argv, WORDS("--rcfile", file));
    } else if (strcmp(name, "zsh") == 0) {
        plan_zsh(run, session, plan);
    } else {
        plan_other(name, plan);
    }
}
