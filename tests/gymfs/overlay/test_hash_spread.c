/* What the overlay's speed rests on: no table of it may fill with items of one hash. */
#include "lib/dir.h"
#include "lib/path.h"
#include "overlay/update/passes.h"
#include "overlay/view.h"
#include "unit.h"

enum {
    COUNT = 100
};

static struct overlay *open_overlay(struct session **session)
{
    AUTO_FREE char *dir = path_join(getenv("HOME"), "session");
    AUTO_FREE char *project = path_join(getenv("HOME"), "project");
    struct overlay *overlay = NULL;

    assert_ok(make_dirs(project, 0755));
    assert_ok(session_start(dir, project, &(struct settings){0}, session));
    assert_ok(overlay_open(*session, OVERLAY_WRITE, &overlay));
    return overlay;
}

static void assert_hashes_differ(const struct table *table)
{
    TABLE_EACH (link, table)
        assert_null(table_find_next(link));
}

static void the_names_that_a_merge_reserves_share_no_hash(UNUSED void **state)
{
    AUTO_SESSION struct session *session = NULL;
    AUTO_OVERLAY struct overlay *overlay = open_overlay(&session);

    for (int i = 0; i < COUNT; i++) {
        AUTO_FREE char *name = xasprintf("%d", i);
        assert_ok(lower_replace_mask(overlay, lower_at(overlay, name), &(struct mask){0}));
    }
    assert_hashes_differ(&overlay->masks);
}

static void lose_origin(struct overlay *overlay, const char *name)
{
    const struct attr_change change = attr_change_of_mode(0700);
    AUTO_FREE char *path = path_join("project", name);
    AUTO_REF struct node_ref file = {.overlay = overlay};
    struct node *again = NULL;
    struct stat st;

    put_file(path, "");
    assert_ok(view_walk(overlay, name, &file.node, &st));
    assert_ok(view_set_attrs(overlay, file.node, &change));
    assert_ok(unlink(path));
    assert_int_equal(view_walk(overlay, name, &again, &st), -ENOENT);
    assert_true(node_has_lost_origin(file.node));
}

static void files_that_the_host_has_removed_share_no_hash(UNUSED void **state)
{
    AUTO_SESSION struct session *session = NULL;
    AUTO_OVERLAY struct overlay *overlay = open_overlay(&session);

    for (int i = 0; i < COUNT; i++) {
        AUTO_FREE char *name = xasprintf("%d", i);
        lose_origin(overlay, name);
    }
    assert_hashes_differ(&overlay->by_inode_key);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_names_that_a_merge_reserves_share_no_hash),
        scratch_test(files_that_the_host_has_removed_share_no_hash),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
