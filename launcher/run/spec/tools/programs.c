/*
 * The general rule: a program comes in with what its symlinks and its #! line lead to, and each of
 * those with the installation that it belongs to.
 */
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/spec/tools/tools.h"

#include <fcntl.h>
#include <string.h>

enum {
    HEAD_SIZE = 512
};

/* The system's own programs need nothing more, and are too many to search. */
static bool is_system_path(const char *real)
{
    return (path_is_within(real, "/usr") && !path_is_within(real, "/usr/local")) ||
           path_is_within(real, "/bin") || path_is_within(real, "/sbin") ||
           path_is_within(real, "/nix/store") || path_is_within(real, "/gnu/store");
}

/*
 * The interpreter that a script names, if it names one by its path. pip and uv write a path that is
 * long or has a space on a second line, which sh runs and Python takes for a string.
 */
static char *interpreter_of(const char *path)
{
    static const char second_line[] = "\n'''exec' ";
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    char head[HEAD_SIZE + 1] = {0};

    if (fd < 0 || pread_full(fd, head, HEAD_SIZE, 0) < 0 || !starts_with(head, "#!"))
        return NULL;
    const char *name = strstr(head, second_line);
    name = name ? name + strlen(second_line) : head + 2 + strspn(head + 2, " \t");
    if (starts_with(name, "/usr/bin/env /"))
        name += strlen("/usr/bin/env ");
    if (*name == '"' || *name == '\'')
        return xstrndup(name + 1, strcspn(name + 1, *name == '"' ? "\"" : "'"));
    return xstrndup(name, strcspn(name, " \t\r\n"));
}

/* What the program at `path` leads to next, or NULL. */
static char *next_step(const char *path)
{
    AUTO_FREE char *target = NULL;

    if (read_link(AT_FDCWD, path, &target) < 0)
        return interpreter_of(path);
    AUTO_FREE char *dir = path_dirname(path);
    return path_from(dir, target);
}

void follow_program(struct tool_search *search, const char *path, struct strvec *needed)
{
    for (AUTO_FREE char *step = xstrdup(path); step && !strvec_lists(needed, step);) {
        struct stat st;
        AUTO_FREE char *real = resolve_trusted(search, step, &st);
        if (!real || !is_program(&st) || is_login(search, real))
            return;
        vec_push(needed, step);
        step = is_system_path(step) && is_system_path(real) ? NULL : next_step(step);
    }
}

/* The length of the path up to its outermost node_modules, or 0. */
static size_t node_modules_length(const char *path)
{
    static const char name[] = "/node_modules/";
    const char *found = strstr(path, name);

    return found ? (size_t)(found - path) + strlen(name) - 1 : 0;
}

void follow_programs(struct tool_search *search, const char *dir, struct strvec *needed)
{
    struct stat st;
    AUTO_FREE char *real = resolve_trusted(search, dir, &st);
    AUTO_OWNED struct strvec names = {0};

    /* The symlinks of another project's packages are no more the user's own than this one's. */
    if (!real || is_system_path(real) || is_too_broad(search, real) || node_modules_length(real))
        return;
    list_path(real, &names);
    VEC_EACH (const char *, name, &names) {
        /* Most of the alternatives are man pages. */
        if (ends_with(name, ".gz"))
            continue;
        AUTO_FREE char *path = path_join(real, name);
        AUTO_FREE char *next = next_step(path);
        /* A neighbour gets its own turn. */
        const char *rest = next ? path_beneath(next, real) : NULL;
        if (next && !is_system_path(next) && !(rest && !strchr(rest, '/')) &&
            access(path, X_OK) == 0)
            follow_program(search, next, needed);
    }
}

static bool has_entry(const char *dir, const char *name)
{
    AUTO_FREE char *path = path_join(dir, name);

    return access(path, F_OK) == 0;
}

/*
 * An unpacked release has its licence at the top. So has a work tree, which holds more than that.
 */
static bool is_release(const char *prefix)
{
    return (has_entry(prefix, "LICENSE") || has_entry(prefix, "LICENSE.txt") ||
            has_entry(prefix, "LICENSE.md") || has_entry(prefix, "COPYING")) &&
           has_entry(prefix, "bin") && !has_entry(prefix, ".git");
}

