#include "run/agent/config/shown_files.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/agent/config/secret_text.h"

#include <fnmatch.h>

enum {
    MAX_FILE_SIZE = 1 << 20,
    MAX_PACKAGE_FILE_SIZE = 128 << 10,
    MAX_DEPTH = 4, /* at which only settings are read, since a start must not take long */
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

static void idle_masker_init(struct idle_masker *idle, const struct masker *masker)
{
    idle->settings = *masker->settings;
    idle->settings.lend_logins = false;
    idle->masker = (struct masker){&idle->spec, .settings = &idle->settings};
}

static void idle_masker_clear(struct idle_masker *idle)
{
    masker_clear(&idle->masker);
    spec_clear(&idle->spec);
}

void mask_unused_config(const struct masker *masker, json_t *config)
{
    AUTO_IDLE_MASKER struct idle_masker idle = {0};

    idle_masker_init(&idle, masker);
    mask_config(&idle.masker, config, "");
}

/* Packages have JSON that is data, where a member such as "key" says nothing. */
static bool is_settings(const char *name, bool is_in_package)
{
    if (matches(name, "*[.-]@(example|sample|template)*"))
        return false;
    return is_in_package ? matches(name, "@(*.env|.env.*)") : may_hold_secrets(name);
}

/* A text that is malformed comes back empty. */
static char *masked_settings(const struct masker *masker, const char *path, const char *text)
{
    AUTO_IDLE_MASKER struct idle_masker idle = {0};
    bool is_env = starts_with(path_basename(path), ".env");
    struct log_capture capture;

    idle_masker_init(&idle, masker);
    log_capture_begin(&capture);
    char *masked =
        mask_text(&idle.masker, is_env ? CONFIG_ENV : config_format_of(path), text, path);
    free(log_capture_end(&capture));
    return masked ?: xstrdup("");
}

/* For scripts and prose, of which all else must stay as it is. */
static char *masked_prose(struct masker *masker, const char *text)
{
    struct buf masked = {0};

    for (struct text_range span; (span = find_secret_in_prose(text, &masker->known)).length > 0;) {
        buf_add(&masked, text, span.start);
        buf_add_string(&masked, PLACEHOLDER_MARK);
        text += span.start + span.length;
    }
    buf_add_string(&masked, text);
    return buf_take(&masked);
}

static bool holds_packages(const char *path)
{
    return matches(path_basename(path), "@(skill?(s)|extensions|marketplaces|cache)");
}

static bool is_covered(const struct sandbox_spec *spec, const char *path)
{
    const struct mount *holder = spec_mount_holding(spec, path);

    return holder && is_text(holder);
}

static void mask_file(struct masker *masker, const char *path, bool is_link, bool is_in_package)
{
    struct sandbox_spec *spec = masker->spec;
    const char *name = path_basename(path);
    AUTO_BUF struct buf text = {0};
    int r = read_path(path, is_in_package ? MAX_PACKAGE_FILE_SIZE : MAX_FILE_SIZE, &text);

    if (r < 0 || text.length == 0)
        return;
    bool is_binary = strlen(text.data) != text.length;
    AUTO_FREE char *known = credentials_mask(&spec->credentials, is_binary ? "" : text.data);
    bool has_settings = is_settings(name, is_in_package);
    AUTO_FREE char *masked =
        has_settings ? masked_settings(masker, path, known) : masked_prose(masker, known);
    AUTO_FREE char *what = xasprintf("the secrets in %s", path);
    bool is_used = is_in_package || !is_unused(name);
    if (strcmp(masked, known) != 0 && (!is_used || masker_withholds(masker, what)))
        cover_file(spec, path, masked);
    else if (is_binary ? has_settings
                       : strcmp(known, text.data) != 0 || (is_link && may_hold_secrets(name)))
        cover_file(spec, path, known);
}

static void mask_path(struct masker *masker, const char *path, int depth, bool is_in_package);

// NOLINTNEXTLINE(misc-no-recursion)
static void mask_dir(struct masker *masker, const char *dir, int depth, bool is_in_package)
{
    AUTO_OWNED struct strvec names = {0};

    list_path(dir, &names);
    VEC_EACH (const char *, name, &names) {
        /* A repository has the config's history. Of a package's, only the remote is the user's. */
        bool is_git = strcmp(name, ".git") == 0;
        AUTO_FREE char *path = path_join(dir, is_git && is_in_package ? ".git/config" : name);
        struct stat st;
        if (is_git && lstat(path, &st) == 0 && S_ISDIR(st.st_mode))
            spec_mount(masker->spec, MOUNT_EMPTY_RO, NULL, path);
        else if (depth < MAX_DEPTH ? !is_dependency_dir(name) : may_hold_secrets(name))
            mask_path(masker, path, depth, is_in_package);
    }
}

/* Only the last name of `path` may be a symlink. */
// NOLINTNEXTLINE(misc-no-recursion)
static void mask_path(struct masker *masker, const char *path, int depth, bool is_in_package)
{
    struct sandbox_spec *spec = masker->spec;
    struct stat st;
    bool is_link = lstat(path, &st) == 0 && S_ISLNK(st.st_mode);
    AUTO_FREE char *real = is_link ? realpath(path, NULL) : xstrdup(path);

    if (!real || stat(real, &st) < 0 || path_is_within(real, spec->project) ||
        is_covered(spec, path) || is_covered(spec, real))
        return;
    is_in_package |= holds_packages(path);
    if (S_ISDIR(st.st_mode) && depth < MAX_DEPTH && spec_shows(spec, real))
        mask_dir(masker, real, depth + 1, is_in_package);
    else if (S_ISREG(st.st_mode) && strvec_lists(&masker->helper_files, real))
        cover_file(spec, path, "");
    else if (S_ISREG(st.st_mode))
        mask_file(masker, path, is_link, is_in_package);
}

void mask_shown_files(struct masker *masker, const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);

    masker->known.lines = &masker->settings->hide_content;
    if (real && spec_shows(masker->spec, real))
        mask_path(masker, real, 0, holds_packages(path));
}
