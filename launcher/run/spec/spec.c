#include "run/spec/spec.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/path.h"

#include <assert.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

struct mount *mounts_add(struct mount_vec *mounts, enum mount_kind kind, const char *source,
                         const char *target)
{
    struct mount *mount = NEW(struct mount, .kind = kind, .source = source ? xstrdup(source) : NULL,
                              .target = xstrdup(target));

    vec_push(mounts, mount);
    return mount;
}

void mounts_clear(struct mount_vec *mounts)
{
    VEC_EACH (struct mount *, mount, mounts) {
        free(mount->source);
        free(mount->target);
        free(mount->link_to);
        free(mount->mounted_at);
    }
    vec_free_items(mounts);
}

static char *follow_links(const struct sandbox_spec *spec, const char *target)
{
    char *path = xstrdup(target);

    VEC_EACH (const struct mount *, link, &spec->mounts) {
        if (link->kind == MOUNT_SYMLINK && path_is_within(path, link->target)) {
            AUTO_FREE char *spelled = path;
            path = path_rebase(spelled, link->target, link->source);
        }
    }
    return path;
}

void spec_mount(struct sandbox_spec *spec, enum mount_kind kind, const char *source,
                const char *target)
{
    AUTO_FREE char *followed = follow_links(spec, target);
    size_t at = spec->mounts.count;

    assert(*target == '/');
    struct mount *mount = mounts_add(&spec->mounts, kind, source, followed);

    /* A directory's path sorts before the paths of all that it holds. */
    for (struct mount **items = spec->mounts.items; at > 0; at--) {
        struct mount *before = items[at - 1];
        if (strcmp(before->target, mount->target) <= 0)
            break;
        items[at - 1] = mount;
        items[at] = before;
    }
}

const struct mount *spec_mount_holding(const struct sandbox_spec *spec, const char *path)
{
    const struct mount *innermost = NULL;

    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (path_is_within(path, mount->target))
            innermost = mount;
    }
    return innermost;
}

const struct mount *spec_mount_around(const struct sandbox_spec *spec, const struct mount *mount)
{
    AUTO_FREE char *parent = path_dirname(mount->target);

    return spec_mount_holding(spec, parent);
}

static bool is_from_host(const struct mount *mount)
{
    return is_bind(mount) || (is_graft(mount) && mount->source) || mount->kind == MOUNT_OVERLAY ||
           mount->kind == MOUNT_OVERLAY_RO;
}

bool spec_shows(const struct sandbox_spec *spec, const char *path)
{
    const struct mount *mount = spec_mount_holding(spec, path);

    return mount && is_from_host(mount) && strcmp(mount->source, mount->target) == 0;
}

void spec_link(struct sandbox_spec *spec, const char *target, const char *place)
{
    AUTO_FREE char *followed = follow_links(spec, place);

    if (strcmp(followed, target) != 0 && !path_is_within(followed, spec->project))
        spec_mount(spec, MOUNT_SYMLINK, target, followed);
}

const char *spec_text_at(const struct sandbox_spec *spec, const char *path)
{
    const struct mount *mount = spec_mount_holding(spec, path);

    return mount && (is_text(mount) || mount->kind == MOUNT_COPY) ? mount->source : "";
}

void spec_copy_symlinks(struct sandbox_spec *spec, const char *path)
{
    AUTO_OWNED struct strvec names = {0};
    AUTO_FREE char *dir = xstrdup("/");
    struct stat st;

    path_split(path, &names);
    VEC_EACH (const char *, name, &names) {
        AUTO_FREE char *place = path_normalize(dir, name);
        if (lstat(place, &st) < 0)
            return;
        free(dir);
        dir = S_ISLNK(st.st_mode) ? realpath(place, NULL) : xstrdup(place);
        if (!dir)
            return;
        if (S_ISLNK(st.st_mode))
            spec_link(spec, dir, place);
    }
}

