/*
 * Shows the user's opencode directories in the sandbox.
 * Plugins, config and even logins can make a later opencode on the host run code, so nothing that
 * is written inside ever gets back to them.
 */
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "run/agent/config/shown_files.h"
#include "run/agent/link_targets.h"
#include "run/agent/opencode/opencode.h"
#include "run/spec/spec.h"
#include "session/session.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MAX_COPY_SIZE = 1 << 20,
};

/* A file of such a name is copied, so what it may link to need not be shown. */
static bool is_copied(const char *name)
{
    return is_config_name(name) || may_hold_secrets(name);
}

/* A path in the project is left to the view. */
static void show_named_by_variable(struct sandbox_spec *spec, const char *variable,
                                   enum mount_kind kind)
{
    const char *value = getenv(variable);
    AUTO_FREE char *real = value ? realpath(value, NULL) : NULL;

    if (!real)
        return;
    spec_expose(spec, kind, real);
    show_link_targets(spec, real, is_copied);
    spec_set_env(spec, variable, real);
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
    show_link_targets(spec, path, kind == MOUNT_GRAFT ? is_copied : NULL);
}

static int add_data_dir(struct sandbox_spec *spec, const struct session *session)
{
    AUTO_XDG_DIR struct xdg_dir data = xdg_dir_of(spec, USER_DATA);
    AUTO_FREE char *history = path_join(session->dir, HISTORY_DIR);

    if (mkdirat(session->dir_fd, HISTORY_DIR, 0700) < 0 && errno != EEXIST)
        return fail_errno(negative_errno(), "cannot create %s", history);
    spec_mount(spec, MOUNT_BIND_RW, history, data.inside);
    return 0;
}

void add_login_files(const struct user_setup *setup)
{
    struct sandbox_spec *spec = setup->masker.spec;
    AUTO_XDG_DIR struct xdg_dir data = xdg_dir_of(spec, USER_DATA);

    for (int of_mcp = 0; of_mcp <= 1; of_mcp++) {
        AUTO_FREE char *target = path_join(data.inside, of_mcp ? "mcp-auth.json" : "auth.json");
        AUTO_FREE char *text = setup->major < 2 ? given_logins_file(setup, of_mcp) : NULL;
        spec_mount(spec, MOUNT_DATA_RW, text ?: "{}", target);
    }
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

int add_user_files(struct sandbox *sandbox)
{
    struct sandbox_spec *spec = &sandbox->spec;
    AUTO_XDG_DIR struct xdg_dir cache = xdg_dir_of(spec, USER_CACHE);
    AUTO_XDG_DIR struct xdg_dir config = xdg_dir_of(spec, USER_CONFIG);

    graft_dir(spec, &cache);
    graft_dir(spec, &config);
    show_in_home(spec, MOUNT_GRAFT, ".opencode");
    for (size_t i = 0; i < LENGTH(SHARED_FILES); i++)
        show_in_home(spec, MOUNT_BIND_RO, SHARED_FILES[i]);
    spec_expose(spec, MOUNT_BIND_RO, "/etc/opencode");
    show_link_targets(spec, config.on_host, is_copied);
    show_named_by_variable(spec, "OPENCODE_CONFIG", MOUNT_BIND_RO);
    show_named_by_variable(spec, "OPENCODE_TUI_CONFIG", MOUNT_BIND_RO);
    show_named_by_variable(spec, "OPENCODE_CONFIG_DIR", MOUNT_GRAFT);
    return add_preferences(spec) ?: add_data_dir(spec, sandbox->session);
}
