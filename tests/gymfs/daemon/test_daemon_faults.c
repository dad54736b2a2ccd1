/* Copy-up, rename and compaction, with each call of the daemon's failing in turn. */
#include "fault_injection.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "tree.h"
#include "usage.h"

#include <signal.h>
#include <sys/xattr.h>

enum {
    KILLED = 128 + SIGKILL,
};

/* The view before the scenario's act and after it, when nothing fails. */
static struct entry_vec before;
static struct entry_vec after;
static bool has_xattrs;

static void make_project(void)
{
    static const struct timespec long_ago[] = {{.tv_sec = 1000000000}, {.tv_sec = 1000000000}};

    /* The warm-up, which skips what is ignored, then adds no calls of its own. */
    put("project/.gitignore", "*");
    put("project/a/file", "the old text\n");
    put("project/a/dir/inner", "inner\n");
    put("project/b/target", "target\n");
    put("project/.git/HEAD", "ref: refs/heads/main\n");
    put("project/.git/refs/heads/main", "0\n");
    put("project/a/sparse", "start");
    OK(truncate("project/a/sparse", 256 * KIB));
    append("project/a/sparse", "end");
    OK(mkdir("project/b/empty", 0755));
    OK(symlink("file", "project/a/link"));
    has_xattrs = setxattr("project/a/file", "user.tag", "x", 1, 0) == 0;

    AUTO_TREE struct entry_vec tree = tree_read("project", TREE_STATUS);
    AUTO_CLOSE int project = open_file("project", O_PATH);
    /* A directory's times are only estimated after a kill. */
    VEC_EACH (const struct entry *, entry, &tree) {
        if (!S_ISDIR(entry->st.st_mode))
            OK(utimensat(project, entry->path, long_ago, AT_SYMLINK_NOFOLLOW));
    }
}

static uint64_t digest(const struct entry_vec *tree)
{
    uint64_t sum = 0;

    VEC_EACH (const struct entry *, entry, tree)
        sum = hash_number(sum ^ hash_string(entry->path)) ^ entry->contents;
    return sum;
}

/* Returns the tree that the view equals: `before` or `after`. `known` may be NULL. */
static const struct entry_vec *assert_old_or_new(const struct entry_vec *known)
{
    AUTO_TREE struct entry_vec now = tree_read("view", TREE_CONTENTS);
    const struct entry_vec *expected = known ?: digest(&now) == digest(&after) ? &after : &before;
    struct usage usage = upper_usage();

    assert_trees(ALIKE, expected, &now);
    assert_usage(usage.bytes, usage.files);
    if (has_xattrs && holds("view/a/file", "the old text\nmore"))
        OK(getxattr("view/a/file", "user.tag", NULL, 0));
    return expected;
}

static void assert_said(const char *words)
{
    AUTO_BUF struct buf said = {0};

    OK(read_file(AT_FDCWD, "daemon-errors", MIB, &said));
    if (!strstr(said.data, words))
        fail_msg("the daemon did not say \"%s\"", words);
}

static void prepare(const struct scenario *scenario)
{
    if (scenario->prepare)
        scenario->prepare();
}

static const struct entry_vec *retry(const struct scenario *scenario, const struct entry_vec *state)
{
    if (state != &after)
        OK(scenario->act());
    return assert_old_or_new(&after);
}

/* Unlike an unmount, a kill leaves the journal as the failure left it. */
static void kill_and_remount(void)
{
    AUTO_JSON json_t *status = view_status();

    OK(kill((pid_t)json_get_count(status, "pid"), SIGKILL));
    assert_int_equal(unmount_with_faults(), KILLED);
    assert_fsck_clean();
    MOUNT_WITH("--xattrs");
}

/* The retry of the failed act comes before a kill at one point, and after it at the next. */
static const struct entry_vec *check_after_recovery(const struct scenario *scenario,
                                                    struct injection injection, int error)
{
    const struct entry_vec *state = assert_old_or_new(error ? NULL : &after);

    if (error)
        assert_int_equal(error, injection.fault->error);
    if (!injection.fault->is_lasting)
        assert_lists(SESSION "/work", "");
    if (injection.at % 2)
        state = retry(scenario, state);
    kill_and_remount();
    return state;
}

static const struct entry_vec *check_after_death(int error)
{
    assert_int_equal(unmount_with_faults(), KILLED);
    assert_said("out of memory");
    assert_fsck_clean();
    MOUNT_WITH("--xattrs");
    return error ? NULL : &after;
}

static bool is_fatal(struct injection injection)
{
    return strcmp(injection.fault->mode, "alloc") == 0;
}

static bool inject_in_act(const struct scenario *scenario, struct injection injection)
{
    make_project();
    assert_true(mount_for(injection));
    assert_lists("view", ".git .gitignore a b");
    prepare(scenario);
    faults_on();
    int error = scenario->act() < 0 ? errno : 0;
    bool was_injected = faults_off();

    const struct entry_vec *state = was_injected && is_fatal(injection)
                                        ? check_after_death(error)
                                        : check_after_recovery(scenario, injection, error);
    retry(scenario, assert_old_or_new(state));
    assert_lists(SESSION "/work", "");
    return was_injected;
}

static void learn_outcomes(const struct scenario *scenario)
{
    tree_clear(&before);
    tree_clear(&after);
    make_project();
    MOUNT_WITH("--xattrs");
    prepare(scenario);
    before = tree_read("view", TREE_CONTENTS);
    OK(scenario->act());
    after = tree_read("view", TREE_CONTENTS);
    fixture_teardown(NULL);
    fixture_setup(NULL);
}

