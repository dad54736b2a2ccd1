/*
 * Random operations, checkpoints, rewinds and kills. Whatever has happened since, a checkpoint must
 * read as the view did when it was taken, and a rewind must bring that back.
 */
#include "fixture.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "model.h"
#include "overlay/changeset.h"
#include "overlay/history/checkpoint.h"
#include "seeds.h"

enum {
    STEPS_PER_PAUSE = 6,
};

struct moment {
    uint64_t number;
    struct entry_vec tree;
};

DEFINE_VEC(moment_vec, struct moment);

static struct side view;
static struct moment_vec moments;

/* A rewind gives files new times. It leaves the top directory alone, which no operation removes. */
static struct entry_vec read_view(void)
{
    struct entry_vec tree = tree_read("view", TREE_CONTENTS);

    VEC_EACH (struct entry *, entry, &tree)
        entry->st.st_mtim = (struct timespec){0};
    tree.items[0]->st.st_mode = S_IFDIR;
    return tree;
}

static struct session *open_session(void)
{
    AUTO_FREE char *dir = allocated(realpath(SESSION, NULL));
    struct session *session = NULL;

    OK(session_open(dir, &session));
    return session;
}

static const struct moment *any_moment(void)
{
    return moments.items[random_upto((uint32_t)moments.count)];
}

static void pause_to_checkpoint(void)
{
    AUTO_SESSION struct session *session = open_session();
    struct moment *moment = NEW(struct moment, .tree = read_view());

    vec_push(&moments, moment);
    OK(session_checkpoint(session, NULL, &moment->number));
}

static void rewind_to(const struct moment *moment)
{
    AUTO_SESSION struct session *session = open_session();
    struct rewind_result result;

    OK(session_rewind(session, &(struct rewind_request){moment->number, .command = "rewind"},
                      &result));
}

static void assert_view_is(const struct entry_vec *expected)
{
    AUTO_TREE struct entry_vec found = read_view();

    assert_trees(ALIKE, expected, &found);
    assert_inodes_unique(&found);
}

/* Descriptors stay open across it, and go on to write to what has become history. */
static void pause_to_rewind(void)
{
    const struct moment *moment = any_moment();

    pause_to_checkpoint();
    rewind_to(moment);
    assert_view_is(&moment->tree);
}

static void pause_to_rewind_stopped(void)
{
    const struct moment *moment = any_moment();

    close_side(&view);
    unmount_view();
    rewind_to(moment);
    assert_fsck_clean();
    mount_view();
    open_side(&view, "view");
    assert_view_is(&moment->tree);
}

/* What it leaves is hard to foresee, but the kernel and the stored session must agree on it. */
static void pause_to_rewind_some(void)
{
    AUTO_SESSION struct session *session = open_session();
    const struct moment *moment = any_moment();
    AUTO_VEC struct strvec paths = {0};
    struct rewind_result result;

    pause_to_checkpoint();
    const struct moment *before = moments.items[moments.count - 1];
    VEC_EACH (const struct entry *, entry, random_upto(2) ? &moment->tree : &before->tree) {
        if (*entry->path && entry_at % 3 == moments.count % 3)
            vec_push(&paths, entry->path);
    }
    OK(session_rewind(session, &(struct rewind_request){moment->number, &paths, .command = "some"},
                      &result));
    pause_to_checkpoint();
    close_side(&view);
    remount_view();
    open_side(&view, "view");
    assert_view_is(&moments.items[moments.count - 1]->tree);
}

static void pause_to_kill(void)
{
    AUTO_TREE struct entry_vec before = read_view();

    kill_daemon();
    close_side(&view);
    assert_fsck_clean();
    mount_view();
    open_side(&view, "view");
    assert_view_is(&before);
}

static void assert_file_is(struct changeset *changeset, const struct entry *entry)
{
    AUTO_CLOSE int fd = OK(changeset_open(changeset, entry->path));
    char chunk[64 * KIB];
    uint64_t hash = 1;

    for (ssize_t n, at = 0; (n = OK(pread_full(fd, chunk, sizeof chunk, at))) > 0; at += n)
        hash = hash_number(hash) ^ hash_bytes(chunk, (size_t)n);
    if (entry->contents && hash != entry->contents)
        fail_msg("%s has other bytes than it had", entry->path);
}

static void assert_reads_as_it_was(const struct moment *moment)
{
    AUTO_SESSION struct session *session = open_session();
    AUTO_CHANGESET struct changeset *changeset = NULL;

    OK(changeset_read_at(session, moment->number, &changeset));
    VEC_EACH (const struct entry *, entry, &moment->tree) {
        struct stat st;
        OK(changeset_stat(changeset, entry->path, &st));
        if (*entry->path)
            assert_int_equal(st.st_mode, entry->st.st_mode);
        if (S_ISREG(st.st_mode))
            assert_file_is(changeset, entry);
    }
}

static void pause_to_read(void)
{
    assert_reads_as_it_was(any_moment());
}

static void checkpoints_stay_as_they_were(void **state)
{
    static void (*const pauses[])(void) = {
        pause_to_checkpoint, pause_to_checkpoint,  pause_to_checkpoint,     pause_to_checkpoint,
        pause_to_rewind,     pause_to_rewind,      pause_to_rewind_stopped, pause_to_kill,
        pause_to_read,       pause_to_rewind_some,
    };
    AUTO_OWNED struct operation_vec operations = {0};

    seed_random(seed_of(state));
    populate("project");
    mount_view();
    open_side(&view, "view");
    pause_to_checkpoint();
    for (unsigned steps = quick_or_soak(250, 1000); steps > 0; steps--) {
        AUTO_TREE struct entry_vec tree = tree_read("view", TREE_STATUS);
        struct operation *op = draw_operation(&view, &tree, &operations);
        vec_push(&operations, op);
        op->action->apply(&view, op);
        if (random_upto(STEPS_PER_PAUSE) == 0)
            pauses[random_upto(LENGTH(pauses))]();
    }
    close_side(&view);
    VEC_EACH (const struct moment *, moment, &moments)
        assert_reads_as_it_was(moment);
}

static int tear_down(void **state)
{
    VEC_EACH (struct moment *, moment, &moments)
        tree_clear(&moment->tree);
    vec_free_items(&moments);
    return fixture_teardown(state);
}

int main(void)
{
    const struct CMUnitTest test =
        cmocka_unit_test_setup_teardown(checkpoints_stay_as_they_were, fixture_setup, tear_down);

    return run_for_seeds(&test, quick_or_soak(6, 100));
}
