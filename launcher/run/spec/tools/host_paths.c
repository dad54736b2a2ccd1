/* Decides which of the host's paths may be shown unasked, and shows them. */
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/process.h"
#include "run/spec/parts.h"
#include "run/spec/tools/tools.h"

#include <fcntl.h>
#include <glob.h>
#include <string.h>

enum {
    MAX_SYMLINKS = 40
};

static bool is_untrusted(const struct tool_search *search, const char *real)
{
    VEC_EACH (const char *, dir, &search->untrusted) {
        if (path_is_within(real, dir))
            return true;
    }
    return false;
}

/* realpath() would not tell that a symlink in the project has chosen where the path ends. */
char *resolve_trusted(const struct tool_search *search, const char *path, struct stat *st)
{
    if (!path || *path != '/' || stat(path, st) < 0)
        return NULL;
    AUTO_FREE char *real = xstrdup("/");
    AUTO_FREE char *pending = xstrdup(path);
    unsigned symlinks = 0;

    for (char *rest = pending, *name; (name = strsep(&rest, "/"));) {
        AUTO_FREE char *next = path_normalize(real, name);
        AUTO_FREE char *target = NULL;
        if (is_untrusted(search, next) || symlinks > MAX_SYMLINKS)
            return NULL;
        if (!*name || read_link(AT_FDCWD, next, &target) < 0) {
            free(real);
            real = TAKE_PTR(next);
            continue;
        }
        AUTO_FREE char *done = pending;
        rest = pending = xasprintf("%s/%s", target, rest ?: "");
        if (*target == '/')
            real[1] = '\0';
        symlinks++;
    }
    return TAKE_PTR(real);
}

void list_shared_dirs(const char *home, struct strvec *dirs)
{
    argv_add(dirs, WORDS("/usr/local", "/opt", "/srv", "/mnt", "/media", "/home", "/etc",
                         "/var/tmp", "/var/lib", "/tmp", "/dev/shm"));
    vec_push(dirs, xasprintf("/run/user/%u", geteuid()));
    for (enum user_dir kind = USER_CONFIG; kind <= USER_STATE; kind++) {
        AUTO_FREE char *named = user_path(kind, "");
        char *real = named ? realpath(named, NULL) : NULL;
        vec_push(dirs, path_join(home, user_dir_default(kind)));
        if (real)
            vec_push(dirs, real);
    }
}

bool is_too_broad(const struct tool_search *search, const char *real)
{
    VEC_EACH (const char *, dir, &search->shared_dirs) {
        if (path_is_within(dir, real))
            return true;
    }
    return path_is_within(real, "/proc") || path_is_within(real, "/sys");
}

bool is_login(const struct tool_search *search, const char *path)
{
    AUTO_OWNED struct strvec names = {0};

    path_split(path, &names);
    VEC_EACH (const char *, name, &names) {
        if (is_login_dir(name))
            return true;
    }
    return is_known_login(search->spec, path) ||
           (search->state_dir && path_is_within(path, search->state_dir));
}

bool is_secret(struct tool_search *search, const char *real)
{
    AUTO_FREE char *dir = path_dirname(real);
    AUTO_CLOSE int fd = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);

    return is_secret_tool_file(&search->rules, real + 1, fd, path_basename(real), true);
}

char *resolve_shown(const struct tool_search *search, const char *path, struct stat *st)
{
    AUTO_FREE char *real = resolve_trusted(search, path, st);

    /* Someone who binds ~/.cargo wants that directory as it is, and their writes kept. */
    if (!real || is_too_broad(search, real) || is_login(search, real) ||
        binds_provide(&search->settings->binds, real))
        return NULL;
    return TAKE_PTR(real);
}

static char *glob_in(const char *dir, const char *pattern)
{
    AUTO_BUF struct buf whole = {0};

    for (; *dir; dir++) {
        if (strchr("\\*?[]{},", *dir))
            buf_add_char(&whole, '\\');
        buf_add_char(&whole, *dir);
    }
    buf_printf(&whole, "/%s", pattern);
    return buf_take(&whole);
}

/* A program that reads a JSON object would fail on an empty file. */
static const char *empty_text_for(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    char first = '\0';

    return fd >= 0 && read(fd, &first, 1) == 1 && first == '{' ? "{}" : "";
}

void blank_secrets(struct tool_search *search, const char *real)
{
    struct sandbox_spec *spec = search->spec;

    VEC_EACH (const char *, pattern, &search->settings->toolchain_secrets) {
        AUTO_FREE char *whole = glob_in(real, pattern);
        glob_t found = {0};
        glob(whole, GLOB_BRACE | GLOB_NOSORT, NULL, &found);
        for (size_t i = 0; i < found.gl_pathc; i++) {
            struct stat st;
            AUTO_FREE char *file = resolve_trusted(search, found.gl_pathv[i], &st);
            if (file && spec_shows(spec, file) && S_ISREG(st.st_mode))
                spec_mount(spec, MOUNT_DATA_RO, empty_text_for(file), file);
        }
        globfree(&found);
    }
}

static bool holds_protected_dir(const struct tool_search *search, const char *real)
{
    return path_is_within(search->spec->project, real) ||
           path_is_within(search->spec->session_dir, real) ||
           (search->state_dir && path_is_within(search->state_dir, real));
}

bool show_read_only(struct tool_search *search, const char *path)
{
    struct sandbox_spec *spec = search->spec;
    struct stat st;
    AUTO_FREE char *real = resolve_shown(search, path, &st);

    if (!real)
        return false;
    if (spec_shows(spec, real)) {
        spec_copy_symlinks(spec, path);
        return true;
    }
    if (S_ISDIR(st.st_mode) ? holds_protected_dir(search, real)
                            : !S_ISREG(st.st_mode) || is_secret(search, real))
        return false;
    /* Without a root of its own, a command reaches the host's files by their own paths anyway. */
    bool is_grafted = S_ISDIR(st.st_mode) && spec->caps.own_root;
    spec_expose_installed(spec, is_grafted ? MOUNT_TOOLS : MOUNT_BIND_RO, path);
    if (is_grafted)
        blank_secrets(search, real);
    return true;
}

void show_cache(struct tool_search *search, const char *path, bool is_needed)
{
    struct sandbox_spec *spec = search->spec;
    struct stat st;
    AUTO_FREE char *real = resolve_shown(search, path, &st);
    const struct mount *holder = real ? spec_mount_holding(spec, real) : NULL;

    if (is_needed && access(path, F_OK) < 0)
        spec_add_empty_graft(spec, path);
    if (!real || !S_ISDIR(st.st_mode))
        return;
    if (spec_shows(spec, real) && (holder->kind == MOUNT_CACHE || holder->kind == MOUNT_GRAFT))
        spec_copy_symlinks(spec, path);
    else
        spec_expose_installed(spec, MOUNT_CACHE, path);
}