static void a_failed_call_leaves_the_old_view_or_the_new(void **state)
{
    learn_outcomes(*state);
    inject_in_turn(*state, inject_in_act);
}

static void stop_faulty_daemon(struct injection injection)
{
    int status = unmount_with_faults();
    bool was_injected = faults_off();

    if (status == KILLED)
        assert_said("out of memory");
    else if (status != (was_injected ? 0 : NEVER_INJECTED))
        assert_said(strerror(injection.fault->error));
    assert_fsck_clean();
    MOUNT_WITH("--xattrs");
}

/*
 * A start compacts the journal that a kill has left, and a stop what was done since. A daemon that
 * got over a failure is killed instead, or a second compaction would hide what the first has left.
 */
static bool inject_in_start_and_stop(const struct scenario *scenario, struct injection injection)
{
    make_project();
    MOUNT_WITH("--xattrs");
    prepare(scenario);
    kill_daemon();
    unmount_with_faults();

    faults_on();
    bool answers = mount_for(injection);
    bool has_acted = answers && scenario->act() == 0;
    if (has_acted && exists("injected") && !is_fatal(injection) && faults_off())
        kill_and_remount();
    else
        stop_faulty_daemon(injection);
    retry(scenario, assert_old_or_new(has_acted ? &after : answers ? NULL : &before));
    assert_lists(SESSION "/work", "");
    return exists("injected");
}

static void a_failed_call_at_start_or_stop_loses_nothing(void **state)
{
    learn_outcomes(*state);
    inject_in_turn(*state, inject_in_start_and_stop);
}

static int add_text(const char *path, int flags)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC | flags, 0644);

    return fd < 0 || write(fd, "more", 4) < 0 ? -1 : 0;
}

static int append_to_file(void)
{
    return add_text("view/a/file", O_APPEND);
}

static int write_in_sparse_file(void)
{
    return add_text("view/a/sparse", 0);
}

static int append_to_target(void)
{
    return add_text("view/b/target", O_APPEND);
}

static int cut_file(void)
{
    return truncate("view/a/file", 3);
}

static int empty_file(void)
{
    return truncate("view/a/file", 0);
}

static int link_file(void)
{
    return link("view/a/file", "view/b/second");
}

static int link_symlink(void)
{
    return link("view/a/link", "view/b/second");
}

static int make_file_in_git(void)
{
    return mknod("view/.git/index.lock", S_IFREG | 0644, 0);
}

static int move_file(void)
{
    return rename("view/a/file", "view/b/moved");
}

static int replace_target(void)
{
    return rename("view/a/file", "view/b/target");
}

static int exchange_files(void)
{
    return renameat2(AT_FDCWD, "view/a/file", AT_FDCWD, "view/b/target", RENAME_EXCHANGE);
}

static int move_directory(void)
{
    return rename("view/a/dir", "view/b/empty");
}

static void after_a_move(void)
{
    OK(replace_target());
}

static void with_file_written(void)
{
    put("view/a/file", "written");
}

static void with_target_written(void)
{
    put("view/b/target", "written too");
}

static void with_all_written(void)
{
    with_file_written();
    with_target_written();
    put("view/a/dir/new", "new");
}

static void with_every_record(void)
{
    with_all_written();
    OK(chmod("view/a/sparse", 0600));
    OK(unlink("view/a/link"));
    OK(move_directory());
}

static struct scenario acts[] = {
    {"copy-up for an append", NULL, append_to_file, "fail"},
    {"copy-up of a sparse file", NULL, write_in_sparse_file, NULL},
    {"copy-up of a moved file", after_a_move, append_to_target, NULL},
    {"copy-up for a truncation", NULL, cut_file, NULL},
    {"copy-up of no bytes", NULL, empty_file, NULL},
    {"copy-up for a link", NULL, link_file, NULL},
    {"copy-up of a symlink", NULL, link_symlink, NULL},
    {"copy-up of git's state", NULL, make_file_in_git, NULL},
    {"rename of a project file", NULL, move_file, NULL},
    {"rename of a project file over another", NULL, replace_target, NULL},
    {"rename of a project file over a written one", with_target_written, replace_target, NULL},
    {"rename of a written file over the project's", with_file_written, replace_target, NULL},
    {"rename of a written file over another", with_all_written, replace_target, NULL},
    {"rename of a project directory", NULL, move_directory, NULL},
    {"rename of a directory with written files", with_all_written, move_directory, NULL},
    {"exchange of a written file and the project's", with_file_written, exchange_files, NULL},
    {"exchange of written files", with_all_written, exchange_files, NULL},
};

static struct scenario at_rest = {"compaction at start and stop", with_every_record, move_file,
                                  NULL};

static struct CMUnitTest test_of(struct scenario *scenario, CMUnitTestFunction test)
{
    return (struct CMUnitTest){scenario->name, test, fixture_setup, faults_teardown, scenario};
}

int main(int argc, char **argv)
{
    struct CMUnitTest tests[LENGTH(acts) + 1];

    for (size_t i = 0; i < LENGTH(acts); i++)
        tests[i] = test_of(&acts[i], a_failed_call_leaves_the_old_view_or_the_new);
    tests[LENGTH(acts)] = test_of(&at_rest, a_failed_call_at_start_or_stop_loses_nothing);
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, faults_setup, NULL);
}
