/* Names that other overlays reserve, cut short or choke on. */
#include "fixture.h"
#include "lib/alloc.h"
#include "lib/path.h"

#include <limits.h>

enum {
    DEPTH = 2 * PATH_MAX / NAME_MAX
};

static char *name_of_length(size_t length)
{
    return memset(xzalloc(length + 1), 'n', length);
}

/* Takes the name through a project file's life, and a new file's and a new directory's. */
static void assert_ordinary(const char *name)
{
    AUTO_FREE char *original = path_join("project/old", name);
    AUTO_FREE char *old = path_join("view/old", name);
    AUTO_FREE char *dir = path_join("view/new", name);
    AUTO_FREE char *new = path_join(dir, name);

    put(original, "old");
    put("project/old/x", "a neighbour");
    mount_view();
    append(old, " edited");
    put(new, "new");

    remount_view();
    assert_holds(old, "old edited");
    assert_holds("view/old/x", "a neighbour");
    assert_holds(new, "new");
    assert_lists(dir, name);
    OK(rename(old, new));

    remount_view();
    assert_lists("view/old", "x");
    assert_holds(new, "old edited");
}

static void a_whiteout_name_is_ordinary(UNUSED void **state)
{
    assert_ordinary(".wh.x");
}

static void an_opaque_marker_is_ordinary(UNUSED void **state)
{
    assert_ordinary(".wh..wh..opq");
}

static void a_name_that_is_not_utf8_is_ordinary(UNUSED void **state)
{
    assert_ordinary("caf\xe9\xff");
}

static void a_name_with_control_characters_is_ordinary(UNUSED void **state)
{
    assert_ordinary("-a\nb\\c\033[0m \"");
}

static void the_longest_name_is_ordinary(UNUSED void **state)
{
    AUTO_FREE char *name = name_of_length(NAME_MAX);

    assert_ordinary(name);
}

static void a_name_longer_than_name_max_is_refused(UNUSED void **state)
{
    AUTO_FREE char *name = name_of_length(NAME_MAX + 1);
    AUTO_FREE char *path = path_join("view/made", name);

    put("project/file", "text");
    mount_view();
    OK(mkdir("view/made", 0755));

    FAILS(ENAMETOOLONG, mkdir(path, 0755));
    FAILS(ENAMETOOLONG, rename("view/file", path));
    assert_holds("view/file", "text");
    assert_int_equal(pathconf("view", _PC_NAME_MAX), NAME_MAX);
}

/* Enters a chain of directories beneath `top`, and makes those that are missing. */
static void descend(int scratch, const char *top)
{
    AUTO_FREE char *name = name_of_length(NAME_MAX);

    OK(fchdir(scratch));
    OK(chdir(top));
    for (int i = 0; i < DEPTH; i++) {
        if (!exists(name))
            OK(mkdir(name, 0755));
        OK(chdir(name));
    }
}

static void paths_may_be_deeper_than_path_max(UNUSED void **state)
{
    AUTO_CLOSE int scratch = open_file(".", O_PATH);

    OK(mkdir("project/old", 0755));
    descend(scratch, "project/old");
    put("./edited", "old");
    put("./renamed", "moved");
    put("./deleted", "");
    OK(fchdir(scratch));
    mount_view();

    descend(scratch, "view/old");
    append("edited", " new");
    OK(rename("renamed", "moved"));
    OK(unlink("deleted"));
    descend(scratch, "view");
    put("./made", "made");
    OK(fchdir(scratch));
    OK(rename("view/old", "view/elsewhere"));

    remount_view();
    descend(scratch, "view/elsewhere");
    assert_lists(".", "edited moved");
    assert_holds("edited", "old new");
    assert_holds("moved", "moved");
    descend(scratch, "view");
    assert_holds("made", "made");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FS_TEST(a_whiteout_name_is_ordinary),
        FS_TEST(an_opaque_marker_is_ordinary),
        FS_TEST(a_name_that_is_not_utf8_is_ordinary),
        FS_TEST(a_name_with_control_characters_is_ordinary),
        FS_TEST(the_longest_name_is_ordinary),
        FS_TEST(a_name_longer_than_name_max_is_refused),
        FS_TEST(paths_may_be_deeper_than_path_max),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
