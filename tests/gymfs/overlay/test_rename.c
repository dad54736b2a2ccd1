/* rename(2) itself, since mv(1) hides a refusal by copying. */
#include "fixture.h"
#include "usage.h"

static int rename_with(unsigned flags, const char *from, const char *to)
{
    return renameat2(AT_FDCWD, from, AT_FDCWD, to, flags);
}

static void mount_library(void)
{
    put("project/lib/a", "a");
    put("project/lib/sub/b", "b");
    put("project/other/c", "c");
    put("project/file", "file");
    mount_view();
}

static void a_project_directory_moves_with_no_copy(UNUSED void **state)
{
    mount_library();

    OK(rename("view/lib", "view/other/lib2"));
    assert_usage(0, 0);
    assert_int_equal(upper_usage().files, 0);

    remount_view();
    assert_absent("view/lib");
    assert_lists("view/other/lib2", "a sub");
    assert_holds("view/other/lib2/sub/b", "b");
    assert_int_equal(stat_of("view/other/lib2/..").st_ino, stat_of("view/other").st_ino);
}

static void open_files_follow_their_directory(UNUSED void **state)
{
    mount_library();
    AUTO_CLOSE int reader = open_file("view/lib/a", O_RDONLY);
    AUTO_CLOSE int writer = open_file("view/lib/sub/b", O_WRONLY | O_APPEND);

    OK(rename("view/lib", "view/lib2"));
    put("view/lib/sub/b", "a newcomer");
    assert_reads(reader, 0, "a");
    OK(write(writer, "+", 1));

    assert_holds("view/lib2/sub/b", "b+");
    assert_holds(UPPER "/lib2/sub/b", "b+");
    assert_holds("view/lib/sub/b", "a newcomer");
}

static void a_working_directory_follows_its_parent(UNUSED void **state)
{
    mount_library();
    AUTO_CLOSE int top = open_file(".", O_PATH);

    OK(chdir("view/lib/sub"));
    OK(renameat(top, "view/lib", top, "view/lib2"));
    AUTO_FREE char *cwd = getcwd(NULL, 0);
    assert_non_null(strstr(cwd, "/view/lib2/sub"));
    assert_holds("b", "b");
    assert_holds("../a", "a");
    put("./new", "new");

    OK(fchdir(top));
    assert_lists("view/lib2/sub", "b new");
}

static void changes_move_with_their_directory(UNUSED void **state)
{
    mount_library();

    append("view/lib/sub/b", "+");
    put("view/lib/new", "new");
    OK(unlink("view/lib/a"));
    OK(rename("view/lib", "view/lib2"));

    remount_view();
    assert_lists("view/lib2", "new sub");
    assert_holds("view/lib2/sub/b", "b+");
    assert_holds(UPPER "/lib2/new", "new");
}

static void a_new_directory_at_a_moved_ones_old_name_is_empty(UNUSED void **state)
{
    mount_library();

    OK(rename("view/lib", "view/lib2"));
    OK(mkdir("view/lib", 0755));
    assert_lists("view/lib", "");
    put("view/lib/a", "another a");

    remount_view();
    assert_lists("view/lib", "a");
    assert_holds("view/lib/a", "another a");
    assert_holds("view/lib2/a", "a");
}

static void a_directory_can_move_back(UNUSED void **state)
{
    mount_library();

    OK(rename("view/lib", "view/lib2"));
    OK(unlink("view/lib2/a"));
    OK(rename("view/lib2", "view/lib"));

    remount_view();
    assert_lists("view", "file lib other");
    assert_lists("view/lib", "sub");
    assert_holds("view/lib/sub/b", "b");
}

static void a_parent_can_move_into_its_former_child(UNUSED void **state)
{
    mount_library();

    OK(rename("view/lib/sub", "view/top"));
    OK(rename("view/lib", "view/top/sub"));
    OK(rename("view/top", "view/lib"));

    remount_view();
    assert_lists("view/lib", "b sub");
    assert_lists("view/lib/sub", "a");
}

