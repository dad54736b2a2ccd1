/* Each call that takes space meets the same limits as write(). */
#include "fixture.h"
#include "lib/alloc.h"
#include "tree.h"
#include "usage.h"

enum {
    WRITERS = 4,
    CHURN = 40000,
};

/* With a limit of 1 MiB, each call would take a file of 1 MiB less 4 KiB past it. */
static void assert_cannot_grow(const char *flag, int error)
{
    const off_t size = MIB - 4 * KIB;

    put_sized("project/source", 8 * KIB);
    MOUNT_WITH(flag, "1M");
    put_sized("view/file", size);
    AUTO_CLOSE int source = open_file("view/source", O_RDONLY);
    AUTO_CLOSE int fd = open_file("view/file", O_WRONLY);

    FAILS(error, pwrite(fd, "x", 1, MIB));
    FAILS(error, pwrite(fd, "x", 1, 8 * MIB));
    FAILS(error, ftruncate(fd, MIB + 1));
    FAILS(error, fallocate(fd, 0, MIB, 1));
    FAILS(error, fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, MIB + 1));
    FAILS(error, fallocate(fd, FALLOC_FL_ZERO_RANGE, 0, MIB + 1));
    FAILS(error, copy_file_range(source, NULL, fd, &(off_t){MIB}, 8 * KIB, 0));
    assert_int_equal(stat_of_fd(fd).st_size, size);
    assert_usage(size, 1);

    OK(fallocate(fd, 0, 0, MIB));
    assert_usage(MIB, 1);
}

static void no_call_passes_the_limit_on_a_file(UNUSED void **state)
{
    assert_cannot_grow("--max-file-size", EFBIG);
}

static void no_call_passes_the_total(UNUSED void **state)
{
    assert_cannot_grow("--max-disk", EDQUOT);
}

static void holes_are_charged(UNUSED void **state)
{
    MOUNT_WITH("--max-disk", "1M");
    AUTO_CLOSE int fd = open_file("view/sparse", O_WRONLY | O_CREAT);

    OK(ftruncate(fd, MIB));
    OK(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, MIB));
    assert_usage(MIB, 1);
    FAILS(EDQUOT, symlink("target", "view/link"));
    OK(pwrite(fd, "fills a hole", 12, 8 * KIB));
}

/* Blocks past a file's end are not in its size, so reserving them must not be a way to hoard. */
static void reserved_blocks_cannot_pile_up(UNUSED void **state)
{
    off_t taken = 0;

    MOUNT_WITH("--max-disk", "1M");
    for (int i = 0; i < 8; i++) {
        AUTO_FREE char *path = xasprintf("view/%d", i);
        AUTO_CLOSE int fd = open_file(path, O_WRONLY | O_CREAT);
        if (fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, MIB) < 0)
            assert_int_equal(errno, EDQUOT);
    }
    AUTO_TREE struct entry_vec upper = tree_read(UPPER, TREE_STATUS);
    VEC_EACH (const struct entry *, entry, &upper)
        taken += S_ISREG(entry->st.st_mode) ? entry->st.st_blocks * 512 : 0;
    assert_in_range(taken, 0, MIB);
}

static void a_copy_up_is_charged_in_full(UNUSED void **state)
{
    put_sized("project/first", 600 * KIB);
    put_sized("project/second", 600 * KIB);
    MOUNT_WITH("--max-disk", "1M");
    AUTO_CLOSE int fd = open_file("view/second", O_RDWR);

    append("view/first", "+");
    FAILS(EDQUOT, pwrite(fd, "x", 1, 0));
    FAILS(EDQUOT, ftruncate(fd, 599 * KIB));
    FAILS(EDQUOT, link("view/second", "view/third"));
    assert_recorded("refusals", "second", "max_disk_usage", MIB);
    assert_same_contents("view/second", "project/second");
    assert_lists("view", "first second");
    assert_lists(SESSION "/work", "");
    assert_usage(600 * KIB + 1, 1);

    put("view/second", "replacing it copies nothing");
}

/* Succeeds if the quota ended the writing, and the file holds all that was acknowledged. */
static int write_until_refused(const void *path)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    off_t acknowledged = 0;

    while (acknowledged <= 4 * MIB && grow(fd, 4 * KIB) == 0)
        acknowledged += 4 * KIB;
    return errno != EDQUOT || lseek(fd, 0, SEEK_END) != acknowledged;
}

static void run_in_parallel(int (*job)(const void *), int *statuses)
{
    pid_t children[WRITERS];

    for (int i = 0; i < WRITERS; i++) {
        AUTO_FREE char *path = xasprintf("view/%d", i);
        children[i] = start_job(job, path);
    }
    for (int i = 0; i < WRITERS; i++)
        statuses[i] = finish(children[i]);
}

static void parallel_writers_share_the_total_exactly(UNUSED void **state)
{
    int statuses[WRITERS];

    MOUNT_WITH("--max-disk", "4M");
    run_in_parallel(write_until_refused, statuses);

    assert_memory_equal(statuses, (int[WRITERS]){0}, sizeof statuses);
    assert_usage(4 * MIB, WRITERS);
    assert_int_equal(upper_usage().bytes, 4 * MIB);
}

static int overwrite_a_byte(const void *path)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);

    return write(fd, "x", 1) < 0 ? errno : 0;
}

