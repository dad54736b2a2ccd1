/*
 * Finds where the user has moved files and directories of the project during the session.
 *
 * A file has moved to the one that has its inode. Otherwise git decides, between the earliest
 * commit of the session's time that has the file, and the project as it is. Without such a commit,
 * nothing tells a renamed file from a similar one that was there all along. As in git, a directory
 * has moved to where most of its files have.
 */
#pragma once

#include "review/changes/moves/project_files.h"

/* Something that the project lacks. */
struct move {
    const char *path;
    const struct change *change; /* has the base of a file; NULL for a directory */
    char *to;                    /* NULL until it is found */
    bool is_looked_up;           /* git has had its say */
};

DEFINE_VEC(move_vec, struct move);

/* `moves` are sorted by path. */
void moves_find(struct project_files *files, const struct move_vec *moves);
