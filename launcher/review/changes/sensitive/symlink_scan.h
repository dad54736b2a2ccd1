/*
 * Finds the project's symlinks that may be sensitive. A thorough review looks everywhere but in
 * dependency directories. For any other the cost follows the changes rather than the project: the
 * scan looks in these places, and not in ignored directories unless they are sensitive themselves.
 *
 *   near      each directory above a change, and the sensitive directories in those, to any depth
 *   tracked   the index of the project's repository, and of each nested one with a change
 *   far       all other directories, from the top down, up to a fixed limit
 */
#pragma once

#include "git/ignore.h"
#include "lib/table.h"
#include "lib/vec.h"
#include "review/changes/sensitive/sensitive.h"

struct symlink_scan {
    /* The results. */
    struct strvec links;        /* paths, in no order; one may come twice */
    struct strvec repositories; /* the nested work trees that were looked into */

    const struct sensitive *sensitive;
    struct ignore ignore;
    struct strmap near;
};

/* Appends the symlinks that the work tree `top` tracks, as paths in the project. */
void symlinks_list_tracked(const char *top, const char *project, struct strvec *links);
/* `sensitive` and `repository` must outlive the scan. `tracked_links` are the repository's. */
void symlink_scan_run(struct symlink_scan *scan, const struct sensitive *sensitive,
                      const struct repository *repository, const struct strvec *tracked_links);
/* Scans a path that has turned out to be sensitive, if it is a directory, to any depth. */
void symlink_scan_extend(struct symlink_scan *scan, const char *path);
void symlink_scan_clear(struct symlink_scan *scan);
