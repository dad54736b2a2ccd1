/* The model test's random operations. Each is applied to the view and to a plain directory. */
#pragma once

#include "lib/vec.h"
#include "tree.h"

#include <stdint.h>
#include <sys/types.h>

enum {
    MODEL_NAMES = 5,
    SLOTS = 4,
    NO_SLOT = -1,
    PATH_ROOM = 512,
};

/* One of the two trees, with the descriptors that are held open in it. */
struct side {
    int root;
    int held[SLOTS];
};

void open_side(struct side *side, const char *root);
void close_side(struct side *side);

struct operation;

struct action {
    const char *name;
    unsigned weight;
    /* What `path` should mostly name: a file type, 0 for anything, or one of the two below. */
    mode_t aim;
    /* Like a system call: a result, or -1 and errno. */
    long (*apply)(struct side *, const struct operation *);
};

#define NEW_NAME ((mode_t)-1)
#define OPEN_SLOT ((mode_t)-2) /* the action takes no path, and wants a slot that is in use */

/* Every field is drawn each time, and an action takes those that it needs. */
struct operation {
    const struct action *action;
    int base; /* the slot that `path` is relative to, or NO_SLOT for the root */
    char path[PATH_ROOM];
    char other[PATH_ROOM];
    int slot;
    mode_t mode;
    off_t offset;
    size_t length;
    uint32_t variant;
};

DEFINE_VEC(operation_vec, struct operation);

/* Ends with an action that has no name. */
extern const struct action actions[];

/* So few that operations keep meeting the names that earlier ones used. */
extern const char *const model_names[MODEL_NAMES];

/* The same seed gives the same numbers on every machine. */
void seed_random(uint64_t seed);
uint32_t random_upto(uint32_t sides);
#define PICK(array) ((array)[random_upto(LENGTH(array))])
/* Fills a project, and its plain copy if given the same seed. */
void populate(const char *root);
/* `tree` is what `plain` holds now, and `history` the operations so far. */
struct operation *draw_operation(const struct side *plain, const struct entry_vec *tree,
                                 const struct operation_vec *history);
