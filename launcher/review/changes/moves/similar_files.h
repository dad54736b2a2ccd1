/* Has git pair files that are gone with files that are new, as it does to detect renames. */
#pragma once

#include "git/file_state.h"
#include "review/changes/moves/project_files.h"

/* A regular file that a commit has, and the project lacks. */
struct gone_file {
    char *path;
    struct file_state state;
    bool is_wanted; /* the others only compete for the new files */
    const struct project_file *successor;
};

DEFINE_VEC(gone_file_vec, struct gone_file);

/*
 * Sets the `successor` of each gone file that has one. Those without bytes are read from the
 * project's repository. If there are thousands on either side, only files that have kept their name
 * are found.
 */
void similar_files_pair(const struct project_files *files, const struct gone_file_vec *gone,
                        const struct project_file_vec *new);