static void only_an_empty_directory_is_replaced(UNUSED void **state)
{
    mount_library();

    FAILS(ENOTEMPTY, rename("view/lib", "view/other"));
    FAILS(ENOTDIR, rename("view/lib", "view/file"));
    FAILS(EISDIR, rename("view/file", "view/lib"));
    OK(unlink("view/other/c"));
    OK(rename("view/lib", "view/other"));

    remount_view();
    assert_lists("view/other", "a sub");
}

static void a_refused_rename_leaves_times_alone_even_after_a_kill(UNUSED void **state)
{
    mount_library();
    struct stat before = stat_of("view/lib");

    FAILS(ENOTEMPTY, rename("view/lib/sub", "view/other"));
    append("view/file", " is recorded after it");
    kill_daemon();

    mount_view();
    struct stat after = stat_of("view/lib");
    assert_memory_equal(&after.st_mtim, &before.st_mtim, sizeof before.st_mtim);
}

static void a_replaced_file_stays_readable_where_it_is_open(UNUSED void **state)
{
    mount_library();
    AUTO_CLOSE int reader = open_file("view/file", O_RDONLY);

    put("view/file.tmp", "saved");
    OK(rename("view/file.tmp", "view/file"));

    assert_holds("view/file", "saved");
    assert_reads(reader, 0, "file");
    assert_int_equal(stat_of_fd(reader).st_nlink, 0);
}

static void a_project_file_may_replace_a_written_one(UNUSED void **state)
{
    mount_library();

    append("view/file", " edited");
    OK(rename("view/lib/a", "view/file"));
    assert_usage(0, 0);

    remount_view();
    assert_holds("view/file", "a");
    assert_absent("view/lib/a");
}

static void noreplace_respects_project_entries(UNUSED void **state)
{
    mount_library();

    FAILS(EEXIST, rename_with(RENAME_NOREPLACE, "view/file", "view/lib/a"));
    assert_holds("view/lib/a", "a");
    OK(unlink("view/lib/a"));
    OK(rename_with(RENAME_NOREPLACE, "view/file", "view/lib/a"));
    assert_holds("view/lib/a", "file");
}

static void exchange_swaps_any_two_entries(UNUSED void **state)
{
    mount_library();
    put("view/new", "new");
    append("view/lib/a", "+");

    FAILS(ENOENT, rename_with(RENAME_EXCHANGE, "view/new", "view/absent"));
    OK(rename_with(RENAME_EXCHANGE, "view/lib", "view/other"));
    OK(rename_with(RENAME_EXCHANGE, "view/new", "view/file"));
    OK(rename_with(RENAME_EXCHANGE, "view/file", "view/other/sub"));

    remount_view();
    assert_lists("view/lib", "c");
    assert_holds("view/other/a", "a+");
    assert_holds("view/new", "file");
    assert_holds("view/other/sub", "new");
    assert_holds("view/file/b", "b");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FS_TEST(a_project_directory_moves_with_no_copy),
        FS_TEST(open_files_follow_their_directory),
        FS_TEST(a_working_directory_follows_its_parent),
        FS_TEST(changes_move_with_their_directory),
        FS_TEST(a_new_directory_at_a_moved_ones_old_name_is_empty),
        FS_TEST(a_directory_can_move_back),
        FS_TEST(a_parent_can_move_into_its_former_child),
        FS_TEST(only_an_empty_directory_is_replaced),
        FS_TEST(a_refused_rename_leaves_times_alone_even_after_a_kill),
        FS_TEST(a_replaced_file_stays_readable_where_it_is_open),
        FS_TEST(a_project_file_may_replace_a_written_one),
        FS_TEST(noreplace_respects_project_entries),
        FS_TEST(exchange_swaps_any_two_entries),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
