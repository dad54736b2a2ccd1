/* What the layer's speed rests on: no table of it may fill with items of one hash. */
#include "lib/dir.h"
#include "lib/path.h"
#include "overlay/ops.h"
#include "overlay/update/restore_lower.h"
#include "overlay/view.h"
#include "unit.h"

enum {
    COUNT = 100
};

static struct layer *open_layer(struct session **session)
{
    AUTO_FREE char *dir = path_join(getenv("HOME"), "session");
    AUTO_FREE char *project = path_join(getenv("HOME"), "project");
    struct layer *layer = NULL;

    assert_ok(make_dirs(project, 0755));
    assert_ok(session_start(dir, project, &(struct settings){0}, session));
    assert_ok(layer_open(*session, LAYER_WRITE, &layer));
    return layer;
}

static void assert_hashes_differ(const struct table *table)
{
    TABLE_EACH (link, table)
        assert_null(table_find_next(link));
}

static void the_names_that_a_merge_reserves_share_no_hash(UNUSED void **state)
{
    AUTO_SESSION struct session *session = NULL;
    AUTO_LAYER struct layer *layer = open_layer(&session);

    for (int i = 0; i < COUNT; i++) {
        AUTO_FREE char *name = xasprintf("%d", i);
        assert_ok(source_replace_cover(layer, source_at(layer, name), &(struct cover){0}));
    }
    assert_hashes_differ(&layer->covers);
}

static void lose_origin(struct layer *layer, const char *name)
{
    const struct attr_change change = attr_change_of_mode(0700);
    AUTO_FREE char *path = path_join("project", name);
    AUTO_REF struct node_ref file = {.layer = layer};
    struct node *again = NULL;
    struct stat st;

    put_file(path, "");
    assert_ok(view_walk(layer, name, &file.node, &st));
    assert_ok(view_set_attrs(layer, file.node, &change));
    assert_ok(unlink(path));
    assert_int_equal(view_walk(layer, name, &again, &st), -ENOENT);
    assert_true(node_has_lost_origin(file.node));
}

static void files_that_the_host_has_removed_share_no_hash(UNUSED void **state)
{
    AUTO_SESSION struct session *session = NULL;
    AUTO_LAYER struct layer *layer = open_layer(&session);

    for (int i = 0; i < COUNT; i++) {
        AUTO_FREE char *name = xasprintf("%d", i);
        lose_origin(layer, name);
    }
    assert_hashes_differ(&layer->seen);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_names_that_a_merge_reserves_share_no_hash),
        scratch_test(files_that_the_host_has_removed_share_no_hash),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
