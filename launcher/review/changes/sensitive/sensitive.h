/* Which changes a tool on the host might act on without being asked. */
#pragma once

#include "git/repository.h"
#include "lib/pattern.h"
#include "review/changes/review.h"

enum {
    MAX_LINK_HOPS = 40 /* as in the kernel */
};

struct sensitive {
    const struct review *review;
    struct strvec lines;   /* the settings' patterns, as they were written */
    struct strvec reached; /* sorted paths; see sensitive_targets.h */
    struct patterns patterns;
    char *last_dir; /* of the last path, and whether that lies in a bare repository */
    bool last_in_bare;
};

#define AUTO_SENSITIVE AUTO(sensitive_clear)

/*
 * Takes the patterns that the session was started with, such as by --config, and those of today.
 * Logs bad settings, and fails; it then has the patterns that could be read. `review` must outlive
 * `sensitive`.
 */
int sensitive_init(struct sensitive *sensitive, const struct review *review);
bool sensitive_match(struct sensitive *sensitive, const struct change *change);
/* Whether a pattern matches the path. */
bool sensitive_has_name(const struct sensitive *sensitive, const char *path, bool is_dir);
/* Appends what the patterns name inside a directory of this name: "workflows" for ".github". */
void sensitive_list_beneath(const struct sensitive *sensitive, const char *path,
                            struct strvec *rests);
/* Whether a directory at this path would be sensitive, or a pattern names something inside it. */
bool sensitive_is_on_the_way(const struct sensitive *sensitive, const char *path);
/* Whether the path lies among installed packages, where the host's tools do not look. */
bool sensitive_in_dependencies(const struct sensitive *sensitive, const char *path);
void sensitive_clear(struct sensitive *sensitive);

/*
 * The paths that a tool on the host gets to under another name: through a symlink that has a
 * sensitive name or stands among git's hooks, or through an include in git's config.
 */

/* Fills `sensitive->reached`. symlink_scan.h says which of the project's symlinks it knows of. */
void sensitive_targets_find(struct sensitive *sensitive, const struct repository *repository,
                            const struct strvec *tracked_links);
