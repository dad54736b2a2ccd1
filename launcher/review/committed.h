/*
 * What one of the project's repositories holds. Each function asks git for many files at once, and
 * none makes git run a filter. `top` is the repository's work tree, and names start there.
 */
#pragma once

#include "review/content.h"
#include "review/review.h"

struct tree_entry {
    const char *name;
    const char *id;
    mode_t mode; /* git's */
    uint64_t size;
};

/* Some files of a commit, and the directories above them. */
struct tree {
    struct buf text;
    struct vec entries;
};

#define AUTO_TREE AUTO(tree_clear)

int tree_of_head(const char *top, const struct vec *names, struct tree *tree);
/* Of the commit that was HEAD when the session began, by the reflog. Empty if git cannot tell. */
void tree_at_start(const char *top, const struct session *session, const struct vec *names,
                   struct tree *tree);
const struct tree_entry *tree_find(const struct tree *tree, const char *name);
void tree_clear(struct tree *tree);

enum {
    IDS_PER_VERSION = 2
};

/* Appends, for each change, the ids that git may give to a version: as it is, and with LF endings.
 */
int committed_ids(const struct review *review, const char *top, const struct vec *changes,
                  enum version version, struct vec *ids);
/* Sets `known[N]` if the repository has an object with the Nth id. */
int committed_knows(const char *top, const struct vec *ids, bool *known);
/* Fills `blobs[N]` with the object that has the Nth id. One that is missing stays empty. */
int committed_read(const char *top, const struct vec *ids, struct buf *blobs);
/* Sets `filtered[N]` if a checkout changes more in the Nth name than its line endings. */
int committed_is_filtered(const char *top, const struct vec *names, bool *filtered);
