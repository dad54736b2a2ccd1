/* --read-only and --xattrs. */
#include "fixture.h"

#include <sys/statvfs.h>
#include <sys/xattr.h>

static void read_only_shows_the_session_and_refuses_changes(UNUSED void **state)
{
    struct statvfs fs;

    put("project/old", "old");
    mount_view();
    put("view/new", "new");
    unmount_view();
    MOUNT_WITH("--read-only");

    assert_holds("view/old", "old");
    assert_holds("view/new", "new");
    FAILS(EROFS, open("view/old", O_WRONLY | O_CLOEXEC));
    FAILS(EROFS, creat("view/more", 0644));
    FAILS(EROFS, mkdir("view/more", 0755));
    FAILS(EROFS, unlink("view/new"));
    FAILS(EROFS, rename("view/old", "view/more"));
    FAILS(EROFS, chmod("view/old", 0600));
    OK(statvfs("view", &fs));
    assert_true(fs.f_flag & ST_RDONLY);

    remount_view();
    append("view/old", " and writable again");
}

static void put_with_attribute(const char *path)
{
    put(path, "old");
    if (setxattr(path, "user.origin", "host", 4, 0) < 0)
        cannot_run("the temporary directory takes no extended attributes");
}

static void assert_attribute(const char *path, const char *name, const char *value)
{
    char found[32] = "";

    assert_int_equal(OK(getxattr(path, name, NULL, 0)), strlen(value));
    OK(getxattr(path, name, found, sizeof found - 1));
    assert_string_equal(found, value);
}

static void xattrs_are_off_by_default(UNUSED void **state)
{
    put_with_attribute("project/file");
    mount_view();

    FAILS(EOPNOTSUPP, getxattr("view/file", "user.origin", NULL, 0));
    FAILS(EOPNOTSUPP, setxattr("view/file", "user.new", "x", 1, 0));
    FAILS(EOPNOTSUPP, removexattr("view/file", "user.origin"));
    FAILS(EOPNOTSUPP, listxattr("view/file", NULL, 0));
}

static void project_xattrs_show_and_survive_a_copy_up(UNUSED void **state)
{
    char names[64];

    put_with_attribute("project/file");
    MOUNT_WITH("--xattrs");

    assert_attribute("view/file", "user.origin", "host");
    append("view/file", " new");
    assert_attribute("view/file", "user.origin", "host");
    assert_int_equal(OK(listxattr("view/file", names, sizeof names)), sizeof "user.origin");
    assert_string_equal(names, "user.origin");
    FAILS(ERANGE, getxattr("view/file", "user.origin", names, 1));
}

static void xattr_changes_stay_in_the_session(UNUSED void **state)
{
    put_with_attribute("project/dir/file");
    MOUNT_WITH("--xattrs");

    FAILS(EEXIST, setxattr("view/dir/file", "user.origin", "x", 1, XATTR_CREATE));
    OK(setxattr("view/dir/file", "user.new", "file", 4, 0));
    OK(setxattr("view/dir", "user.new", "dir", 3, 0));
    OK(removexattr("view/dir/file", "user.origin"));

    unmount_view();
    MOUNT_WITH("--xattrs");
    assert_attribute("view/dir/file", "user.new", "file");
    assert_attribute("view/dir", "user.new", "dir");
    FAILS(ENODATA, getxattr("view/dir/file", "user.origin", NULL, 0));
    assert_holds("view/dir/file", "old");
    assert_attribute("project/dir/file", "user.origin", "host");
}

static void only_user_xattrs_are_accepted(UNUSED void **state)
{
    MOUNT_WITH("--xattrs");
    put("view/file", "");

    /* The kernel answers an ordinary user itself. */
    FAILS(geteuid() == 0 ? EOPNOTSUPP : EPERM, setxattr("view/file", "trusted.x", "x", 1, 0));
    FAILS(geteuid() == 0 ? EOPNOTSUPP : EPERM, setxattr("view/file", "security.x", "x", 1, 0));
    assert_int_equal(OK(listxattr("view/file", NULL, 0)), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FS_TEST(read_only_shows_the_session_and_refuses_changes),
        FS_TEST(xattrs_are_off_by_default),
        FS_TEST(project_xattrs_show_and_survive_a_copy_up),
        FS_TEST(xattr_changes_stay_in_the_session),
        FS_TEST(only_user_xattrs_are_accepted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
