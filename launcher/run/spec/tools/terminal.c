/* What a program needs to talk to the user: the terminal's description, a shell and an editor. */
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/str.h"
#include "run/spec/tools/tools.h"

#include <string.h>

#define TERMINFO_DIR SANDBOX_GYM_DIR "/terminfo"

enum {
    SYSTEM_DIRS = 3
};

/* Appends the directories in the order in which ncurses searches them, the system's last. */
static void list_terminfo_dirs(struct strvec *dirs)
{
    AUTO_FREE char *own = user_path(USER_HOME, ".terminfo");

    search_path_split(getenv("TERMINFO"), dirs);
    if (own)
        vec_push(dirs, TAKE_PTR(own));
    search_path_split(getenv("TERMINFO_DIRS"), dirs);
    search_path_split("/etc/terminfo:/lib/terminfo:/usr/share/terminfo", dirs);
}

/* Only the one entry comes in. For any other, ncurses goes on to the system's directories. */
void add_terminfo(struct tool_search *search)
{
    struct sandbox_spec *spec = search->spec;
    const char *term = env_get("TERM");
    AUTO_OWNED struct strvec dirs = {0};

    if (!term || strchr(term, '/') || *term == '.')
        return;
    AUTO_FREE char *entry = xasprintf("%c/%s", *term, term);
    list_terminfo_dirs(&dirs);
    VEC_EACH (const char *, dir, &dirs) {
        AUTO_FREE char *path = path_join(dir, entry);
        AUTO_FREE char *place = path_join(TERMINFO_DIR, entry);
        struct stat st;
        AUTO_FREE char *real = resolve_trusted(search, path, &st);
        if (!real || !S_ISREG(st.st_mode) || is_login(search, real))
            continue;
        if (dirs.count - dir_at <= SYSTEM_DIRS && !spec->caps.has_image)
            return;
        if (spec->caps.own_root)
            spec_mount(spec, MOUNT_BIND_RO, real, place);
        spec_set_env(spec, "TERMINFO", spec->caps.own_root ? TERMINFO_DIR : dir);
        return;
    }
}

/* Whether the first word of `command` is a program that can be run inside. */
static bool works_inside(struct tool_search *search, const char *command)
{
    /* These hand the file to a process on the desktop, which is out of reach. */
    static const char *const desktop[] = {
        "code", "code-insiders", "codium", "cursor", "emacsclient", "gedit", "gnome-text-editor",
        "gvim", "idea",          "kate",   "subl",   "windsurf",    "zed"};
    AUTO_FREE char *name = command ? xstrndup(command, strcspn(command, " ")) : NULL;
    AUTO_FREE char *path = name && *name ? program_find(name) : NULL;
    AUTO_OWNED struct strvec needed = {0};

    if (!path || IS_ONE_OF(path_basename(name), desktop))
        return false;
    follow_program(search, path, &needed);
    VEC_EACH (const char *, program, &needed)
        show_program(search, program);
    AUTO_FREE char *real = realpath(path, NULL);
    return needed.count > 0 && real && spec_shows(search->spec, real);
}

/* Passes the variable on if its program works, and else tries the others in their order. */
static void set_program(struct tool_search *search, const char *variable, const char *const *others)
{
    const char *command = getenv(variable);

    while (!works_inside(search, command)) {
        command = *others++;
        if (!command)
            return;
    }
    spec_set_env(search->spec, variable, command);
}

void add_shell_and_editor(struct tool_search *search)
{
    if (search->spec->caps.has_image) {
        spec_set_env(search->spec, "SHELL", "/bin/sh");
        return;
    }
    set_program(search, "SHELL", WORDS("/bin/bash", "/bin/sh"));
    /* With `false`, a program that wants an editor gives up, as if the user had. */
    set_program(search, "EDITOR", WORDS("editor", "nano", "vim", "vi", "ed", "false"));
    set_program(search, "VISUAL", WORDS(NULL));
    set_program(search, "PAGER", WORDS(NULL));
}
