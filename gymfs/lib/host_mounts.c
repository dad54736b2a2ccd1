#include "lib/host_mounts.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/process.h"

#include <stdint.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>

/* The kernel writes a space, a tab, a newline and a backslash as "\" and three octal digits. */
static char *take_field(char **rest)
{
    const char *from = strsep(rest, " ");
    char *field = xstrdup(from ? from : "");
    char *to = field;

    for (from = field; *from; to++) {
        bool is_escape = *from == '\\' && strspn(from + 1, "01234567") >= 3;
        *to = *from;
        if (is_escape)
            *to = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
        from += is_escape ? 4 : 1;
    }
    *to = '\0';
    return field;
}

/* ID PARENT DEVICE ROOT POINT OPTIONS [TAG...] - TYPE ... */
static void add_line(struct host_mount_vec *mounts, char *line)
{
    char *after_tags = strstr(line, " - ");

    if (!after_tags)
        return;
    after_tags += strlen(" - ");
    strsep(&line, " ");
    strsep(&line, " ");

    struct host_mount *mount = xzalloc(sizeof *mount);
    mount->device = take_field(&line);
    mount->root = take_field(&line);
    mount->point = take_field(&line);
    mount->type = take_field(&after_tags);
    mount->source = take_field(&after_tags);
    vec_push(mounts, mount);
}

int host_mounts_read(struct host_mount_vec *mounts)
{
    AUTO_BUF struct buf table = {0};
    int r = read_path("/proc/self/mountinfo", SIZE_MAX, &table);

    for (char *rest = r < 0 ? NULL : table.data; rest;)
        add_line(mounts, strsep(&rest, "\n"));
    return r;
}

const struct host_mount *host_mount_of(const struct host_mount_vec *mounts, const char *path)
{
    const struct host_mount *innermost = NULL;

    VEC_EACH (const struct host_mount *, mount, mounts) {
        if (path_is_within(path, mount->point) &&
            (!innermost || strlen(mount->point) >= strlen(innermost->point)))
            innermost = mount;
    }
    return innermost;
}

bool host_mount_is_view(const struct host_mount *mount)
{
    return strcmp(mount->type, "fuse.gymfs") == 0;
}

char *view_mount_options(const char *session_dir, bool read_only, bool allow_other)
{
    struct buf options = {0};

    buf_add_string(&options, "default_permissions,subtype=gymfs,fsname=");
    for (const char *at = session_dir; *at; at++)
        buf_printf(&options, "%s%c", strchr(",\\", *at) ? "\\" : "", *at);
    buf_printf(&options, "%s%s", read_only ? ",ro" : "", allow_other ? ",allow_other" : "");
    return buf_take(&options);
}

const char *fusermount_confinement(void)
{
    if (access("/etc/apparmor.d/fusermount3", F_OK) < 0)
        return "";
    return " Here AppArmor lets fusermount3 mount only beneath your home directory, /mnt, /media, "
           "/tmp and /run/user/UID.";
}

char *host_mounts_find_view(const char *dir)
{
    AUTO_HOST_MOUNTS struct host_mount_vec mounts = {0};

    host_mounts_read(&mounts);
    VEC_EACH (const struct host_mount *, mount, &mounts) {
        if (host_mount_is_view(mount) && strcmp(mount->source, dir) == 0 &&
            strcmp(mount->root, "/") == 0 && host_mount_of(&mounts, mount->point) == mount)
            return xstrdup(mount->point);
    }
    return NULL;
}

void host_mounts_aliases(const struct host_mount_vec *mounts, const char *path,
                         struct strvec *aliases)
{
    const struct host_mount *own = host_mount_of(mounts, path);
    struct stat wanted;
    struct stat found;

    if (!own || stat(path, &wanted) < 0)
        return;
    AUTO_FREE char *on_device = path_rebase(path, own->point, own->root);
    VEC_EACH (const struct host_mount *, mount, mounts) {
        if (strcmp(mount->device, own->device) != 0 || !path_is_within(on_device, mount->root))
            continue;
        AUTO_FREE char *alias = path_rebase(on_device, mount->root, mount->point);
        if (strcmp(alias, path) != 0 && stat(alias, &found) == 0 && is_same_inode(&found, &wanted))
            vec_push(aliases, TAKE_PTR(alias));
    }
}

void host_mounts_clear(struct host_mount_vec *mounts)
{
    VEC_EACH (struct host_mount *, mount, mounts) {
        free(mount->device);
        free(mount->root);
        free(mount->point);
        free(mount->type);
        free(mount->source);
    }
    vec_free_items(mounts);
}

int host_mount_remove(const char *point, bool lazily)
{
    int r = checked(umount2(point, UMOUNT_NOFOLLOW | (lazily ? MNT_DETACH : 0)));

    if (r != -EPERM)
        return r;
    r = process_call(
        &(struct spawn_options){.argv = WORDS("fusermount3", lazily ? "-uz" : "-u", point),
                                .fds = {-1, -1, STDERR_FILENO},
                                .detached = true});
    return r == 0 || r == -ENOENT ? r : -EBUSY;
}
