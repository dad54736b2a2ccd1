#include "review/merge/copy_attrs.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/str.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <string.h>
#include <sys/xattr.h>

static const char ACL[] = "system.posix_acl_access";

/* These vouch for the old bytes, and the kernel would drop or redo them at a write. */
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

    /* Labels are the security module's to give, and it may refuse to take orders. */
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
    /* Last, because an ACL can take away the right to set the others. */
    if (r == 0 && has_acl)
        return copy_xattr(source.text, to, ACL);
    fremovexattr(to, ACL); /* the directory's default one, which the old file did not have */
    return r;
}

int copy_owner(const struct at_path *at, const struct stat *old)
{
    int flags = AT_SYMLINK_NOFOLLOW;

    if (fchownat(at->dir_fd, at->name, old->st_uid, old->st_gid, flags) == 0)
        return KEPT_OWNER;
    if (errno != EPERM && errno != EINVAL)
        return negative_errno();
    bool has_group = fchownat(at->dir_fd, at->name, (uid_t)-1, old->st_gid, flags) == 0;
    return has_group ? KEPT_GROUP : KEPT_NEITHER;
}
