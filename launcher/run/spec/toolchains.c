/* The compilers and runtimes that the user has on PATH, outside the system's own directories. */
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/spec/parts.h"

#include <fnmatch.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MAX_SETTINGS_SIZE = 1 << 20
};

static bool may_hold_credential(const char *line)
{
    static const char *const signs[] = {"*token*", "*passw*", "*secret*", "*auth*",
                                        "*key*=*", "*://*@*", "env.*",    "env*=*"};

    for (size_t i = 0; i < LENGTH(signs); i++) {
        if (fnmatch(signs[i], line, FNM_CASEFOLD) == 0)
            return true;
    }
    return false;
}

/* A table of variables is left out whole, because any of them may be a key to some service. */
static char *without_credentials(char *text)
{
    AUTO_BUF struct buf kept = {0};
    bool in_variables = false;

    for (const char *line; (line = strsep(&text, "\n"));) {
        const char *start = line + strspn(line, " \t");
        bool is_heading = *start == '[';
        if (is_heading)
            in_variables = starts_with(start + strspn(start, "[ "), "env");
        if (in_variables || (!is_heading && may_hold_credential(start)))
            continue;
        buf_printf(&kept, "%s%s", line, text ? "\n" : "");
    }
    return buf_take(&kept);
}

/* Shows a copy of a settings file such as cargo's, less what may be a credential. */
static void add_settings_file(struct sandbox_spec *spec, const char *path)
{
    AUTO_BUF struct buf text = {0};

    if (read_path(path, MAX_SETTINGS_SIZE, &text) < 0)
        return;
    AUTO_FREE char *whole = buf_take(&text);
    /* A value that spans lines cannot be checked line by line. */
    if (strstr(whole, "\"\"\"") || strstr(whole, "'''"))
        return;
    AUTO_FREE char *kept = without_credentials(whole);
    spec_mount(spec, MOUNT_DATA_RO, kept, path);
}