/* A sandbox without its own root can make nothing read-only. */
static bool needs_graft(const struct sandbox_spec *spec, const char *real)
{
    struct stat st;

    return spec->caps.has_view && !spec->caps.own_root && stat(real, &st) == 0 &&
           S_ISDIR(st.st_mode) && access(real, W_OK) == 0 && !path_is_within(spec->project, real) &&
           !path_is_within(spec->home, real);
}

static void expose(struct sandbox_spec *spec, enum mount_kind kind, const char *path,
                   bool may_graft)
{
    AUTO_FREE char *real = realpath(path, NULL);

    if (!real)
        return;
    if (strcmp(real, path) != 0)
        spec_copy_symlinks(spec, path);
    /* What is asked for by name comes as it is, even in a graft that would hide it as a secret. */
    bool shown = kind == MOUNT_BIND_RO && spec_shows(spec, real) &&
                 spec_mount_holding(spec, real)->kind != MOUNT_TOOLS;
    if (!shown && !path_is_within(real, spec->project) && strcmp(real, "/") != 0)
        spec_mount(spec, may_graft && needs_graft(spec, real) ? MOUNT_GRAFT : kind, real, real);
}

void spec_expose(struct sandbox_spec *spec, enum mount_kind kind, const char *path)
{
    expose(spec, kind, path, kind == MOUNT_BIND_RO);
}

void spec_expose_installed(struct sandbox_spec *spec, enum mount_kind kind, const char *path)
{
    expose(spec, kind, path, false);
}

void spec_hide(struct sandbox_spec *spec, const char *path)
{
    AUTO_OWNED struct strvec places = {0};

    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (!is_from_host(mount) || !path_is_within(path, mount->source))
            continue;
        AUTO_FREE char *place = path_rebase(path, mount->source, mount->target);
        if (spec_mount_holding(spec, place) == mount)
            vec_push(&places, TAKE_PTR(place));
    }
    VEC_EACH (const char *, place, &places)
        spec_mount(spec, MOUNT_EMPTY_RO, NULL, place);
}

void spec_set_env(struct sandbox_spec *spec, const char *name, const char *value)
{
    char *entry = xasprintf("%s=%s", name, value);

    VEC_EACH (char *, old, &spec->env) {
        if (strncmp(old, entry, strlen(name) + 1) == 0) {
            spec->env.items[old_at] = entry;
            free(old);
            return;
        }
    }
    vec_push(&spec->env, entry);
}

void spec_put_env(struct sandbox_spec *spec, const char *entry)
{
    const char *equals = strchrnul(entry, '=');
    AUTO_FREE char *name = xstrndup(entry, (size_t)(equals - entry));

    spec_set_env(spec, name, *equals ? equals + 1 : "");
}

void spec_append_path(struct sandbox_spec *spec, const char *dir)
{
    const char *old = env_find(&spec->env, "PATH") ?: "";
    AUTO_FREE char *path = xasprintf("%s%s%s", old, *old ? ":" : "", dir);

    spec_set_env(spec, "PATH", path);
}

void spec_forward_env(struct sandbox_spec *spec, const char *pattern)
{
    for (char **entry = environ; *entry; entry++) {
        const char *equals = strchrnul(*entry, '=');
        AUTO_FREE char *name = xstrndup(*entry, (size_t)(equals - *entry));
        if (*equals && fnmatch(pattern, name, 0) == 0)
            spec_set_env(spec, name, equals + 1);
    }
}

void spec_clear(struct sandbox_spec *spec)
{
    credentials_clear(&spec->credentials);
    mounts_clear(&spec->mounts);
    vec_free_items(&spec->env);
    vec_free_items(&spec->argv);
    vec_free_items(&spec->remote_variables);
    net_policy_release(&spec->net);
    free(TAKE_PTR(spec->home));
    free(TAKE_PTR(spec->git_dir));
    free(TAKE_PTR(spec->common_dir));
}
