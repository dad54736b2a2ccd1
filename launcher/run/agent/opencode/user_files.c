/*
 * Shows the user's opencode directories in the sandbox, with the files that their config leads to.
 * Plugins, config and even logins can make a later opencode on the host run code, so nothing that
 * is written inside ever gets back to them.
 */
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/agent/config/jsonc.h"
#include "run/agent/link_targets.h"
#include "run/agent/opencode/opencode.h"
#include "run/spec/spec.h"
#include "session/session.h"

#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>

#define MAIN_NAME "opencode.json"
#define REPLACEMENT_NAME "opencode.bwrap.json"
#define FILE_MARK "{file:"

enum {
    MAX_COPY_SIZE = 1 << 20,
};

static const char *const CONFIG_NAMES[] = {"config.json", MAIN_NAME, "opencode.jsonc"};

static bool is_config_name(const char *name)
{
    return IS_ONE_OF(name, CONFIG_NAMES);
}

/* An entry is a pattern. A relative one is the project's, and so in the view. */
static void show_instructions(struct sandbox_spec *spec, const char *entry)
{
    AUTO_FREE char *pattern = user_expand(entry);
    glob_t found = {0};

    if (*pattern == '/' && glob(pattern, GLOB_BRACE | GLOB_MARK, NULL, &found) == 0) {
        for (char **path = found.gl_pathv; *path; path++) {
            if ((*path)[strlen(*path) - 1] != '/')
                spec_expose(spec, MOUNT_BIND_RO, *path);
        }
    }
    globfree(&found);
}

/* opencode does not start without the file of each {file:PATH}. Parsing drops those in comments. */
static void show_named_files(struct sandbox_spec *spec, const char *config_path)
{
    AUTO_FREE char *dir = path_dirname(config_path);
    AUTO_JSON json_t *config = jsonc_load(config_path);
    struct stat st;

    JSON_EACH (entry, json_object_get(config, "instructions"))
        show_instructions(spec, json_string_value(entry) ?: "");
    AUTO_FREE char *text = config ? json_dumps(config, JSON_COMPACT) : NULL;
    for (const char *at = text; at && (at = strstr(at, FILE_MARK));) {
        at += strlen(FILE_MARK);
        AUTO_FREE char *name = xstrndup(at, strcspn(at, "}"));
        AUTO_FREE char *path =
            starts_with(name, "~/") ? path_join(spec->home, name + 2) : path_from(dir, name);
        if (stat(path, &st) == 0 && S_ISREG(st.st_mode))
            spec_expose(spec, MOUNT_BIND_RO, path);
    }
}

/* opencode merges all the files that it finds, so the others are blanked. */
static int replace_config(struct sandbox_spec *spec, const char *dir, const char *inside)
{
    AUTO_FREE char *replacement = path_join(dir, REPLACEMENT_NAME);
    AUTO_BUF struct buf text = {0};
    int r = jsonc_read_text(replacement, &text);

    if (r < 0)
        return fail_errno(r, "cannot read %s", replacement);
    for (size_t i = 0; i < LENGTH(CONFIG_NAMES); i++) {
        AUTO_FREE char *original = path_join(dir, CONFIG_NAMES[i]);
        AUTO_FREE char *target = path_join(inside, CONFIG_NAMES[i]);
        bool is_main = strcmp(CONFIG_NAMES[i], MAIN_NAME) == 0;
        if (is_main || access(original, F_OK) == 0)
            spec_mount(spec, MOUNT_DATA_RW, is_main && text.length > 0 ? text.data : "{}", target);
    }
    show_named_files(spec, replacement);
    return 0;
}

/* A path in the project is left to the view, and is not read here: it is not the user's own. */
static void show_named_by_variable(struct sandbox_spec *spec, const char *variable,
                                   enum mount_kind kind)
{
    const char *value = getenv(variable);
    AUTO_FREE char *real = value ? realpath(value, NULL) : NULL;

    if (!real)
        return;
    spec_expose(spec, kind, real);
    show_link_targets(spec, real, NULL);
    spec_set_env(spec, variable, real);
    if (kind == MOUNT_BIND_RO && !path_is_within(real, spec->project))
        show_named_files(spec, real);
}

/* Config files may hold keys, and opencode rewrites them unasked, so the session saves none. */
static void copy_configs(struct sandbox_spec *spec, const char *dir)
{
    AUTO_FREE char *real = dir ? realpath(dir, NULL) : NULL;

    if (!real || path_is_within(real, spec->project))
        return;
    for (size_t i = 0; i < LENGTH(CONFIG_NAMES); i++) {
        AUTO_FREE char *path = path_join(real, CONFIG_NAMES[i]);
        AUTO_BUF struct buf text = {0};
        if (read_path(path, MAX_COPY_SIZE, &text) == 0)
            spec_mount(spec, MOUNT_DATA_RW, text.data ?: "", path);
    }
}

