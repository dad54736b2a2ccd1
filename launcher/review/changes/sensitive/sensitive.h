/* Which changes a tool on the host might act on without being asked, such as hooks and CI files. */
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
    struct strvec targets; /* sorted; see sensitive_targets_find() */
    struct patterns patterns;
    char *last_dir;    /* the directory of the last path that was matched */
    bool last_in_bare; /* whether `last_dir` lies in a bare repository */
};

#define AUTO_SENSITIVE AUTO(sensitive_clear)

/*
 * Takes the patterns that the session was started with, such as by --config, and those of today.
 * Bad settings are logged and fail the call, which leaves the patterns that could be read. `review`
 * must outlive `sensitive`.
 */
int sensitive_init(struct sensitive *sensitive, const struct review *review);
/*
 * Fills `sensitive->targets` with the paths that a tool on the host reaches under another name:
 * through a symlink that has a sensitive name or stands among git's hooks, or through an include in
 * git's config. symlink_scan.h says which of the project's symlinks are found.
 */
void sensitive_targets_find(struct sensitive *sensitive, const struct repository *repository,
                            const struct strvec *tracked_links);
bool sensitive_match(struct sensitive *sensitive, const struct change *change);
void sensitive_clear(struct sensitive *sensitive);

/* Whether a pattern matches the path, also in lower case: on some file systems .ENVRC is .envrc. */
bool sensitive_has_name(const struct sensitive *sensitive, const char *path, bool is_dir);
/* Appends what the patterns name inside a directory of this name: "workflows" for ".github". */
void sensitive_list_beneath(const struct sensitive *sensitive, const char *path,
                            struct strvec *rests);
/* Whether a directory at this path would be sensitive, or a pattern names something inside it. */
bool sensitive_at_or_beneath(const struct sensitive *sensitive, const char *path);
/* Whether the path lies among installed packages, where the host's tools do not look. */
bool sensitive_in_dependencies(const struct sensitive *sensitive, const char *path);
