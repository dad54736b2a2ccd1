#include "config/settings.h"

#include "config/default_settings.h"
#include "config/project_trust.h"
#include "config/settings_patterns.h"
#include "config/settings_values.h"
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/units.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define SYSTEM_FILE "/etc/gym/gym.ini"
#define IMAGE_VARIABLE "SANDBOX_DOCKER_IMAGE"
#define USER_FILE "gym/gym.ini"
#define BWRAP_FILE "opencode/opencode-bwrap.conf"

enum {
    MAX_FILE_SIZE = 1024 * 1024
};

struct ini_context {
    struct settings *settings;
    enum trust trust;
};

typedef int file_reader(struct settings *settings, const char *file, const struct buf *text);

static enum value_end end_of_value(const struct setting_key *key)
{
    if (key->kind == KEY_PATTERNS || key->kind == KEY_CONTENT_REGEXES || key->kind == KEY_REGEXES)
        return VALUE_TO_LINE_END;
    return key->kind == KEY_VARIABLES ? VALUE_ASSIGNMENT : VALUE_TO_COMMENT;
}

static int on_line(const struct settings_line *line, void *context)
{
    const struct ini_context *ini = context;
    const struct setting_key *key = key_find(line->section, line->key);

    if (!key)
        return key_reject(line);
    AUTO_FREE char *value = settings_value(line->value, end_of_value(key));
    AUTO_FREE char *pattern =
        key->kind == KEY_PATTERNS
            ? pattern_of_line(value, settings_is_quoted(line->value), ini->settings->project)
            : NULL;
    return settings_take(
        ini->settings,
        &(struct setting_input){key, pattern ?: value, line->location, line->comment, ini->trust});
}

static int load_text(struct settings *settings, const char *file, const struct buf *text,
                     enum trust trust)
{
    return settings_read(file, text, on_line, &(struct ini_context){settings, trust});
}

static int take_ini(struct settings *settings, const char *file, const struct buf *text)
{
    return load_text(settings, file, text, TRUST_USER);
}

static int fail_to_read(int error, const char *path)
{
    if (error == -EFBIG)
        return fail(error, "%s is too large for a settings file, which may have %s", path,
                    size_format(MAX_FILE_SIZE).text);
    return fail_errno(error, "cannot read the settings in %s", path);
}

/* The user chose the file, so it may be a pipe. */
static int load_file(struct settings *settings, const char *path, file_reader *take)
{
    AUTO_CLOSE int fd = checked(open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY));
    AUTO_BUF struct buf text = {0};

    int r = fd < 0 ? fd : read_all(fd, MAX_FILE_SIZE, &text);
    return r < 0 ? fail_to_read(r, path) : take(settings, path, &text);
}

static int load_if_present(struct settings *settings, const char *path, file_reader *take)
{
    int r = checked(access(path, F_OK));

    if (r == -ENOENT || r == -ENOTDIR)
        return 0;
    return r < 0 ? fail_to_read(r, path) : load_file(settings, path, take);
}

static int load_user_file(struct settings *settings, const char *name, file_reader *take)
{
    AUTO_FREE char *path = user_path(USER_CONFIG, name);

    return path ? load_if_present(settings, path, take) : 0;
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat left;
    struct stat right;

    return stat(a, &left) == 0 && stat(b, &right) == 0 && is_same_inode(&left, &right);
}

/* The clone's author may link to any file of the user's, and a message would quote its lines. */
static int check_linked_file(const char *path, const char *project, const struct buf *text)
{
    AUTO_SETTINGS struct settings trial = {.project = project};
    struct log_capture capture;

    log_capture_begin(&capture);
    int r = load_text(&trial, path, text, TRUST_PROJECT);
    free(log_capture_end(&capture));
    if (r < 0)
        return fail(r,
                    "%s is a symlink to a file that holds no valid settings; "
                    "`gym config --config %s` names the mistake",
                    path, PROJECT_SETTINGS_FILE);
    return 0;
}

static int read_project_file(const char *path, const char *project, struct buf *text)
{
    struct stat st;

    if (stat(path, &st) == 0 && !S_ISREG(st.st_mode))
        return fail(-EINVAL, "%s is not a regular file; replace or remove it", path);
    int r = read_path(path, MAX_FILE_SIZE, text);
    if (r < 0)
        return fail_to_read(r, path);
    bool is_link = lstat(path, &st) < 0 || S_ISLNK(st.st_mode);
    return is_link ? check_linked_file(path, project, text) : 0;
}