/* `on_host` is opencode's config directory, which the spec already shows at `inside`. */
static int show_config(struct sandbox_spec *spec, const char *on_host, const char *inside)
{
    AUTO_FREE char *dir = realpath(on_host, NULL);
    AUTO_FREE char *replacement = path_join(on_host, REPLACEMENT_NAME);

    show_named_by_variable(spec, "OPENCODE_CONFIG", MOUNT_BIND_RO);
    show_named_by_variable(spec, "OPENCODE_TUI_CONFIG", MOUNT_BIND_RO);
    show_named_by_variable(spec, "OPENCODE_CONFIG_DIR", MOUNT_GRAFT);
    copy_configs(spec, getenv("OPENCODE_CONFIG_DIR"));
    if (!dir || path_is_within(dir, spec->project))
        return 0;
    bool is_replaced = access(replacement, F_OK) == 0;
    show_link_targets(spec, dir, is_config_name);
    if (is_replaced)
        return replace_config(spec, dir, inside);
    copy_configs(spec, dir);
    for (size_t i = 0; i < LENGTH(CONFIG_NAMES); i++) {
        AUTO_FREE char *path = path_join(dir, CONFIG_NAMES[i]);
        show_named_files(spec, path);
    }
    return 0;
}

/* One of opencode's XDG directories. The user may have no home on the host. */
struct xdg_dir {
    char *on_host;
    char *inside;
};

#define AUTO_XDG_DIR AUTO(xdg_dir_clear)

static struct xdg_dir xdg_dir_of(const struct sandbox_spec *spec, enum user_dir dir)
{
    const char *moved = env_find(&spec->env, user_dir_variable(dir));
    char *inside = moved ? path_join(moved, "opencode")
                         : xasprintf("%s/%s/opencode", spec->home, user_dir_default(dir));

    return (struct xdg_dir){user_path(dir, "opencode") ?: xstrdup(inside), inside};
}

static void xdg_dir_clear(struct xdg_dir *dir)
{
    free(dir->on_host);
    free(dir->inside);
}

/* Where the host lacks the directory, the sandbox gets a plain one in HOME. */
static void graft_dir(struct sandbox_spec *spec, const struct xdg_dir *dir)
{
    AUTO_FREE char *real = realpath(dir->on_host, NULL);

    if (!real)
        return;
    spec_expose(spec, MOUNT_GRAFT, real);
    spec_link(spec, real, dir->inside);
}

static void show_in_home(struct sandbox_spec *spec, enum mount_kind kind, const char *name)
{
    AUTO_FREE char *path = path_join(spec->home, name);

    spec_expose(spec, kind, path);
    show_link_targets(spec, path, NULL);
}

static int add_data_dir(struct sandbox_spec *spec, const struct session *session,
                        struct login_copy *login_copies)
{
    AUTO_XDG_DIR struct xdg_dir data = xdg_dir_of(spec, USER_DATA);
    AUTO_FREE char *history = path_join(session->dir, HISTORY_DIR);

    if (mkdirat(session->dir_fd, HISTORY_DIR, 0700) < 0 && errno != EEXIST)
        return fail_errno(negative_errno(), "cannot create %s", history);
    spec_mount(spec, MOUNT_BIND_RW, history, data.inside);
    for (size_t i = 0; i < LOGIN_KINDS; i++) {
        AUTO_FREE char *target = path_join(data.inside, LOGIN_FILES[i].name);
        int r = login_copy_make(&login_copies[i], &LOGIN_FILES[i], session);
        if (r < 0)
            return r;
        spec_mount(spec, MOUNT_BIND_RW, login_copies[i].path, target);
    }
    return 0;
}

/*
 * Copies the last model and the interface's settings, since the rest holds prompts from other
 * projects. A copy is there even if the host has no such file, to catch writes.
 */
static int add_preferences(struct sandbox_spec *spec)
{
    static const char *const names[] = {"model.json", "kv.json"};
    AUTO_XDG_DIR struct xdg_dir state = xdg_dir_of(spec, USER_STATE);

    spec_mount(spec, MOUNT_TMPFS, NULL, state.inside);
    for (size_t i = 0; i < LENGTH(names); i++) {
        AUTO_FREE char *source = path_join(state.on_host, names[i]);
        AUTO_FREE char *target = path_join(state.inside, names[i]);
        AUTO_BUF struct buf text = {0};
        int r = read_path(source, MAX_COPY_SIZE, &text);
        if (r < 0 && r != -ENOENT)
            return fail_errno(r, "cannot read %s", source);
        spec_mount(spec, MOUNT_DATA_RW, text.length > 0 ? text.data : "{}", target);
    }
    return 0;
}

int add_user_files(struct sandbox *sandbox, struct login_copy login_copies[LOGIN_KINDS])
{
    struct sandbox_spec *spec = &sandbox->spec;
    AUTO_XDG_DIR struct xdg_dir cache = xdg_dir_of(spec, USER_CACHE);
    AUTO_XDG_DIR struct xdg_dir config = xdg_dir_of(spec, USER_CONFIG);

    graft_dir(spec, &cache);
    graft_dir(spec, &config);
    show_in_home(spec, MOUNT_GRAFT, ".opencode");
    show_in_home(spec, MOUNT_BIND_RO, ".claude/CLAUDE.md");
    show_in_home(spec, MOUNT_BIND_RO, ".claude/skills");
    show_in_home(spec, MOUNT_BIND_RO, ".agents");
    spec_expose(spec, MOUNT_BIND_RO, "/etc/opencode");
    int r = show_config(spec, config.on_host, config.inside);
    if (r < 0)
        return r;
    r = add_preferences(spec);
    if (r < 0)
        return r;
    return add_data_dir(spec, sandbox->session, login_copies);
}
