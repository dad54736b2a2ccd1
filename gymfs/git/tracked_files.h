/* Which files a work tree's index holds. git is asked once, and again when the index changes. */
#pragma once

#include "git/staged_changes.h"
#include "lib/vec.h"

#include <stdbool.h>
#include <sys/stat.h>

struct tracked {
    char *dir;
    char *index; /* NULL if git cannot tell, and then nothing is tracked */
    struct stat index_status;
    struct buf names;
    struct strvec sorted; /* pointers into `names` */
    struct staged_changes *staging;
    char *prefix; /* the path of `dir` in its work tree */
};

DEFINE_VEC(tracked_vec, struct tracked);

/* `dir` is a work tree, or a directory in one. */
struct tracked *tracked_new(const char *dir);
/* Whether the path, which starts at `dir`, is a tracked file or holds one. */
bool tracked_has(struct tracked *tracked, const char *path);
/* For such a file: whether it is only staged, so that no commit has it. */
bool tracked_is_new(struct tracked *tracked, const char *path);
/* Whether it is tracked and HEAD has it too. Unlike tracked_is_new(), this walks no history. */
bool tracked_in_head(struct tracked *tracked, const char *path);
void tracked_free(struct tracked *tracked);
