#include "reference_tree.h"

#include "fixture.h"
#include "lib/alloc.h"
#include "tree.h"
#include "usage.h"

#include <inttypes.h>

enum {
    LINES_SHOWN = 60
};

/* What is known of one inode of the plain copy. */
struct known_inode {
    ino_t plain;
    ino_t view; /* 0 until it is first seen */
    bool is_made_dir;
};

struct reference reference;

static struct known_inode *find_inode(const struct known_inode_vec *inodes, ino_t plain)
{
    VEC_EACH (struct known_inode *, known_inode, inodes)
        if (known_inode->plain == plain)
            return known_inode;
    return NULL;
}

/* After every operation, so that a number is forgotten before the disk can use it again. */
static void scan_plain_copy(void)
{
    AUTO_OWNED struct known_inode_vec earlier = reference.inodes;

    reference.inodes = (struct known_inode_vec){0};
    tree_clear(&reference.tree);
    reference.tree = tree_read("plain", TREE_STATUS);
    VEC_EACH (const struct entry *, entry, &reference.tree) {
        const struct known_inode *known = find_inode(&earlier, entry->st.st_ino);
        struct known_inode *known_inode = xzalloc(sizeof *known_inode);
        bool is_made_dir = earlier.count > 0 && S_ISDIR(entry->st.st_mode);
        *known_inode = known ? *known : (struct known_inode){entry->st.st_ino, 0, is_made_dir};
        vec_push(&reference.inodes, known_inode);
    }
}

bool reference_knows_inodes(const struct entry_vec *view)
{
    VEC_EACH (const struct entry *, entry, view) {
        const struct known_inode *known_inode = vec_at(&reference.inodes, entry_at);
        if (!known_inode || (known_inode->view && known_inode->view != entry->st.st_ino))
            return false;
    }
    return true;
}

void reference_compare_trees(void)
{
    AUTO_TREE struct entry_vec plain = tree_read("plain", TREE_CONTENTS);
    AUTO_TREE struct entry_vec view = tree_read("view", TREE_CONTENTS);

    assert_trees(ALIKE, &plain, &view);
    assert_inodes_unique(&view);
    VEC_EACH (const struct entry *, entry, &view) {
        const struct entry *original = plain.items[entry_at];
        struct known_inode *known_inode = find_inode(&reference.inodes, original->st.st_ino);
        if (known_inode->view && known_inode->view != entry->st.st_ino)
            fail_msg("\"%s\" was inode %ju, and is %ju", entry->path, known_inode->view,
                     entry->st.st_ino);
        known_inode->view = entry->st.st_ino;
    }
}

void reference_compare_usage(void)
{
    struct usage expected = upper_usage();

    VEC_EACH (const struct known_inode *, known_inode, &reference.inodes)
        expected.files += known_inode->is_made_dir;
    assert_usage(expected.bytes, expected.files);
}

void reference_note(const char *what)
{
    vec_push(&reference.log, xstrdup(what));
}

struct operation *reference_draw(void)
{
    struct operation *op = draw_operation(&reference.plain, &reference.tree, &reference.history);

    vec_push(&reference.history, op);
    return op;
}

static char *outcome_on(struct side *side, const struct operation *op)
{
    long result = op->action->apply(side, op);

    return result < 0 ? xstrdup(strerrorname_np(errno)) : xasprintf("%ld", result);
}

char *reference_do_in_view(const struct operation *op)
{
    return outcome_on(&reference.view, op);
}

char *reference_do_in_plain(const struct operation *op)
{
    char *outcome = outcome_on(&reference.plain, op);

    vec_push(&reference.log,
             xasprintf("%zu: %s = %s  (path %s, other %s, base %d, slot %d, mode %o, "
                       "offset %jd, length %zu, variant %" PRIu32 ")",
                       reference.history.count, op->action->name, outcome, op->path, op->other,
                       op->base, op->slot, op->mode, op->offset, op->length, op->variant));
    scan_plain_copy();
    return outcome;
}

void reference_follow(const struct operation *op, const char *found)
{
    AUTO_FREE char *expected = reference_do_in_plain(op);

    if (strcmp(expected, found) != 0)
        fail_msg("%s gave %s in the view, and %s on disk", op->action->name, found, expected);
}

void reference_begin(uint64_t seed, void (*fill)(const char *root))
{
    reference.seed = seed;
    OK(mkdir("plain", 0755));
    seed_random(seed);
    fill("plain");
    seed_random(seed);
    fill("project");
    scan_plain_copy();

    AUTO_TREE struct entry_vec project = tree_read("project", TREE_STATUS);
    VEC_EACH (const struct entry *, entry, &project)
        ((struct known_inode *)reference.inodes.items[entry_at])->view = entry->st.st_ino;
}

int reference_teardown(void **state)
{
    if (!reference.passed) {
        print_error("SEEDS=%" PRIu64 " failed after:\n", reference.seed);
        VEC_EACH (const char *, line, &reference.log)
            if (line_at + LINES_SHOWN >= reference.log.count)
                print_error("  %s\n", line);
    }
    tree_clear(&reference.tree);
    vec_free_items(&reference.inodes);
    vec_free_items(&reference.history);
    vec_free_items(&reference.log);
    reference = (struct reference){0};
    return fixture_teardown(state);
}