/* Whether the directory is one installation and nothing else. */
static bool is_self_contained(const char *prefix)
{
    return has_entry(prefix, "pyvenv.cfg") || has_entry(prefix, "conda-meta") ||
           is_release(prefix) || (has_entry(prefix, "release") && has_entry(prefix, "bin/java")) ||
           (path_is_within(prefix, "/opt") && !strchr(path_relative(prefix, "/opt"), '/'));
}

/* An environment whose python is a copy finds the standard library through this alone. */
char *base_dir_of_venv(const char *prefix)
{
    AUTO_FREE char *path = path_join(prefix, "pyvenv.cfg");
    AUTO_BUF struct buf text = {0};

    if (read_path(path, MAX_SEARCHED_SIZE, &text) < 0)
        return NULL;
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
        if (starts_with(line, "home = "))
            return xstrdup(line + strlen("home = "));
    }
    return NULL;
}

static void show_parts_of_prefix(struct tool_search *search, const char *prefix)
{
    static const char *const parts[] = {"bin", "lib", "lib64", "libexec", "include", "share"};

    for (size_t i = 0; i < LENGTH(parts); i++) {
        AUTO_FREE char *part = path_join(prefix, parts[i]);
        /* In HOME, that name more often means files that are shared with other people. */
        if (strcmp(parts[i], "share") != 0 || strcmp(prefix, search->spec->home) != 0)
            show_read_only(search, part);
    }
}

void show_prefix(struct tool_search *search, const char *prefix)
{
    struct stat st;
    char *real = resolve_trusted(search, prefix, &st);

    if (!real || strvec_lists(&search->seen, real) || spec_shows(search->spec, real)) {
        free(real);
        return;
    }
    vec_push(&search->seen, real);
    if (!is_self_contained(real) || !show_read_only(search, real))
        show_parts_of_prefix(search, real);
}

/* The prefix of the installation that has this directory, or NULL. */
static char *prefix_of(const char *dir)
{
    static const char *const parts[] = {"bin", "sbin", "libexec", "lib", "lib64", "include"};
    AUTO_FREE char *parent = path_dirname(dir);

    if (path_is_within(dir, "/opt") && strcmp(dir, "/opt") != 0)
        return xstrndup(dir, strlen("/opt/") + strcspn(dir + strlen("/opt/"), "/"));
    if (strcmp(path_basename(dir), "pkgconfig") == 0)
        return path_dirname(parent);
    return IS_ONE_OF(path_basename(dir), parts) ? TAKE_PTR(parent) : NULL;
}

/* Returns whether the directory belongs to an installation, which shows now. */
static bool show_installation(struct tool_search *search, const char *real)
{
    size_t length = node_modules_length(real);
    AUTO_FREE char *modules = length > 0 ? xstrndup(real, length) : NULL;
    AUTO_FREE char *prefix = modules ? NULL : prefix_of(real);

    if (modules)
        return show_read_only(search, modules);
    if (!prefix)
        return false;
    show_prefix(search, prefix);
    AUTO_FREE char *base_dir = base_dir_of_venv(prefix);
    AUTO_FREE char *base = base_dir ? prefix_of(base_dir) : NULL;
    if (base && show_read_only(search, base_dir))
        show_prefix(search, base);
    return show_read_only(search, real);
}

void show_installed_dir(struct tool_search *search, const char *dir)
{
    struct stat st;
    AUTO_FREE char *real = resolve_trusted(search, dir, &st);

    if (!real || !S_ISDIR(st.st_mode) || strcmp(real, search->spec->home) == 0)
        return;
    if (!is_system_path(real) && !strvec_lists(&search->seen, real))
        show_installation(search, real);
    if (is_too_broad(search, real))
        show_prefix(search, real);
    else if (strvec_lists(&search->seen, real))
        spec_copy_symlinks(search->spec, dir);
    else
        show_read_only(search, dir);
}

/* Any other directory may hold anything, so a program that lies in one comes alone. */
void show_program(struct tool_search *search, const char *path)
{
    AUTO_FREE char *spelled_dir = path_dirname(path);
    struct stat st;
    AUTO_FREE char *dir = resolve_trusted(search, spelled_dir, &st);

    if (!dir)
        return;
    AUTO_FREE char *place = path_join(dir, path_basename(path));
    if (!is_system_path(dir))
        show_installation(search, dir);
    if (spec_shows(search->spec, place) || show_read_only(search, place))
        spec_copy_symlinks(search->spec, spelled_dir);
}
