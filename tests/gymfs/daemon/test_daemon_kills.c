/*
 * The daemon is killed at a seeded system call: in the midst of random work, or while it creates,
 * replays or compacts its session. Each operation that was answered must be there after the next
 * mount, and the one that was not must be whole or absent.
 */
#include "fixture.h"
#include "lib/alloc.h"
#include "lib/path.h"
#include "reference_tree.h"
#include "seeds.h"
#include "tree.h"

#include <signal.h>
#include <sys/mount.h>
#include <sys/param.h>

#define ARMED "armed"
#define FAULT_LOG "injected"

enum {
    KILLS_PER_SEED = 10,
    /* About how many calls write to the disk in each stretch. */
    CALLS_TO_MOUNT = 16,
    CALLS_AT_WORK = 120,
    CALLS_TO_UNMOUNT = 9,
    STEPS_BEFORE_UNMOUNT = 20,
    STEPS_PER_CHECKPOINT = 7,
    PAGE = 4096,
};

static const struct operation *unanswered;
static struct {
    unsigned mounting, unmounting, absent, whole, all;
} tally;

static void populate_with_git(const char *root)
{
    static const char *const files[] = {"HEAD",      "index",        "packed-refs",
                                        "logs/HEAD", "refs/heads/a", "objects/pack/a"};

    populate(root);
    for (size_t i = 0; i < LENGTH(files); i++) {
        AUTO_FREE char *path = xasprintf("%s/.git/%s", root, files[i]);
        put(path, files[i]);
    }
}

static bool mount_with_kill(uint32_t calls)
{
    AUTO_FREE char *at = xasprintf("%u", 1 + random_upto(calls));

    unlink(FAULT_LOG);
    return mount_with_faults(ARGS("--while", ARMED, "--log", FAULT_LOG, "kill", at), ARGS(NULL));
}

/* Returns whether the daemon was killed, on its way out at the latest. */
static bool end_daemon(const char *when)
{
    int status = unmount_with_faults();
    bool was_killed = exists(FAULT_LOG);

    OK(unlink(ARMED));
    assert_int_equal(status, was_killed ? 128 + SIGKILL : NEVER_INJECTED);
    reference_note(was_killed ? when : "unmounted");
    if (exists(SESSION "/session.json"))
        assert_fsck_clean();
    tally.all += was_killed;
    return was_killed;
}

static void kill_during_mount(void)
{
    put(ARMED, "");
    mount_with_kill(CALLS_TO_MOUNT);
    tally.mounting += end_daemon("killed while mounting");
}

/* Returns false if the daemon has died. */
static bool attempt(const struct operation *op)
{
    AUTO_FREE char *found = reference_do_in_view(op);
    bool has_failed = *found == 'E';

    if (has_failed && exists(FAULT_LOG))
        unanswered = op;
    else
        reference_follow(op, found);
    return !exists(FAULT_LOG);
}

static size_t room_in_page(off_t offset)
{
    return PAGE - (size_t)offset % PAGE;
}

/* The kernel splits a write at the end of a page, and may then make it a short one. */
static void keep_within_page(struct operation *op)
{
    const struct side *plain = &reference.plain;
    struct stat named = {0};
    struct stat held = {0};

    fstatat(op->base == NO_SLOT ? plain->root : plain->held[op->base], op->path, &named, 0);
    fstat(plain->held[op->slot], &held);
    op->length = MIN(op->length, room_in_page(op->offset));
    op->length = MIN(op->length, MIN(room_in_page(named.st_size), room_in_page(held.st_size)));
}

/* Each attempt makes one change at most, so that it has no state half-way. */
static bool take_step(void)
{
    static struct operation opening;
    struct operation *op = reference_draw();
    const char *name = op->action->name;

    if (strstr(name, "mmap")) /* a store to the page of a dead daemon is SIGBUS */
        return true;
    if (reference.history.count % STEPS_PER_CHECKPOINT == 0 && !take_checkpoint())
        return false;
    keep_within_page(op);
    opening = *op;
    opening.length = 0;
    if ((strcmp(name, "create") == 0 || strcmp(name, "write") == 0) && !attempt(&opening))
        return false;
    return attempt(op);
}

