/* Leads an agent to gymsh where it expects bash. */
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/quote.h"
#include "run/agent/generic/generic.h"

#include <fcntl.h>
#include <string.h>

#define DEFAULT_SHELL ":/bin/sh\n"
#define SYSTEM_SHELL SANDBOX_GYM_DIR "/system/sh"

int gym_file_add(const struct setup *setup, const char *path, const char *text)
{
    AUTO_FREE char *dir = path_dirname(path);

    if (setup->spec->caps.own_root) {
        spec_mount(setup->spec, MOUNT_DATA_RO, text, path);
        return 0;
    }
    int r = make_dirs(dir, 0700);
    AUTO_CLOSE int fd =
        r < 0 ? r : checked(open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0500));
    r = fd < 0 ? fd : write_all(fd, text, strlen(text));
    return r < 0 ? fail_errno(r, "cannot write %s", path) : 0;
}

static void make_login_shell(struct sandbox_spec *spec, const char *shell)
{
    VEC_EACH (struct mount *, mount, &spec->mounts) {
        const char *at = is_text(mount) && strcmp(mount->target, "/etc/passwd") == 0
                             ? strstr(mount->source, DEFAULT_SHELL)
                             : NULL;
        if (!at)
            continue;
        AUTO_FREE char *users = mount->source;
        mount->source =
            xasprintf("%.*s:%s\n%s", (int)(at - users), users, shell, at + strlen(DEFAULT_SHELL));
    }
}

/* `first_lines` name the interpreter. */
static char *shell_script(const struct setup *setup, const char *first_lines)
{
    const char *marker = definition_value(setup->definition, "shell", "marker");
    struct buf script = {0};

    buf_printf(&script, "%s\nset --", first_lines);
    buf_add_char(&script, ' ');
    quote_posix(&script, definition_value(setup->definition, "shell", "own") ?: "");
    buf_add_char(&script, ' ');
    quote_posix(&script, definition_value(setup->definition, "shell", "command") ?: "");
    buf_add_string(&script, " \"$@\"\n");
    /* Without the marker, the call is the agent's own, whatever it holds. */
    if (marker)
        buf_printf(&script, "[ \"${%s}\" ] || { shift; set -- ^ \"$@\"; }\n", marker);
    buf_add_string(&script, "exec");
    buf_add_char(&script, ' ');
    quote_posix(&script, json_string_at(setup->blanks, "gymsh"));
    buf_add_string(&script, " --bash \"$@\"\n");
    return buf_take(&script);
}

/*
 * The mount lies on the name /bin/sh, and not on the program that it leads to, which may be bash or
 * BusyBox too. Every program uses that name, so only the marker tells a call of the model's.
 */
static int replace_system_shell(const struct setup *setup)
{
    const char *marker = definition_value(setup->definition, "shell", "marker");
    AUTO_FREE char *program = realpath("/bin/sh", NULL);

    if (!marker)
        return fail(-EINVAL, "%s.ini: /bin/sh in cloud_names needs a marker in [shell]",
                    setup->definition->name);
    if (!program)
        return fail_errno(negative_errno(), "cannot find /bin/sh");
    AUTO_FREE char *first_lines =
        xasprintf("#!" SYSTEM_SHELL "\n[ \"${%s}\" ] || exec " SYSTEM_SHELL " \"$@\"", marker);
    AUTO_FREE char *script = shell_script(setup, first_lines);
    spec_mount(setup->spec, MOUNT_BIND_RO, program, SYSTEM_SHELL);
    spec_mount(setup->spec, MOUNT_DATA_RO, script, "/bin/sh");
    return 0;
}

int shell_add(const struct setup *setup)
{
    const struct definition *definition = setup->definition;
    const char *shell = json_string_at(setup->blanks, "shell");
    bool is_remote = setup->spec->caps.is_remote;
    bool replaces_sh = is_remote && definition_lists(definition, "shell", "cloud_names", "/bin/sh");
    AUTO_FREE char *dir = path_dirname(shell);
    AUTO_FREE char *script = shell_script(setup, replaces_sh ? "#!" SYSTEM_SHELL : "#!/bin/sh");
    AUTO_OWNED struct strvec names = {0};

    if (definition_lists(definition, "shell", "found_by", "passwd") && setup->spec->caps.own_root)
        make_login_shell(setup->spec, shell);
    if (definition_lists(definition, "shell", "found_by", "PATH")) {
        AUTO_FREE char *entry = fill_blanks(setup, "PATH=${gym}/shell:${PATH}");
        spec_put_env(setup->spec, entry);
    }
    int r = replaces_sh ? replace_system_shell(setup) : 0;
    r = r ?: gym_file_add(setup, shell, script);
    definition_words(definition, "shell", "names", &names);
    if (is_remote)
        definition_words(definition, "shell", "cloud_names", &names);
    VEC_EACH (const char *, name, &names) {
        AUTO_FREE char *path = path_join(dir, path_basename(name));
        r = r ?: gym_file_add(setup, path, script);
    }
    return r;
}
