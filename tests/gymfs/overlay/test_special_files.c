/* Symlinks, FIFOs and sockets. */
#include "fixture.h"

#include <sys/inotify.h>
#include <sys/socket.h>
#include <sys/un.h>

static const struct timespec long_ago[2] = {{.tv_sec = 1000}, {.tv_sec = 2000}};

static void symlinks_are_made_and_followed(UNUSED void **state)
{
    put("project/dir/file", "old");
    mount_view();

    OK(symlink("dir/file", "view/link"));
    OK(symlink("nowhere", "view/dangling"));
    FAILS(EEXIST, symlink("other", "view/dir/file"));
    append("view/link", " new");

    remount_view();
    assert_points_to("view/link", "dir/file");
    assert_points_to("view/dangling", "nowhere");
    assert_holds("view/dir/file", "old new");
}

static void a_project_symlink_stays_a_symlink(UNUSED void **state)
{
    put("project/target", "text");
    OK(symlink("target", "project/link"));
    mount_view();

    OK(utimensat(AT_FDCWD, "view/link", long_ago, AT_SYMLINK_NOFOLLOW));
    OK(link("view/link", "view/second"));
    OK(rename("view/link", "view/first"));

    remount_view();
    assert_points_to("view/first", "target");
    assert_points_to("view/second", "target");
    assert_int_equal(stat_of("view/first").st_mtime, 2000);
    assert_int_equal(stat_of("view/second").st_nlink, 2);
    assert_int_equal(stat_of("view/target").st_mtime, stat_of("project/target").st_mtime);
}

static void a_directory_may_replace_a_symlink_to_one(UNUSED void **state)
{
    put("outside/file", "outside");
    OK(symlink("../outside", "project/name"));
    mount_view();

    OK(unlink("view/name"));
    put("view/name/file", "inside");

    remount_view();
    assert_holds("view/name/file", "inside");
    assert_holds("outside/file", "outside");
}

static void assert_carries(int from, int to)
{
    char received[8] = "";

    OK(write(from, "hello", 5));
    OK(read(to, received, sizeof received - 1));
    assert_string_equal(received, "hello");
}

static void assert_is_working_fifo(const char *path)
{
    AUTO_CLOSE int reader = open_file(path, O_RDONLY | O_NONBLOCK);
    AUTO_CLOSE int writer = open_file(path, O_WRONLY);

    assert_true(S_ISFIFO(stat_of_fd(reader).st_mode));
    assert_carries(writer, reader);
}

static void a_new_fifo_carries_data(UNUSED void **state)
{
    mount_view();

    OK(mkfifo("view/fifo", 0644));
    assert_is_working_fifo("view/fifo");
    remount_view();
    assert_is_working_fifo("view/fifo");
}

static void a_project_fifo_is_copied_up_without_being_opened(UNUSED void **state)
{
    OK(mkfifo("project/fifo", 0644));
    mount_view();
    AUTO_CLOSE int watch = OK(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
    OK(inotify_add_watch(watch, "project/fifo", IN_OPEN));

    OK(chmod("view/fifo", 0600));
    OK(link("view/fifo", "view/second"));
    OK(rename("view/fifo", "view/first"));

    remount_view();
    assert_int_equal(stat_of("view/second").st_mode, S_IFIFO | 0600);
    assert_is_working_fifo("view/first");
    char event[256];
    FAILS(EAGAIN, read(watch, event, sizeof event));
}

static void a_unix_socket_accepts_connections(UNUSED void **state)
{
    struct sockaddr_un bound = {AF_UNIX, "view/dir/socket"};
    struct sockaddr_un moved = {AF_UNIX, "view/moved/socket"};

    put("project/dir/file", "");
    mount_view();
    AUTO_CLOSE int server = OK(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    AUTO_CLOSE int client = OK(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));

    OK(bind(server, (struct sockaddr *)&bound, sizeof bound));
    OK(listen(server, 1));
    assert_true(S_ISSOCK(stat_of(bound.sun_path).st_mode));
    OK(rename("view/dir", "view/moved"));
    OK(connect(client, (struct sockaddr *)&moved, sizeof moved));
    AUTO_CLOSE int accepted = OK(accept4(server, NULL, NULL, SOCK_CLOEXEC));
    assert_carries(client, accepted);
    OK(unlink(moved.sun_path));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FS_TEST(symlinks_are_made_and_followed),
        FS_TEST(a_project_symlink_stays_a_symlink),
        FS_TEST(a_directory_may_replace_a_symlink_to_one),
        FS_TEST(a_new_fifo_carries_data),
        FS_TEST(a_project_fifo_is_copied_up_without_being_opened),
        FS_TEST(a_unix_socket_accepts_connections),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
