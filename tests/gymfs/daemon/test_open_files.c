/* One file, several users: descriptors, mappings and locks that date from before its copy-up. */
#include "fixture.h"

#include <limits.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum {
    LINES = 2000,
    APPENDERS = 3,
    ASKERS = 4,
    CHANGES = 500,
    READS_DURING_A_COPY = 50000,
};

static int overwrite_start(const void *path)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);

    return write(fd, "NEW", 3) != 3;
}

static void write_from_another_process(const char *path)
{
    assert_int_equal(finish(start_job(overwrite_start, path)), 0);
}

static void mount_one_file(void)
{
    put("project/file", "old text");
    mount_view();
}

static void an_earlier_reader_sees_the_first_write(UNUSED void **state)
{
    mount_one_file();
    AUTO_CLOSE int reader = open_file("view/file", O_RDONLY);

    assert_reads(reader, 0, "old text");
    write_from_another_process("view/file");
    assert_reads(reader, 0, "NEW text");
    OK(posix_fadvise(reader, 0, 0, POSIX_FADV_DONTNEED));
    assert_reads(reader, 0, "NEW text");
}

static bool starts_anew(int fd)
{
    char start[3];

    return pread(fd, start, sizeof start, 0) == sizeof start && memcmp(start, "NEW", 3) == 0;
}

static void a_reader_during_the_copy_sees_the_first_write(UNUSED void **state)
{
    put_sized("project/file", 32 * MIB);
    MOUNT_WITH("--max-file-size", "0");
    AUTO_CLOSE int reader = open_file("view/file", O_RDONLY);
    AUTO_CLOSE int watch = OK(inotify_init1(IN_CLOEXEC));
    char event[sizeof(struct inotify_event) + NAME_MAX + 1];

    assert_false(starts_anew(reader));
    OK(inotify_add_watch(watch, SESSION "/work", IN_CREATE));
    pid_t writer = start_job(overwrite_start, "view/file");
    OK(read(watch, event, sizeof event));
    /* This changes nothing, but has the view drop the page that the writer has filled. */
    OK(close(open_file("project/file", O_WRONLY)));
    for (int i = 0; i < READS_DURING_A_COPY; i++)
        starts_anew(reader);
    assert_int_equal(finish(writer), 0);
    EVENTUALLY(starts_anew(reader));
}

static void an_earlier_mapping_sees_the_first_write(UNUSED void **state)
{
    mount_one_file();
    AUTO_CLOSE int fd = open_file("view/file", O_RDWR);
    char *bytes = map_shared(fd, 8);

    assert_memory_equal(bytes, "old text", 8);
    write_from_another_process("view/file");
    assert_memory_equal(bytes, "NEW text", 8);
    OK(munmap(bytes, 8));
}

static void store_in_mapping(const char *path, int flags)
{
    AUTO_CLOSE int fd = open_file(path, flags);

    if (flags & O_CREAT)
        OK(ftruncate(fd, 3));
    char *bytes = map_shared(fd, 3);
    close_fd(&fd);
    memset(bytes, 'M', 3);
    OK(munmap(bytes, 3));
}

static void stores_in_a_mapping_are_kept_without_msync(UNUSED void **state)
{
    mount_one_file();

    store_in_mapping("view/file", O_RDWR);
    store_in_mapping("view/new", O_RDWR | O_CREAT);
    assert_holds("view/file", "MMM text");

    remount_view();
    assert_holds("view/file", "MMM text");
    assert_holds("view/new", "MMM");
}

/* A lock that belongs to the open file, so that one process can play both parts. */
static int lock_range(int fd, off_t start)
{
    struct flock range = {.l_type = F_WRLCK, .l_start = start, .l_len = 1};

    return fcntl(fd, F_OFD_SETLK, &range);
}

static void locks_keep_excluding_over_a_copy_up(UNUSED void **state)
{
    mount_one_file();
    AUTO_CLOSE int holder = open_file("view/file", O_RDWR);
    OK(flock(holder, LOCK_EX));
    OK(lock_range(holder, 0));

    write_from_another_process("view/file");
    OK(rename("view/file", "view/moved"));
    AUTO_CLOSE int rival = open_file("view/moved", O_RDWR);
    FAILS(EWOULDBLOCK, flock(rival, LOCK_EX | LOCK_NB));
    FAILS(EAGAIN, lock_range(rival, 0));
    OK(lock_range(rival, 1));

    close_fd(&holder);
    OK(flock(rival, LOCK_EX | LOCK_NB));
    OK(lock_range(rival, 0));
}

static int lock_as_process(const void *path)
{
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CLOEXEC);

    return lockf(fd, F_TLOCK, 0) < 0 ? errno : 0;
}

static void a_process_lock_keeps_excluding_until_close(UNUSED void **state)
{
    mount_one_file();
    AUTO_CLOSE int holder = open_file("view/file", O_RDWR);

    OK(lockf(holder, F_TLOCK, 0));
    write_from_another_process("view/file");
    assert_int_equal(finish(start_job(lock_as_process, "view/file")), EAGAIN);
    close_fd(&holder);
    assert_int_equal(finish(start_job(lock_as_process, "view/file")), 0);
}

