/*
 * The paths at which the session's work may differ from its HEAD: what it has changed, and what it
 * has committed and then taken back in the view.
 */
#pragma once

#include "git/index.h"
#include "lib/vec.h"
#include "review/export/repo_export.h"
#include "review/export/trees.h"

/* What `git add` would do to a file's bytes. */
enum conversion {
    CONVERSION_NONE,
    CONVERSION_TO_LF,
    CONVERSION_GUESSED,
    CONVERSION_FILTER,
};

struct candidate_path {
    char *path;          /* in the project */
    char *name;          /* in the repository */
    bool only_leads;     /* to others */
    struct object old;   /* in the view's HEAD */
    struct object known; /* if set, what the view has, with no need to read it */
    enum conversion conversion;
};

DEFINE_VEC(candidate_path_vec, struct candidate_path);

#define AUTO_CANDIDATE_PATHS AUTO(candidate_paths_clear)

/*
 * Appends those paths and the directories above them, sorted. `inner_tips` are refs, from the
 * places of the repositories within this one to their new commits. Logs its failures.
 */
int candidate_paths_find(const struct repo_export *export, const struct ref_vec *inner_tips,
                         struct candidate_path_vec *entries);
void candidate_paths_clear(struct candidate_path_vec *entries);
