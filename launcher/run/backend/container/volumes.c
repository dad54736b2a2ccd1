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

char *volume_place(const struct rundir *rundir, size_t number)
{
    return xasprintf("%s/mount-%zu", rundir->dir, number);
}

bool is_overlaid(const struct sandbox_spec *spec, const struct mount *mount)
{
    bool overlaid = false;

    VEC_EACH (const struct mount *, other, &spec->mounts) {
        if (other->kind != MOUNT_SYMLINK && strcmp(other->target, mount->target) == 0)
            overlaid = other != mount;
    }
    return overlaid;
}

/* The first for a target stays. */
static void add(struct volume_vec *volumes, const char *source, const char *target, bool read_only)
{
    VEC_EACH (const struct volume *, volume, volumes) {
        if (strcmp(volume->target, target) == 0)
            return;
    }
    struct volume *volume = xzalloc(sizeof *volume);
    *volume = (struct volume){source ? xstrdup(source) : NULL, xstrdup(target), read_only};
    vec_push(volumes, volume);
}

bool is_written_inside(const struct sandbox_spec *spec, const struct mount *mount)
{
    const struct mount *outer =
        mount->kind == MOUNT_DATA_RW ? spec_mount_around(spec, mount) : NULL;

    if (!outer || is_overlaid(spec, mount))
        return false;
    return outer->kind == MOUNT_TMPFS ||
           (outer->kind == MOUNT_OVERLAY && access(outer->source, W_OK) == 0);
}

static void add_way_to(const struct sandbox_spec *spec, const struct mount *mount,
                       struct volume_vec *volumes)
{
    const struct mount *outer = spec_mount_around(spec, mount);
    AUTO_FREE char *dir = xstrdup(mount->target);

    if (!outer || outer->kind != MOUNT_TMPFS)
        return;
    for (char *end = dir + strlen(outer->target); (end = strchr(end + 1, '/')); *end = '/') {
        *end = '\0';
        add(volumes, NULL, dir, false);
    }
}

/* Left to the engine, the mount point would stay behind on the host as its root's. */
static void make_point_on_host(const struct sandbox_spec *spec, const struct mount *mount)
{
    const struct mount *outer = spec_mount_around(spec, mount);

    if (outer && outer->kind == MOUNT_BIND_RW)
        fake_root_make_point(outer->source, path_relative(mount->target, outer->target), mount);
}

static int write_text(const struct rundir *rundir, const char *place, const char *text)
{
    bool is_script = starts_with(text, "#!");
    struct statvfs disk;

    if (is_script && fstatvfs(rundir->fd, &disk) == 0 && disk.f_flag & ST_NOEXEC)
        return -ENOEXEC;
    int r = replace_file(rundir->fd, path_basename(place), text, strlen(text), false);
    return r == 0 && is_script ? checked(chmod(place, 0700)) : r;
}

static int add_mount(const struct sandbox_spec *spec, const struct rundir *rundir, size_t number,
                     struct volume_vec *volumes)
{
    const struct mount *mount = spec->mounts.items[number];
    AUTO_FREE char *place = volume_place(rundir, number);

    if (is_bind(mount) || mount->kind == MOUNT_TMPFS) {
        add(volumes, mount->source, mount->target, mount->kind == MOUNT_BIND_RO);
        return 0;
    }
    add(volumes, place, mount->target,
        is_text(mount) || mount->kind == MOUNT_EMPTY_RO || (is_view(mount) && spec->read_only));
    return is_text(mount) ? write_text(rundir, place, mount->source) : checked(mkdir(place, 0700));
}

/* An engine's read-only bind leaves what is mounted beneath its source writable. */
static void add_inner_mounts(const struct sandbox_spec *spec, const struct mount *bind,
                             const struct host_mount_vec *host_mounts, struct volume_vec *volumes)
{
    VEC_EACH (const struct host_mount *, inner, host_mounts) {
        if (!path_is_within(inner->point, bind->source) || access(inner->point, F_OK) < 0)
            continue;
        AUTO_FREE char *target = path_rebase(inner->point, bind->source, bind->target);
        if (spec_mount_holding(spec, target) == bind)
            add(volumes, inner->point, target, true);
    }
}

/* Whole volumes only: a path into one could lead through a symlink of the sandbox's making. */
static void add_link(const struct mount *link, struct volume_vec *volumes)
{
    for (size_t i = 0, count = volumes->count; i < count; i++) {
        const struct volume *volume = volumes->items[i];
        if (!path_is_within(volume->target, link->source))
            continue;
        AUTO_FREE char *target = path_rebase(volume->target, link->source, link->target);
        add(volumes, volume->source, target, volume->read_only);
    }
}

static void add_derived(const struct sandbox_spec *spec, struct volume_vec *volumes)
{
    AUTO_HOST_MOUNTS struct host_mount_vec host_mounts = {0};

    host_mounts_read(&host_mounts);
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (mount->kind == MOUNT_BIND_RO)
            add_inner_mounts(spec, mount, &host_mounts, volumes);
    }
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (mount->kind == MOUNT_SYMLINK && !spec_mount_around(spec, mount))
            add_link(mount, volumes);
    }
    VEC_EACH (const char *, dir, &spec->image_volumes)
        add(volumes, NULL, dir, false);
}

int volumes_make(const struct sandbox_spec *spec, const struct rundir *rundir,
                 struct volume_vec *volumes)
{
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (mount->kind == MOUNT_SYMLINK || is_overlaid(spec, mount) ||
            is_written_inside(spec, mount))
            continue;
        int r = add_mount(spec, rundir, mount_at, volumes);
        if (r == -ENOEXEC)
            return fail(r, "%s allows no programs (noexec); set TMPDIR to a folder that does",
                        rundir->dir);
        if (r < 0)
            return fail_errno(r, "cannot prepare %s for the container", mount->target);
        add_way_to(spec, mount, volumes);
        make_point_on_host(spec, mount);
    }
    add_derived(spec, volumes);
    return 0;
}

void volumes_clear(struct volume_vec *volumes)
{
    VEC_EACH (struct volume *, volume, volumes) {
        free(volume->source);
        free(volume->target);
    }
    vec_free_items(volumes);
}
