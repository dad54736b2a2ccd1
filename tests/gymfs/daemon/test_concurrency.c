/*
 * Workers change the view while the host changes the project. After each round the view, with all
 * that the kernel and the daemon have cached, must be what a new mount shows.
 *
 * A seed fixes the host's operations and the workers' choices, but not who comes first.
 */
#include "fixture.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "model.h"
#include "seeds.h"
#include "tree.h"
#include "workers.h"

#include <signal.h>

#define GENERATION_BITS (UINT64_C(0xf) << 48)

enum {
    ROUNDS = 3,
    OPERATIONS_IN_A_FLOOD = 10,
    HOST_LOG_START = 64 * KIB,
};

/* The host does the same to a plain copy, which shows that nobody else has written the project. */
static struct host {
    struct side project;
    struct side plain;
    struct operation_vec history;
} host;

static void host_operates(void)
{
    AUTO_TREE struct entry_vec tree = tree_read("plain", TREE_STATUS);
    struct operation *op = draw_operation(&host.plain, &tree, &host.history);

    vec_push(&host.history, op);
    /* The view cannot read what its user cannot, nor hear of all that happens to a hard link. */
    op->mode |= S_IRUSR;
    if (strncmp(op->action->name, "link", strlen("link")) == 0)
        return;
    assert_int_equal(op->action->apply(&host.project, op), op->action->apply(&host.plain, op));
}

/* The daemon is stopped until its queue of events is full, so those of the operations are lost. */
static void host_operates_during_overflow(void)
{
    assert_true(exists("view/first"));
    stop_process(daemon_pid());
    overflow_inotify("project/first", "project/second");
    for (int i = 0; i < OPERATIONS_IN_A_FLOOD; i++)
        host_operates();
    OK(kill(daemon_pid(), SIGCONT));
}

static void assert_every_append_arrived(const char *shared_file)
{
    AUTO_BUF struct buf text = {0};
    int signatures[WORKERS] = {0};

    OK(read_file(AT_FDCWD, shared_file, MIB, &text));
    assert_int_equal(text.length, HOST_LOG_START + WORKERS * WORKER_STEPS);
    for (size_t at = HOST_LOG_START; at < text.length; at++) {
        assert_in_range(text.data[at], 'a', 'a' + WORKERS - 1);
        signatures[text.data[at] - 'a']++;
    }
    for (int i = 0; i < WORKERS; i++)
        assert_int_equal(signatures[i], WORKER_STEPS);
}

static void race(uint64_t seed, int round)
{
    AUTO_FREE char *original = xasprintf("project/shared_file-%d", round);
    AUTO_FREE char *shared_file = xasprintf("view/shared_file-%d", round);
    struct workers workers = {
        .root = "view/common", .shared_file = shared_file, .seed = seed * ROUNDS + (uint64_t)round};
    int flood_at = (seed + (uint64_t)round) % ROUNDS ? -1 : (int)random_upto(WORKER_STEPS);

    put_sized(original, HOST_LOG_START);
    host_edited();
    workers_start(&workers);
    open_side(&host.project, "project/common");
    open_side(&host.plain, "plain");
    for (int step = 0; workers_advance(&workers); step++)
        (step == flood_at ? host_operates_during_overflow : host_operates)();
    close_side(&host.project);
    close_side(&host.plain);
    workers_finish(&workers);
    host_edited();
    assert_every_append_arrived(shared_file);
}

/*
 * A project file is shown with other high bits in its number if the session holds that number. It
 * keeps them while it is in use, though the holder may be long gone.
 */
static void assert_same_view(const struct entry_vec *remounted, const struct entry_vec *live)
{
    VEC_EACH (struct entry *, entry, remounted)
        entry->st.st_ino &= ~GENERATION_BITS;
    VEC_EACH (struct entry *, entry, live)
        entry->st.st_ino &= ~GENERATION_BITS;
    assert_trees(IDENTICAL, remounted, live);
}

static void compare_with_a_new_mount(void)
{
    AUTO_TREE struct entry_vec probed = tree_probe("view/common");
    AUTO_TREE struct entry_vec live = tree_read("view/common", TREE_CONTENTS);

    assert_inodes_unique(&live);
    unmount_view();
    assert_fsck_clean();
    mount_view();
    AUTO_TREE struct entry_vec probed_anew = tree_probe("view/common");
    AUTO_TREE struct entry_vec remounted = tree_read("view/common", TREE_CONTENTS);
    assert_same_view(&probed_anew, &probed);
    assert_same_view(&remounted, &live);
}

static void the_live_view_equals_the_remounted_view(void **state)
{
    uint64_t seed = seed_of(state);

    vec_free_items(&host.history);
    put("project/first", "");
    put("project/second", "");
    for (const char *const *root = ARGS("project/common", "plain"); *root; root++) {
        OK(mkdir(*root, 0755));
        seed_random(seed);
        populate(*root);
    }
    mount_view();
    for (int round = 0; round < ROUNDS; round++) {
        race(seed, round);
        compare_with_a_new_mount();
    }
    AUTO_TREE struct entry_vec plain = tree_read("plain", TREE_CONTENTS);
    AUTO_TREE struct entry_vec project = tree_read("project/common", TREE_CONTENTS);
    assert_trees(ALIKE, &plain, &project);
}

int main(void)
{
    const struct CMUnitTest test = FS_TEST(the_live_view_equals_the_remounted_view);

    return run_for_seeds(&test, quick_or_soak(3, 500));
}
