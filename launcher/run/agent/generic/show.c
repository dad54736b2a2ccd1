/* Shows the user's instructions, skills and hooks, and the files that those and the config name. */
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/agent/config/shown_files.h"
#include "run/agent/generic/generic.h"
#include "run/agent/link_targets.h"

#include <sys/stat.h>

enum {
    MAX_TEXT_SIZE = 1 << 20
};

/* NULL unless it is a file of text. */
static char *read_text(const char *path)
{
    AUTO_BUF struct buf text = {0};

    buf_add_string(&text, "");
    if (read_path(path, MAX_TEXT_SIZE, &text) < 0 || strlen(text.data) != text.length)
        return NULL;
    return buf_take(&text);
}

static void show_file(struct setup *setup, const char *real, const char *target)
{
    struct sandbox_spec *spec = setup->spec;
    struct stat st;

    if (stat(real, &st) < 0 || path_is_within(spec->home, real))
        return;
    if (!strvec_lists(&setup->shown, real))
        vec_push(&setup->shown, xstrdup(real));
    /* Without a root of its own, a sandbox could write through the link. */
    AUTO_FREE char *text = !spec->caps.own_root && S_ISREG(st.st_mode) ? read_text(real) : NULL;
    if (text) {
        spec_mount(spec, MOUNT_DATA_RW, text, target);
        return;
    }
    spec_expose(spec, S_ISDIR(st.st_mode) ? MOUNT_GRAFT : MOUNT_BIND_RO, real);
    spec_link(spec, real, target);
    show_link_targets(spec, real, NULL);
}

/* Returns the real path of a file that was not there yet, for the caller to free; else NULL. */
static char *show_named(struct setup *setup, const char *on_host, const char *target)
{
    AUTO_FREE char *real = realpath(on_host, NULL);
    struct stat st;

    if (!real || stat(real, &st) < 0 || !S_ISREG(st.st_mode) ||
        path_is_within(real, setup->spec->project) || spec_shows(setup->spec, real) ||
        strvec_lists(&setup->shown, real) || vec_scan_by(&setup->configs, source, real))
        return NULL;
    show_file(setup, real, target);
    return TAKE_PTR(real);
}

/* Instructions take in other documents with @PATH. No file is shown twice, so this ends. */
// NOLINTNEXTLINE(misc-no-recursion)
static void show_imports(struct setup *setup, const char *real, const char *target)
{
    AUTO_FREE char *text = ends_with(target, ".md") ? read_text(real) : NULL;
    AUTO_FREE char *dir = path_dirname(real);
    AUTO_FREE char *target_dir = path_dirname(target);

    for (char *rest = text, *word; (word = strsep(&rest, " \t\r\n"));) {
        if (*word != '@' || !(ends_with(word, ".md") || ends_with(word, ".txt")))
            continue;
        AUTO_FREE char *path =
            starts_with(word, "@~/") ? path_join(setup->spec->home, word + 3) : xstrdup(word + 1);
        AUTO_FREE char *on_host = path_from(dir, path);
        AUTO_FREE char *inside = path_normalize(target_dir, path);
        AUTO_FREE char *imported = show_named(setup, on_host, inside);
        if (imported)
            show_imports(setup, imported, inside);
    }
}

static void show_named_by_config(struct setup *setup)
{
    AUTO_OWNED struct strvec sources = {0};
    AUTO_VEC struct json_vec nodes = {0};

    definition_words(setup->definition, "files", "named", &sources);
    VEC_EACH (const char *, source, &sources)
        source_nodes(setup, source, &nodes);
    VEC_EACH (const json_t *, node, &nodes) {
        AUTO_FREE char *on_host = host_path(setup, json_string_value(node) ?: "");
        AUTO_FREE char *inside = inside_path(setup, json_string_value(node) ?: "");
        free(show_named(setup, on_host, inside));
    }
}

void show_user_files(struct setup *setup)
{
    for_each_file(setup, "show", show_file);
    for_each_file(setup, "show", show_imports);
    show_named_by_config(setup);
}

void mask_user_files(struct setup *setup)
{
    VEC_EACH (const char *, path, &setup->shown)
        mask_shown_files(&setup->masker, path);
}
