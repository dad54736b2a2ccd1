#include "run/spec/spec.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/path.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

static bool is_rootless_docker(const struct engine *engine)
{
    return engine->kind == ENGINE_DOCKER && engine->rootless;
}

uid_t engine_uid(const struct engine *engine)
{
    return is_rootless_docker(engine) ? 0 : geteuid();
}

gid_t engine_gid(const struct engine *engine)
{
    return is_rootless_docker(engine) ? 0 : getegid();
}

static char *follow_links(const struct plan *plan, const char *target)
{
    char *path = xstrdup(target);

    VEC_EACH (const struct mount *, link, &plan->mounts) {
        if (link->kind == MOUNT_LINK && path_is_within(path, link->target)) {
            AUTO_FREE char *spelled = path;
            path = path_rebase(spelled, link->target, link->source);
        }
    }
    return path;
}

void plan_mount(struct plan *plan, enum mount_kind kind, const char *source, const char *target)
{
    struct mount *mount = xzalloc(sizeof *mount);
    size_t at = plan->mounts.count;

    mount->kind = kind;
    mount->source = source ? xstrdup(source) : NULL;
    mount->target = follow_links(plan, target);

    /* A directory's path sorts before the paths of all that it holds. */
    vec_push(&plan->mounts, mount);
    for (void **items = plan->mounts.items; at > 0; at--) {
        struct mount *before = items[at - 1];
        if (strcmp(before->target, mount->target) <= 0)
            break;
        items[at - 1] = mount;
        items[at] = before;
    }
}

const struct mount *plan_mount_holding(const struct plan *plan, const char *path)
{
    const struct mount *innermost = NULL;

    VEC_EACH (const struct mount *, mount, &plan->mounts) {
        if (path_is_within(path, mount->target))
            innermost = mount;
    }
    return innermost;
}

const struct mount *plan_mount_around(const struct plan *plan, const struct mount *mount)
{
    AUTO_FREE char *parent = path_parent(mount->target);

    return plan_mount_holding(plan, parent);
}

static bool is_from_host(const struct mount *mount)
{
    return mount->kind == MOUNT_READ_ONLY || mount->kind == MOUNT_READ_WRITE ||
           mount->kind == MOUNT_OVERLAY || mount->kind == MOUNT_SEALED;
}

static bool shows_own_place(const struct mount *mount)
{
    return mount && is_from_host(mount) && strcmp(mount->source, mount->target) == 0;
}

void plan_link(struct plan *plan, const char *target, const char *place)
{
    AUTO_FREE char *followed = follow_links(plan, place);

    if (strcmp(followed, target) != 0 && !path_is_within(followed, plan->project))
        plan_mount(plan, MOUNT_LINK, target, followed);
}

void plan_mirror_links(struct plan *plan, const char *path)
{
    AUTO_STRINGS struct vec names = {0};
    AUTO_FREE char *dir = xstrdup("/");
    struct stat st;

    path_split(path, &names);
    VEC_EACH (const char *, name, &names) {
        AUTO_FREE char *place = path_join(dir, name);
        free(dir);
        dir = realpath(place, NULL);
        if (!dir)
            return;
        if (lstat(place, &st) == 0 && S_ISLNK(st.st_mode))
            plan_link(plan, dir, place);
    }
}

/* Directory mode can make nothing read-only, and cannot mount one view in another. */
static bool needs_shield(const struct plan *plan, const char *real)
{
    struct stat st;

    return plan->mode == MODE_DIRECTORY && stat(real, &st) == 0 && S_ISDIR(st.st_mode) &&
           access(real, W_OK) == 0 && !path_is_within(plan->project, real) &&
           !path_is_within(plan->home, real);
}

static void show(struct plan *plan, enum mount_kind kind, const char *path, bool shielded)
{
    AUTO_FREE char *real = realpath(path, NULL);

    if (!real)
        return;
    if (strcmp(real, path) != 0)
        plan_mirror_links(plan, path);
    bool shown = kind == MOUNT_READ_ONLY && shows_own_place(plan_mount_holding(plan, real));
    if (!shown && !path_is_within(real, plan->project) && strcmp(real, "/") != 0)
        plan_mount(plan, shielded && needs_shield(plan, real) ? MOUNT_OVERLAY : kind, real, real);
}

void plan_show(struct plan *plan, enum mount_kind kind, const char *path)
{
    show(plan, kind, path, kind == MOUNT_READ_ONLY);
}

void plan_show_installed(struct plan *plan, enum mount_kind kind, const char *path)
{
    show(plan, kind, path, false);
}

void plan_hide(struct plan *plan, const char *path)
{
    AUTO_STRINGS struct vec places = {0};

    VEC_EACH (const struct mount *, mount, &plan->mounts) {
        if (!is_from_host(mount) || !path_is_within(path, mount->source))
            continue;
        AUTO_FREE char *place = path_rebase(path, mount->source, mount->target);
        if (plan_mount_holding(plan, place) == mount)
            vec_push(&places, TAKE_PTR(place));
    }
    VEC_EACH (const char *, place, &places)
        plan_mount(plan, MOUNT_COVER, NULL, place);
}

void plan_set_env(struct plan *plan, const char *name, const char *value)
{
    char *entry = xasprintf("%s=%s", name, value);

    VEC_EACH (char *, old, &plan->env) {
        if (strncmp(old, entry, strlen(name) + 1) == 0) {
            plan->env.items[old_at] = entry;
            free(old);
            return;
        }
    }
    vec_push(&plan->env, entry);
}

void plan_put_env(struct plan *plan, const char *entry)
{
    const char *equals = strchrnul(entry, '=');
    AUTO_FREE char *name = xstrndup(entry, (size_t)(equals - entry));

    plan_set_env(plan, name, *equals ? equals + 1 : "");
}

void plan_append_path(struct plan *plan, const char *dir)
{
    const char *old = env_find(&plan->env, "PATH") ?: "";
    AUTO_FREE char *path = xasprintf("%s%s%s", old, *old ? ":" : "", dir);

    plan_set_env(plan, "PATH", path);
}

void plan_forward_env(struct plan *plan, const char *pattern)
{
    for (char **entry = environ; *entry; entry++) {
        const char *equals = strchrnul(*entry, '=');
        AUTO_FREE char *name = xstrndup(*entry, (size_t)(equals - *entry));
        if (*equals && fnmatch(pattern, name, 0) == 0)
            plan_set_env(plan, name, equals + 1);
    }
}

void plan_proxy(struct plan *plan)
{
    AUTO_STRINGS struct vec entries = {0};

    net_plan_variables(&plan->net, &entries);
    VEC_EACH (const char *, entry, &entries)
        plan_put_env(plan, entry);
}

void plan_release(struct plan *plan)
{
    VEC_EACH (struct mount *, mount, &plan->mounts) {
        free(mount->source);
        free(mount->target);
    }
    vec_free_items(&plan->mounts);
    vec_free_items(&plan->image_volumes);
    vec_free_items(&plan->unkept);
    vec_free_items(&plan->env);
    vec_free_items(&plan->argv);
    net_plan_release(&plan->net);
    free(TAKE_PTR(plan->home));
    free(TAKE_PTR(plan->git_dir));
    free(TAKE_PTR(plan->common_dir));
}
