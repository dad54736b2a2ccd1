/* More entries than one reply holds, and more files than the daemon has descriptors. */
#include "fixture.h"
#include "lib/alloc.h"
#include "tree.h"
#include "usage.h"

#include <dirent.h>
#include <sys/resource.h>

enum {
    ENTRIES = 900,
    DESCRIPTORS = 1024,
    MANY = 1500,
};

/* Long names, so that a listing takes many replies. */
static char *numbered(const char *dir, int number)
{
    return xasprintf("%s/%0100d", dir, number);
}

/* A third of the entries are the project's, a third are edited, and a third are new. */
static void mount_mixed_directory(void)
{
    for (int i = 0; i < ENTRIES; i++) {
        AUTO_FREE char *path = numbered("project/dir", i);
        if (i % 3 != 2)
            put(path, "old");
    }
    mount_view();
    for (int i = 0; i < ENTRIES; i++) {
        AUTO_FREE char *path = numbered("view/dir", i);
        if (i % 3 != 0)
            put(path, "new");
    }
}

/* Calls `visit` on each name as it is listed. Every numbered name must come exactly once. */
static void list_while(void (*visit)(int dir_fd, const char *name))
{
    DIR *stream = allocated(opendir("view/dir"));
    int seen[ENTRIES] = {0};

    for (const struct dirent *item; (item = readdir(stream));) {
        if (item->d_name[0] != '0')
            continue;
        seen[strtol(item->d_name, NULL, 10)]++;
        visit(dirfd(stream), item->d_name);
    }
    closedir(stream);
    for (int i = 0; i < ENTRIES; i++)
        if (seen[i] != 1)
            fail_msg("entry %d was listed %d times", i, seen[i]);
}

static void delete_entry(int dir_fd, const char *name)
{
    OK(unlinkat(dir_fd, name, 0));
}

static void a_listing_survives_deleting_what_it_lists(UNUSED void **state)
{
    mount_mixed_directory();

    list_while(delete_entry);
    OK(rmdir("view/dir"));
    assert_usage(0, 0);
}

static void edit_and_add_neighbour(int dir_fd, const char *name)
{
    AUTO_FREE char *neighbour = xasprintf("x%s", name);
    AUTO_CLOSE int fd = OK(openat(dir_fd, name, O_WRONLY | O_CLOEXEC));

    OK(write(fd, "x", 1));
    OK(symlinkat(name, dir_fd, neighbour));
}

static void a_listing_survives_edits_and_additions(UNUSED void **state)
{
    mount_mixed_directory();
    remount_view();

    list_while(edit_and_add_neighbour);
}

static void put_many(const char *top, const char *text)
{
    for (int i = 0; i < MANY; i++) {
        AUTO_FREE char *path = xasprintf("%s/%d/file", top, i);
        put(path, text);
    }
}

static void the_daemon_works_within_a_thousand_descriptors(UNUSED void **state)
{
    put_many("project/old", "old");
    put_many("expected/old", "edited");
    put_many("expected/new", "new");
    /* The hard limit too: the daemon can raise a soft limit, and sizes its caches by what it then
     * has. */
    OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){DESCRIPTORS, DESCRIPTORS}));
    mount_view();

    put_many("view/old", "edited");
    put_many("view/new", "new");
    remount_view();
    AUTO_TREE struct entry_vec expected = tree_read("expected", TREE_CONTENTS);
    AUTO_TREE struct entry_vec found = tree_read("view", TREE_CONTENTS);
    assert_trees(ALIKE, &expected, &found);

    assert_int_equal(finish(start_program(ARGS("rm", "-r", "view/old", "view/new"), "output")), 0);
    assert_usage(0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FS_TEST(a_listing_survives_deleting_what_it_lists),
        FS_TEST(a_listing_survives_edits_and_additions),
        FS_TEST(the_daemon_works_within_a_thousand_descriptors),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
