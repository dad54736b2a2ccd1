#include "run/backend/container/volumes.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/host_mounts.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/backend/directory/fake_root.h"

#include <sys/stat.h>
#include <sys/statvfs.h>

char *volume_place(const struct stage *stage, size_t number)
{
    return xasprintf("%s/mount-%zu", stage->dir, number);
}

bool is_overlaid(const struct plan *plan, const struct mount *mount)
{
    bool overlaid = false;

    VEC_EACH (const struct mount *, other, &plan->mounts) {
        if (other->kind != MOUNT_LINK && strcmp(other->target, mount->target) == 0)
            overlaid = other != mount;
    }
    return overlaid;
}

/* The first for a target stays. */
static void add(struct vec *volumes, const char *source, const char *target, bool read_only)
{
    VEC_EACH (const struct volume *, volume, volumes) {
        if (strcmp(volume->target, target) == 0)
            return;
    }
    struct volume *volume = xzalloc(sizeof *volume);
    *volume = (struct volume){source ? xstrdup(source) : NULL, xstrdup(target), read_only};
    vec_push(volumes, volume);
}

bool is_written_inside(const struct plan *plan, const struct mount *mount)
{
    const struct mount *outer = mount->kind == MOUNT_DRAFT ? plan_mount_around(plan, mount) : NULL;

    if (!outer || is_overlaid(plan, mount))
        return false;
    return outer->kind == MOUNT_SCRATCH ||
           (outer->kind == MOUNT_OVERLAY && access(outer->source, W_OK) == 0);
}

static void add_way_to(const struct plan *plan, const struct mount *mount, struct vec *volumes)
{
    const struct mount *outer = plan_mount_around(plan, mount);
    AUTO_FREE char *dir = xstrdup(mount->target);

    if (!outer || outer->kind != MOUNT_SCRATCH)
        return;
    for (char *end = dir + strlen(outer->target); (end = strchr(end + 1, '/')); *end = '/') {
        *end = '\0';
        add(volumes, NULL, dir, false);
    }
}

/* Left to the engine, the mount point would stay behind on the host as its root's. */
static void make_point_on_host(const struct plan *plan, const struct mount *mount)
{
    const struct mount *outer = plan_mount_around(plan, mount);

    if (outer && outer->kind == MOUNT_READ_WRITE)
        layout_make_point(outer->source, path_relative(mount->target, outer->target), mount);
}

static int write_text(const struct stage *stage, const char *place, const char *text)
{
    bool is_script = starts_with(text, "#!");
    struct statvfs disk;

    if (is_script && fstatvfs(stage->fd, &disk) == 0 && disk.f_flag & ST_NOEXEC)
        return -ENOEXEC;
    int r = replace_file(stage->fd, path_name(place), text, strlen(text), false);
    return r == 0 && is_script ? checked(chmod(place, 0700)) : r;
}

static int add_mount(const struct plan *plan, const struct stage *stage, size_t number,
                     struct vec *volumes)
{
    const struct mount *mount = plan->mounts.items[number];
    AUTO_FREE char *place = volume_place(stage, number);

    if (is_bind(mount) || mount->kind == MOUNT_SCRATCH) {
        add(volumes, mount->source, mount->target, mount->kind == MOUNT_READ_ONLY);
        return 0;
    }
    add(volumes, place, mount->target,
        is_text(mount) || mount->kind == MOUNT_COVER || (is_view(mount) && plan->read_only));
    return is_text(mount) ? write_text(stage, place, mount->source) : checked(mkdir(place, 0700));
}

/* An engine's read-only bind leaves what is mounted beneath its source writable. */
static void add_inner_mounts(const struct plan *plan, const struct mount *bind,
                             const struct vec *host_mounts, struct vec *volumes)
{
    VEC_EACH (const struct host_mount *, inner, host_mounts) {
        if (!path_is_within(inner->point, bind->source) || access(inner->point, F_OK) < 0)
            continue;
        AUTO_FREE char *target = path_rebase(inner->point, bind->source, bind->target);
        if (plan_mount_holding(plan, target) == bind)
            add(volumes, inner->point, target, true);
    }
}

/* Whole volumes only: a path into one could lead through a symlink of the sandbox's making. */
static void add_link(const struct mount *link, struct vec *volumes)
{
    for (size_t i = 0, count = volumes->count; i < count; i++) {
        const struct volume *volume = volumes->items[i];
        if (!path_is_within(volume->target, link->source))
            continue;
        AUTO_FREE char *target = path_rebase(volume->target, link->source, link->target);
        add(volumes, volume->source, target, volume->read_only);
    }
}

static void add_derived(const struct plan *plan, struct vec *volumes)
{
    AUTO_HOST_MOUNTS struct vec host_mounts = {0};

    host_mounts_read(&host_mounts);
    VEC_EACH (const struct mount *, mount, &plan->mounts) {
        if (mount->kind == MOUNT_READ_ONLY)
            add_inner_mounts(plan, mount, &host_mounts, volumes);
    }
    VEC_EACH (const struct mount *, mount, &plan->mounts) {
        if (mount->kind == MOUNT_LINK && !plan_mount_around(plan, mount))
            add_link(mount, volumes);
    }
    VEC_EACH (const char *, dir, &plan->image_volumes)
        add(volumes, NULL, dir, false);
}

int volumes_make(const struct plan *plan, const struct stage *stage, struct vec *volumes)
{
    VEC_EACH (const struct mount *, mount, &plan->mounts) {
        if (mount->kind == MOUNT_LINK || is_overlaid(plan, mount) || is_written_inside(plan, mount))
            continue;
        int r = add_mount(plan, stage, mount_at, volumes);
        if (r == -ENOEXEC)
            return fail(r, "%s allows no programs (noexec); set TMPDIR to a folder that does",
                        stage->dir);
        if (r < 0)
            return fail_errno(r, "cannot prepare %s for the container", mount->target);
        add_way_to(plan, mount, volumes);
        make_point_on_host(plan, mount);
    }
    add_derived(plan, volumes);
    return 0;
}

void volumes_clear(struct vec *volumes)
{
    VEC_EACH (struct volume *, volume, volumes) {
        free(volume->source);
        free(volume->target);
    }
    vec_free_items(volumes);
}
