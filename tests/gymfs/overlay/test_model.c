/*
 * Random operations must do the same to the view as to a plain copy of the project, through
 * checkpoints, remounts and kills.
 */
#include "fixture.h"
#include "reference_tree.h"
#include "seeds.h"

enum {
    /* On average. A comparison fills every cache, so most steps must go without one. */
    STEPS_PER_PAUSE = 30,
    STEPS_PER_CHECKPOINT = 10,
};

static void open_sides(void)
{
    open_side(&reference.plain, "plain");
    open_side(&reference.view, "view");
}

static void close_sides(void)
{
    close_side(&reference.plain);
    close_side(&reference.view);
}

static void pause_to_close(void)
{
    reference_note("close all");
    close_sides();
    reference_compare_usage();
    open_sides();
}

static void pause_to_remount(void)
{
    reference_note("remount");
    close_sides();
    unmount_view();
    assert_fsck_clean();
    mount_view();
    reference_compare_usage();
    open_sides();
}

static void pause_to_kill(void)
{
    reference_note("kill and remount");
    kill_daemon();
    close_sides();
    assert_fsck_clean();
    mount_view();
    assert_lists(SESSION "/work", "");
    reference_compare_usage();
    open_sides();
}

static void pause_to_compare(void)
{
    reference_note("compare");
    reference_compare_trees();
}

static void take_step(void)
{
    const struct operation *op = reference_draw();
    AUTO_FREE char *found = reference_do_in_view(op);

    reference_follow(op, found);
}

static void the_view_behaves_like_a_plain_copy(void **state)
{
    static void (*const pauses[])(void) = {pause_to_compare, pause_to_compare, pause_to_compare,
                                           pause_to_close,   pause_to_remount, pause_to_kill};

    reference_begin(seed_of(state), populate);
    mount_view();
    open_sides();
    for (unsigned steps = quick_or_soak(600, 2000); steps > 0; steps--) {
        take_step();
        if (steps % STEPS_PER_CHECKPOINT == 0)
            assert_true(take_checkpoint());
        if (random_upto(STEPS_PER_PAUSE) == 0)
            pauses[random_upto(LENGTH(pauses))]();
    }
    pause_to_compare();
    pause_to_remount();
    pause_to_compare();
    reference.passed = true;
}

int main(void)
{
    const struct CMUnitTest test = cmocka_unit_test_setup_teardown(
        the_view_behaves_like_a_plain_copy, fixture_setup, reference_teardown);

    return run_for_seeds(&test, quick_or_soak(12, 60));
}
