#include "run/sandbox/detached_mount.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/sandbox/channel.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>

enum {
    /* An empty file takes kernel memory too, so the number of files is bounded with the size. */
    BYTES_PER_FILE = 4096,
    EXTRA_FILES = 1024,
};

struct fs_option {
    const char *key;
    const char *value; /* NULL for a flag */
};

/* `options` ends with a NULL key. */
static int open_context(const char *type, const struct fs_option *options)
{
    AUTO_CLOSE int fs = checked(fsopen(type, FSOPEN_CLOEXEC));

    if (fs < 0)
        return fs;
    for (; options->key; options++) {
        unsigned command = options->value ? FSCONFIG_SET_STRING : FSCONFIG_SET_FLAG;
        if (fsconfig(fs, command, options->key, options->value, 0) < 0)
            return negative_errno();
    }
    return take_fd(&fs);
}

static int new_file_system(const char *type, const struct fs_option *options, unsigned attributes)
{
    AUTO_CLOSE int fs = open_context(type, options);

    if (fs < 0)
        return fs;
    if (fsconfig(fs, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
        return negative_errno();
    return checked(fsmount(fs, FSMOUNT_CLOEXEC, attributes | MOUNT_ATTR_NOSUID));
}

/*
 * FUSE numbers its callers in the PID namespace of whoever created the file system. In the
 * sandbox's, the raiser (raiser/raiser.h) and every joined command would all be number 0.
 */
static int new_view_through_gym(int device, const struct fs_option *options, unsigned attributes,
                                int channel)
{
    AUTO_CLOSE int fs = open_context("fuse", options);
    struct message answer;

    if (fs < 0 ||
        channel_post(channel, &(struct message){.kind = MESSAGE_CREATE_VIEW, .fd = fs}) < 0 ||
        channel_send_fds(channel, &device, 1) < 0 || !channel_receive(channel, &answer))
        return -ECONNRESET;
    return checked(fsmount(fs, FSMOUNT_CLOEXEC, attributes | MOUNT_ATTR_NOSUID));
}

int detached_tmpfs(const char *mode, uint64_t size)
{
    AUTO_FREE char *bytes = xasprintf("%" PRIu64, size);
    AUTO_FREE char *files = xasprintf("%" PRIu64, size ? size / BYTES_PER_FILE + EXTRA_FILES : 0);
    const struct fs_option options[] = {{"mode", mode}, {"size", bytes}, {"nr_inodes", files}, {0}};

    return new_file_system("tmpfs", options, MOUNT_ATTR_NODEV);
}

int detached_view(int device, bool read_only, int channel)
{
    AUTO_FREE char *fd = xasprintf("%d", device);
    AUTO_FREE char *uid = xasprintf("%u", geteuid());
    AUTO_FREE char *gid = xasprintf("%u", getegid());
    const struct fs_option options[] = {{"fd", fd}, /* gym sets this one itself */
                                        {"source", "gymfs"},
                                        {"subtype", "gymfs"},
                                        {"rootmode", "40000"},
                                        {"user_id", uid},
                                        {"group_id", gid},
                                        {"default_permissions", NULL},
                                        {read_only ? "ro" : NULL, NULL},
                                        {0}};
    unsigned attributes = MOUNT_ATTR_NODEV | (read_only ? MOUNT_ATTR_RDONLY : 0);
    int tree =
        channel < 0 ? -EBADF : new_view_through_gym(device, options + 1, attributes, channel);

    return tree < 0 ? new_file_system("fuse", options, attributes) : tree;
}

int detached_copy(int dir_fd, const char *path, unsigned attributes)
{
    struct mount_attr change = {.attr_set = attributes | MOUNT_ATTR_NOSUID};
    AUTO_CLOSE int tree =
        checked(open_tree(dir_fd, path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE));

    if (tree < 0)
        return tree;
    if (mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &change, sizeof change) < 0)
        return negative_errno();
    return take_fd(&tree);
}

static int text_file(const char *text, int store_fd, unsigned attributes)
{
    int r = replace_file(store_fd, "text", text, strlen(text), false);

    if (r < 0)
        return r;
    if (starts_with(text, "#!") && fchmodat(store_fd, "text", 0700, 0) < 0)
        return negative_errno();
    return detached_copy(store_fd, "text", attributes);
}

/* The layers go by descriptor: overlayfs gives commas and colons in a path a meaning. */
static int overlay(const char *source, int store_fd, unsigned attributes)
{
    AUTO_CLOSE int lower_fd = checked(open(source, O_PATH | O_DIRECTORY | O_CLOEXEC));

    if (lower_fd < 0)
        return lower_fd;
    if (mkdirat(store_fd, "upper", 0700) < 0 || mkdirat(store_fd, "work", 0700) < 0)
        return negative_errno();
    struct fd_path lower = fd_path(lower_fd);
    struct fd_path store = fd_path(store_fd);
    AUTO_FREE char *upper = path_join(store.text, "upper");
    AUTO_FREE char *work = xasprintf("%s/work", store.text);
    const struct fs_option options[] = {
        {"lowerdir", lower.text}, {"upperdir", upper}, {"workdir", work}, {"userxattr", NULL}, {0}};
    return new_file_system("overlay", options, MOUNT_ATTR_NODEV | attributes);
}

static int empty_dir_ro(int store_fd)
{
    if (mkdirat(store_fd, "empty", 0755) < 0)
        return negative_errno();
    return detached_copy(store_fd, "empty", MOUNT_ATTR_NODEV | MOUNT_ATTR_RDONLY);
}

int detached_mount_for(const struct sandbox_spec *spec, const struct mount *mount, int store_fd)
{
    static const struct fs_option none[] = {{0}};
    static const struct fs_option ptys[] = {{"mode", "620"}, {"ptmxmode", "666"}, {0}};

    switch (mount->kind) {
    case MOUNT_BIND_RO:
        return detached_copy(AT_FDCWD, mount->source, MOUNT_ATTR_NODEV | MOUNT_ATTR_RDONLY);
    case MOUNT_BIND_RW:
        return detached_copy(AT_FDCWD, mount->source, MOUNT_ATTR_NODEV);
    case MOUNT_OVERLAY:
        return overlay(mount->source, store_fd, 0);
    case MOUNT_OVERLAY_RO: {
        /* What overlayfs does not support, such as vfat, stays out. */
        int tree = overlay(mount->source, store_fd, MOUNT_ATTR_RDONLY);
        return tree < 0 ? empty_dir_ro(store_fd) : tree;
    }
    case MOUNT_DEVICE:
        /* The device can still be written, but its owner cannot chmod the host's node. */
        return detached_copy(AT_FDCWD, mount->source, MOUNT_ATTR_RDONLY);
    case MOUNT_TMPFS:
        return detached_tmpfs("700", spec->tmpfs_size);
    case MOUNT_EMPTY_RO:
        return empty_dir_ro(store_fd);
    case MOUNT_DATA_RO:
        return text_file(mount->source, store_fd, MOUNT_ATTR_NODEV | MOUNT_ATTR_RDONLY);
    case MOUNT_DATA_RW:
        return text_file(mount->source, store_fd, MOUNT_ATTR_NODEV);
    case MOUNT_PROC:
        return new_file_system("proc", none, MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC);
    case MOUNT_DEVPTS:
        return new_file_system("devpts", ptys, MOUNT_ATTR_NOEXEC);
    case MOUNT_VIEW:
    case MOUNT_GIT_VIEW:
    case MOUNT_HOME:
    case MOUNT_PARENT:
    case MOUNT_GRAFT:
    case MOUNT_CACHE:
    case MOUNT_TOOLS:
    case MOUNT_COPY:
    case MOUNT_SYMLINK:
        break;
    }
    return -EINVAL;
}
