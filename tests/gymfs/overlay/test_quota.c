/* The three limits: where each lies exactly, what still works there, and what is reported. */
#include "fixture.h"
#include "usage.h"

#include <sys/mman.h>
#include <sys/statvfs.h>

static void the_default_limits_apply(UNUSED void **state)
{
    mount_view();
    AUTO_CLOSE int file = open_file("view/file", O_WRONLY | O_CREAT);
    put("view/node_modules/big", "");

    OK(ftruncate(file, 10 * MIB));
    FAILS(EFBIG, ftruncate(file, 10 * MIB + 1));
    OK(truncate("view/node_modules/big", 490 * MIB));
    FAILS(EDQUOT, truncate("view/node_modules/big", 490 * MIB + 1));
}

static void a_file_stops_at_its_limit(UNUSED void **state)
{
    put_sized("expected", MIB);
    MOUNT_WITH("--max-file-size", "1M");
    OK(mkdir("view/dir", 0755));
    AUTO_CLOSE int fd = open_file("view/dir/file", O_WRONLY | O_CREAT);

    OK(grow(fd, MIB));
    assert_none_recorded("refusals");
    FAILS(EFBIG, write(fd, "x", 1));
    assert_recorded("refusals", "dir/file", "max_file_size", MIB);
    close_fd(&fd);

    remount_view();
    assert_same_contents("view/dir/file", "expected");
    assert_recorded("refusals", "dir/file", "max_file_size", MIB);
}

static void large_patterns_lift_only_the_limit_on_a_file(UNUSED void **state)
{
    put("settings.ini", "[write]\nlarge = *.iso\n");
    MOUNT_WITH("--max-file-size", "1M", "--max-disk", "5M", "--config", "settings.ini");

    put_sized("view/sub/disc.iso", 2 * MIB);
    put_sized("view/.git/objects/pack", 2 * MIB);
    put("view/disc.img", "");
    FAILS(EFBIG, truncate("view/disc.img", MIB + 1));
    FAILS(EDQUOT, truncate("view/sub/disc.iso", 3 * MIB + 1));
}

static void the_total_stops_at_its_limit(UNUSED void **state)
{
    MOUNT_WITH("--max-disk", "1M");
    put_sized("view/first", MIB - 10);
    AUTO_CLOSE int fd = open_file("view/second", O_WRONLY | O_CREAT);

    FAILS(EDQUOT, write(fd, "0123456789+", 11));
    assert_usage(MIB - 10, 2);
    assert_int_equal(OK(write(fd, "0123456789", 10)), 10);
    FAILS(EDQUOT, write(fd, "+", 1));
    OK(pwrite(fd, "abc", 3, 0));
    assert_holds("view/second", "abc3456789");
    assert_usage(MIB, 2);
    assert_recorded("refusals", "second", "max_disk_usage", MIB);

    OK(truncate("view/first", MIB - 11));
    OK(write(fd, "+", 1));
}

static void a_quota_of_zero_means_no_limit(UNUSED void **state)
{
    MOUNT_WITH("--max-file-size", "0", "--max-disk", "0", "--max-files", "0");

    put("view/file", "");
    OK(truncate("view/file", 5000 * MIB));
    assert_usage(5000 * MIB, 1);
}

static void freed_space_can_be_used_at_once(UNUSED void **state)
{
    MOUNT_WITH("--max-disk", "10M");
    put("view/kept", "kept");

    for (int i = 0; i < 20; i++) {
        put_sized("view/scratch", 6 * MIB);
        OK(unlink("view/scratch"));
    }
    assert_usage(4, 1);
    assert_none_recorded("refusals");
}

static void a_replaced_file_is_released_at_once(UNUSED void **state)
{
    MOUNT_WITH("--max-disk", "2M", "--max-files", "2");

    for (int i = 0; i < 200; i++) {
        put("view/file.tmp", "");
        OK(truncate("view/file.tmp", MIB));
        OK(rename("view/file.tmp", "view/file"));
    }
    assert_usage(MIB, 1);
}

static void big_project_files_can_be_handled_at_the_limit(UNUSED void **state)
{
    put_sized("project/dir/big", 3 * MIB);
    put("project/dir/small", "text");
    MOUNT_WITH("--max-file-size", "1M", "--max-disk", "1M", "--max-files", "1");
    put_sized("view/filler", MIB);

    assert_same_contents("view/dir/big", "project/dir/big");
    OK(rename("view/dir/big", "view/dir/renamed"));
    OK(rename("view/dir", "view/moved"));
    OK(chmod("view/moved/renamed", 0600));
    assert_same_contents("view/moved/renamed", "project/dir/big");
    OK(unlink("view/moved/renamed"));
    OK(unlink("view/moved/small"));
    OK(rmdir("view/moved"));
    OK(unlink("view/filler"));
    assert_usage(0, 0);
    assert_none_recorded("refusals");
}

