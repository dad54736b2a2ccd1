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

static struct folder folder_of(const struct plan *plan, enum user_folder folder)
{
    char *inside = xasprintf("%s/%s/opencode", plan->home, user_folder_default(folder));

    return (struct folder){user_path(folder, "opencode") ?: xstrdup(inside), inside};
}

static void folder_clear(struct folder *folder)
{
    free(folder->on_host);
    free(folder->inside);
}

/* Where the host has none, it is a plain folder of HOME. */
static void plan_folder(struct plan *plan, const struct folder *folder)
{
    AUTO_FREE char *real = realpath(folder->on_host, NULL);

    if (!real)
        return;
    plan_show(plan, MOUNT_OVERLAY, real);
    plan_link(plan, real, folder->inside);
}

static void show_in_home(struct plan *plan, enum mount_kind kind, const char *name)
{
    AUTO_FREE char *path = path_join(plan->home, name);

    plan_show(plan, kind, path);
    plan_link_targets(plan, path, NULL);
}

/* A copy in memory of one JSON file. It is there even if the host has none, to catch writes. */
static int plan_copy(struct plan *plan, const struct folder *folder, const char *name)
{
    AUTO_FREE char *source = path_join(folder->on_host, name);
    AUTO_FREE char *target = path_join(folder->inside, name);
    AUTO_BUF struct buf text = {0};
    int r = read_path(source, MAX_COPY_SIZE, &text);

    if (r < 0 && r != -ENOENT)
        return fail_errno(r, "cannot read %s", source);
    plan_mount(plan, MOUNT_DRAFT, text.length > 0 ? text.data : "{}", target);
    return 0;
}

static int plan_data(struct plan *plan, const struct session *session, struct loan *loans)
{
    AUTO_FOLDER struct folder data = folder_of(plan, USER_DATA);
    AUTO_FREE char *history = path_join(session->dir, HISTORY_DIR);

    if (mkdirat(session->dir_fd, HISTORY_DIR, 0700) < 0 && errno != EEXIST)
        return fail_errno(negative_errno(), "cannot create %s", history);
    plan_mount(plan, MOUNT_READ_WRITE, history, data.inside);
    for (size_t i = 0; i < LOGIN_KINDS; i++) {
        AUTO_FREE char *target = path_join(data.inside, LOGIN_FILES[i].name);
        int r = loan_make(&loans[i], &LOGIN_FILES[i], session);
        if (r < 0)
            return r;
        plan_mount(plan, MOUNT_READ_WRITE, loans[i].path, target);
    }
    return 0;
}

/* The last model and the interface's settings. The rest holds prompts from other projects. */
static int plan_preferences(struct plan *plan)
{
    AUTO_FOLDER struct folder state = folder_of(plan, USER_STATE);

    plan_mount(plan, MOUNT_SCRATCH, NULL, state.inside);
    int r = plan_copy(plan, &state, "model.json");
    return r < 0 ? r : plan_copy(plan, &state, "kv.json");
}

int opencode_plan_state(struct plan *plan, const struct session *session, struct loan *loans)
{
    AUTO_FOLDER struct folder cache = folder_of(plan, USER_CACHE);
    AUTO_FOLDER struct folder config = folder_of(plan, USER_CONFIG);

    plan_folder(plan, &cache);
    plan_folder(plan, &config);
    show_in_home(plan, MOUNT_OVERLAY, ".opencode");
    show_in_home(plan, MOUNT_READ_ONLY, ".claude/CLAUDE.md");
    show_in_home(plan, MOUNT_READ_ONLY, ".claude/skills");
    show_in_home(plan, MOUNT_READ_ONLY, ".agents");
    plan_show(plan, MOUNT_READ_ONLY, "/etc/opencode");
    int r = plan_user_config(plan, config.on_host, config.inside);
    if (r == 0)
        r = plan_preferences(plan);
    return r < 0 ? r : plan_data(plan, session, loans);
}
