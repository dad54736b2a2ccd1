/* The files that the project has now, less what git ignores, and which of them may be new. */
#pragma once

#include "git/ignore.h"
#include "review/changes/review.h"

/* A regular file or a symlink. */
struct project_file {
    char *path;
    struct stat_data entry;
    bool is_recent;    /* it was written or renamed after the session began */
    size_t recent_dir; /* the length of the deepest directory above it of which that is true */
    bool is_in_nested_repository;
};

DEFINE_VEC(project_file_vec, struct project_file);

struct project_files {
    const struct review *review;
    struct repository repository;
    struct ignore ignore;
    bool has_rules;              /* the two fields above are set */
    struct project_file_vec all; /* sorted, after project_files_list() */
};

/* Set `review`, and leave the rest as zeros. */
#define AUTO_PROJECT_FILES AUTO(project_files_clear)

bool project_files_ignore(struct project_files *files, const char *path, bool is_dir);
/*
 * Whether the user may have moved the directory away: it is gone, or has changed and holds only
 * ignored files, which git leaves behind. Unlike the listing, this reads little.
 */
bool project_files_lack_dir(struct project_files *files, const char *dir);
void project_files_list(struct project_files *files);
void project_files_clear(struct project_files *files);
