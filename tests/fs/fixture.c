#include "fixture.h"

#include "base/alloc.h"
#include "tree.h"

#include <linux/magic.h>
#include <signal.h>
#include <sys/vfs.h>
#include <sys/wait.h>

static char *program;
static char *scratch;
static pid_t running_daemon;
static struct vec project_before;

static int run(const char *const *argv)
{
    return finish(start_program(argv, "output"));
}

static void record_project(void)
{
    tree_clear(&project_before);
    project_before = tree_read("project", TREE_CONTENTS);
}

static bool view_answers(void)
{
    struct statfs fs;

    if (waitpid(running_daemon, NULL, WNOHANG) != 0) {
        running_daemon = 0;
        fail_msg("gymfs mount ended before the view answered");
    }
    return statfs("view", &fs) == 0 && fs.f_type == FUSE_SUPER_MAGIC;
}

/* In the foreground, so that the daemon's messages and its exit status reach the test. */
void mount_view_with(const char *const *options)
{
    const char *argv[32] = {program, "mount", "project", "view", "-f", "--session-dir", SESSION};
    size_t count = 0;

    while (argv[count])
        count++;
    while (*options)
        argv[count++] = *options++;
    if (project_before.count == 0)
        record_project();
    running_daemon = start_program(argv, "daemon-output");
    EVENTUALLY(view_answers());
}

void mount_view(void)
{
    MOUNT_WITH(NULL);
}

static int finish_daemon(void)
{
    int status = finish(running_daemon);

    running_daemon = 0;
    return status;
}

void unmount_view(void)
{
    assert_int_equal(run(ARGS(program, "unmount", "view")), 0);
    assert_int_equal(finish_daemon(), 0);
}

void remount_view(void)
{
    unmount_view();
    mount_view();
}

void kill_daemon(void)
{
    OK(kill(daemon_pid(), SIGKILL));
    assert_int_equal(finish_daemon(), 128 + SIGKILL);
}

pid_t daemon_pid(void)
{
    assert_true(running_daemon > 0);
    return running_daemon;
}

static bool fsck_is_clean(void)
{
    if (run(ARGS(program, "fsck", "--session-dir", SESSION)) == 0)
        return true;
    finish(start_program(ARGS("cat", "output"), "/dev/stderr"));
    return false;
}

void assert_fsck_clean(void)
{
    assert_true(fsck_is_clean());
}

json_t *view_status(void)
{
    assert_int_equal(run(ARGS(program, "status", "view", "--json")), 0);
    json_t *status = json_load_file("output", 0, NULL);
    assert_non_null(status);
    return status;
}

void host_edited(void)
{
    json_decref(view_status());
    record_project();
}

int fixture_setup(UNUSED void **state)
{
    const char *given = getenv("GYMFS");
    const char *temporary = getenv("TMPDIR");

    if (!program && !(given && (program = realpath(given, NULL))))
        fail_msg("GYMFS must name the gymfs program");
    scratch = xasprintf("%s/gymfs-test.XXXXXX", temporary ? temporary : "/tmp");
    assert_non_null(mkdtemp(scratch));
    OK(chdir(scratch));
    OK(setenv("HOME", scratch, 1));
    OK(unsetenv("XDG_CONFIG_HOME"));
    OK(unsetenv("XDG_STATE_HOME"));
    umask(022);
    OK(mkdir("project", 0755));
    OK(mkdir("state", 0755));
    return 0;
}

/* Returns whether the daemon ended as it should. Either way nothing stays mounted. */
static bool stop_daemon(void)
{
    struct statfs fs;

    if (running_daemon && run(ARGS(program, "unmount", "view")) == 0)
        return finish_daemon() == 0;

    bool was_running = running_daemon != 0;
    if (was_running) {
        kill(running_daemon, SIGKILL);
        finish_daemon();
    }
    if (statfs("view", &fs) < 0 && errno == ENOTCONN)
        run(ARGS("fusermount3", "-u", "-z", "view"));
    return !was_running;
}

static void remove_scratch(void)
{
    OK(chdir("/"));
    finish(start_program(ARGS("chmod", "-R", "u+rwX", scratch), "/dev/null"));
    finish(start_program(ARGS("find", scratch, "-xdev", "-mindepth", "1", "-delete"), "/dev/null"));
    OK(rmdir(scratch));
    free(TAKE_PTR(scratch));
}

int fixture_teardown(UNUSED void **state)
{
    AUTO_TREE struct vec before = project_before;

    project_before = (struct vec){0};
    /* A failed assertion jumps past its function's clean-up, and would leave the view busy. */
    closefrom(STDERR_FILENO + 1);
    OK(chdir(scratch));
    bool stopped_cleanly = stop_daemon();
    bool session_is_sound = !exists(SESSION) || fsck_is_clean();
    AUTO_TREE struct vec after = tree_read("project", TREE_CONTENTS);
    remove_scratch();

    assert_true(stopped_cleanly);
    assert_true(session_is_sound);
    if (before.count > 0)
        assert_trees(IDENTICAL, &before, &after);
    return 0;
}
