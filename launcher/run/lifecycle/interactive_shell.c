/*
 * The command of `gym shell`. An agent can write HOME, also while the shell runs. So the shell
 * takes its start-up file from gym, and leaves no history there.
 */
#include "lib/alloc.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/quote.h"
#include "run/lifecycle/steps.h"
#include "run/spec/parts.h"

#include <string.h>

#define START_UP_DIR "/run/gym-shell"

/* The options that keep other shells from reading the files in HOME. */
static const struct {
    const char *shell;
    const char *options[3];
} OTHER_SHELLS[] = {
    {"fish", {"--no-config", "--private"}},
    {"tcsh", {"-f"}},
    {"csh", {"-f"}},
    {"nu", {"--no-config-file", "--no-history"}},
};

/* Returns where the shell finds the file. The one in HOME is read only if the user binds it. */
static char *add_start_up_file(const struct run *run, struct sandbox *sandbox, const char *name,
                               const char *lines)
{
    struct sandbox_spec *spec = &sandbox->spec;
    AUTO_FREE char *own = path_join(spec->home, name);
    AUTO_FREE char *word = quote_shell(name);
    bool is_bound = binds_provide(&run->settings.binds, own);
    AUTO_FREE char *text =
        is_bound ? xasprintf("%s[ ! -f ~/%s ] || . ~/%s\n", lines, word, word) : xstrdup(lines);
    AUTO_FREE char *path = path_join(START_UP_DIR, name);

    spec_mount(spec, MOUNT_DATA_RO, text, path);
    return sandbox_path(sandbox, path);
}

static char *set_up_bash(const struct run *run, struct sandbox *sandbox)
{
    struct sandbox_spec *spec = &sandbox->spec;
    AUTO_FREE char *keys = path_join(spec->home, ".inputrc");

    if (!binds_provide(&run->settings.binds, keys))
        spec_set_env(spec, "INPUTRC", "/etc/inputrc");
    return add_start_up_file(run, sandbox, ".bashrc", "PS1='(gym) \\w \\$ '\nunset HISTFILE\n");
}

static void set_up_zsh(const struct run *run, struct sandbox *sandbox)
{
    AUTO_FREE char *file = add_start_up_file(run, sandbox, ".zshrc", "PS1='(gym) %~ %# '\n");
    AUTO_FREE char *dir = path_dirname(file);

    spec_set_env(&sandbox->spec, "ZDOTDIR", dir);
}

static void set_up_other(const char *name, struct sandbox_spec *spec)
{
    spec_set_env(spec, "PS1", "(gym) $ ");
    spec_set_env(spec, "ENV", "/dev/null");
    for (size_t i = 0; i < LENGTH(OTHER_SHELLS); i++) {
        if (strcmp(name, OTHER_SHELLS[i].shell) == 0)
            argv_add(&spec->argv, OTHER_SHELLS[i].options);
    }
}

/* The user's shell if the image has one of that name, else bash, else sh. */
static void add_image_shell(const struct run *run, struct sandbox *sandbox)
{
    static const char choice[] =
        "rc=$1; shift; SHELL=$(command -v \"$0\") || { SHELL=$(command -v bash || echo /bin/sh); "
        "set --; }; case $SHELL in */bash) set -- --rcfile \"$rc\";; esac; export SHELL; "
        "exec \"$SHELL\" \"$@\"";
    AUTO_FREE char *file = set_up_bash(run, sandbox);

    argv_add(&sandbox->spec.argv, WORDS("/bin/sh", "-c", choice, path_basename(run->shell), file));
    set_up_zsh(run, sandbox);
    set_up_other(path_basename(run->shell), &sandbox->spec);
}

void add_interactive_shell(const struct run *run, struct sandbox *sandbox)
{
    struct sandbox_spec *spec = &sandbox->spec;
    const char *name = path_basename(run->shell);

    if (spec->caps.has_image) {
        add_image_shell(run, sandbox);
        return;
    }
    vec_push(&spec->argv, xstrdup(run->shell));
    spec_expose(spec, MOUNT_BIND_RO, run->shell);
    spec_set_env(spec, "SHELL", run->shell);
    if (!spec->caps.has_view)
        return;
    if (strcmp(name, "bash") == 0) {
        AUTO_FREE char *file = set_up_bash(run, sandbox);
        argv_add(&spec->argv, WORDS("--rcfile", file));
    } else if (strcmp(name, "zsh") == 0) {
        set_up_zsh(run, sandbox);
    } else {
        set_up_other(name, spec);
    }
}
