#include "unit.h"

#include "lib/env.h"
#include "lib/path.h"

static void paths_are_joined_and_split(UNUSED void **state)
{
    assert_new_string(path_join("a", "b"), "a/b");
    assert_new_string(path_join("", "b"), "b");
    assert_new_string(path_join("a", ""), "a");
    assert_new_string(path_join("/", "b"), "/b");
    assert_new_string(path_dirname("a/b/c"), "a/b");
    assert_new_string(path_dirname("a"), "");
    assert_new_string(path_dirname("/a"), "/");
    assert_string_equal(path_basename("a/b"), "b");
    assert_string_equal(path_basename("a"), "a");
}

static void containment_compares_whole_names(UNUSED void **state)
{
    assert_true(path_is_within("a/b", "a"));
    assert_true(path_is_within("a", "a"));
    assert_true(path_is_within("a", ""));
    assert_true(path_is_within("/a", "/"));
    assert_false(path_is_within("ab", "a"));
    assert_false(path_is_within("a", "a/b"));
}

static void a_path_is_normalized_without_the_disk(UNUSED void **state)
{
    assert_new_string(path_normalize("/a/b", "../c//./d/"), "/a/c/d");
    assert_new_string(path_normalize("/a/b", "/x/../../y"), "/y");
    assert_new_string(path_normalize("/a", "."), "/a");
}

static void assert_resolves(const char *path, const char *beneath_here)
{
    AUTO_FREE char *here = getcwd(NULL, 0);
    AUTO_FREE char *resolved = NULL;

    assert_ok(path_resolve(path, &resolved));
    assert_new_string(path_join(here, beneath_here), resolved);
}

static void a_path_resolves_before_it_exists(UNUSED void **state)
{
    char *resolved = NULL;

    put_file("real/inner/file", "");
    assert_ok(symlink("real/inner", "link"));
    assert_resolves(".", "");
    assert_resolves("link//new/./deeper/", "real/inner/new/deeper");
    assert_resolves("link/..", "real");
    assert_resolves("new/../link", "real/inner");
    assert_int_equal(path_resolve("link/file/x", &resolved), -ENOTDIR);
    assert_int_equal(path_resolve("", &resolved), -ENOENT);
    assert_null(resolved);
}

static void an_xdg_variable_counts_only_if_absolute(UNUSED void **state)
{
    setenv("HOME", "/home/me", 1);
    setenv("XDG_STATE_HOME", "/state", 1);
    assert_new_string(user_path(USER_STATE, ""), "/state");
    setenv("XDG_STATE_HOME", "state", 1);
    assert_new_string(user_path(USER_STATE, ""), "/home/me/.local/state");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_are_joined_and_split),
        cmocka_unit_test(containment_compares_whole_names),
        cmocka_unit_test(a_path_is_normalized_without_the_disk),
        scratch_test(a_path_resolves_before_it_exists),
        cmocka_unit_test(an_xdg_variable_counts_only_if_absolute),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
