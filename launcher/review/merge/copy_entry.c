#include "review/merge/copy_entry.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/str.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <string.h>
#include <sys/xattr.h>

static int copy_special(const struct at_path *from, const struct at_path *to, const struct stat *st)
{
    AUTO_FREE char *target = NULL;

    if (!S_ISLNK(st->st_mode))
        return checked(mknodat(to->dir_fd, to->name, st->st_mode, st->st_rdev));
    int r = read_link(from->dir_fd, from->name, &target);
    return r < 0 ? r : checked(symlinkat(target, to->dir_fd, to->name));
}

static int set_mode_and_times(const struct at_path *to, const struct stat *st)
{
    const struct timespec times[] = {st->st_atim, st->st_mtim};
    mode_t mode = (st->st_mode & ALLPERMS) | (S_ISDIR(st->st_mode) ? S_IRWXU : 0);

    if (!S_ISLNK(st->st_mode) && fchmodat(to->dir_fd, to->name, mode, AT_SYMLINK_NOFOLLOW) < 0)
        return negative_errno();
    return checked(utimensat(to->dir_fd, to->name, times, AT_SYMLINK_NOFOLLOW));
}

int copy_entry(const struct at_path *from, const struct at_path *to, bool durable)
{
    AUTO_CLOSE int source = open_beneath(from->dir_fd, from->name, O_PATH | O_NOFOLLOW, 0);
    AUTO_CLOSE int fd = -1;
    struct stat st;
    int r = source < 0 ? source : checked(fstat(source, &st));

    if (r < 0)
        return r;
    if (S_ISREG(st.st_mode)) {
        AUTO_CLOSE int file = open_regular(from->dir_fd, from->name);
        fd =
            file < 0 ? file : open_beneath(to->dir_fd, to->name, O_WRONLY | O_CREAT | O_EXCL, 0600);
        r = fd < 0 ? fd : copy_contents(file, fd, st.st_size);
    } else if (S_ISDIR(st.st_mode)) {
        r = fd = make_and_open_dir(to->dir_fd, to->name);
        if (fd >= 0)
            fremovexattr(fd, "system.posix_acl_default"); /* inherited from its parent */
    } else {
        r = copy_special(from, to, &st);
    }
    if (r < 0)
        return r;
    r = copy_owner(to, &st);
    if (r < 0)
        return r;
    r = fd >= 0 ? copy_attrs(source, fd, true) : 0;
    if (r < 0)
        return r;
    r = set_mode_and_times(to, &st);
    if (r < 0)
        return r;
    return fd >= 0 && durable ? checked(fsync(fd)) : 0;
}

static const char ACL[] = "system.posix_acl_access";

/* Whether an attribute vouches for a file's bytes, so that a write would drop or redo it. */
static bool is_bound_to_contents(const char *name)
{
    return strcmp(name, "security.capability") == 0 || strcmp(name, "security.ima") == 0 ||
           strcmp(name, "security.evm") == 0;
}

static int copy_xattr(const char *from, int to, const char *name)
{
    AUTO_FREE char *value = xreallocarray(NULL, XATTR_SIZE_MAX, 1);
    ssize_t size = getxattr(from, name, value, XATTR_SIZE_MAX);
    int r = size < 0 ? negative_errno() : checked(fsetxattr(to, name, value, (size_t)size, 0));

    /* A security module assigns its own labels, and may refuse to have them set. */
    bool is_label = starts_with(name, "security.");
    return r == -ENODATA || (is_label && (r == -EPERM || r == -EACCES)) ? 0 : r;
}

int copy_attrs(int from, int to, bool same_bytes)
{
    AUTO_FREE char *names = xreallocarray(NULL, XATTR_LIST_MAX, 1);
    struct fd_path source = fd_path(from);
    ssize_t length = listxattr(source.text, names, XATTR_LIST_MAX);
    bool has_acl = false;
    int r = 0;

    if (length < 0)
        return errno == ENOTSUP ? 0 : negative_errno();
    for (const char *name = names; r == 0 && name < names + length; name += strlen(name) + 1) {
        if (strcmp(name, ACL) == 0)
            has_acl = true;
        else if (same_bytes || !is_bound_to_contents(name))
            r = copy_xattr(source.text, to, name);
    }
    /* The ACL comes last, because it can take away the right to set other attributes. */
    if (r == 0 && has_acl)
        return copy_xattr(source.text, to, ACL);
    fremovexattr(to, ACL); /* inherited from the directory; the old file had none */
    return r;
}

int copy_owner(const struct at_path *at, const struct stat *old)
{
    int flags = AT_SYMLINK_NOFOLLOW;

    if (fchownat(at->dir_fd, at->name, old->st_uid, old->st_gid, flags) == 0)
        return KEPT_OWNER_AND_GROUP;
    if (errno != EPERM && errno != EINVAL)
        return negative_errno();
    bool has_group = fchownat(at->dir_fd, at->name, (uid_t)-1, old->st_gid, flags) == 0;
    return has_group ? KEPT_GROUP : KEPT_NEITHER;
}
