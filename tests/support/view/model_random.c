/* What the seed decides: the project, and each operation. */
#include "model.h"

#include "files.h"
#include "lib/alloc.h"
#include "lib/hash.h"
#include "lib/path.h"
#include "tree.h"

#include <sys/param.h>

enum {
    PROJECT_DIRS = 12,
    RECENT = 12,
};

const char *const model_names[] = {"a", "b", "c", "d", "e"};
static uint64_t random_state;

void seed_random(uint64_t seed)
{
    random_state = hash_number(seed);
}

uint32_t random_upto(uint32_t sides)
{
    return (uint32_t)(hash_number(++random_state) % sides);
}

static void add_sparse_file(const char *path)
{
    AUTO_CLOSE int fd = open_file(path, O_WRONLY | O_CREAT);

    OK(pwrite(fd, path_basename(path), 1, random_upto(100 * KIB)));
    OK(ftruncate(fd, 100 * KIB));
}

static void add_leaf(const char *path)
{
    switch (random_upto(12)) {
    case 0:
        OK(symlink(PICK(model_names), path));
        break;
    case 1:
        OK(mkfifo(path, 0644));
        break;
    case 2:
        add_sparse_file(path);
        break;
    case 3:
    case 4:
        put_sized(path, random_upto(100));
        OK(chmod(path, 0444));
        break;
    case 5:
    case 6:
        break;
    default:
        put_sized(path, random_upto(10 * KIB));
    }
}

/* Gives every entry a time of its own, so that the comparison sees each change to one. */
static void age(const char *root)
{
    AUTO_TREE struct entry_vec tree = tree_read(root, TREE_STATUS);

    VEC_EACH (const struct entry *, entry, &tree) {
        AUTO_FREE char *path = xasprintf("%s/%s", root, entry->path);
        const struct timespec times[2] = {{0}, {1 + random_upto(SET_TIMES_END - 1), 0}};
        OK(utimensat(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW));
    }
}

void populate(const char *root)
{
    AUTO_OWNED struct strvec dirs = {0};

    vec_push(&dirs, xstrdup(root));
    while (dirs.count < PROJECT_DIRS) {
        const char *parent = dirs.items[random_upto((uint32_t)dirs.count)];
        AUTO_FREE char *path = path_join(parent, PICK(model_names));
        if (mkdir(path, 0755) == 0)
            vec_push(&dirs, TAKE_PTR(path));
    }
    VEC_EACH (const char *, dir, &dirs) {
        size_t leaves = random_upto(MODEL_NAMES + 1);
        for (size_t i = 0; i < leaves; i++) {
            AUTO_FREE char *path = path_join(dir, model_names[i]);
            if (!exists(path))
                add_leaf(path);
        }
    }
    OK(chmod(dirs.items[1 + random_upto(PROJECT_DIRS - 1)], 0555));
    age(root);
}

static void set_path(char *path, const char *dir, const char *name)
{
    AUTO_FREE char *joined = path_join(dir, name);

    assert_in_range(snprintf(path, PATH_ROOM, "%s", joined), 1, PATH_ROOM - 1);
}

/* The path of an entry of this type (0: any), or "" for the root if a few tries find none. */
static const char *draw_existing(const struct entry_vec *tree, mode_t type)
{
    for (int tries = 0; tries < 20; tries++) {
        const struct entry *entry = tree->items[random_upto((uint32_t)tree->count)];
        if (type == 0 || (entry->st.st_mode & S_IFMT) == type)
            return entry->path;
    }
    return "";
}

static bool is_taken(const char *path, const struct entry_vec *tree)
{
    VEC_EACH (const struct entry *, entry, tree)
        if (strcmp(entry->path, path) == 0)
            return true;
    return false;
}

/* Mostly a free name in a directory, and now and then a taken one, or one beneath a file. */
static void draw_new(char *path, const struct entry_vec *tree)
{
    do {
        const char *dir = draw_existing(tree, random_upto(20) ? S_IFDIR : 0);
        set_path(path, dir, PICK(model_names));
    } while (is_taken(path, tree) && random_upto(8));
}

static int draw_open_slot(const struct side *side)
{
    int slot = (int)random_upto(SLOTS);

    for (int tries = 1; tries < SLOTS && side->held[slot] < 0; tries++)
        slot = (slot + 1) % SLOTS;
    return slot;
}

static const struct operation *draw_recent(const struct operation_vec *history)
{
    return history->items[history->count - 1 - random_upto((uint32_t)MIN(history->count, RECENT))];
}

static void draw_path(char *path, mode_t aim, const struct entry_vec *tree,
                      const struct operation_vec *history)
{
    const char *existing = aim == NEW_NAME ? "" : draw_existing(tree, aim);

    if (history->count > 0 && random_upto(4) == 0) {
        const struct operation *recent = draw_recent(history);
        set_path(path, "", random_upto(4) ? recent->path : recent->other);
    } else if (*existing) {
        set_path(path, "", existing);
    } else {
        draw_new(path, tree);
    }
}

static const struct action *draw_action(void)
{
    const struct action *action;
    unsigned total = 0;

    for (action = actions; action->name; action++)
        total += action->weight;
    unsigned drawn = random_upto(total);
    for (action = actions; drawn >= action->weight; action++)
        drawn -= action->weight;
    return action;
}

/* Makes a rename take back a recent one, if the one drawn is a rename too. */
static void maybe_reverse(struct operation *op, const struct operation_vec *history)
{
    const struct operation *recent = draw_recent(history);

    if (recent->action->apply == op->action->apply && op->action->aim != NEW_NAME) {
        memcpy(op->path, recent->other, PATH_ROOM);
        memcpy(op->other, recent->path, PATH_ROOM);
    }
}

struct operation *draw_operation(const struct side *plain, const struct entry_vec *tree,
                                 const struct operation_vec *history)
{
    static const mode_t modes[] = {0644, 0644, 0644, 0755, 0755, 0755, 0600, 0444, 0200, 0};
    struct operation *op = xzalloc(sizeof *op);

    op->action = draw_action();
    op->base = NO_SLOT;
    op->slot = op->action->aim == OPEN_SLOT ? draw_open_slot(plain) : (int)random_upto(SLOTS);
    op->mode = PICK(modes);
    op->offset = random_upto(3) ? random_upto(12 * KIB) : 0;
    op->length = 1 + random_upto(random_upto(4) ? 100 : 20 * KIB);
    op->variant = random_upto(UINT32_MAX);
    draw_path(op->path, op->action->aim, tree, history);
    draw_path(op->other, random_upto(3) ? NEW_NAME : op->action->aim, tree, history);
    if (random_upto(12) == 0) {
        op->base = draw_open_slot(plain);
        set_path(op->path, "", PICK(model_names));
    } else if (history->count > 0) {
        maybe_reverse(op, history);
    }
    return op;
}
