#include "posix_calls.h"
#include "files.h"

#include <sys/sysmacros.h>
#include <sys/xattr.h>

#define CALL(name, expression)                                                                     \
    static long name(void)                                                                         \
    {                                                                                              \
        return expression;                                                                         \
    }

/* `expression` uses `fd`. */
#define CALL_ON_OPEN(name, path, flags, expression)                                                \
    static long name(void)                                                                         \
    {                                                                                              \
        AUTO_CLOSE int fd = open(path, (flags) | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0775);       \
        return fd < 0 ? -1 : (expression);                                                         \
    }

static long set_times(long access_nsec, long change_nsec)
{
    const struct timespec times[] = {{1000, access_nsec}, {2000, change_nsec}};

    return utimensat(AT_FDCWD, "it", times, AT_SYMLINK_NOFOLLOW);
}

static long copy_rival_to(int fd)
{
    AUTO_CLOSE int from = open("rival", O_RDONLY | O_CLOEXEC);

    return from < 0 ? -1 : copy_file_range(from, NULL, fd, NULL, 2, 0);
}

static long links_of(int fd)
{
    struct stat st;

    return fstat(fd, &st) ?: (long)st.st_nlink;
}

CALL(may_read, faccessat(AT_FDCWD, "it", R_OK, AT_EACCESS))
CALL(may_write, faccessat(AT_FDCWD, "it", W_OK, AT_EACCESS))
CALL(may_execute, faccessat(AT_FDCWD, "it", X_OK, AT_EACCESS))
CALL(set_plain_mode, chmod("it", 0750))
CALL(set_special_mode, chmod("it", 07755))
CALL(give_away, lchown("it", STRANGER, (gid_t)-1))
CALL(give_to_own_group, lchown("it", (uid_t)-1, getegid()))
CALL(give_to_others, lchown("it", (uid_t)-1, OTHERS))
CALL(keep_owner, lchown("it", (uid_t)-1, (gid_t)-1))
CALL(touch, set_times(UTIME_NOW, UTIME_NOW))
CALL(set_both_times, set_times(1, 2))
CALL(set_access_time, set_times(1, UTIME_OMIT))
CALL(set_no_time, set_times(UTIME_OMIT, UTIME_OMIT))
CALL(set_attribute, lsetxattr("it", "user.note", "text", 4, 0))
CALL(replace_no_attribute, lsetxattr("it", "user.note", "text", 4, XATTR_REPLACE))
CALL(remove_no_attribute, lremovexattr("it", "user.note"))
CALL(shorten, truncate("it", 2))
CALL(lengthen, truncate("it", 5000))
CALL(add_link, link("it", "away/it"))
CALL(link_over, link("it", "rival"))
CALL(remove_file, unlink("it"))
CALL(remove_dir, rmdir("it"))
CALL(rename_in_place, rename("it", "new"))
CALL(rename_away, rename("it", "away/it"))
CALL(rename_over, rename("it", "rival"))
CALL(rename_over_dir, rename("it", "away"))
CALL(rename_beneath, rename("it", "it/new"))
CALL(be_replaced, rename("rival", "it"))
CALL(exchange, renameat2(AT_FDCWD, "it", AT_FDCWD, "rival", RENAME_EXCHANGE))
CALL(exchange_with_dir, renameat2(AT_FDCWD, "it", AT_FDCWD, "away", RENAME_EXCHANGE))
CALL(make_over, mkdir("it", 0755))
CALL(make_dir_in, mkdir("it/new", 01775))
CALL(make_set_id_in, mknod("it/new", S_IFREG | 06775, 0))
CALL(make_fifo_in, mkfifo("it/new", 0664))
CALL(make_device_in, mknod("it/new", S_IFBLK | 0600, makedev(240, 70000)))
CALL(make_symlink_in, symlink("nowhere", "it/new"))
CALL_ON_OPEN(empty, "it", O_WRONLY | O_TRUNC, 0)
CALL_ON_OPEN(overwrite, "it", O_WRONLY, write(fd, "x", 1))
CALL_ON_OPEN(write_nothing, "it", O_WRONLY, write(fd, "", 0))
CALL_ON_OPEN(add_text, "it", O_WRONLY | O_APPEND, write(fd, "x", 1))
CALL_ON_OPEN(allocate, "it", O_WRONLY, fallocate(fd, 0, 0, 5000))
CALL_ON_OPEN(copy_into, "it", O_WRONLY, copy_rival_to(fd))
CALL_ON_OPEN(write_set_id, "new", O_WRONLY | O_CREAT, fchmod(fd, 06775) ?: write(fd, "x", 1))
CALL_ON_OPEN(remove_open, "it", O_PATH, remove("it") ?: links_of(fd))

#define ON(type, make)                                                                             \
    {                                                                                              \
#make, type, make                                                                          \
    }
#define ON_ANY(make) ON(0, make)

const struct call calls[] = {
    ON_ANY(may_read),
    ON_ANY(may_write),
    ON_ANY(may_execute),
    ON_ANY(set_plain_mode),
    ON_ANY(set_special_mode),
    ON_ANY(give_away),
    ON_ANY(give_to_own_group),
    ON_ANY(give_to_others),
    ON_ANY(keep_owner),
    ON_ANY(touch),
    ON_ANY(set_both_times),
    ON_ANY(set_access_time),
    ON_ANY(set_no_time),
    ON_ANY(set_attribute),
    ON_ANY(replace_no_attribute),
    ON_ANY(remove_no_attribute),
    ON_ANY(shorten),
    ON_ANY(add_link),
    ON_ANY(link_over),
    ON_ANY(remove_file),
    ON_ANY(remove_dir),
    ON_ANY(remove_open),
    ON_ANY(rename_in_place),
    ON_ANY(rename_away),
    ON_ANY(rename_over),
    ON_ANY(rename_over_dir),
    ON_ANY(rename_beneath),
    ON_ANY(be_replaced),
    ON_ANY(exchange),
    ON_ANY(exchange_with_dir),
    ON_ANY(make_over),
    ON(S_IFDIR, make_dir_in),
    ON(S_IFDIR, make_set_id_in),
    ON(S_IFDIR, make_fifo_in),
    ON(S_IFDIR, make_device_in),
    ON(S_IFDIR, make_symlink_in),
    ON(S_IFREG, lengthen),
    ON(S_IFREG, empty),
    ON(S_IFREG, overwrite),
    ON(S_IFREG, write_nothing),
    ON(S_IFREG, add_text),
    ON(S_IFREG, allocate),
    ON(S_IFREG, copy_into),
    ON(S_IFREG, write_set_id),
    {0},
};
