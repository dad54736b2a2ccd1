/*
 * The disk under the session fills up: a small tmpfs, in a mount namespace of this program's own.
 */
#include "fixture.h"
#include "lib/alloc.h"
#include "usage.h"

#include <sys/mount.h>

enum {
    DOOMED_FILES = 300
};

static void mount_on_small_disk(void)
{
    enter_mount_namespace();
    OK(mount("tmpfs", "state", "tmpfs", 0, "size=8m"));
    mount_view();
}

static void fill_disk(void)
{
    AUTO_CLOSE int fd = open_file("state/filler", O_WRONLY | O_CREAT);

    FAILS(ENOSPC, grow(fd, 16 * MIB));
}

static void leave_small_disk(void)
{
    unmount_view();
    assert_fsck_clean();
    OK(umount("state"));
}

static void deleting_works_on_a_full_disk(UNUSED void **state)
{
    for (int i = 0; i < DOOMED_FILES; i++) {
        AUTO_FREE char *path = xasprintf("project/dir/%d/file", i);
        put(path, "text");
    }
    mount_on_small_disk();
    put_sized("view/written", MIB);
    fill_disk();

    assert_int_equal(finish(start_program(ARGS("rm", "-r", "view/dir"), "output")), 0);
    OK(unlink("view/written"));
    assert_usage(0, 0);
    put("view/after", "there is room again");

    remount_view();
    assert_lists("view", "after");
    leave_small_disk();
}

static void a_failed_copy_up_leaves_the_old_content(UNUSED void **state)
{
    put_sized("project/big", 9 * MIB);
    mount_on_small_disk();
    AUTO_CLOSE int fd = open_file("view/big", O_WRONLY);

    FAILS(ENOSPC, write(fd, "x", 1));
    close_fd(&fd);
    assert_same_contents("view/big", "project/big");
    assert_lists(SESSION "/work", "");
    assert_usage(0, 0);

    remount_view();
    assert_same_contents("view/big", "project/big");
    leave_small_disk();
}

static void a_failed_write_is_not_charged(UNUSED void **state)
{
    mount_on_small_disk();
    AUTO_CLOSE int fd = open_file("view/file", O_WRONLY | O_CREAT);

    FAILS(ENOSPC, grow(fd, 9 * MIB));
    off_t acknowledged = OK(lseek(fd, 0, SEEK_CUR));
    close_fd(&fd);
    assert_int_equal(stat_of(UPPER "/file").st_size, acknowledged);
    assert_usage((uint64_t)acknowledged, 1);
    leave_small_disk();
}

static void a_session_on_a_full_disk_can_be_mounted_to_make_room(UNUSED void **state)
{
    put("project/old", "text");
    mount_on_small_disk();
    put_sized("view/written", MIB);
    unmount_view();
    fill_disk();

    mount_view();
    OK(unlink("view/old"));
    OK(unlink("view/written"));
    remount_view();
    assert_lists("view", "");
    leave_small_disk();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FS_TEST(deleting_works_on_a_full_disk),
        FS_TEST(a_failed_copy_up_leaves_the_old_content),
        FS_TEST(a_failed_write_is_not_charged),
        FS_TEST(a_session_on_a_full_disk_can_be_mounted_to_make_room),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
