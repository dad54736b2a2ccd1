#include "reference_tree.h"

#include "base/alloc.h"
#include "fixture.h"
#include "tree.h"
#include "usage.h"

#include <inttypes.h>

enum {
    LINES_SHOWN = 60
};

/* What is known of one inode of the plain copy. */
struct twin {
    ino_t plain;
    ino_t view; /* 0 until it is first seen */
    bool is_made_dir;
};

struct mirror mirror;

static struct twin *find_twin(const struct vec *twins, ino_t plain)
{
    VEC_EACH (struct twin *, twin, twins)
        if (twin->plain == plain)
            return twin;
    return NULL;
}

/* After every operation, so that a number is forgotten before the disk can use it again. */
static void survey_plain_copy(void)
{
    AUTO_STRINGS struct vec earlier = mirror.twins;

    mirror.twins = (struct vec){0};
    tree_clear(&mirror.tree);
    mirror.tree = tree_read("plain", TREE_STATUS);
    VEC_EACH (const struct entry *, entry, &mirror.tree) {
        const struct twin *known = find_twin(&earlier, entry->st.st_ino);
        struct twin *twin = xzalloc(sizeof *twin);
        bool is_made_dir = earlier.count > 0 && S_ISDIR(entry->st.st_mode);
        *twin = known ? *known : (struct twin){entry->st.st_ino, 0, is_made_dir};
        vec_push(&mirror.twins, twin);
    }
}

bool mirror_knows_inodes(const struct vec *view)
{
    VEC_EACH (const struct entry *, entry, view) {
        const struct twin *twin = vec_at(&mirror.twins, entry_at);
        if (!twin || (twin->view && twin->view != entry->st.st_ino))
            return false;
    }
    return true;
}

void mirror_compare_trees(void)
{
    AUTO_TREE struct vec plain = tree_read("plain", TREE_CONTENTS);
    AUTO_TREE struct vec view = tree_read("view", TREE_CONTENTS);

    assert_trees(ALIKE, &plain, &view);
    assert_inodes_unique(&view);
    VEC_EACH (const struct entry *, entry, &view) {
        const struct entry *original = plain.items[entry_at];
        struct twin *twin = find_twin(&mirror.twins, original->st.st_ino);
        if (twin->view && twin->view != entry->st.st_ino)
            fail_msg("\"%s\" was inode %ju, and is %ju", entry->path, twin->view, entry->st.st_ino);
        twin->view = entry->st.st_ino;
    }
}

void mirror_compare_usage(void)
{
    struct usage expected = upper_usage();

    VEC_EACH (const struct twin *, twin, &mirror.twins)
        expected.files += twin->is_made_dir;
    assert_usage(expected.bytes, expected.files);
}

void mirror_note(const char *what)
{
    vec_push(&mirror.diary, xstrdup(what));
}

struct operation *mirror_draw(void)
{
    struct operation *op = draw_operation(&mirror.plain, &mirror.tree, &mirror.history);

    vec_push(&mirror.history, op);
    return op;
}

static char *outcome_on(struct side *side, const struct operation *op)
{
    long result = op->action->apply(side, op);

    return result < 0 ? xstrdup(strerrorname_np(errno)) : xasprintf("%ld", result);
}

char *mirror_do_in_view(const struct operation *op)
{
    return outcome_on(&mirror.view, op);
}

char *mirror_do_in_plain(const struct operation *op)
{
    char *outcome = outcome_on(&mirror.plain, op);

    vec_push(&mirror.diary,
             xasprintf("%zu: %s = %s  (path %s, other %s, base %d, slot %d, mode %o, "
                       "offset %jd, length %zu, variant %" PRIu32 ")",
                       mirror.history.count, op->action->name, outcome, op->path, op->other,
                       op->base, op->slot, op->mode, op->offset, op->length, op->variant));
    survey_plain_copy();
    return outcome;
}

void mirror_follow(const struct operation *op, const char *found)
{
    AUTO_FREE char *expected = mirror_do_in_plain(op);

    if (strcmp(expected, found) != 0)
        fail_msg("%s gave %s in the view, and %s on disk", op->action->name, found, expected);
}

void mirror_begin(uint64_t seed, void (*fill)(const char *root))
{
    mirror.seed = seed;
    OK(mkdir("plain", 0755));
    seed_dice(seed);
    fill("plain");
    seed_dice(seed);
    fill("project");
    survey_plain_copy();

    AUTO_TREE struct vec project = tree_read("project", TREE_STATUS);
    VEC_EACH (const struct entry *, entry, &project)
        ((struct twin *)mirror.twins.items[entry_at])->view = entry->st.st_ino;
}

int mirror_teardown(void **state)
{
    if (!mirror.passed) {
        print_error("SEEDS=%" PRIu64 " failed after:\n", mirror.seed);
        VEC_EACH (const char *, line, &mirror.diary)
            if (line_at + LINES_SHOWN >= mirror.diary.count)
                print_error("  %s\n", line);
    }
    tree_clear(&mirror.tree);
    vec_free_items(&mirror.twins);
    vec_free_items(&mirror.history);
    vec_free_items(&mirror.diary);
    mirror = (struct mirror){0};
    return fixture_teardown(state);
}
