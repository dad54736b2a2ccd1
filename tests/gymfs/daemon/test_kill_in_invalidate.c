/*
 * The daemon is killed while the kernel keeps one of its threads waiting for a lock, and the lock's
 * holder waits for the daemon.
 */
#include "fixture.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"

#include <poll.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/pidfd.h>

#define FILE_SIZE (4 * MIB) /* more than the kernel reads ahead */

/* Whether one of its threads is in the state D, as one that waits for such a lock is. */
static bool is_blocked(pid_t pid)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/task", pid);
    AUTO_CLOSE int tasks = open_file(path, O_PATH);
    AUTO_OWNED struct strvec threads = {0};

    list_dir(tasks, "", &threads);
    VEC_EACH (const char *, thread, &threads) {
        if (thread_is_in_state(pid, (pid_t)strtol(thread, NULL, 10), 'D'))
            return true;
    }
    return false;
}

static bool has_ended(int pidfd)
{
    return poll(&(struct pollfd){.fd = pidfd, .events = POLLIN}, 1, 0) == 1;
}

/* Each lock_*() job waits for a copy-up that never ends, and holds a kernel lock meanwhile. */
static int lock_directory(UNUSED const void *argument)
{
    return link("view/dir/file", "view/dir/link") < 0 ? errno : 0;
}

static int lock_page(UNUSED const void *argument)
{
    AUTO_CLOSE int fd = open("view/dir/file", O_RDWR | O_CLOEXEC);

    return pwrite(fd, "x", 1, FILE_SIZE - 1) < 0 ? errno : 0;
}

/* Once it has the lock, it sends a request that no daemon will read. */
static int want_directory(UNUSED const void *argument)
{
    return mkdir("view/dir/made", 0755) < 0 ? errno : 0;
}

static void assert_cut_off(pid_t caller)
{
    int error = finish(caller);

    assert_true(error == ENOTCONN || error == ECONNABORTED);
}

/* Returns the daemon, which stalls in its next copy. */
static pid_t mount_and_work(void)
{
    put_sized("project/dir/file", FILE_SIZE);
    put("project/dir/doomed", "text");
    enter_mount_namespace();
    assert_true(
        mount_with_faults(ARGS("--while", "on", "--log", "injected", "stall", "2"), ARGS(NULL)));
    put("view/earlier", "work");
    assert_holds("view/dir/doomed", "text");
    AUTO_CLOSE int fd = open_file("view/dir/file", O_RDONLY);
    OK(read(fd, &(char){0}, 1));
    AUTO_JSON json_t *status = view_status();
    put("on", "");
    return (pid_t)json_get_count(status, "pid");
}

static void kill_when_blocked(pid_t daemon)
{
    AUTO_CLOSE int pidfd = OK(pidfd_open(daemon, 0));

    EVENTUALLY(is_blocked(daemon));
    OK(kill(daemon, SIGKILL));
    EVENTUALLY(has_ended(pidfd));
}

static void assert_resumes(void)
{
    assert_int_equal(unmount_with_faults(), 128 + SIGKILL);
    mount_view();
    host_edited();
    assert_holds("view/earlier", "work");
    assert_same_contents("view/dir/file", "project/dir/file");
}

static void a_kill_while_a_name_is_invalidated_blocks_nobody(UNUSED void **state)
{
    pid_t daemon = mount_and_work();
    pid_t holder = start_job(lock_directory, NULL);

    EVENTUALLY(exists("injected"));
    pid_t next_in_line = start_job(want_directory, NULL);
    EVENTUALLY(is_blocked(next_in_line));
    OK(unlink("project/dir/doomed"));
    kill_when_blocked(daemon);
    assert_cut_off(holder);
    assert_cut_off(next_in_line);
    assert_resumes();
}

static void a_kill_while_pages_are_invalidated_blocks_nobody(UNUSED void **state)
{
    pid_t daemon = mount_and_work();
    pid_t holder = start_job(lock_page, NULL);

    EVENTUALLY(exists("injected"));
    append("project/dir/file", "more");
    kill_when_blocked(daemon);
    assert_cut_off(holder);
    assert_resumes();
}

/* A forced unmount ends the connection, which frees whoever a failed test has left stuck. */
static int teardown(void **state)
{
    umount2("view", MNT_FORCE);
    unmount_with_faults();
    return fixture_teardown(state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_kill_while_a_name_is_invalidated_blocks_nobody,
                                        fixture_setup, teardown),
        cmocka_unit_test_setup_teardown(a_kill_while_pages_are_invalidated_blocks_nobody,
                                        fixture_setup, teardown),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
