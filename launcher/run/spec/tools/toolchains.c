/* The toolchains and caches that the settings know. conf/gym.ini explains their lines. */
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/path.h"
#include "run/spec/parts.h"
#include "run/spec/tools/tools.h"
#include "session/session_dir.h"

#include <glob.h>
#include <string.h>

/* One word of a line: [VARIABLE=]DIR[+], [VARIABLE=]DIR/{PARTS} or VARIABLE. */
struct toolchain_item {
    const char *variable; /* or NULL */
    char *path;           /* as it is spelled on this machine, or NULL */
    const char *parts;    /* with commas between them, or NULL for the whole directory */
    bool writable;
    bool is_moved; /* by its variable */
    bool is_glob;
};

DEFINE_VEC(toolchain_item_vec, struct toolchain_item);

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

/* Not every tool follows the XDG variables, so the place that they give is a second item. */
static void add_xdg_item(const struct toolchain_item *item, const char *word,
                         struct toolchain_item_vec *items)
{
    for (enum user_dir kind = USER_CONFIG; kind <= USER_STATE; kind++) {
        AUTO_FREE char *usual = xasprintf("~/%s", user_dir_default(kind));
        const char *rest = path_beneath(word, usual);
        AUTO_FREE char *path = rest ? user_path(kind, rest) : NULL;
        if (path && strcmp(path, item->path) != 0)
            vec_push(items, NEW(struct toolchain_item, NULL, TAKE_PTR(path), item->parts,
                                item->writable, .is_glob = item->is_glob));
    }
}

/* Cuts `word` up, and points into it. */
static void parse_item(char *word, struct toolchain_item_vec *items)
{
    struct toolchain_item *item = xzalloc(sizeof *item);

    vec_push(items, item);
    if (!strchr("/~$", *word))
        item->variable = strsep(&word, "=");
    if (!word)
        return;
    char *braces = strstr(word, "/{");
    if (braces && take_suffix(braces, '}')) {
        *braces = '\0';
        item->parts = braces + strlen("/{");
    }
    item->writable = take_suffix(word, '+');

    const char *moved = item->variable ? getenv(item->variable) : NULL;
    item->is_moved = moved && *moved == '/';
    if (item->is_moved) {
        /* Of a list such as GOPATH, the first directory is the one that is written. */
        item->path = xstrndup(moved, access(moved, F_OK) == 0 ? SIZE_MAX : strcspn(moved, ":"));
        return;
    }
    item->path = user_expand(word);
    item->is_glob = strchr(word, '*');
    add_xdg_item(item, word, items);
}

static void parse_line(char *words, struct toolchain_item_vec *items)
{
    char *rest = NULL;

    for (char *word = strtok_r(words, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest))
        parse_item(word, items);
}

void add_lead(struct tool_search *search, const char *path)
{
    struct stat st;
    char *real = resolve_trusted(search, path, &st);

    if (!real)
        return;
    vec_push(&search->leads, xstrdup(path));
    vec_push(&search->leads, real);
}

/* Whether a lead goes into this directory, or is the directory of this program. */
static bool has_lead(const struct tool_search *search, const char *path)
{
    struct stat st;
    AUTO_FREE char *real = resolve_trusted(search, path, &st);

    if (!real || is_too_broad(search, real))
        return false;
    AUTO_FREE char *parent = path_dirname(path);
    VEC_EACH (const char *, lead, &search->leads) {
        if (path_is_within(lead, path) || path_is_within(lead, real) ||
            (is_program(&st) && strcmp(lead, parent) == 0))
            return true;
    }
    return false;
}

static void show_whole(struct tool_search *search, const char *path, bool writable)
{
    struct stat st;
    AUTO_FREE char *real = resolve_trusted(search, path, &st);

    if (real && S_ISREG(st.st_mode) && !is_program(&st)) {
        show_settings_file(search, path);
        return;
    }
    AUTO_FREE char *shown = real ? resolve_shown(search, path, &st) : NULL;
    if (!shown)
        return;
    if (writable && S_ISDIR(st.st_mode))
        show_cache(search, path, false);
    /* A user's own scripts end up among a package manager's programs. */
    else if (!S_ISDIR(st.st_mode) || strcmp(path_basename(path), "bin") == 0)
        show_read_only(search, path);
    else
        spec_expose_installed(search->spec, MOUNT_BIND_RO, path);
}

