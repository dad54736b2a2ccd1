#include "run/agent/link_targets.h"

#include "lib/dir.h"
#include "lib/file.h"
#include "lib/path.h"

#include <fcntl.h>
#include <string.h>

enum {
    LINK_DEPTH = 4 /* as in skills/NAME/scripts/FILE */
};

/* Appends the entries that are no links to `deeper`. A project's links are not the user's own. */
static void show_links_in(struct sandbox_spec *spec, const char *dir, bool (*skips)(const char *),
                          struct strvec *deeper)
{
    AUTO_OWNED struct strvec names = {0};

    if (path_is_within(dir, spec->project) || list_path(dir, &names) < 0)
        return;
    VEC_EACH (const char *, name, &names) {
        AUTO_FREE char *path = path_join(dir, name);
        AUTO_FREE char *target = NULL;
        if (skips && skips(name))
            continue;
        if (read_link(AT_FDCWD, path, &target) == 0) {
            AUTO_FREE char *spelled = path_from(dir, target);
            AUTO_FREE char *real = realpath(spelled, NULL);
            if (real && !path_is_within(spec->home, real))
                spec_expose(spec, MOUNT_BIND_RO, spelled);
        } else if (strcmp(name, "node_modules") != 0 && strcmp(name, ".git") != 0) {
            vec_push(deeper, TAKE_PTR(path));
        }
    }
}

void show_link_targets(struct sandbox_spec *spec, const char *dir, bool (*skips)(const char *name))
{
    AUTO_FREE char *real = realpath(dir, NULL);
    AUTO_OWNED struct strvec paths = {0};

    if (!real)
        return;
    show_links_in(spec, real, skips, &paths);
    size_t next = 0;
    for (int level = 1; level < LINK_DEPTH; level++) {
        for (size_t end = paths.count; next < end; next++)
            show_links_in(spec, paths.items[next], NULL, &paths);
    }
}
