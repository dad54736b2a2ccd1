/*
 * A snap's program is a symlink to `snap`, which needs privileges that the sandbox lacks. But
 * compilers and runtimes come as classic snaps, which are built to run on the host's own root. So
 * inside, each of their programs is a symlink straight to its command.
 */
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/spec/tools/tools.h"

#include <fcntl.h>
#include <string.h>

enum {
    MAX_MANIFEST_SIZE = 1 << 20
};

/* The first word after `key` in the text, or NULL. */
static char *word_after(const char *text, const char *key)
{
    const char *found = text ? strstr(text, key) : NULL;

    return found ? xstrndup(found + strlen(key), strcspn(found + strlen(key), " \n")) : NULL;
}

static void show_snap_dir(struct sandbox_spec *spec, const char *top, const char *snap)
{
    AUTO_FREE char *dir = path_join(top, snap);

    spec_expose_installed(spec, MOUNT_BIND_RO, dir);
}

/* `name` is SNAP or SNAP.APP. */
static void link_app(struct sandbox_spec *spec, const char *top, const char *name,
                     const char *place)
{
    AUTO_FREE char *snap = xstrndup(name, strcspn(name, "."));
    AUTO_FREE char *path = xasprintf("%s/%s/current/meta/snap.yaml", top, snap);
    AUTO_FREE char *app = xasprintf("\n  %s:\n", strchr(name, '.') ? strchr(name, '.') + 1 : name);
    AUTO_BUF struct buf manifest = {0};

    if (read_path(path, MAX_MANIFEST_SIZE, &manifest) < 0 || manifest.length == 0 ||
        !strstr(manifest.data, "\nconfinement: classic"))
        return;
    const char *apps = strstr(manifest.data, "\napps:");
    AUTO_FREE char *command = word_after(apps ? strstr(apps, app) : NULL, "\n    command: ");
    AUTO_FREE char *base = word_after(manifest.data, "\nbase: ");
    if (!command)
        return;
    const char *inside = starts_with(command, "$SNAP/") ? command + strlen("$SNAP/") : command;
    AUTO_FREE char *program = xasprintf("%s/%s/current/%s", top, snap, inside);
    show_snap_dir(spec, top, snap);
    show_snap_dir(spec, top, base ?: "core");
    spec_link(spec, program, place);
}

static bool is_link_to_snap(const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);

    return real && strcmp(path_basename(real), "snap") == 0;
}

bool show_snaps(struct tool_search *search, const char *dir)
{
    struct stat st;
    AUTO_FREE char *real = ends_with(dir, "/snap/bin") ? resolve_trusted(search, dir, &st) : NULL;
    AUTO_OWNED struct strvec names = {0};

    if (!real || !search->spec->caps.own_root)
        return false;
    AUTO_FREE char *top = path_dirname(real);
    list_path(real, &names);
    VEC_EACH (const char *, name, &names) {
        AUTO_FREE char *place = path_join(real, name);
        AUTO_FREE char *target = NULL;
        /* An alias is a symlink to its neighbour. */
        if (read_link(AT_FDCWD, place, &target) == 0 && is_link_to_snap(place))
            link_app(search->spec, top, strchr(target, '/') ? name : target, place);
    }
    spec_copy_symlinks(search->spec, dir);
    spec_copy_symlinks(search->spec, "/snap");
    return true;
}
