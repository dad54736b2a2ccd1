#include "run/agent/opencode/user_config.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/agent/opencode/config_symlinks.h"
#include "run/agent/opencode/jsonc.h"

#include <glob.h>
#include <string.h>
#include <sys/stat.h>

#define MAIN_NAME "opencode.json"
#define REPLACEMENT_NAME "opencode.bwrap.json"
#define FILE_MARK "{file:"

static const char *const CONFIG_NAMES[] = {"config.json", MAIN_NAME, "opencode.jsonc"};

static bool is_config_name(const char *name)
{
    return IS_ONE_OF(name, CONFIG_NAMES);
}

/* An entry is a pattern. A relative one is the project's, and so in the view. */
static void show_instructions(struct sandbox_spec *spec, const char *entry)
{
    AUTO_FREE char *pattern = user_expand(entry);
    glob_t found = {0};

    if (*pattern == '/' && glob(pattern, GLOB_BRACE | GLOB_MARK, NULL, &found) == 0) {
        for (char **path = found.gl_pathv; *path; path++) {
            if ((*path)[strlen(*path) - 1] != '/')
                spec_expose(spec, MOUNT_BIND_RO, *path);
        }
    }
    globfree(&found);
}

/* opencode does not start without the file of each {file:PATH}. Parsing drops those in comments. */
static void show_named_files(struct sandbox_spec *spec, const char *config_path)
{
    AUTO_FREE char *dir = path_dirname(config_path);
    AUTO_JSON json_t *config = NULL;
    struct stat st;

    if (jsonc_load(config_path, &config, NULL) < 0)
        return;
    const json_t *instructions = json_object_get(config, "instructions");
    for (size_t i = 0; i < json_array_size(instructions); i++) {
        const char *entry = json_string_value(json_array_get(instructions, i));
        if (entry)
            show_instructions(spec, entry);
    }
    AUTO_FREE char *text = json_dumps(config, JSON_COMPACT);
    for (const char *at = text; at && (at = strstr(at, FILE_MARK));) {
        at += strlen(FILE_MARK);
        AUTO_FREE char *name = xstrndup(at, strcspn(at, "}"));
        AUTO_FREE char *path =
            starts_with(name, "~/") ? path_join(spec->home, name + 2) : path_from(dir, name);
        if (stat(path, &st) == 0 && S_ISREG(st.st_mode))
            spec_expose(spec, MOUNT_BIND_RO, path);
    }
}

/* opencode merges all the files that it finds, so the others are blanked. */
static int replace_config(struct sandbox_spec *spec, const char *dir, const char *inside)
{
    AUTO_FREE char *replacement = path_join(dir, REPLACEMENT_NAME);
    AUTO_BUF struct buf text = {0};
    int r = jsonc_read_text(replacement, &text);

    if (r < 0)
        return fail_errno(r, "cannot read %s", replacement);
    for (size_t i = 0; i < LENGTH(CONFIG_NAMES); i++) {
        AUTO_FREE char *original = path_join(dir, CONFIG_NAMES[i]);
        AUTO_FREE char *target = path_join(inside, CONFIG_NAMES[i]);
        bool is_main = strcmp(CONFIG_NAMES[i], MAIN_NAME) == 0;
        if (is_main || access(original, F_OK) == 0)
            spec_mount(spec, MOUNT_DATA_RW, is_main && text.length > 0 ? text.data : "{}", target);
    }
    show_named_files(spec, replacement);
    return 0;
}

/* One in the project is left to the view, and is not read here: it is not the user's own. */
static void spec_variable(struct sandbox_spec *spec, const char *variable, enum mount_kind kind)
{
    const char *value = getenv(variable);
    AUTO_FREE char *real = value ? realpath(value, NULL) : NULL;

    if (!real)
        return;
    spec_expose(spec, kind, real);
    spec_add_link_targets(spec, real, NULL);
    spec_set_env(spec, variable, real);
    if (kind == MOUNT_BIND_RO && !path_is_within(real, spec->project))
        show_named_files(spec, real);
}

/* They may hold keys, and opencode rewrites them unasked, to add a "$schema". */
static void keep_configs_out(struct sandbox_spec *spec)
{
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        for (size_t i = 0; mount->kind == MOUNT_OVERLAY && i < LENGTH(CONFIG_NAMES); i++) {
            AUTO_FREE char *path = path_join(mount->source, CONFIG_NAMES[i]);
            char *real = realpath(path, NULL);
            if (!real)
                continue;
            vec_push(&spec->unkept, real);
            vec_push(&spec->unkept, TAKE_PTR(path));
        }
    }
}

int spec_add_user_config(struct sandbox_spec *spec, const char *on_host, const char *inside)
{
    AUTO_FREE char *dir = realpath(on_host, NULL);
    AUTO_FREE char *replacement = path_join(on_host, REPLACEMENT_NAME);

    spec_variable(spec, "OPENCODE_CONFIG", MOUNT_BIND_RO);
    spec_variable(spec, "OPENCODE_TUI_CONFIG", MOUNT_BIND_RO);
    spec_variable(spec, "OPENCODE_CONFIG_DIR", MOUNT_OVERLAY);
    keep_configs_out(spec);
    if (!dir || path_is_within(dir, spec->project))
        return 0;
    bool is_replaced = access(replacement, F_OK) == 0;
    spec_add_link_targets(spec, dir, is_replaced ? is_config_name : NULL);
    if (is_replaced)
        return replace_config(spec, dir, inside);
    for (size_t i = 0; i < LENGTH(CONFIG_NAMES); i++) {
        AUTO_FREE char *path = path_join(dir, CONFIG_NAMES[i]);
        show_named_files(spec, path);
    }
    return 0;
}
