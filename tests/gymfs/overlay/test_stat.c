/* Link counts, times and listings where both the host and the session have a say. */
#include "fixture.h"
#include "lib/alloc.h"
#include "tree.h"

#include <dirent.h>

enum {
    TRIES = 20
};

static nlink_t links_of(const char *path)
{
    return stat_of(path).st_nlink;
}

/* tree_read() holds each directory's link count and listing against what is in it. */
static void assert_view_adds_up(void)
{
    host_edited();
    struct entry_vec tree = tree_read("view", TREE_STATUS);
    tree_clear(&tree);
}

static void a_directory_counts_the_subdirectories_of_project_and_session(UNUSED void **state)
{
    put("project/removed/file", "");
    put("project/entered/file", "");
    OK(mkdir("project/moved", 0755));
    mount_view();

    OK(unlink("view/removed/file"));
    OK(rmdir("view/removed"));
    OK(rename("view/moved", "view/entered/moved"));
    put("view/shadow", "");
    assert_view_adds_up();
    OK(mkdir("project/shadow", 0755));
    OK(mkdir("project/new", 0755));
    assert_view_adds_up();
    OK(rename("project/removed", "project/entered/back"));
    assert_view_adds_up();
    OK(unlink("view/shadow"));
    assert_view_adds_up();
    remount_view();
    assert_view_adds_up();
}

static void a_removed_directory_that_only_led_to_changes_is_not_counted(UNUSED void **state)
{
    OK(mkdir("project/dir", 0755));
    mount_view();
    put("view/dir/temporary", "");
    OK(unlink("view/dir/temporary"));

    OK(rmdir("project/dir"));
    assert_view_adds_up();
    assert_absent("view/dir");
}

static void a_directory_that_the_host_removed_stays_usable_where_it_is_open(UNUSED void **state)
{
    put("project/dir/sub/file", "old");
    mount_view();
    append("view/dir/sub/file", " new");
    OK(rename("project/dir", "project/elsewhere"));
    host_edited();

    OK(unlink("view/dir/sub/file"));
    assert_lists("view/dir", "sub");
    remount_view();
    OK(rmdir("view/dir/sub"));
    OK(rmdir("view/dir"));
    assert_view_adds_up();
}

static void a_directory_moved_after_the_host_removed_it_hides_no_successor(UNUSED void **state)
{
    put("project/dir/sub/file", "old");
    mount_view();
    put("view/dir/sub/new", "mine");
    OK(rename("project/dir", "project/elsewhere"));
    host_edited();

    OK(rename("view/dir", "view/moved"));
    OK(rename("project/elsewhere", "project/dir"));
    assert_view_adds_up();
    assert_holds("view/dir/sub/file", "old");
    assert_lists("view/moved/sub", "new");
}

static void a_moved_directory_is_listed_with_its_successors_number(UNUSED void **state)
{
    OK(mkdir("project/dir", 0755));
    mount_view();
    OK(mkdir("view/other", 0755));
    OK(rename("view/dir", "view/other/moved"));
    assert_view_adds_up();

    OK(rename("project/dir", "project/elsewhere"));
    assert_view_adds_up();
    OK(mkdir("project/dir", 0755));
    assert_view_adds_up();
}

static ino_t listed_parent(const char *path)
{
    DIR *stream = allocated(opendir(path));
    ino_t parent = 0;

    for (const struct dirent *item; (item = readdir(stream));)
        parent = strcmp(item->d_name, "..") == 0 ? item->d_ino : parent;
    closedir(stream);
    return parent;
}

static void a_moved_directory_lists_its_new_parent(UNUSED void **state)
{
    OK(mkdir("project/dir", 0755));
    OK(mkdir("project/other", 0755));
    mount_view();
    assert_int_equal(listed_parent("view/dir"), stat_of("view").st_ino);

    OK(rename("view/dir", "view/other/dir"));
    host_edited();
    assert_int_equal(listed_parent("view/other/dir"), stat_of("view/other").st_ino);
}

static void a_name_that_leaves_a_project_file_is_one_link_less(UNUSED void **state)
{
    put("project/kept", "old");
    for (const char *const *name = ARGS("moved", "removed", "written", "closed", "hosts"); *name;
         name++) {
        AUTO_FREE char *path = xasprintf("project/%s", *name);
        OK(link("project/kept", path));
    }
    mount_view();
    assert_holds("view/kept", "old");
    assert_int_equal(links_of("view/hosts"), 6);

    OK(rename("view/moved", "view/renamed"));
    assert_int_equal(links_of("view/kept"), 6);
    OK(unlink("view/removed"));
    assert_int_equal(links_of("view/kept"), 5);
    append("view/written", " new");
    assert_int_equal(links_of("view/kept"), 4);
    OK(chmod("view/closed", 0600));
    assert_int_equal(links_of("view/kept"), 3);
    OK(unlink("project/hosts"));
    OK(unlink("project/removed"));
    host_edited();

    for (int pass = 0; pass < 2; pass++, remount_view()) {
        AUTO_TREE struct entry_vec tree = tree_read("view", TREE_STATUS);
        assert_int_equal(links_of("view/kept"), 2);
        assert_inodes_unique(&tree);
    }
}

/* make(1) and `find -newer` compare the times of directories with those of files. */
static void directories_and_files_go_by_one_clock(UNUSED void **state)
{
    OK(mkdir("project/dir", 0755));
    mount_view();

    for (int i = 0; i < TRIES; i++) {
        put("view/before", "text");
        OK(mkdir("view/dir/new", 0755));
        put("view/after", "text");
        for (const char *const *dir = ARGS("view/dir", "view/dir/new"); *dir; dir++) {
            assert_false(is_before(stat_of(*dir).st_mtim, stat_of("view/before").st_mtim));
            assert_false(is_before(stat_of("view/after").st_mtim, stat_of(*dir).st_mtim));
        }
        OK(rmdir("view/dir/new"));
        OK(unlink("view/after"));
    }
}

static void the_hosts_chmod_moves_the_change_time_of_a_moved_file(UNUSED void **state)
{
    put("project/file", "old");
    mount_view();
    OK(rename("view/file", "view/moved"));

    struct timespec start = next_file_time();
    OK(chmod("project/file", 0600));
    host_edited();
    assert_false(is_before(stat_of("view/moved").st_ctim, start));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FS_TEST(a_directory_counts_the_subdirectories_of_project_and_session),
        FS_TEST(a_removed_directory_that_only_led_to_changes_is_not_counted),
        FS_TEST(a_directory_that_the_host_removed_stays_usable_where_it_is_open),
        FS_TEST(a_directory_moved_after_the_host_removed_it_hides_no_successor),
        FS_TEST(a_moved_directory_is_listed_with_its_successors_number),
        FS_TEST(a_moved_directory_lists_its_new_parent),
        FS_TEST(a_name_that_leaves_a_project_file_is_one_link_less),
        FS_TEST(directories_and_files_go_by_one_clock),
        FS_TEST(the_hosts_chmod_moves_the_change_time_of_a_moved_file),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
