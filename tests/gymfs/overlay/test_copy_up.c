/* When a project file is copied into the session, what the copy keeps, and a kill half-way. */
#include "fixture.h"
#include "usage.h"

#include <poll.h>
#include <sys/inotify.h>

#define BIG (48 * MIB)

enum {
    KILL_ATTEMPTS = 10,
    PATIENCE_MILLISECONDS = 30000,
};

static void metadata_changes_copy_no_data(UNUSED void **state)
{
    const struct timespec times[2] = {{1000, 1}, {2000, 2}};

    put_sized("project/file", MIB);
    mount_view();

    OK(close(open_file("view/file", O_RDWR)));
    OK(chmod("view/file", 0600));
    OK(utimensat(AT_FDCWD, "view/file", NULL, 0));
    OK(utimensat(AT_FDCWD, "view/file", times, 0));
    OK(rename("view/file", "view/moved"));
    assert_usage(0, 0);
    assert_int_equal(upper_usage().bytes, 0);

    remount_view();
    struct stat st = stat_of("view/moved");
    assert_int_equal(st.st_mode, S_IFREG | 0600);
    assert_memory_equal(&st.st_mtim, &times[1], sizeof times[1]);
    assert_same_contents("view/moved", "project/file");
}

static void a_copy_up_keeps_earlier_metadata_changes(UNUSED void **state)
{
    put("project/file", "old");
    mount_view();

    OK(chmod("view/file", 0750));
    OK(rename("view/file", "view/moved"));
    append("view/moved", " new");

    remount_view();
    assert_int_equal(permissions_of("view/moved"), 0750);
    assert_holds("view/moved", "old new");
}

static void a_copy_up_leaves_the_directorys_time_alone(UNUSED void **state)
{
    const struct timespec times[2] = {{.tv_sec = 1000}, {.tv_sec = 2000}};

    put("project/dir/file", "old");
    OK(utimensat(AT_FDCWD, "project/dir", times, 0));
    mount_view();

    append("view/dir/file", " new");
    remount_view();
    assert_int_equal(stat_of("view/dir").st_mtime, 2000);
    put("view/dir/new", "");
    assert_true(stat_of("view/dir").st_mtime > 2000);
}

static void a_sparse_file_keeps_its_holes(UNUSED void **state)
{
    AUTO_CLOSE int fd = open_file("project/sparse", O_WRONLY | O_CREAT);

    OK(pwrite(fd, "middle", 6, 4 * MIB));
    OK(ftruncate(fd, 8 * MIB));
    close_fd(&fd);
    mount_view();

    append("view/sparse", "end");
    remount_view();
    fd = open_file("view/sparse", O_RDONLY);
    assert_reads(fd, 4 * MIB, "middle");
    assert_reads(fd, 8 * MIB, "end");
    assert_int_equal(OK(lseek(fd, 0, SEEK_DATA)), 4 * MIB);
    assert_true(stat_of(UPPER "/sparse").st_blocks * 512 < MIB);
}

static int append_a_byte(const void *path)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);

    return write(fd, "+", 1) != 1;
}

/* Kills the daemon at its first write in work/. Returns whether the append was acknowledged. */
static bool kill_during_append(const char *path)
{
    AUTO_CLOSE int watch = OK(inotify_init1(IN_CLOEXEC));

    OK(inotify_add_watch(watch, SESSION "/work", IN_CREATE | IN_MODIFY));
    pid_t writer = start_job(append_a_byte, path);
    assert_int_equal(poll(&(struct pollfd){watch, POLLIN, 0}, 1, PATIENCE_MILLISECONDS), 1);
    kill_daemon();
    return finish(writer) == 0;
}

/* Returns false if the copy was over before the kill. The file is whole in either case. */
static bool interrupt_copy_up(void)
{
    MOUNT_WITH("--max-file-size", "0");
    bool acknowledged = kill_during_append("view/big");

    mount_view();
    assert_lists(SESSION "/work", "");
    assert_lists("view", "big");
    off_t size = stat_of("view/big").st_size;
    assert_in_range(size, acknowledged ? BIG + 1 : BIG, BIG + 1);
    bool interrupted = !exists(UPPER "/big");
    assert_usage(interrupted ? 0 : (uint64_t)size, !interrupted);
    if (size > BIG)
        OK(truncate("view/big", BIG));
    assert_same_contents("view/big", "project/big");
    return interrupted;
}

static void a_kill_during_a_copy_up_leaves_the_old_file(UNUSED void **state)
{
    put_sized("project/big", BIG);

    for (int attempt = 0; attempt < KILL_ATTEMPTS; attempt++) {
        if (interrupt_copy_up())
            return;
        unmount_view();
        assert_int_equal(finish(start_program(ARGS("rm", "-r", SESSION), "output")), 0);
    }
    cannot_run("this file system copies faster than a signal arrives");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FS_TEST(metadata_changes_copy_no_data),
        FS_TEST(a_copy_up_keeps_earlier_metadata_changes),
        FS_TEST(a_copy_up_leaves_the_directorys_time_alone),
        FS_TEST(a_sparse_file_keeps_its_holes),
        FS_TEST(a_kill_during_a_copy_up_leaves_the_old_file),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