/* What is written in such a directory may be work, as in ~/go/src, and so must keep its session. */
static bool is_among_users_files(const struct tool_search *search, const char *path)
{
    const char *home = search->spec->home;

    return path_is_within(path, home) && !is_in_dot_dir(path, home);
}

static void show_parts(struct tool_search *search, const char *dir, const char *real,
                       const char *parts)
{
    AUTO_FREE char *names = xstrdup(parts);
    char *rest = names;

    /* Like HOME, the directory has room for lock files, and holds nothing but the parts. */
    if (!is_too_broad(search, real) && !is_among_users_files(search, real))
        spec_add_empty_graft(search->spec, real);
    spec_copy_symlinks(search->spec, dir);
    for (char *name; (name = strsep(&rest, ","));) {
        bool writable = take_suffix(name, '+');
        AUTO_FREE char *part = path_join(real, name);
        if (*name)
            show_whole(search, part, writable);
        if (writable && is_among_users_files(search, real) && access(part, F_OK) < 0)
            spec_add_empty_graft(search->spec, part);
    }
}

/* A directory that came in by parts is not to come in whole by another rule. */
static void show_item(struct tool_search *search, const struct toolchain_item *item,
                      const char *path)
{
    struct stat st;
    AUTO_FREE char *real = resolve_trusted(search, path, &st);

    if (!real) {
        if (item->is_moved && item->parts && is_among_users_files(search, path) &&
            access(path, F_OK) < 0)
            show_parts(search, path, path, item->parts);
        else if (item->is_moved && (item->writable || item->parts))
            show_cache(search, path, true);
        return;
    }
    if (binds_provide(&search->settings->binds, real))
        return;
    bool has_parts = item->parts && S_ISDIR(st.st_mode);
    if (has_parts)
        show_parts(search, path, real, item->parts);
    else
        show_whole(search, path, item->writable);
    if (has_parts && !is_too_broad(search, real))
        vec_push(&search->seen, xstrdup(real));
    /* A cache hides its own secrets. */
    if (S_ISDIR(st.st_mode) && !item->writable)
        blank_secrets(search, real);
}

/* Each match is a toolchain of its own, unless an earlier line has chosen parts of it. */
static void show_matches(struct tool_search *search, const struct toolchain_item *item,
                         bool needs_lead)
{
    glob_t found = {0};

    glob(item->path, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        AUTO_FREE char *real = realpath(path, NULL);
        if (real && !strvec_lists(&search->seen, real) && (!needs_lead || has_lead(search, path)))
            show_item(search, item, path);
    }
    globfree(&found);
}

static void show_line(struct tool_search *search, const char *line, bool needs_lead)
{
    AUTO_FREE char *words = xstrdup(line);
    AUTO(items_clear) struct toolchain_item_vec items = {0};
    bool is_used = !needs_lead;

    parse_line(words, &items);
    VEC_EACH (const struct toolchain_item *, item, &items) {
        if (item->is_glob)
            show_matches(search, item, needs_lead);
        else
            is_used = is_used || has_lead(search, item->path);
    }
    if (!is_used)
        return;
    VEC_EACH (const struct toolchain_item *, item, &items) {
        show_item(search, item, item->path);
        if (item->variable)
            pass_variable(search, item->variable);
    }
}

void show_toolchains(struct tool_search *search)
{
    VEC_EACH (const char *, line, &search->settings->toolchains)
        show_line(search, line, true);
}

void show_caches(struct tool_search *search)
{
    VEC_EACH (const char *, line, &search->settings->toolchain_caches)
        show_line(search, line, false);
}
