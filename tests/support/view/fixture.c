#include "fixture.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "session/control_client.h"
#include "tree.h"

#include <linux/capability.h>
#include <linux/magic.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/wait.h>

enum {
    MAX_WORDS = 40
};

static char *program;
static char *scratch;
static pid_t running_daemon;
static struct entry_vec project_before;

static int run(const char *const *argv)
{
    return finish(start_program(argv, "output"));
}

static void record_project(void)
{
    tree_clear(&project_before);
    project_before = tree_read("project", TREE_CONTENTS);
}

static void pass_on_right_to_mount(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

    OK(syscall(SYS_capget, &header, sets));
    sets[0].inheritable = sets[0].permitted = sets[0].effective = CAP_TO_MASK(CAP_SYS_ADMIN);
    OK(syscall(SYS_capset, &header, sets));
    OK(prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_SYS_ADMIN, 0, 0));
}

void enter_mount_namespace(void)
{
    AUTO_FREE char *uid_map = xasprintf("%u %u 1", geteuid(), geteuid());
    AUTO_FREE char *gid_map = xasprintf("%u %u 1", getegid(), getegid());

    if (unshare(CLONE_NEWNS) < 0) {
        if (unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0)
            cannot_run("a mount namespace is denied");
        put("/proc/self/setgroups", "deny");
        put("/proc/self/uid_map", uid_map);
        put("/proc/self/gid_map", gid_map);
        pass_on_right_to_mount();
    }
    if (mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL) < 0)
        cannot_run("mounting is denied");
}

static bool daemon_has_ended(void)
{
    siginfo_t end = {0};

    OK(waitid(P_PID, (id_t)running_daemon, &end, WEXITED | WNOHANG | WNOWAIT));
    return end.si_pid != 0;
}

static bool view_answers(void)
{
    struct statfs fs;

    return statfs("view", &fs) == 0 && fs.f_type == FUSE_SUPER_MAGIC;
}

static size_t add_words(const char **argv, size_t count, const char *const *words)
{
    while (*words)
        argv[count++] = *words++;
    return count;
}

/* In the foreground, so that the daemon's messages and its exit status reach the test. */
static void start_daemon(const char **argv, size_t count, const char *const *options)
{
    count = add_words(argv, count,
                      ARGS(program, "mount", "project", "view", "-f", "--session-dir", SESSION));
    add_words(argv, count, options);
    if (project_before.count == 0)
        record_project();
    running_daemon = start_program(argv, "daemon-output");
}

static bool await_view(void)
{
    bool answers = false;

    EVENTUALLY((answers = view_answers()) || daemon_has_ended());
    return answers;
}

void mount_view_with(const char *const *options)
{
    start_daemon((const char *[MAX_WORDS]){0}, 0, options);
    if (!await_view())
        fail_msg("gymfs mount ended before the view answered");
}

bool mount_with_faults(const char *const *arguments, const char *const *options)
{
    AUTO_FREE char *folder = path_dirname(program);
    AUTO_FREE char *fault = path_join(folder, "../tests/fault");
    AUTO_CLOSE int errors = open_file("daemon-errors", O_WRONLY | O_CREAT | O_TRUNC);
    AUTO_CLOSE int own_errors = OK(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0));
    const char *argv[MAX_WORDS] = {fault};

    OK(dup2(errors, STDERR_FILENO));
    start_daemon(argv, add_words(argv, 1, arguments), options);
    OK(dup2(own_errors, STDERR_FILENO));
    return await_view();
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

int unmount_with_faults(void)
{
    umount2("view", MNT_DETACH);
    return running_daemon ? finish_daemon() : 0;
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
    AUTO_BUF struct buf said = {0};

    if (run(ARGS(program, "fsck", "--session-dir", SESSION)) == 0)
        return true;
    if (read_file(AT_FDCWD, "output", SIZE_MAX, &said) == 0)
        print_error("%s", said.data);
    return false;
}

void assert_fsck_clean(void)
{
    assert_true(fsck_is_clean());
}

bool take_checkpoint(void)
{
    AUTO_JSON json_t *request = allocated(json_pack("{ss}", "op", "checkpoint"));
    AUTO_SESSION struct session *session = NULL;

    OK(session_open(SESSION, &session));
    return control_call(session, request, NULL) == 0;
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
    if (statfs("view", &fs) < 0 && (errno == ENOTCONN || errno == ECONNABORTED))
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
    AUTO_TREE struct entry_vec before = project_before;

    project_before = (struct entry_vec){0};
    /* A failed assertion jumps past its function's clean-up, and would leave the view busy. */
    closefrom(STDERR_FILENO + 1);
    OK(chdir(scratch));
    bool stopped_cleanly = stop_daemon();
    bool session_is_sound = !exists(SESSION) || fsck_is_clean();
    AUTO_TREE struct entry_vec after = tree_read("project", TREE_CONTENTS);
    remove_scratch();

    assert_true(stopped_cleanly);
    assert_true(session_is_sound);
    if (before.count > 0)
        assert_trees(IDENTICAL, &before, &after);
    return 0;
}
