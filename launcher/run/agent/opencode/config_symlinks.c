#include "run/agent/opencode/config_symlinks.h"

#include "lib/dir.h"
#include "lib/file.h"
#include "lib/path.h"

#include <fcntl.h>
#include <string.h>

enum {
    LEVELS = 4 /* as in skills/NAME/scripts/FILE */
};

static void show_target(struct sandbox_spec *spec, const char *dir, const char *target)
{
    AUTO_FREE char *path = path_from(dir, target);
    AUTO_FREE char *real = realpath(path, NULL);

    if (real && !path_is_within(spec->home, real))
        spec_expose(spec, MOUNT_BIND_RO, path);
}

/* Appends the entries that are no links to `deeper`. */
static void visit(struct sandbox_spec *spec, const char *dir, bool (*skips)(const char *),
                  struct strvec *deeper)
{
    AUTO_CLOSE int fd = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_OWNED struct strvec names = {0};

    if (fd < 0 || list_dir(fd, "", &names) < 0)
        return;
    VEC_EACH (const char *, name, &names) {
        AUTO_FREE char *target = NULL;
        if (skips && skips(name))
            continue;
        if (read_link(fd, name, &target) == 0)
            show_target(spec, dir, target);
        else if (strcmp(name, "node_modules") != 0 && strcmp(name, ".git") != 0)
            vec_push(deeper, path_join(dir, name));
    }
}

void spec_add_link_targets(struct sandbox_spec *spec, const char *dir,
                           bool (*skips)(const char *name))
{
    AUTO_FREE char *real = realpath(dir, NULL);
    AUTO_OWNED struct strvec paths = {0};

    /* Links in the project are not the user's own. */
    if (!real || path_is_within(real, spec->project))
        return;
    visit(spec, real, skips, &paths);
    size_t next = 0;
    for (int level = 1; level < LEVELS; level++) {
        for (size_t end = paths.count; next < end; next++) {
            if (!path_is_within(paths.items[next], spec->project))
                visit(spec, paths.items[next], NULL, &paths);
        }
    }
}
