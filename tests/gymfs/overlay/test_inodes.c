/* Inode numbers, which git and build tools take for a file's identity, and hard links. */
#include "fixture.h"
#include "tree.h"
#include "usage.h"

static ino_t inode_of(const char *path)
{
    return stat_of(path).st_ino;
}

static void assert_view_inodes_unique(void)
{
    AUTO_TREE struct entry_vec tree = tree_read("view", TREE_STATUS);

    assert_inodes_unique(&tree);
}

static void assert_linked(const char *path, const char *other, nlink_t count)
{
    assert_int_equal(inode_of(path), inode_of(other));
    assert_int_equal(stat_of(path).st_nlink, count);
    assert_int_equal(stat_of(other).st_nlink, count);
}

static void project_entries_keep_their_numbers(UNUSED void **state)
{
    put("project/dir/file", "old");
    mount_view();
    ino_t dir = inode_of("project/dir");
    ino_t file = inode_of("project/dir/file");

    append("view/dir/file", " new");
    assert_int_equal(inode_of("view/dir/file"), file);
    OK(rename("view/dir/file", "view/dir/renamed"));
    OK(rename("view/dir", "view/moved"));
    assert_int_equal(inode_of("view/moved/renamed"), file);

    remount_view();
    assert_int_equal(inode_of("view/moved"), dir);
    assert_int_equal(inode_of("view/moved/renamed"), file);
    assert_view_inodes_unique();
}

static void new_entries_keep_their_numbers(UNUSED void **state)
{
    mount_view();
    put("view/dir/file", "new");
    ino_t dir = inode_of("view/dir");
    ino_t file = inode_of("view/dir/file");

    OK(rename("view/dir", "view/moved"));
    kill_daemon();
    mount_view();
    put("view/later", "");
    remount_view();

    assert_int_equal(inode_of("view/moved"), dir);
    assert_int_equal(inode_of("view/moved/file"), file);
    assert_view_inodes_unique();
}

/* To the view, a file that the host moved is a new file with a number that is in use. */
static void a_number_that_the_session_holds_is_not_shown_twice(UNUSED void **state)
{
    put("project/file", "old");
    mount_view();
    append("view/file", " new");
    ino_t held = inode_of("view/file");

    OK(rename("project/file", "project/moved"));
    host_edited();
    assert_holds("view/moved", "old");
    assert_view_inodes_unique();
    ino_t fresh = inode_of("view/moved");

    remount_view();
    assert_int_equal(inode_of("view/moved"), fresh);
    assert_int_equal(inode_of("view/file"), held);
    assert_holds("view/file", "old new");
}

static void links_made_in_the_view_stay_linked(UNUSED void **state)
{
    put("project/first", "1");
    mount_view();

    OK(mkdir("view/dir", 0755));
    OK(link("view/first", "view/dir/second"));
    append("view/dir/second", "2");
    assert_holds("view/first", "12");
    assert_linked("view/first", "view/dir/second", 2);
    assert_int_equal(inode_of("view/first"), inode_of("project/first"));

    remount_view();
    assert_holds("view/dir/second", "12");
    append("view/first", "3");
    OK(chmod("view/first", 0600));
    assert_holds("view/dir/second", "123");
    assert_int_equal(permissions_of("view/dir/second"), 0600);
    assert_linked("view/first", "view/dir/second", 2);
    assert_usage(3, 3);
}

static void a_link_outlives_the_first_name(UNUSED void **state)
{
    mount_view();
    put("view/first", "1");
    OK(link("view/first", "view/second"));
    OK(link("view/first", "view/third"));

    remount_view();
    AUTO_CLOSE int fd = open_file("view/first", O_WRONLY | O_APPEND);
    OK(unlink("view/first"));
    OK(write(fd, "2", 1));
    assert_int_equal(stat_of_fd(fd).st_nlink, 2);
    assert_holds("view/second", "12");
    assert_linked("view/second", "view/third", 2);
}

static void mount_linked_pair(void)
{
    put("project/first", "old");
    OK(link("project/first", "project/second"));
    mount_view();
    assert_linked("view/first", "view/second", 2);
    assert_holds("view/first", "old");
    assert_holds("view/second", "old");
}

static void project_links_separate_at_the_first_write(UNUSED void **state)
{
    mount_linked_pair();

    append("view/first", " new");
    assert_holds("view/first", "old new");
    assert_holds("view/second", "old");
    ino_t fresh = inode_of("view/first");
    assert_int_not_equal(fresh, inode_of("project/first"));
    assert_int_equal(stat_of("view/first").st_nlink, 1);

    remount_view();
    assert_holds("view/second", "old");
    assert_int_equal(inode_of("view/first"), fresh);
    assert_int_equal(inode_of("view/second"), inode_of("project/second"));
}

static void project_links_separate_at_a_change_of_mode(UNUSED void **state)
{
    mount_linked_pair();

    OK(chmod("view/second", 0600));
    assert_int_equal(permissions_of("view/first"), 0644);
    assert_int_not_equal(inode_of("view/first"), inode_of("view/second"));

    remount_view();
    assert_int_equal(permissions_of("view/first"), 0644);
    assert_int_equal(permissions_of("view/second"), 0600);
    assert_int_not_equal(inode_of("view/first"), inode_of("view/second"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FS_TEST(project_entries_keep_their_numbers),
        FS_TEST(new_entries_keep_their_numbers),
        FS_TEST(a_number_that_the_session_holds_is_not_shown_twice),
        FS_TEST(links_made_in_the_view_stay_linked),
        FS_TEST(a_link_outlives_the_first_name),
        FS_TEST(project_links_separate_at_the_first_write),
        FS_TEST(project_links_separate_at_a_change_of_mode),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
