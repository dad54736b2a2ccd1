#include "opencode/state.h"

#include "base/alloc.h"
#include "base/dir.h"
#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "opencode/conversation.h"

#include <fcntl.h>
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

static struct folder folder_of(const struct plan *plan, const char *variable, const char *fallback)
{
    AUTO_FREE char *base = path_xdg(variable, fallback);
    char *inside = xasprintf("%s/%s/opencode", plan->home, fallback);

    return (struct folder){base ? path_join(base, "opencode") : xstrdup(inside), inside};
}

static void folder_clear(struct folder *folder)
{
    free(folder->on_host);
    free(folder->inside);
}

static void plan_throwaway(struct plan *plan, const struct folder *folder)
{
    AUTO_FREE char *real = realpath(folder->on_host, NULL);

    if (!real)
        return;
    plan_show(plan, MOUNT_THROWAWAY, real);
    plan_link(plan, real, folder->inside);
}

/* Shows what the symlinks in `dir` lead to, and appends the paths of its other entries. */
static void show_link_targets(struct plan *plan, const char *dir, struct vec *others)
{
    AUTO_CLOSE int fd = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_STRINGS struct vec names = {0};

    if (fd < 0 || list_dir(fd, "", &names) < 0)
        return;
    VEC_EACH (const char *, name, &names) {
        AUTO_FREE char *target = NULL;
        if (read_link(fd, name, &target) == 0) {
            AUTO_FREE char *path = *target == '/' ? xstrdup(target) : path_join(dir, target);
            plan_show(plan, MOUNT_READ_ONLY, path);
        } else if (others && strcmp(name, "node_modules") != 0) {
            vec_push(others, path_join(dir, name));
        }
    }
}

/* Dotfile managers fill the folder with links: opencode.json, agents/NAME.md, skills/NAME. */
static void plan_config(struct plan *plan)
{
    AUTO_FOLDER struct folder config = folder_of(plan, "XDG_CONFIG_HOME", ".config");
    AUTO_FREE char *real = realpath(config.on_host, NULL);
    AUTO_STRINGS struct vec subfolders = {0};

    plan_throwaway(plan, &config);
    if (real && !path_is_within(real, plan->project))
        show_link_targets(plan, real, &subfolders);
    VEC_EACH (const char *, subfolder, &subfolders)
        show_link_targets(plan, subfolder, NULL);
}

static void show_in_home(struct plan *plan, enum mount_kind kind, const char *name)
{
    AUTO_FREE char *path = path_join(plan->home, name);

    plan_show(plan, kind, path);
}

/* A copy in memory of one JSON file. It is there even if the host has none, to catch writes. */
static int plan_copy(struct plan *plan, const struct folder *folder, const char *name)
{
    AUTO_FREE char *source = path_join(folder->on_host, name);
    AUTO_FREE char *target = path_join(folder->inside, name);
    AUTO_CLOSE int fd = checked(open(source, O_RDONLY | O_CLOEXEC));
    AUTO_BUF struct buf text = {0};
    int r = fd < 0 ? fd : read_all(fd, MAX_COPY_SIZE, &text);

    if (r < 0 && r != -ENOENT)
        return fail_errno(r, "cannot read %s", source);
    plan_mount(plan, MOUNT_DRAFT, text.length > 0 ? text.data : "{}", target);
    return 0;
}

static int plan_data(struct plan *plan, const struct session *session)
{
    AUTO_FOLDER struct folder data = folder_of(plan, "XDG_DATA_HOME", ".local/share");
    AUTO_FREE char *history = path_join(session->dir, HISTORY_DIR);

    if (mkdirat(session->dir_fd, HISTORY_DIR, 0700) < 0 && errno != EEXIST)
        return fail_errno(negative_errno(), "cannot create %s", history);
    plan_mount(plan, MOUNT_READ_WRITE, history, data.inside);
    int r = plan_copy(plan, &data, "auth.json");
    return r < 0 ? r : plan_copy(plan, &data, "mcp-auth.json");
}

int opencode_plan_state(struct plan *plan, const struct session *session)
{
    AUTO_FOLDER struct folder cache = folder_of(plan, "XDG_CACHE_HOME", ".cache");
    AUTO_FOLDER struct folder state = folder_of(plan, "XDG_STATE_HOME", ".local/state");

    plan_throwaway(plan, &cache);
    show_in_home(plan, MOUNT_THROWAWAY, ".opencode");
    show_in_home(plan, MOUNT_READ_ONLY, ".claude/CLAUDE.md");
    show_in_home(plan, MOUNT_READ_ONLY, ".agents");
    plan_show(plan, MOUNT_READ_ONLY, "/etc/opencode");
    plan_config(plan);
    /* The model that was used last. The rest of this folder holds prompts from other projects. */
    int r = plan_copy(plan, &state, "model.json");
    return r < 0 ? r : plan_data(plan, session);
}
