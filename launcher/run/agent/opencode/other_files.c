/*
 * Takes the secrets out of the files that lie beside opencode's config: backups of it, the settings
 * of plugins, and files that hold nothing but a key.
 */
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/agent/opencode/opencode.h"

#include <fnmatch.h>

enum {
    MAX_FILE_SIZE = 1 << 20,
    MAX_DEPTH = 3,
};

static bool matches(const char *name, const char *patterns)
{
    return fnmatch(patterns, name, FNM_EXTMATCH) == 0;
}

/* Nothing in the sandbox reads these. service.json has the password of the host's server. */
static bool is_unused(const char *name)
{
    return matches(name, "@(?(.|#)@(opencode|config)?([-_. ]*).json*|service?(-*).json*|auth.json*|"
                         "mcp-auth.json*|*.@(bak|backup|old|orig|save|swp)*|*~)");
}

bool may_hold_secrets(const char *name)
{
    return is_unused(name) || (matches(name, "@(*.json?(c)|*.env|.env.*)") &&
                               !matches(name, "@(package?(-lock)|tsconfig).json"));
}

void cover_file(struct sandbox_spec *spec, const char *path, const char *text)
{
    AUTO_FREE char *real = realpath(path, NULL);
    const struct mount *holder = spec_mount_holding(spec, path);
    bool is_link = real && strcmp(real, path) != 0;

    /* Only in a graft can a file take the place of a symlink. */
    if (!is_link || (holder && is_graft(holder)))
        spec_mount(spec, MOUNT_DATA_RW, text, path);
    if (is_link && (spec_shows(spec, real) || !holder || !is_graft(holder)))
        spec_mount(spec, MOUNT_DATA_RW, text, real);
}

/* A masker for what gets no use: its placeholders and variables never reach the real spec. */
struct idle_masker {
    struct sandbox_spec spec;
    struct settings settings;
    struct masker masker;
};

#define AUTO_IDLE_MASKER AUTO(idle_masker_clear)

static void idle_masker_init(struct idle_masker *idle, const struct user_setup *setup)
{
    idle->settings = *setup->masker.settings;
    idle->settings.lend_logins = false;
    idle->masker = (struct masker){&idle->spec, .settings = &idle->settings};
}

static void idle_masker_clear(struct idle_masker *idle)
{
    masker_clear(&idle->masker);
    spec_clear(&idle->spec);
}

void mask_unused_config(const struct user_setup *setup, json_t *config)
{
    AUTO_IDLE_MASKER struct idle_masker idle = {0};

    idle_masker_init(&idle, setup);
    mask_config(&idle.masker, config, "");
}

/* A text that is malformed comes back empty. */
static char *without_secrets(const struct user_setup *setup, const char *path, const char *text)
{
    AUTO_IDLE_MASKER struct idle_masker idle = {0};
    bool is_env = starts_with(path_basename(path), ".env");
    struct log_capture capture;

    idle_masker_init(&idle, setup);
    log_capture_begin(&capture);
    char *masked =
        mask_text(&idle.masker, is_env ? CONFIG_ENV : config_format_of(path), text, path);
    free(log_capture_end(&capture));
    return masked ?: xstrdup("");
}

static void cover_if_secret(struct user_setup *setup, const char *path, bool is_link)
{
    struct sandbox_spec *spec = setup->masker.spec;
    const char *name = path_basename(path);
    AUTO_BUF struct buf text = {0};
    int r = read_path(path, MAX_FILE_SIZE, &text);

    if (r < 0 || text.length == 0)
        return;
    bool is_text = strlen(text.data) == text.length;
    AUTO_FREE char *known = credentials_mask(&spec->credentials, is_text ? text.data : "");
    AUTO_FREE char *masked = may_hold_secrets(name) ? without_secrets(setup, path, known) : NULL;
    AUTO_FREE char *what = xasprintf("the secrets in %s", path);
    if (masked && strcmp(masked, known) != 0 &&
        (is_unused(name) || masker_withholds(&setup->masker, what)))
        cover_file(spec, path, masked);
    else if ((masked && (is_link || !is_text)) || (is_text && strcmp(known, text.data) != 0))
        cover_file(spec, path, known);
}

/* Skills and packages are other people's files, and are too many to read at each start. */
// NOLINTNEXTLINE(misc-no-recursion)
static void cover_in(struct user_setup *setup, const char *dir, const char *covered, int depth)
{
    AUTO_OWNED struct strvec names = {0};
    struct stat st;

    list_path(dir, &names);
    VEC_EACH (const char *, name, &names) {
        AUTO_FREE char *path = path_join(dir, name);
        if (lstat(path, &st) < 0 || (depth == 1 && is_config_name(name)) ||
            strcmp(path, covered ?: "") == 0)
            continue;
        if (!S_ISDIR(st.st_mode))
            cover_if_secret(setup, path, S_ISLNK(st.st_mode));
        else if (strcmp(name, ".git") == 0) /* which has the config's history */
            spec_mount(setup->masker.spec, MOUNT_EMPTY_RO, NULL, path);
        else if (depth < MAX_DEPTH && !is_dependency_dir(name) && !matches(name, "skill?(s)"))
            cover_in(setup, path, covered, depth + 1);
    }
}

void cover_other_files(struct user_setup *setup, const char *dir, const char *covered)
{
    cover_in(setup, dir, covered, 1);
}

/* Each is empty, because the config has its placeholder in place of its name. */
void cover_key_files(struct user_setup *setup)
{
    struct sandbox_spec *spec = setup->masker.spec;

    VEC_EACH (const char *, path, &setup->key_files) {
        AUTO_FREE char *real = realpath(path, NULL);
        if (real && spec_shows(spec, real))
            spec_mount(spec, MOUNT_DATA_RW, "", real);
    }
}
