/* Files and directories, by descriptor. */
#include "unit.h"

#include "lib/dir.h"
#include "lib/file.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
    MIB = 1024 * 1024
};

static int open_dir(const char *path)
{
    assert_ok(make_dirs(path, 0755));
    return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static void assert_holds(int dir_fd, const char *path, const char *text)
{
    AUTO_BUF struct buf contents = {0};

    assert_ok(read_file(dir_fd, path, SIZE_MAX, &contents));
    assert_string_equal(contents.data, text);
}

/* Nests directories, each with a "file" and a symlink "here". Returns the innermost one's path. */
static char *make_chain(int root, const char *name, size_t depth)
{
    AUTO_CLOSE int fd = open_beneath(root, "", O_PATH, 0);
    AUTO_BUF struct buf path = {0};

    for (size_t i = 0; i < depth; i++) {
        assert_ok(mkdirat(fd, name, 0755));
        int next = open_beneath(fd, name, O_PATH, 0);
        close_fd(&fd);
        fd = next;
        assert_ok(replace_file(fd, "file", "deep", 4, false));
        assert_ok(symlinkat(".", fd, "here"));
        buf_add_string(&path, name);
        buf_add_char(&path, '/');
    }
    return buf_take(&path);
}

static void open_beneath_stays_beneath(UNUSED void **state)
{
    AUTO_CLOSE int root = open_dir("root");
    struct stat st;

    put_file("outside", "");
    put_file("root/dir/file", "inside");
    assert_ok(symlink("dir", "root/link"));
    assert_ok(symlink("../made", "root/dangling"));
    assert_holds(root, "dir/file", "inside");
    assert_int_equal(open_beneath(root, "../outside", O_RDONLY, 0), -EXDEV);
    assert_int_equal(open_beneath(root, "/", O_RDONLY, 0), -EXDEV);
    assert_int_equal(open_beneath(root, "link/file", O_RDONLY, 0), -ELOOP);
    assert_int_equal(open_beneath(root, "dangling", O_WRONLY | O_CREAT, 0600), -ELOOP);

    AUTO_CLOSE int link = open_beneath(root, "link", O_PATH | O_NOFOLLOW, 0);
    assert_ok(fstat(link, &st));
    assert_true(S_ISLNK(st.st_mode));
    assert_int_equal(fcntl(link, F_GETFD), FD_CLOEXEC);
}

static void open_beneath_goes_past_path_max(UNUSED void **state)
{
    AUTO_CLOSE int root = open_dir("root");
    AUTO_FREE char *name = xasprintf("%0*d", NAME_MAX, 0);
    AUTO_FREE char *chain = make_chain(root, name, 40);
    AUTO_FREE char *file = xasprintf("%sfile", chain);
    AUTO_FREE char *late_link = xasprintf("%shere/file", chain);
    AUTO_FREE char *early_link = xasprintf("%s/here/%s", name, file + NAME_MAX + 1);
    AUTO_FREE char *one_name = xasprintf("%0*d", 2 * PATH_MAX, 0);

    assert_true(strlen(file) > 2 * PATH_MAX);
    assert_holds(root, file, "deep");
    assert_int_equal(open_beneath(root, late_link, O_RDONLY, 0), -ELOOP);
    assert_int_equal(open_beneath(root, early_link, O_RDONLY, 0), -ELOOP);
    assert_int_equal(open_beneath(root, one_name, O_RDONLY, 0), -ENAMETOOLONG);
}

static void read_file_takes_only_regular_files_within_the_limit(UNUSED void **state)
{
    AUTO_CLOSE int root = open_dir(".");
    AUTO_BUF struct buf contents = {0};

    put_file("file", "1234");
    assert_ok(mkfifo("fifo", 0600));
    assert_ok(read_file(root, "file", 4, &contents));
    assert_int_equal(read_file(root, "file", 3, &contents), -EFBIG);
    assert_int_equal(read_file(root, "fifo", 4, &contents), -EINVAL);
    assert_int_equal(read_file(root, "", 4, &contents), -EINVAL);
}

static void replace_file_spares_other_links_and_leaves_nothing(UNUSED void **state)
{
    AUTO_CLOSE int root = open_dir(".");
    AUTO_OWNED struct strvec names = {0};

    put_file("file", "old");
    put_file("dir/file", "");
    assert_ok(link("file", "other"));
    assert_ok(replace_file(root, "file", "new", 3, true));
    assert_int_equal(replace_file(root, "dir", "new", 3, true), -EISDIR);
    assert_holds(root, "file", "new");
    assert_holds(root, "other", "old");
    assert_ok(list_dir(root, "", &names));
    assert_int_equal(names.count, 3);
}

static void assert_sparse_copy(int to)
{
    AUTO_CLOSE int from = open("from", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    struct stat st;

    assert_ok(pwrite_all(from, "one", 3, MIB));
    assert_ok(pwrite_all(from, "two", 3, 9 * MIB - 1));
    assert_ok(ftruncate(from, 16 * MIB));
    assert_ok(copy_contents(from, to, 16 * MIB));
    assert_int_equal(same_contents(from, to), 1);
    assert_ok(fstat(to, &st));
    assert_true(st.st_blocks * 512 < 8 * MIB);

    assert_ok(pwrite_all(to, "x", 1, 16 * MIB - 1));
    assert_int_equal(same_contents(from, to), 0);
}

static void a_copy_keeps_holes(UNUSED void **state)
{
    AUTO_CLOSE int beside = open("to", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    AUTO_CLOSE int on_another_file_system = memfd_create("to", MFD_CLOEXEC);

    assert_sparse_copy(beside);
    assert_sparse_copy(on_another_file_system);
}

static void a_copy_can_stop_early(UNUSED void **state)
{
    put_file("from", "abcdef");
    AUTO_CLOSE int from = open("from", O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int to = open("to", O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    assert_ok(copy_contents(from, to, 3));
    assert_holds(AT_FDCWD, "to", "abc");
    assert_int_equal(same_contents(from, to), 0);
}

static void empty_dir_goes_to_any_depth_with_few_descriptors(UNUSED void **state)
{
    AUTO_CLOSE int root = open_dir("root");
    AUTO_OWNED struct strvec names = {0};
    struct rlimit usual;

    free(make_chain(root, "a", 3000));
    free(make_chain(root, "b", 3));
    put_file("outside/file", "kept");
    assert_ok(symlink("../../outside", "root/b/link"));

    assert_ok(getrlimit(RLIMIT_NOFILE, &usual));
    assert_ok(setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, usual.rlim_max}));
    int r = empty_dir(root);
    assert_ok(setrlimit(RLIMIT_NOFILE, &usual));
    assert_ok(r);
    assert_ok(list_dir(root, "", &names));
    assert_int_equal(names.count, 0);
    assert_holds(AT_FDCWD, "outside/file", "kept");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(open_beneath_stays_beneath),
        scratch_test(open_beneath_goes_past_path_max),
        scratch_test(read_file_takes_only_regular_files_within_the_limit),
        scratch_test(replace_file_spares_other_links_and_leaves_nothing),
        scratch_test(a_copy_keeps_holes),
        scratch_test(a_copy_can_stop_early),
        scratch_test(empty_dir_goes_to_any_depth_with_few_descriptors),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