/* A directory that an operation was about to change may have that time. Returns how many do. */
static size_t allow_pending_times(const struct entry_vec *plain, const struct entry_vec *view,
                                  bool for_good)
{
    size_t count = 0;

    VEC_EACH (struct entry *, ours, plain) {
        const struct entry *theirs = vec_at(view, ours_at);
        if (!theirs || !S_ISDIR(ours->st.st_mode) || ours->st.st_mtime >= SET_TIMES_END ||
            theirs->st.st_mtime < SET_TIMES_END)
            continue;
        AUTO_FREE char *path = path_join("plain", ours->path);
        ours->st.st_mtim = theirs->st.st_mtim;
        if (for_good)
            OK(utimensat(AT_FDCWD, path, NULL, 0));
        count++;
    }
    return count;
}

static void check_unanswered(void)
{
    AUTO_TREE struct entry_vec plain = tree_read("plain", TREE_CONTENTS);
    AUTO_TREE struct entry_vec view = tree_read("view", TREE_CONTENTS);

    if (allow_pending_times(&plain, &view, false) <= 2 && trees_match(ALIKE, &plain, &view) &&
        reference_knows_inodes(&view)) {
        allow_pending_times(&reference.tree, &view, true);
        tally.absent++;
    } else {
        reference_note("the next operation was not answered, and is not absent");
        free(reference_do_in_plain(unanswered));
        tally.whole++;
    }
    unanswered = NULL;
}

static void check_view(void)
{
    if (unanswered)
        check_unanswered();
    close_side(&reference.plain);
    open_side(&reference.plain, "plain");
    assert_lists(SESSION "/work", "");
    reference_compare_usage();
    reference_compare_trees();
}

static void kill_at_work(bool waits_for_unmount)
{
    assert_true(mount_with_kill(waits_for_unmount ? CALLS_TO_UNMOUNT : CALLS_AT_WORK));
    check_view();
    open_side(&reference.view, "view");
    for (int steps = 0; waits_for_unmount && steps < STEPS_BEFORE_UNMOUNT; steps++)
        take_step();
    put(ARMED, "");
    while (!waits_for_unmount && take_step())
        continue;
    close_side(&reference.view);
    tally.unmounting += end_daemon("killed") && waits_for_unmount;
}

static void a_kill_loses_nothing(void **state)
{
    unsigned goal = tally.all + KILLS_PER_SEED;

    unanswered = NULL;
    reference_begin(seed_of(state), populate_with_git);
    open_side(&reference.plain, "plain");
    kill_during_mount();
    while (tally.all < goal) {
        kill_at_work(random_upto(8) == 0);
        if (tally.all < goal && random_upto(4) == 0)
            kill_during_mount();
    }
    mount_view();
    check_view();
    reference.passed = true;
}

/* Syncs cost nothing in memory. The soak has the time for a disk, which reuses inode numbers. */
static int set_up(void **state)
{
    static bool is_ready;
    const char *scratch = getenv("TMPDIR");

    if (!is_ready)
        enter_mount_namespace();
    if (!is_ready && scratch && quick_or_soak(true, false))
        OK(mount("tmpfs", scratch, "tmpfs", 0, NULL));
    is_ready = true;
    return fixture_setup(state);
}

int main(void)
{
    const struct CMUnitTest test =
        cmocka_unit_test_setup_teardown(a_kill_loses_nothing, set_up, reference_teardown);
    int status = run_for_seeds(&test, quick_or_soak(4, 100));

    printf("# %u kills: %u while mounting, %u while unmounting, %u with an operation absent and %u "
           "with one whole\n",
           tally.all, tally.mounting, tally.unmounting, tally.absent, tally.whole);
    return status;
}
