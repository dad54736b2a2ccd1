/* Which changes a tool on the host might act on without being asked. */
#pragma once

#include "base/pattern.h"
#include "review/review.h"

struct sensitive {
    const struct review *review;
    const struct vec *lines; /* the settings' patterns, as they were written */
    const char *hooks;
    struct patterns patterns;
    char *last_dir; /* of the last path, and whether that lies in a bare repository */
    bool last_in_bare;
};

#define AUTO_SENSITIVE AUTO(sensitive_clear)

/* `hooks` is the project's core.hooksPath, or NULL. All three must outlive `sensitive`. */
void sensitive_start(struct sensitive *sensitive, const struct review *review,
                     const struct vec *lines, const char *hooks);
bool sensitive_match(struct sensitive *sensitive, const struct change *change);
/* Whether the path lies among installed packages, where the host's tools do not look. */
bool sensitive_in_dependencies(const struct sensitive *sensitive, const char *path);
void sensitive_clear(struct sensitive *sensitive);
