/*
 * Modes bind the caller and never the daemon. Run by an ordinary user, the daemon has no
 * capabilities, so a mode that it copied to upper/ would lock it out.
 */
#include "fixture.h"

/* Root passes every check of a mode, so for root the call is not made. */
#define DENIED(call)                                                                               \
    if (geteuid() != 0)                                                                            \
    FAILS(EACCES, call)

static void a_read_only_project_file_is_as_on_disk(UNUSED void **state)
{
    put("project/file", "old");
    OK(chmod("project/file", 0444));
    mount_view();

    DENIED(open("view/file", O_WRONLY | O_CLOEXEC));
    DENIED(truncate("view/file", 0));
    OK(link("view/file", "view/second"));
    assert_int_equal(permissions_of("view/second"), 0444);
    OK(chmod("view/file", 0644));
    append("view/file", " new");
    OK(chmod("view/file", 0444));

    remount_view();
    assert_holds("view/file", "old new");
    assert_int_equal(permissions_of("view/file"), 0444);
    OK(unlink("view/file"));
}

static void a_file_created_read_only_takes_writes(UNUSED void **state)
{
    mount_view();
    AUTO_CLOSE int fd = OK(open("view/object", O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0444));

    OK(write(fd, "contents", 8));
    OK(ftruncate(fd, 7));
    OK(fsync(fd));
    close_fd(&fd);

    remount_view();
    assert_holds("view/object", "content");
    assert_int_equal(permissions_of("view/object"), 0444);
    DENIED(open("view/object", O_WRONLY | O_CLOEXEC));
}

static void a_descriptor_outlasts_the_mode_it_was_opened_with(UNUSED void **state)
{
    put("project/file", "old");
    mount_view();
    AUTO_CLOSE int fd = open_file("view/file", O_RDWR);

    OK(chmod("view/file", 0));
    OK(pwrite(fd, " new", 4, 3));
    assert_reads(fd, 0, "old new");
    close_fd(&fd);

    remount_view();
    assert_int_equal(permissions_of("view/file"), 0);
    DENIED(open("view/file", O_RDONLY | O_CLOEXEC));
    OK(chmod("view/file", 0400));
    assert_holds("view/file", "old new");
}

static void files_in_a_read_only_directory_take_writes(UNUSED void **state)
{
    put("project/dir/sub/file", "old");
    OK(chmod("project/dir/sub", 0555));
    OK(chmod("project/dir", 0555));
    mount_view();

    append("view/dir/sub/file", " new");
    DENIED(mkdir("view/dir/new", 0755));
    DENIED(unlink("view/dir/sub/file"));
    DENIED(rename("view/dir/sub", "view/out"));
    OK(rename("view/dir", "view/moved"));

    remount_view();
    assert_holds("view/moved/sub/file", "old new");
    assert_int_equal(permissions_of("view/moved"), 0555);
    assert_int_equal(permissions_of("view/moved/sub"), 0555);
    OK(chmod("view/moved/sub", 0755));
    OK(unlink("view/moved/sub/file"));
}

static void a_closed_directory_can_be_opened_again(UNUSED void **state)
{
    mount_view();
    put("view/dir/file", "old");
    AUTO_CLOSE int fd = open_file("view/dir/file", O_WRONLY | O_APPEND);

    OK(chmod("view/dir", 0));
    OK(write(fd, " new", 4));
    close_fd(&fd);

    remount_view();
    assert_int_equal(permissions_of("view/dir"), 0);
    DENIED(access("view/dir/file", F_OK));
    OK(chmod("view/dir", 0700));
    assert_holds("view/dir/file", "old new");
}

static void only_the_callers_umask_applies(UNUSED void **state)
{
    umask(077);
    mount_view();

    umask(002);
    OK(close(OK(creat("view/file", 0666))));
    OK(mkdir("view/dir", 0777));
    OK(mkfifo("view/fifo", 0666));

    remount_view();
    assert_int_equal(permissions_of("view/file"), 0664);
    assert_int_equal(permissions_of("view/dir"), 0775);
    assert_int_equal(permissions_of("view/fifo"), 0664);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FS_TEST(a_read_only_project_file_is_as_on_disk),
        FS_TEST(a_file_created_read_only_takes_writes),
        FS_TEST(a_descriptor_outlasts_the_mode_it_was_opened_with),
        FS_TEST(files_in_a_read_only_directory_take_writes),
        FS_TEST(a_closed_directory_can_be_opened_again),
        FS_TEST(only_the_callers_umask_applies),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
