/*
 * Finds the project's symlinks that may be sensitive. For a thorough review it looks everywhere but
 * in dependency folders. For any other the cost follows the changes rather than the project: it
 * looks in these places, and not in ignored folders that are not sensitive themselves.
 *
 *   near      each folder above a change, and the sensitive folders in those, to any depth
 *   tracked   the index of the project's repository, and of each nested one with a change
 *   far       all other folders, from the top down, until a fixed allowance is used up
 */
#pragma once

#include "git/ignore.h"
#include "lib/table.h"
#include "lib/vec.h"
#include "review/changes/sensitive/sensitive.h"

DEFINE_VEC(seen_dir_vec, struct seen_dir);

struct symlink_scan {
    struct strvec links;        /* paths, in no order; one may come twice */
    struct strvec repositories; /* the nested work trees that were looked into */

    const struct sensitive *sensitive;
    struct ignore ignore;
    struct table seen; /* the folders that were taken for near */
    struct seen_dir_vec near;
    struct strvec far;
};

/* Appends the symlinks that the work tree `top` tracks, as paths in the project. */
void symlinks_list_tracked(const char *top, const char *project, struct strvec *links);
/* `sensitive` and `repository` must outlive the search. `tracked_links` are the repository's. */
void symlink_scan_run(struct symlink_scan *search, const struct sensitive *sensitive,
                      const struct repository *repository, const struct strvec *tracked_links);
/* Goes on in a path that has turned out to be sensitive, if it is a folder, to any depth. */
void symlink_scan_extend(struct symlink_scan *search, const char *path);
void symlink_scan_clear(struct symlink_scan *search);
