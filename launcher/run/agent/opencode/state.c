#include "run/agent/opencode/state.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "run/agent/opencode/config_symlinks.h"
#include "run/agent/opencode/conversation.h"
#include "run/agent/opencode/user_config.h"

#include <string.h>
#include <sys/stat.h>

enum {
    MAX_COPY_SIZE = 1 << 20
};

/* One of opencode's XDG folders. Inside, they are always at their default places. */
struct folder {
    char *on_host;
    char *inside;
};

#define AUTO_FOLDER AUTO(folder_clear)

static struct folder folder_of(const struct sandbox_spec *spec, enum user_dir folder)
{
    char *inside = xasprintf("%s/%s/opencode", spec->home, user_dir_default(folder));

    return (struct folder){user_path(folder, "opencode") ?: xstrdup(inside), inside};
}

static void folder_clear(struct folder *folder)
{
    free(folder->on_host);
    free(folder->inside);
}

/* Where the host has none, it is a plain folder of HOME. */
static void spec_folder(struct sandbox_spec *spec, const struct folder *folder)
{
    AUTO_FREE char *real = realpath(folder->on_host, NULL);

    if (!real)
        return;
    spec_expose(spec, MOUNT_OVERLAY, real);
    spec_link(spec, real, folder->inside);
}

static void show_in_home(struct sandbox_spec *spec, enum mount_kind kind, const char *name)
{
    AUTO_FREE char *path = path_join(spec->home, name);

    spec_expose(spec, kind, path);
    spec_add_link_targets(spec, path, NULL);
}

/* A copy in memory of one JSON file. It is there even if the host has none, to catch writes. */
static int spec_copy(struct sandbox_spec *spec, const struct folder *folder, const char *name)
{
    AUTO_FREE char *source = path_join(folder->on_host, name);
    AUTO_FREE char *target = path_join(folder->inside, name);
    AUTO_BUF struct buf text = {0};
    int r = read_path(source, MAX_COPY_SIZE, &text);

    if (r < 0 && r != -ENOENT)
        return fail_errno(r, "cannot read %s", source);
    spec_mount(spec, MOUNT_DATA_RW, text.length > 0 ? text.data : "{}", target);
    return 0;
}

static int spec_data(struct sandbox_spec *spec, const struct session *session,
                     struct login_copy *login_copies)
{
    AUTO_FOLDER struct folder data = folder_of(spec, USER_DATA);
    AUTO_FREE char *history = path_join(session->dir, OPENCODE_STATE_DIR);

    if (mkdirat(session->dir_fd, OPENCODE_STATE_DIR, 0700) < 0 && errno != EEXIST)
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

/* The last model and the interface's settings. The rest holds prompts from other projects. */
static int spec_preferences(struct sandbox_spec *spec)
{
    AUTO_FOLDER struct folder state = folder_of(spec, USER_STATE);

    spec_mount(spec, MOUNT_TMPFS, NULL, state.inside);
    int r = spec_copy(spec, &state, "model.json");
    return r < 0 ? r : spec_copy(spec, &state, "kv.json");
}

int opencode_spec_state(struct sandbox_spec *spec, const struct session *session,
                        struct login_copy *login_copies)
{
    AUTO_FOLDER struct folder cache = folder_of(spec, USER_CACHE);
    AUTO_FOLDER struct folder config = folder_of(spec, USER_CONFIG);

    spec_folder(spec, &cache);
    spec_folder(spec, &config);
    show_in_home(spec, MOUNT_OVERLAY, ".opencode");
    show_in_home(spec, MOUNT_BIND_RO, ".claude/CLAUDE.md");
    show_in_home(spec, MOUNT_BIND_RO, ".claude/skills");
    show_in_home(spec, MOUNT_BIND_RO, ".agents");
    spec_expose(spec, MOUNT_BIND_RO, "/etc/opencode");
    int r = spec_add_user_config(spec, config.on_host, config.inside);
    if (r == 0)
        r = spec_preferences(spec);
    return r < 0 ? r : spec_data(spec, session, login_copies);
}
