/*
 * pnpm uses the store in HOME only if it can make a hard link from the project to there, which
 * fails between two views. It would then choose another store, and note that in node_modules, which
 * pnpm on the host refuses. So its user's settings name the store that it would choose on the host.
 */
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/path.h"
#include "run/spec/parts.h"
#include "run/spec/tools/tools.h"

#include <string.h>

static bool has_file(const char *dir, const char *name)
{
    AUTO_FREE char *path = path_join(dir, name);

    return access(path, F_OK) == 0;
}

static dev_t device_of(const char *path)
{
    AUTO_FREE char *existing = xstrdup(path);
    struct stat st = {0};

    while (stat(existing, &st) < 0 && strrchr(existing, '/') != existing)
        *strrchr(existing, '/') = '\0';
    return st.st_dev;
}

/* On another disk, the store lies in the outermost directory above the project that is writable. */
static char *choose_store(const char *project, const char *usual)
{
    dev_t device = device_of(project);

    for (const char *end = project; device_of(usual) != device && (end = strchr(end + 1, '/'));) {
        AUTO_FREE char *dir = xstrndup(project, (size_t)(end - project));
        if (device_of(dir) == device && access(dir, W_OK) == 0)
            return path_join(dir, ".pnpm-store");
    }
    return xstrdup(usual);
}

static void add_setting(struct tool_search *search, const char *file, const char *key,
                        const char *line)
{
    AUTO_FREE char *spelled = user_path(USER_CONFIG, file);
    AUTO_FREE char *path = NULL;

    if (path_resolve(spelled, &path) < 0 || path_is_within(path, search->spec->project) ||
        spec_shows(search->spec, path) || binds_provide(&search->settings->binds, path) ||
        strstr(spec_text_at(search->spec, path), key))
        return;
    AUTO_FREE char *text = xasprintf("%s%s", spec_text_at(search->spec, path), line);
    spec_mount(search->spec, MOUNT_COPY, text, path);
}

void pin_pnpm_store(struct tool_search *search)
{
    const struct sandbox_spec *spec = search->spec;
    const char *home = env_get("PNPM_HOME");
    AUTO_FREE char *usual =
        home && *home == '/' ? path_join(home, "store") : user_path(USER_DATA, "pnpm/store");

    if (!usual || !(has_file(spec->project, "package.json") || access(usual, F_OK) == 0 ||
                    has_file(spec->start_dir, "package.json")))
        return;
    AUTO_FREE char *store = choose_store(spec->project, usual);
    show_cache(search, store, true);
    if (strpbrk(store, "\"\\\n"))
        return;

    /* Up to version 10 pnpm reads the first file, and from then on the second. */
    AUTO_FREE char *npmrc = path_join(spec->home, ".npmrc");
    AUTO_FREE char *ini = xasprintf("store-dir=\"%s\"\n", store);
    AUTO_FREE char *yaml = xasprintf("storeDir: \"%s\"\n", store);
    if (!strstr(spec_text_at(spec, npmrc), "store-dir"))
        add_setting(search, "pnpm/rc", "store-dir", ini);
    add_setting(search, "pnpm/config.yaml", "storeDir", yaml);
}
