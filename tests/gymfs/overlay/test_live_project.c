/* The project stays live under the view. Each test first has the kernel cache what then changes. */
#include "fixture.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "tree.h"

#include <signal.h>

enum {
    REWRITES = 50
};

static void read_whole_view(void)
{
    AUTO_TREE struct entry_vec tree = tree_read("view", TREE_CONTENTS);

    assert_true(tree.count > 1);
}

static void mount_and_cache(void)
{
    put("project/dir/file", "old");
    put("project/dir/sub/deep", "deep");
    OK(symlink("first", "project/link"));
    mount_view();
    read_whole_view();
    /* A read makes the kernel ask for attributes once more. */
    read_whole_view();
    assert_absent("view/dir/new");
}

static void assert_view_follows(void)
{
    host_edited();
    AUTO_TREE struct entry_vec project = tree_read("project", TREE_CONTENTS);
    AUTO_TREE struct entry_vec view = tree_read("view", TREE_CONTENTS);
    assert_trees(ALIKE, &project, &view);
}

static void save_by_rename(const char *path, const char *text)
{
    AUTO_FREE char *temporary = xasprintf("%s.tmp", path);

    put(temporary, text);
    OK(rename(temporary, path));
}

static void project_edits_in_place_show(UNUSED void **state)
{
    mount_and_cache();

    put("project/dir/file", "new");
    assert_view_follows();
    append("project/dir/file", " and longer");
    assert_view_follows();
    put("project/dir/file", "s");
    assert_view_follows();
    OK(chmod("project/dir/file", 0600));
    OK(chmod("project/dir", 0700));
    OK(chmod("project", 0700));
    assert_view_follows();
}

static void a_save_by_rename_shows(UNUSED void **state)
{
    mount_and_cache();

    save_by_rename("project/dir/file", "saved by an editor");
    assert_view_follows();
    assert_int_equal(stat_of("view/dir/file").st_ino, stat_of("project/dir/file").st_ino);
    OK(symlink("second", "project/link.tmp"));
    OK(rename("project/link.tmp", "project/link"));
    assert_view_follows();
}

static void project_creations_and_deletions_show(UNUSED void **state)
{
    mount_and_cache();

    put("project/dir/new/inner", "inner");
    OK(unlink("project/dir/file"));
    assert_view_follows();
    assert_absent("view/dir/file");
    append("project/dir/new/inner", " edited");
    assert_view_follows();
}

static void a_change_of_type_shows(UNUSED void **state)
{
    mount_and_cache();

    OK(unlink("project/dir/file"));
    put("project/dir/file/child", "child");
    OK(unlink("project/dir/sub/deep"));
    OK(rmdir("project/dir/sub"));
    put("project/dir/sub", "now a file");
    assert_view_follows();
}

static void a_moved_directory_is_still_followed(UNUSED void **state)
{
    mount_and_cache();

    OK(rename("project/dir", "project/moved"));
    put("project/dir/file", "a successor");
    assert_view_follows();
    append("project/moved/sub/deep", " edited");
    append("project/dir/file", " edited");
    assert_view_follows();
}

static void project_edits_show_without_the_barrier(UNUSED void **state)
{
    mount_and_cache();

    append("project/dir/file", " edited");
    EVENTUALLY(holds("view/dir/file", "old edited"));
    save_by_rename("project/dir/file", "saved");
    EVENTUALLY(holds("view/dir/file", "saved"));
    put("project/dir/new", "new");
    EVENTUALLY(holds("view/dir/new", "new"));
    OK(unlink("project/dir/file"));
    EVENTUALLY(!exists("view/dir/file"));
    assert_lists("view/dir", "new sub");
    host_edited();
}

/* Versions differ in their letter and their length, so a mixture of two is plain to see. */
static char *version(int number)
{
    size_t length = number % 2 ? 300 + (size_t)number : 100;

    return memset(xzalloc(length + 1), 'A' + number, length);
}

/*
 * Reading to the end gives all the old bytes or all the new ones, though the first read may be
 * short. A file that the host has replaced may also be stale, until its name is looked up again.
 */
static bool shows_version(int number)
{
    AUTO_FREE char *old = version(number - 1);
    AUTO_FREE char *new = version(number);
    AUTO_CLOSE int fd = open_file("view/file", O_RDONLY);
    char bytes[512] = "";
    ssize_t length = pread_full(fd, bytes, sizeof bytes - 1, 0);

    /* A rewrite in place begins with an empty version. */
    if (length == -ESTALE || length == 0)
        return false;
    assert_int_equal(length, strlen(bytes));
    if (strcmp(bytes, old) == 0)
        return false;
    assert_string_equal(bytes, new);
    return true;
}

