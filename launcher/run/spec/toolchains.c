#include "run/spec/toolchains.h"
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/path.h"
#include "run/spec/binds.h"
#include "run/spec/toolchain_files.h"
#include <glob.h>
#include <string.h>
#include <sys/stat.h>

/* One word of a toolchain's line: [VARIABLE=]FOLDER[+], [VARIABLE=]FOLDER/{PARTS} or VARIABLE. */
struct member {
    const char *variable; /* or NULL */
    char *path;           /* as it is spelled on this machine, or NULL */
    const char *parts;    /* with commas between them, or NULL for the whole folder */
    bool writable;
    bool is_glob;
};

DEFINE_VEC(member_vec, struct member);

struct search {
    struct sandbox_spec *spec;
    const struct settings *settings;
    struct strvec entries; /* the absolute folders of PATH that exist, as spelled */
    struct strvec reals;   /* the same, without symlinks */
};

static void search_clear(struct search *search)
{
    vec_free_items(&search->entries);
    vec_free_items(&search->reals);
}

static void members_clear(struct member_vec *members)
{
    VEC_EACH (struct member *, member, members)
        free(member->path);
    vec_free_items(members);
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
static struct member *parse_member(char *word)
{
    struct member *member = xzalloc(sizeof *member);

    if (!strchr("/~$", *word))
        member->variable = strsep(&word, "=");
    if (!word)
        return member;
    char *braces = strstr(word, "/{");
    if (braces && take_suffix(braces, '}')) {
        *braces = '\0';
        member->parts = braces + strlen("/{");
    }
    member->writable = take_suffix(word, '+');

    const char *moved = member->variable ? getenv(member->variable) : NULL;
    bool is_moved = moved && *moved == '/';
    member->path = is_moved ? xstrdup(moved) : user_expand(word);
    member->is_glob = !is_moved && strchr(word, '*');
    return member;
}

/* A variable may well name a folder that holds far more than a toolchain: GOPATH=$HOME. */
static bool is_shared(const struct sandbox_spec *spec, const char *real)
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

    return real && !is_shared(spec, real) && stat(real, st) == 0 ? TAKE_PTR(real) : NULL;
}

static bool is_program(const struct stat *st)
{
    return S_ISREG(st->st_mode) && st->st_mode & S_IXUSR;
}

/* Whether PATH leads into this folder, or to this program. Makes those spellings work inside. */
static bool follow_path(const struct search *search, const char *path)
{
    struct stat st;
    AUTO_FREE char *real = resolve(search->spec, path, &st);
    AUTO_FREE char *parent = real ? path_dirname(path) : NULL;
    bool found = false;

    for (size_t i = 0; real && i < search->entries.count; i++) {
        const char *entry = search->entries.items[i];
        if (path_is_within(entry, path) || path_is_within(search->reals.items[i], real)) {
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
        spec_expose_installed(spec, writable && S_ISDIR(st.st_mode) ? MOUNT_OVERLAY : MOUNT_BIND_RO,
                              path);
    else if (S_ISREG(st.st_mode))
        spec_add_settings_file(spec, path);
}

static void show_parts(struct sandbox_spec *spec, const char *dir, const char *real,
                       const char *parts)
{
    AUTO_FREE char *names = xstrdup(parts);
    char *rest = names;

    /* As in HOME: room for lock files, and nothing but the parts. */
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

static void show(const struct search *search, const struct member *member, const char *path)
{
    struct stat st;
    AUTO_FREE char *real = resolve(search->spec, path, &st);

    if (!real || path_is_within(real, search->spec->project))
        return;
    /* Someone who binds ~/.cargo wants that folder as it is, and their writes kept. */
    if (binds_provide(&search->settings->binds, real))
        return;
    if (member->parts && S_ISDIR(st.st_mode))
        show_parts(search->spec, path, real, member->parts);
    else
        show_whole(search->spec, path, member->writable);
    spec_blank_secrets(search->spec, real, &search->settings->toolchain_secrets);
}

static bool is_planned(const struct sandbox_spec *spec, const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);

    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (real && mount->kind == MOUNT_TMPFS && strcmp(mount->target, real) == 0)
            return true;
    }
    return false;
}

/* Each match stands alone, and yields to a line that has chosen parts of that folder. */
static void show_matches(const struct search *search, const struct member *member)
{
    glob_t found = {0};

    glob(member->path, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        if (follow_path(search, path) && !is_planned(search->spec, path))
            show(search, member, path);
    }
    globfree(&found);
}

static void spec_toolchain(const struct search *search, const char *line)
{
    AUTO_FREE char *words = xstrdup(line);
    AUTO(members_clear) struct member_vec members = {0};
    char *rest = NULL;
    bool is_used = false;

    for (char *word = strtok_r(words, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest))
        vec_push(&members, parse_member(word));
    VEC_EACH (const struct member *, member, &members) {
        if (member->is_glob)
            show_matches(search, member);
        else
            is_used |= follow_path(search, member->path);
    }
    if (!is_used)
        return;
    VEC_EACH (const struct member *, member, &members) {
        show(search, member, member->path);
        if (member->variable)
            spec_forward_env(search->spec, member->variable);
    }
}

void spec_add_toolchains(struct sandbox_spec *spec, const struct settings *settings)
{
    AUTO(search_clear) struct search search = {.spec = spec, .settings = settings};
    AUTO_OWNED struct strvec entries = {0};

    search_path_split(getenv("PATH"), &entries);
    VEC_EACH (const char *, entry, &entries) {
        char *real = *entry == '/' ? realpath(entry, NULL) : NULL;
        if (!real)
            continue;
        vec_push(&search.entries, xstrdup(entry));
        vec_push(&search.reals, real);
    }
    VEC_EACH (const char *, line, &settings->toolchains)
        spec_toolchain(&search, line);
}
