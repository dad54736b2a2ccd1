/* Reading, writing and removing files: where the bytes come from, and where they go. */
#include "fixture.h"
#include "tree.h"
#include "usage.h"

static void reads_fall_through(UNUSED void **state)
{
    put("project/src/main.c", "int main;");
    put_sized("project/data", 3 * MIB + 17);
    OK(symlink("src/main.c", "project/link"));
    mount_view();

    AUTO_TREE struct entry_vec project = tree_read("project", TREE_CONTENTS);
    AUTO_TREE struct entry_vec view = tree_read("view", TREE_CONTENTS);
    assert_trees(IDENTICAL, &project, &view);
    assert_lists(UPPER, "");
    assert_usage(0, 0);
}

static void writes_land_in_upper_at_their_paths(UNUSED void **state)
{
    put("project/src/old", "old");
    mount_view();

    append("view/src/old", " and more");
    put("view/src/deep/new", "new");
    assert_holds(UPPER "/src/old", "old and more");
    assert_holds(UPPER "/src/deep/new", "new");

    remount_view();
    assert_holds("view/src/old", "old and more");
    assert_holds("view/src/deep/new", "new");
    assert_lists("view/src", "deep old");
}

static void o_trunc_empties_a_project_file(UNUSED void **state)
{
    put("project/file", "a long line");
    mount_view();

    assert_holds("view/file", "a long line");
    put("view/file", "short");
    assert_holds("view/file", "short");
    put("view/file", "");
    assert_holds("view/file", "");
}

static void truncate_cuts_and_extends_with_zeros(UNUSED void **state)
{
    put("project/file", "abcdef");
    mount_view();

    OK(truncate("view/file", 2));
    OK(truncate("view/file", 4));
    assert_holds("view/file", "ab@@");
    remount_view();
    assert_holds("view/file", "ab@@");
}

static void a_deleted_file_stays_deleted(UNUSED void **state)
{
    put("project/plain", "1");
    put("project/edited", "2");
    put("project/remade", "3");
    mount_view();

    append("view/edited", "more");
    OK(unlink("view/plain"));
    OK(unlink("view/edited"));
    OK(unlink("view/remade"));
    put("view/remade", "again");
    OK(unlink("view/remade"));

    assert_lists("view", "");
    remount_view();
    assert_lists("view", "");
    assert_absent("view/plain");
}

static void a_directory_made_again_is_empty(UNUSED void **state)
{
    put("project/dir/child", "old");
    mount_view();

    FAILS(ENOTEMPTY, rmdir("view/dir"));
    OK(unlink("view/dir/child"));
    OK(rmdir("view/dir"));
    OK(mkdir("view/dir", 0755));

    assert_lists("view/dir", "");
    remount_view();
    assert_absent("view/dir/child");
    assert_lists("view/dir", "");
}

static void use_after_unlink(const char *path)
{
    AUTO_CLOSE int fd = open_file(path, O_RDWR);

    OK(unlink(path));
    assert_int_equal(stat_of_fd(fd).st_nlink, 0);
    assert_reads(fd, 0, "old");
    put(path, "a successor");

    OK(pwrite(fd, " new", 4, 3));
    OK(fchmod(fd, 0600));
    OK(fsync(fd));
    struct stat st = stat_of_fd(fd);
    assert_int_equal(st.st_nlink, 0);
    assert_int_equal(st.st_size, 7);
    assert_int_equal(st.st_mode, S_IFREG | 0600);
    assert_int_not_equal(st.st_ino, stat_of(path).st_ino);
    assert_reads(fd, 0, "old new");
    assert_holds(path, "a successor");
}

static void an_unlinked_project_file_stays_usable(UNUSED void **state)
{
    put("project/file", "old");
    mount_view();
    use_after_unlink("view/file");
}

static void an_unlinked_new_file_stays_usable(UNUSED void **state)
{
    mount_view();
    put("view/file", "old");
    use_after_unlink("view/file");
}

static void fallocate_extends_and_punches(UNUSED void **state)
{
    put("project/file", "abcdef");
    mount_view();
    AUTO_CLOSE int fd = open_file("view/file", O_RDWR);

    OK(fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, 100));
    assert_holds("view/file", "abcdef");
    OK(fallocate(fd, 0, 0, 8));
    assert_holds("view/file", "abcdef@@");
    OK(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 1, 2));
    assert_holds("view/file", "a@@def@@");
}

static void a_new_file_can_be_sparse(UNUSED void **state)
{
    mount_view();
    AUTO_CLOSE int fd = open_file("view/sparse", O_RDWR | O_CREAT);

    OK(pwrite(fd, "end", 3, 8 * MIB));
    assert_true(stat_of_fd(fd).st_blocks * 512 < MIB);
    assert_int_equal(OK(lseek(fd, 0, SEEK_HOLE)), 0);
    assert_int_equal(OK(lseek(fd, 0, SEEK_DATA)), 8 * MIB);
}

static void copy_file_range_copies(UNUSED void **state)
{
    put("project/from", "0123456789");
    put("project/to", "abcdef");
    mount_view();
    AUTO_CLOSE int from = open_file("view/from", O_RDONLY);
    AUTO_CLOSE int to = open_file("view/to", O_WRONLY);

    assert_holds("view/to", "abcdef");
    assert_int_equal(OK(copy_file_range(from, &(off_t){5}, to, &(off_t){3}, 100, 0)), 5);
    assert_holds("view/to", "abc56789");
    assert_lists(UPPER, "to");
}

static void sync_path(const char *path)
{
    AUTO_CLOSE int fd = open_file(path, O_RDONLY);

    OK(fsync(fd));
    OK(fdatasync(fd));
}

static void fsync_works_on_everything_and_copies_nothing(UNUSED void **state)
{
    put("project/dir/file", "old");
    mount_view();
    put("view/made/file", "new");

    sync_path("view");
    sync_path("view/dir");
    sync_path("view/dir/file");
    sync_path("view/made");
    sync_path("view/made/file");
    assert_usage(3, 2);
}

static void programs_run_from_the_view(UNUSED void **state)
{
    put("project/script", "#!/bin/sh\nexit 7\n");
    mount_view();

    FAILS(EACCES, access("view/script", X_OK));
    OK(chmod("view/script", 0755));
    assert_int_equal(finish(start_program(ARGS("view/script"), "output")), 7);
    assert_int_equal(finish(start_program(ARGS("cp", "/bin/sh", "view/sh"), "output")), 0);
    assert_int_equal(finish(start_program(ARGS("view/sh", "-c", "exit 8"), "output")), 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FS_TEST(reads_fall_through),
        FS_TEST(writes_land_in_upper_at_their_paths),
        FS_TEST(o_trunc_empties_a_project_file),
        FS_TEST(truncate_cuts_and_extends_with_zeros),
        FS_TEST(a_deleted_file_stays_deleted),
        FS_TEST(a_directory_made_again_is_empty),
        FS_TEST(an_unlinked_project_file_stays_usable),
        FS_TEST(an_unlinked_new_file_stays_usable),
        FS_TEST(fallocate_extends_and_punches),
        FS_TEST(a_new_file_can_be_sparse),
        FS_TEST(copy_file_range_copies),
        FS_TEST(fsync_works_on_everything_and_copies_nothing),
        FS_TEST(programs_run_from_the_view),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