static void new_bytes_never_come_with_the_old_size(UNUSED void **state)
{
    AUTO_FREE char *first = version(0);

    put("project/file", first);
    mount_view();
    for (int i = 1; i <= REWRITES; i++) {
        AUTO_FREE char *text = version(i);
        AUTO_CLOSE int cached = open_file("view/file", O_RDONLY);
        /* With the size cached and the pages gone, the next read is the first to meet the edit. */
        OK(posix_fadvise(cached, 0, 0, POSIX_FADV_DONTNEED));
        assert_true(stat_of_fd(cached).st_size > 0);
        (i % 4 < 2 ? put : save_by_rename)("project/file", text);
        EVENTUALLY(shows_version(i));
        host_edited();
    }
}

static void a_flood_of_edits_is_not_lost(UNUSED void **state)
{
    mount_and_cache();

    stop_process(daemon_pid());
    overflow_inotify("project/dir/file", "project/dir/sub");
    append("project/dir/sub/deep", " edited");
    put("project/dir/new", "new");
    OK(unlink("project/link"));
    OK(kill(daemon_pid(), SIGCONT));
    assert_view_follows();
}

static void the_sessions_names_shadow_the_hosts(UNUSED void **state)
{
    mount_and_cache();
    append("view/dir/file", " mine");
    put("view/dir/new", "mine");
    OK(unlink("view/dir/sub/deep"));

    save_by_rename("project/dir/file", "theirs");
    put("project/dir/new", "theirs");
    append("project/dir/sub/deep", " theirs");
    put("project/dir/sub/other", "theirs");
    host_edited();

    for (int pass = 0; pass < 2; pass++, remount_view()) {
        assert_holds("view/dir/file", "old mine");
        assert_holds("view/dir/new", "mine");
        assert_lists("view/dir/sub", "other");
    }
}

static void edits_show_under_the_sessions_new_names(UNUSED void **state)
{
    mount_and_cache();
    OK(rename("view/dir/file", "view/renamed"));
    OK(rename("view/dir", "view/moved"));
    read_whole_view();

    append("project/dir/file", " edited");
    append("project/dir/sub/deep", " edited");
    put("project/dir/new", "new");
    host_edited();

    assert_holds("view/renamed", "old edited");
    assert_holds("view/moved/sub/deep", "deep edited");
    assert_lists("view/moved", "new sub");
    assert_absent("view/dir");
}

static void written_files_survive_the_loss_of_their_source(UNUSED void **state)
{
    mount_and_cache();
    OK(rename("view/dir", "view/moved"));
    append("view/moved/sub/deep", " mine");
    put("view/moved/new", "mine");

    OK(rename("project/dir", "project/elsewhere"));
    host_edited();

    for (int pass = 0; pass < 2; pass++, remount_view()) {
        assert_holds("view/moved/sub/deep", "deep mine");
        assert_holds("view/moved/new", "mine");
        assert_holds("view/elsewhere/sub/deep", "deep");
        AUTO_TREE struct entry_vec tree = tree_read("view", TREE_CONTENTS);
        assert_inodes_unique(&tree);
    }
}

static void written_files_survive_the_loss_of_their_directory(UNUSED void **state)
{
    mount_and_cache();
    put("view/dir/sub/new", "mine");
    OK(chmod("view/dir/file", 0600));

    assert_int_equal(finish(start_program(ARGS("rm", "-r", "project/dir"), "output")), 0);
    host_edited();

    for (int pass = 0; pass < 2; pass++, remount_view()) {
        assert_holds("view/dir/sub/new", "mine");
        assert_lists("view/dir/sub", "new");
        read_whole_view();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FS_TEST(project_edits_in_place_show),
        FS_TEST(a_save_by_rename_shows),
        FS_TEST(project_creations_and_deletions_show),
        FS_TEST(a_change_of_type_shows),
        FS_TEST(a_moved_directory_is_still_followed),
        FS_TEST(project_edits_show_without_the_barrier),
        FS_TEST(new_bytes_never_come_with_the_old_size),
        FS_TEST(a_flood_of_edits_is_not_lost),
        FS_TEST(the_sessions_names_shadow_the_hosts),
        FS_TEST(edits_show_under_the_sessions_new_names),
        FS_TEST(written_files_survive_the_loss_of_their_source),
        FS_TEST(written_files_survive_the_loss_of_their_directory),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