/* The project's file is never skipped, or the secrets that it hides would show. */
static int load_project_file(struct settings *settings, const char *project, const char *config)
{
    AUTO_FREE char *path = path_join(project, PROJECT_SETTINGS_FILE);
    AUTO_BUF struct buf text = {0};
    struct stat st;
    int r = checked(lstat(path, &st));

    if (r == -ENOENT || r == -ENOTDIR || (config && is_same_file(path, config)))
        return 0;
    r = r < 0 ? fail_to_read(r, path) : read_project_file(path, project, &text);
    if (r < 0)
        return r;
    enum project_trust trust = project_trust_of(project, &text);
    if (trust == PROJECT_TRUST_ENDED)
        log_warning("%s has changed since you trusted it, so it may only tighten the settings; "
                    "`gym trust` shows and accepts it, and `gym trust --revoke` ends this warning",
                    path);
    return load_text(settings, path, &text, trust == PROJECT_TRUSTED ? TRUST_USER : TRUST_PROJECT);
}

int settings_read_to_trust(const char *project, struct buf *text)
{
    AUTO_FREE char *path = path_join(project, PROJECT_SETTINGS_FILE);
    AUTO_SETTINGS struct settings trial = {.project = project};

    return read_project_file(path, project, text) ?: take_ini(&trial, path, text);
}

void settings_own_files(struct strvec *paths)
{
    vec_push(paths, xstrdup(SYSTEM_FILE));
    for (const char *const *name = (const char *const[]){USER_FILE, BWRAP_FILE, NULL}; *name;
         name++) {
        char *path = user_path(USER_CONFIG, *name);
        if (path)
            vec_push(paths, path);
    }
}

/* Records that the key `cause` of the same section has changed what `name` holds. */
static void note_overruled(struct settings *settings, const char *section, const char *name,
                           const char *cause)
{
    const struct setting *source = settings_latest(settings, section, cause);
    AUTO_FREE char *origin =
        xasprintf("from %s, %s", cause, source->built_in ? "a default" : source->origin);

    settings_note(settings, &(struct setting_input){key_find(section, name), source->value, origin,
                                                    NULL, TRUST_USER});
}

/* Applies the keys that bound others, so that no user of the settings has to. */
static void reconcile(struct settings *settings)
{
    uint64_t max = settings->bash_max_timeout_ms;

    settings->limits.has_allowance =
        settings_latest(settings, "limits", limit_key(LIMIT_DISK))->built_in;
    if (!settings->sandbox_enabled) {
        settings->mode = MODE_NONE;
        note_overruled(settings, "sandbox", "mode", "enabled");
    }
    if (max > 0 && (settings->bash_timeout_ms == 0 || settings->bash_timeout_ms > max)) {
        settings->bash_timeout_ms = max;
        note_overruled(settings, "bash", "timeout", "max_timeout");
    }
}

static int load_files(struct settings *settings, const char *config)
{
    AUTO_BUF struct buf defaults = {0};

    buf_add_string(&defaults, DEFAULT_SETTINGS);
    int r = load_text(settings, "conf/gym.ini", &defaults, TRUST_BUILT_IN);

    if (r < 0)
        return r;
    r = load_if_present(settings, SYSTEM_FILE, take_ini);
    if (r < 0)
        return r;
    r = load_user_file(settings, BWRAP_FILE, settings_take_bwrap_file);
    if (r < 0)
        return r;
    r = load_user_file(settings, USER_FILE, take_ini);
    if (r < 0)
        return r;
    r = settings->project ? load_project_file(settings, settings->project, config) : 0;
    if (r < 0)
        return r;
    return config ? load_file(settings, config, take_ini) : 0;
}

int settings_load(const char *project, const struct settings_flags *flags,
                  struct settings *settings)
{
    AUTO_SETTINGS struct settings loaded = {.project = project};
    int r = load_files(&loaded, flags->config ?: flags->earlier ? flags->earlier->config : NULL);

    if (r < 0)
        return r;
    const char *image = env_get(IMAGE_VARIABLE);
    if (image)
        settings_take(&loaded, &(struct setting_input){key_find("sandbox", "image"), image,
                                                       IMAGE_VARIABLE, NULL, TRUST_USER});
    r = settings_take_bwrap_variables(&loaded);
    if (r < 0)
        return r;
    r = settings_take_flags(&loaded, flags);
    if (r < 0)
        return r;
    reconcile(&loaded);
    *settings = loaded;
    loaded = (struct settings){0};
    return 0;
}

const struct setting *settings_latest(const struct settings *settings, const char *section,
                                      const char *key)
{
    const struct setting *latest = NULL;

    VEC_EACH (const struct setting *, setting, &settings->entries) {
        if (strcmp(setting->section, section) == 0 && strcmp(setting->key, key) == 0)
            latest = setting;
    }
    return latest;
}