static void parallel_copy_ups_share_the_total(UNUSED void **state)
{
    int statuses[WRITERS];
    int refused = 0;

    for (int i = 0; i < WRITERS; i++) {
        AUTO_FREE char *path = xasprintf("project/%d", i);
        put_sized(path, 8 * MIB);
    }
    MOUNT_WITH("--max-disk", "20M");
    run_in_parallel(overwrite_a_byte, statuses);

    for (int i = 0; i < WRITERS; i++)
        refused += statuses[i] == EDQUOT;
    assert_int_equal(refused, WRITERS - 2);
    assert_usage(16 * MIB, 2);
    assert_int_equal(upper_usage().bytes, 16 * MIB);
}

static void an_unlinked_file_counts_until_it_is_closed(UNUSED void **state)
{
    MOUNT_WITH("--max-disk", "1M", "--max-files", "2");
    AUTO_CLOSE int unlinked = open_file("view/unlinked", O_WRONLY | O_CREAT);
    AUTO_CLOSE int other = open_file("view/other", O_WRONLY | O_CREAT);

    OK(grow(unlinked, MIB / 2));
    OK(unlink("view/unlinked"));
    OK(grow(unlinked, MIB / 2));
    FAILS(EDQUOT, grow(unlinked, 1));
    FAILS(EDQUOT, grow(other, 1));
    FAILS(EDQUOT, mkdir("view/third", 0755));
    assert_usage(MIB, 2);

    close_fd(&unlinked);
    OK(grow(other, MIB));
    assert_usage(MIB, 1);
}

static void an_unlinked_project_file_counts_once_it_is_written(UNUSED void **state)
{
    put_sized("project/file", MIB);
    MOUNT_WITH("--max-disk", "1M");
    AUTO_CLOSE int fd = open_file("view/file", O_WRONLY);

    OK(unlink("view/file"));
    assert_usage(0, 0);
    OK(pwrite(fd, "x", 1, 0));
    assert_usage(MIB, 1);
    FAILS(EDQUOT, grow(fd, 1));
    close_fd(&fd);
    assert_usage(0, 0);
}

static void every_kind_of_entry_counts(UNUSED void **state)
{
    put("project/dir/old", "old");
    MOUNT_WITH("--max-files", "5");
    put("view/dir/file", "");
    OK(mkdir("view/made", 0755));
    OK(symlink("t", "view/link"));
    OK(mkfifo("view/fifo", 0644));
    OK(link("view/dir/file", "view/second"));

    FAILS(EDQUOT, creat("view/more", 0644));
    FAILS(EDQUOT, mkdir("view/more", 0755));
    FAILS(EDQUOT, symlink("t", "view/more"));
    FAILS(EDQUOT, mkfifo("view/more", 0644));
    FAILS(EDQUOT, link("view/second", "view/more"));
    FAILS(EDQUOT, truncate("view/dir/old", 1));
    assert_absent("view/more");
    assert_holds("view/dir/old", "old");
    assert_recorded("refusals", "more", "max_files", 5);
    assert_usage(1, 5);

    OK(rmdir("view/made"));
    put("view/more", "");
}

/* The journal is not charged, so work that leaves nothing behind must not make it grow. */
static void the_journal_is_bounded_by_what_the_session_holds(UNUSED void **state)
{
    AUTO_FREE char *path = xasprintf("view/%0250d", 0);

    put("project/file", "text");
    MOUNT_WITH("--max-disk", "1M");
    for (int i = 0; i < CHURN / 2; i++) {
        OK(rename("view/file", path));
        OK(rename(path, "view/file"));
    }
    assert_in_range(stat_of(SESSION "/journal").st_size, 0, 6 * MIB);
    kill_daemon();
    mount_view();
    assert_lists("view", "file");
}

static void merge_bases_are_bounded_by_the_total(UNUSED void **state)
{
    AUTO_FREE char *text = memset(xzalloc(300 * KIB + 1), 't', 300 * KIB);
    off_t kept = 0;

    for (char path[] = "project/a"; path[8] <= 'j'; path[8]++)
        put(path, text);
    MOUNT_WITH("--max-disk", "1M");
    for (char path[] = "view/a"; path[5] <= 'j'; path[5]++)
        put(path, "");

    AUTO_TREE struct entry_vec bases = tree_read(SESSION "/bases", TREE_STATUS);
    VEC_EACH (const struct entry *, entry, &bases)
        kept += S_ISREG(entry->st.st_mode) ? entry->st.st_size : 0;
    assert_in_range(kept, 1, MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FS_TEST(no_call_passes_the_limit_on_a_file),
        FS_TEST(no_call_passes_the_total),
        FS_TEST(holes_are_charged),
        FS_TEST(reserved_blocks_cannot_pile_up),
        FS_TEST(a_copy_up_is_charged_in_full),
        FS_TEST(parallel_writers_share_the_total_exactly),
        FS_TEST(parallel_copy_ups_share_the_total),
        FS_TEST(an_unlinked_file_counts_until_it_is_closed),
        FS_TEST(an_unlinked_project_file_counts_once_it_is_written),
        FS_TEST(every_kind_of_entry_counts),
        FS_TEST(the_journal_is_bounded_by_what_the_session_holds),
        FS_TEST(merge_bases_are_bounded_by_the_total),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