static bool is_shown(const struct sandbox_spec *spec, const char *path)
{
    const struct mount *mount = spec_mount_holding(spec, path);

    return mount && (mount->kind == MOUNT_BIND_RO || mount->kind == MOUNT_CACHE) &&
           !path_is_within(path, spec->project);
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

/* Makes each shown file that one of the globs finds in `dir` read as empty. */
static void blank_secrets(struct sandbox_spec *spec, const char *dir, const struct strvec *globs)
{
    VEC_EACH (const char *, pattern, globs) {
        AUTO_FREE char *whole = glob_in(dir, pattern);
        glob_t found = {0};
        glob(whole, GLOB_BRACE | GLOB_NOSORT, NULL, &found);
        for (size_t i = 0; i < found.gl_pathc; i++) {
            AUTO_FREE char *real = realpath(found.gl_pathv[i], NULL);
            struct stat st;
            if (real && is_shown(spec, real) && stat(real, &st) == 0 && S_ISREG(st.st_mode))
                spec_mount(spec, MOUNT_DATA_RO, "", real);
        }
        globfree(&found);
    }
}

/* One word of a toolchain's line: [VARIABLE=]DIR[+], [VARIABLE=]DIR/{PARTS} or VARIABLE. */
struct toolchain_item {
    const char *variable; /* or NULL */
    char *path;           /* as it is spelled on this machine, or NULL */
    const char *parts;    /* with commas between them, or NULL for the whole directory */
    bool writable;
    bool is_glob;
};

DEFINE_VEC(toolchain_item_vec, struct toolchain_item);

struct toolchain_search {
    struct sandbox_spec *spec;
    const struct settings *settings;
    const struct strvec *entries; /* the absolute directories of PATH that exist, as spelled */
    const struct strvec *reals;   /* those directories without symlinks */
};

static void items_clear(struct toolchain_item_vec *items)
{
    VEC_EACH (struct toolchain_item *, item, items)
        free(item->path);
    vec_free_items(items);
}

static bool take_suffix(char *text, char suffix)
{
    size_t length = strlen(text);
    bool has_it = length > 0 && text[length - 1] == suffix;

    if (has_it)
        text[length - 1] = '\0';
    return has_it;
}

/* Cuts `word` up, and points into it. */
static struct toolchain_item *parse_item(char *word)
{
    struct toolchain_item *item = xzalloc(sizeof *item);

    if (!strchr("/~$", *word))
        item->variable = strsep(&word, "=");
    if (!word)
        return item;
    char *braces = strstr(word, "/{");
    if (braces && take_suffix(braces, '}')) {
        *braces = '\0';
        item->parts = braces + strlen("/{");
    }
    item->writable = take_suffix(word, '+');

    const char *moved = item->variable ? getenv(item->variable) : NULL;
    bool is_moved = moved && *moved == '/';
    item->path = is_moved ? xstrdup(moved) : user_expand(word);
    item->is_glob = !is_moved && strchr(word, '*');
    return item;
}

/* A variable may well name a directory that holds far more than a toolchain: GOPATH=$HOME. */
static bool is_too_broad(const struct sandbox_spec *spec, const char *real)
{
    static const char *const in_home[] = {".cache", ".config", ".local/share", ".local/state"};
    static const char *const in_root[] = {"/usr/local", "/opt", "/var/tmp", "/tmp", "/run", "/etc"};

    for (size_t i = 0; i < LENGTH(in_home); i++) {
        AUTO_FREE char *dir = path_join(spec->home, in_home[i]);
        if (path_is_within(dir, real))
            return true;
    }
    for (size_t i = 0; i < LENGTH(in_root); i++) {
        if (path_is_within(in_root[i], real))
            return true;
    }
    return false;
}

/* The real path of what may be shown, or NULL. */
static char *resolve(const struct sandbox_spec *spec, const char *path, struct stat *st)
{
    AUTO_FREE char *real = path && *path == '/' ? realpath(path, NULL) : NULL;

    return real && !is_too_broad(spec, real) && stat(real, st) == 0 ? TAKE_PTR(real) : NULL;
}

static bool is_program(const struct stat *st)
{
    return S_ISREG(st->st_mode) && st->st_mode & S_IXUSR;
}

/* Whether PATH leads into this directory, or to this program. Makes those spellings work inside. */
static bool follow_path(const struct toolchain_search *search, const char *path)
{
    struct stat st;
    AUTO_FREE char *real = resolve(search->spec, path, &st);
    AUTO_FREE char *parent = real ? path_dirname(path) : NULL;
    bool found = false;

    for (size_t i = 0; real && i < search->entries->count; i++) {
        const char *entry = search->entries->items[i];
        if (path_is_within(entry, path) || path_is_within(search->reals->items[i], real)) {
            spec_copy_symlinks(search->spec, entry);
            found = true;
        }
        found |= is_program(&st) && strcmp(entry, parent) == 0;
    }
    return found;
}

static void show_whole(struct sandbox_spec *spec, const char *path, bool writable)
{
    struct stat st;
    AUTO_FREE char *real = resolve(spec, path, &st);

    if (!real)
        return;
    if (S_ISDIR(st.st_mode) || is_program(&st))
        spec_expose_installed(spec, writable && S_ISDIR(st.st_mode) ? MOUNT_CACHE : MOUNT_BIND_RO,
                              path);
    else if (S_ISREG(st.st_mode))
        add_settings_file(spec, path);
}

static void show_parts(struct sandbox_spec *spec, const char *dir, const char *real,
                       const char *parts)
{
    AUTO_FREE char *names = xstrdup(parts);
    char *rest = names;

    /* Like HOME, the directory has room for lock files, and holds nothing but the parts. */
    if (!path_is_within(real, spec->home))
        spec_mount(spec, MOUNT_TMPFS, NULL, real);
    spec_copy_symlinks(spec, dir);
    for (char *name; (name = strsep(&rest, ","));) {
        bool writable = take_suffix(name, '+');
        AUTO_FREE char *part = path_join(real, name);
        if (*name)
            show_whole(spec, part, writable);
    }
}

static void show_item(const struct toolchain_search *search, const struct toolchain_item *item,
                      const char *path)
{
    struct stat st;
    AUTO_FREE char *real = resolve(search->spec, path, &st);

    if (!real || path_is_within(real, search->spec->project))
        return;
    /* Someone who binds ~/.cargo wants that directory as it is, and their writes kept. */
    if (binds_provide(&search->settings->binds, real))
        return;
    if (item->parts && S_ISDIR(st.st_mode))
        show_parts(search->spec, path, real, item->parts);
    else
        show_whole(search->spec, path, item->writable);
    blank_secrets(search->spec, real, &search->settings->toolchain_secrets);
}

static bool is_shown_by_parts(const struct sandbox_spec *spec, const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);

    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (real && mount->kind == MOUNT_TMPFS && strcmp(mount->target, real) == 0)
            return true;
    }
    return false;
}

/* Each match is a toolchain of its own, unless an earlier line has chosen parts of it. */
static void show_matches(const struct toolchain_search *search, const struct toolchain_item *item)
{
    glob_t found = {0};

    glob(item->path, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        if (follow_path(search, path) && !is_shown_by_parts(search->spec, path))
            show_item(search, item, path);
    }
    globfree(&found);
}

static void add_toolchain(const struct toolchain_search *search, const char *line)
{
    AUTO_FREE char *words = xstrdup(line);
    AUTO(items_clear) struct toolchain_item_vec items = {0};
    char *rest = NULL;
    bool is_used = false;

    for (char *word = strtok_r(words, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest))
        vec_push(&items, parse_item(word));
    VEC_EACH (const struct toolchain_item *, item, &items) {
        if (item->is_glob)
            show_matches(search, item);
        else
            is_used |= follow_path(search, item->path);
    }
    if (!is_used)
        return;
    VEC_EACH (const struct toolchain_item *, item, &items) {
        show_item(search, item, item->path);
        if (item->variable)
            spec_forward_env(search->spec, item->variable);
    }
}

void spec_add_toolchains(struct sandbox_spec *spec, const struct settings *settings)
{
    AUTO_OWNED struct strvec entries = {0};
    AUTO_VEC struct strvec existing = {0};
    AUTO_OWNED struct strvec reals = {0};

    search_path_split(getenv("PATH"), &entries);
    VEC_EACH (char *, entry, &entries) {
        char *real = *entry == '/' ? realpath(entry, NULL) : NULL;
        if (!real)
            continue;
        vec_push(&existing, entry);
        vec_push(&reals, real);
    }
    VEC_EACH (const char *, line, &settings->toolchains)
        add_toolchain(&(struct toolchain_search){spec, settings, &existing, &reals}, line);
}