static void an_oversized_project_file_can_only_be_cut_down(UNUSED void **state)
{
    put_sized("project/big", 3 * MIB);
    put_sized("expected", MIB);
    MOUNT_WITH("--max-file-size", "1M", "--max-disk", "1M");
    AUTO_CLOSE int fd = open_file("view/big", O_WRONLY);

    FAILS(EDQUOT, write(fd, "x", 1));
    assert_recorded("refusals", "big", "max_disk_usage", MIB);
    assert_same_contents("view/big", "project/big");
    OK(ftruncate(fd, MIB));
    assert_same_contents("view/big", "expected");
    assert_usage(MIB, 1);
}

static void a_mapped_page_is_kept_past_the_total(UNUSED void **state)
{
    put_sized("project/big", 2 * MIB);
    MOUNT_WITH("--max-disk", "1M");
    AUTO_CLOSE int fd = open_file("view/big", O_RDWR);
    char *bytes = map_shared(fd, 2 * MIB);

    memset(bytes + MIB, 'M', 3);
    OK(msync(bytes, 2 * MIB, MS_SYNC));
    OK(munmap(bytes, 2 * MIB));
    assert_recorded("overshoots", "big", "max_disk_usage", MIB);
    assert_usage(2 * MIB, 1);
    FAILS(EDQUOT, pwrite(fd, "x", 1, 2 * MIB));
    close_fd(&fd);

    remount_view();
    fd = open_file("view/big", O_RDWR);
    assert_reads(fd, MIB, "MMM");
    FAILS(EDQUOT, pwrite(fd, "x", 1, 2 * MIB));
    OK(unlink("view/big"));
}

static void df_shows_the_quota(UNUSED void **state)
{
    struct statvfs fs;

    put_sized("project/free", MIB);
    MOUNT_WITH("--max-disk", "8M", "--max-files", "100");
    put_sized("view/file", 3 * MIB);

    OK(statvfs("view", &fs));
    assert_int_equal(fs.f_blocks * fs.f_frsize, 8 * MIB);
    assert_int_equal(fs.f_bfree * fs.f_frsize, 5 * MIB);
    assert_int_equal(fs.f_bavail * fs.f_frsize, 5 * MIB);
    assert_int_equal(fs.f_files, 100);
    assert_int_equal(fs.f_ffree, 99);
}

static void usage_is_right_after_a_remount_and_a_crash(UNUSED void **state)
{
    put("project/dir/edited", "12345");
    MOUNT_WITH("--max-disk", "1M");
    append("view/dir/edited", "67");
    put_sized("view/made/file", 1000);
    OK(link("view/made/file", "view/second"));
    OK(symlink("abc", "view/link"));
    assert_usage(1010, 5);

    remount_view();
    assert_usage(1010, 5);
    AUTO_CLOSE int unlinked = open_file("view/unlinked", O_WRONLY | O_CREAT);
    OK(unlink("view/unlinked"));
    OK(grow(unlinked, 5000));
    append("view/second", "+");
    kill_daemon();
    close_fd(&unlinked);

    mount_view();
    assert_usage(1011, 5);
    assert_int_equal(upper_usage().bytes, 1011);
    OK(truncate("view/second", MIB - 10));
    FAILS(EDQUOT, truncate("view/second", MIB - 9));
}

static void a_refusal_records_a_path_with_any_bytes(UNUSED void **state)
{
    MOUNT_WITH("--max-file-size", "1K");
    put("view/dir/\xff\n\"", "");
    OK(rename("view/dir", "view/moved"));

    FAILS(EFBIG, truncate("view/moved/\xff\n\"", MIB));
    assert_recorded("refusals", "moved/\xff\n\"", "max_file_size", KIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FS_TEST(the_default_limits_apply),
        FS_TEST(a_file_stops_at_its_limit),
        FS_TEST(large_patterns_lift_only_the_limit_on_a_file),
        FS_TEST(the_total_stops_at_its_limit),
        FS_TEST(a_quota_of_zero_means_no_limit),
        FS_TEST(freed_space_can_be_used_at_once),
        FS_TEST(a_replaced_file_is_released_at_once),
        FS_TEST(big_project_files_can_be_handled_at_the_limit),
        FS_TEST(an_oversized_project_file_can_only_be_cut_down),
        FS_TEST(a_mapped_page_is_kept_past_the_total),
        FS_TEST(df_shows_the_quota),
        FS_TEST(usage_is_right_after_a_remount_and_a_crash),
        FS_TEST(a_refusal_records_a_path_with_any_bytes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