/* A write-only create may bypass the page cache, which the reader has filled. */
static void a_reader_follows_a_file_that_is_being_created(UNUSED void **state)
{
    mount_view();
    AUTO_CLOSE int writer = open_file("view/log", O_WRONLY | O_CREAT);
    AUTO_CLOSE int reader = open_file("view/log", O_RDONLY);
    char line[16];

    for (int i = 0; i < LINES; i++) {
        int length = snprintf(line, sizeof line, "line %d\n", i);
        off_t end = OK(lseek(writer, 0, SEEK_CUR));
        assert_int_equal(OK(pread(reader, &(char){0}, 1, end)), 0);
        OK(write(writer, line, (size_t)length));
        assert_reads(reader, end, line);
    }
    OK(pwrite(writer, "LINE", 4, 0));
    assert_reads(reader, 0, "LINE 0\n");
}

static int write_lines(const void *path)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);

    for (int i = 0; i < LINES; i++)
        if (write(fd, "a line\n", 7) != 7)
            return 1;
    return 0;
}

static void assert_lines_arrive(int fd, off_t start, off_t count)
{
    for (off_t at = start; at < start + count * 7; at += 7) {
        EVENTUALLY(stat_of_fd(fd).st_size >= at + 7);
        assert_reads(fd, at, "a line\n");
    }
}

static void a_reader_races_the_process_that_creates_a_file(UNUSED void **state)
{
    mount_view();
    pid_t writer = start_job(write_lines, "view/log");

    EVENTUALLY(exists("view/log"));
    AUTO_CLOSE int reader = open_file("view/log", O_RDONLY);
    assert_lines_arrive(reader, 0, LINES);
    assert_int_equal(finish(writer), 0);
}

static void parallel_appends_to_a_project_file_all_arrive(UNUSED void **state)
{
    pid_t writers[APPENDERS];

    mount_one_file();
    for (int i = 0; i < APPENDERS; i++)
        writers[i] = start_job(write_lines, "view/file");
    for (int i = 0; i < APPENDERS; i++)
        assert_int_equal(finish(writers[i]), 0);

    remount_view();
    AUTO_CLOSE int reader = open_file("view/file", O_RDONLY);
    assert_reads(reader, 0, "old text");
    assert_lines_arrive(reader, 8, (off_t)APPENDERS * LINES);
}

static int ask_until_it_is_gone(const void *path)
{
    struct statx x;

    /* A low priority makes this process slow to act on an answer. */
    setpriority(PRIO_PROCESS, 0, PRIO_MAX);
    while (statx(AT_FDCWD, path, AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &x) == 0)
        continue;
    return errno != ENOENT;
}

static void while_others_ask(const char *path, void (*change)(void))
{
    pid_t askers[ASKERS];

    for (int i = 0; i < ASKERS; i++)
        askers[i] = start_job(ask_until_it_is_gone, path);
    for (int i = 0; i < CHANGES; i++)
        change();
    OK(rename(path, "view/done"));
    for (int i = 0; i < ASKERS; i++)
        assert_int_equal(finish(askers[i]), 0);
}

static void make_and_remove_subdirectory(void)
{
    OK(mkdir("view/dir/sub", 0755));
    assert_int_equal(stat_of("view/dir").st_nlink, 3);
    OK(rmdir("view/dir/sub"));
    assert_int_equal(stat_of("view/dir").st_nlink, 2);
}

static void attributes_that_race_with_a_change_are_not_cached(UNUSED void **state)
{
    mount_view();
    OK(mkdir("view/dir", 0755));
    while_others_ask("view/dir", make_and_remove_subdirectory);
}

static void assert_time_is_current(void)
{
    assert_false(is_before(stat_of("view/file").st_ctim, stat_of(UPPER "/file").st_ctim));
}

static void change_without_a_write(void)
{
    AUTO_CLOSE int fd = open_file("view/file", O_RDWR);
    char *bytes = map_shared(fd, 1);

    bytes[0]++;
    OK(msync(bytes, 1, MS_SYNC));
    OK(munmap(bytes, 1));
    assert_time_is_current();
    OK(fallocate(fd, FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE, 0, 1));
    assert_time_is_current();
}

static void attributes_that_race_with_a_mapping_or_a_hole_are_not_cached(UNUSED void **state)
{
    mount_view();
    put("view/file", "text");
    while_others_ask("view/file", change_without_a_write);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FS_TEST(an_earlier_reader_sees_the_first_write),
        FS_TEST(a_reader_during_the_copy_sees_the_first_write),
        FS_TEST(an_earlier_mapping_sees_the_first_write),
        FS_TEST(stores_in_a_mapping_are_kept_without_msync),
        FS_TEST(locks_keep_excluding_over_a_copy_up),
        FS_TEST(a_process_lock_keeps_excluding_until_close),
        FS_TEST(a_reader_follows_a_file_that_is_being_created),
        FS_TEST(a_reader_races_the_process_that_creates_a_file),
        FS_TEST(parallel_appends_to_a_project_file_all_arrive),
        FS_TEST(attributes_that_race_with_a_change_are_not_cached),
        FS_TEST(attributes_that_race_with_a_mapping_or_a_hole_are_not_cached),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
