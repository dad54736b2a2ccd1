/*
 * The agent's directory in the sandbox is a plain one in HOME, and so a part of the session. Only
 * what the definition lists comes into it from the host, so other projects' conversations and the
 * logins stay out. A config file comes as a masked copy, which no session keeps: its placeholders
 * count for one run.
 */
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/agent/config/jsonc.h"
#include "run/agent/generic/generic.h"

#include <glob.h>
#include <sys/stat.h>

static char *in_home(const char *home, const char *path)
{
    return starts_with(path, "~/") ? path_join(home, path + 2) : xstrdup(path);
}

static char *default_dir(const struct setup *setup)
{
    return in_home(setup->spec->home, definition_value(setup->definition, "files", "dir") ?: "~/.");
}

char *inside_path(const struct setup *setup, const char *word)
{
    AUTO_FREE char *dir = default_dir(setup);
    AUTO_FREE char *filled = fill_blanks(setup, word);
    AUTO_FREE char *path = in_home(setup->spec->home, filled);

    return path_normalize(dir, path);
}

/* `moved` is $NAME or $NAME/PATH. A file of HOME moves to that variable's directory too. */
char *host_path(const struct setup *setup, const char *word)
{
    const char *moved = definition_value(setup->definition, "files", "moved") ?: "$";
    AUTO_FREE char *name = xstrndup(moved + 1, strcspn(moved + 1, "/"));
    const char *value = env_get(name);

    if (!value || *value != '/' || *word == '/')
        return inside_path(setup, word);
    if (*word != '~')
        return xasprintf("%s%s/%s", value, moved + 1 + strlen(name), word);
    AUTO_FREE char *path = in_home(value, word);
    return access(path, F_OK) == 0 ? TAKE_PTR(path) : inside_path(setup, word);
}

/* A word may be a pattern. What a project holds is never the user's own. */
void for_each_file(struct setup *setup, const char *key, file_handler *handle)
{
    AUTO_OWNED struct strvec words = {0};

    definition_words(setup->definition, "files", key, &words);
    VEC_EACH (const char *, word, &words) {
        const char *start = *word == '/' ? "/" : *word == '~' ? "~/" : "";
        AUTO_FREE char *on_host = host_path(setup, word);
        AUTO_FREE char *inside = inside_path(setup, start);
        size_t length = strlen(on_host) - strlen(word + strlen(start));
        glob_t found = {0};
        glob(on_host, 0, NULL, &found);
        for (size_t i = 0; i < found.gl_pathc; i++) {
            AUTO_FREE char *real = realpath(found.gl_pathv[i], NULL);
            AUTO_FREE char *target = path_join(inside, found.gl_pathv[i] + length);
            if (real && !path_is_within(real, setup->spec->project))
                handle(setup, real, target);
        }
        globfree(&found);
    }
}

static void load_config(struct setup *setup, const char *real, const char *target)
{
    AUTO_BUF struct buf text = {0};
    json_error_t error = {.line = 1};
    struct stat st;

    /* A Python environment is often named .env too. */
    if (stat(real, &st) == 0 && S_ISDIR(st.st_mode))
        return;
    int r = jsonc_read_text(real, &text);
    AUTO_JSON json_t *value =
        r < 0 ? NULL : config_parse(config_format_of(target), text.data, &error);

    if (r < 0)
        log_warning("cannot read %s, so the agent does without it: %s", real, strerror(-r));
    else if (!json_is_object(value))
        log_warning("%s:%d is malformed, so gym cannot take the keys out of the file, and leaves "
                    "it out; correct that line",
                    real, error.line);
    bool is_good = json_is_object(value);
    vec_push(&setup->configs, NEW(struct config, xstrdup(target), xstrdup(real),
                                  is_good ? TAKE_PTR(value) : allocated(json_object()), !is_good));
}

void configs_load(struct setup *setup)
{
    for_each_file(setup, "config", load_config);
}

struct config *config_find(const struct setup *setup, const char *word)
{
    AUTO_FREE char *path = inside_path(setup, word);

    return vec_scan_by(&setup->configs, target, path);
}

static void copy_member(const struct setup *setup, json_t *from, json_t *to, const char *path)
{
    AUTO_FREE char *written = xstrndup(path, strcspn(path, "/"));
    AUTO_FREE char *name = fill_blanks(setup, written);
    json_t *member = json_object_get(from, name);

    if (!member)
        return;
    if (!path[strlen(written)]) {
        json_object_set(to, name, member);
        return;
    }
    if (!json_object_get(to, name))
        json_object_set_new(to, name, json_object());
    copy_member(setup, member, json_object_get(to, name), path + strlen(written) + 1);
}

void configs_narrow(struct setup *setup, const struct strvec *headings)
{
    AUTO_OWNED struct strvec sources = {0};

    VEC_EACH (const char *, heading, headings)
        definition_words(setup->definition, heading, "keep", &sources);
    VEC_EACH (struct config *, config, &setup->configs) {
        AUTO_JSON json_t *kept = NULL;
        VEC_EACH (const char *, source, &sources) {
            AUTO_FREE char *file = xstrndup(source, strcspn(source, ":"));
            if (!source[strlen(file)] || config_find(setup, file) != config)
                continue;
            kept = kept ?: allocated(json_object());
            copy_member(setup, config->value, kept, source + strlen(file) + 1);
        }
        if (kept) {
            json_decref(config->value);
            config->value = TAKE_PTR(kept);
        }
    }
}

/* Variables come last, since a server or provider of any config may give one a use. */
void configs_mask(struct setup *setup)
{
    struct masker *masker = &setup->masker;
    AUTO_OWNED struct strvec helpers = {0};
    AUTO_JSON json_t *variables = allocated(json_object());
    AUTO_JSON json_t *parts = allocated(json_array());

    VEC_EACH (const struct config *, config, &setup->configs) {
        json_t *env = json_object_get(config->value, "env");
        json_object_update_missing(variables, env);
        json_array_append_new(parts, json_pack("{sO*}", "env", env));
        json_object_del(config->value, "env");
    }
    definition_words(setup->definition, "files", "helpers", &helpers);
    masker->helpers = &helpers;
    masker->variables = variables;
    VEC_EACH (const struct config *, config, &setup->configs)
        mask_config(masker, config->value, config->source);
    VEC_EACH (const struct config *, config, &setup->configs) {
        mask_config(masker, json_array_get(parts, config_at), config->source);
        json_object_update(config->value, json_array_get(parts, config_at));
    }
    VEC_EACH (const struct config *, config, &setup->configs)
        mask_known(&setup->spec->credentials, config->value);
    masker->helpers = NULL;
    masker->variables = NULL;
}

/* Objects merge, and arrays grow. Any other value replaces the user's only if it `wins`. */
static void merge(json_t *into, json_t *changes, bool wins)
{
    JSON_EACH_KEY (name, changes) {
        json_t *change = json_object_get(changes, name);
        json_t *present = json_object_get(into, name);
        if (json_is_object(change) && json_is_object(present))
            merge(present, change, wins);
        else if (wins && json_is_array(change) && json_is_array(present))
            json_array_extend(present, change);
        else if (wins || !present || json_is_null(present))
            json_object_set(into, name, change);
    }
}

static int change_config(struct setup *setup, const struct definition_line *line)
{
    AUTO_FREE char *file = xstrndup(line->value, strcspn(line->value, " \t"));
    AUTO_JSON json_t *written = json_loads(line->value + strlen(file), 0, NULL);
    struct config *config = config_find(setup, file);

    if (!json_is_object(written))
        return fail(-EINVAL,
                    "%s: %s takes a file and a JSON object, as in settings.json {\"a\": 1}",
                    line->location, line->key);
    if (config && config->is_left_out)
        return fail(-EINVAL,
                    "%s would run without your settings in %s, and so without your rules that ask "
                    "or deny; correct that file",
                    setup->definition->name, config->source);
    if (!config) {
        config = NEW(struct config, inside_path(setup, file), .value = allocated(json_object()));
        vec_push(&setup->configs, config);
    }
    AUTO_JSON json_t *changes = fill_json_blanks(setup, written);
    merge(config->value, changes, strcmp(line->key, "set") == 0);
    return 0;
}

int configs_change(struct setup *setup, const char *heading)
{
    VEC_EACH (const struct definition_line *, line, &setup->definition->lines) {
        bool is_change = definition_line_is(line, heading, "set") ||
                         definition_line_is(line, heading, "default");
        int r = is_change ? change_config(setup, line) : 0;
        if (r < 0)
            return r;
    }
    return 0;
}

int configs_add(struct setup *setup)
{
    struct sandbox_spec *spec = setup->spec;

    VEC_EACH (const struct config *, config, &setup->configs) {
        AUTO_FREE char *text = config_format(config_format_of(config->target), config->value);
        bool is_own = path_is_within(config->target, json_string_at(setup->blanks, "gym"));
        int r = is_own ? gym_file_add(setup, config->target, text) : 0;
        if (r < 0)
            return r;
        if (is_own || !spec->caps.has_view)
            continue;
        bool is_in_home = path_is_within(config->target, spec->home);
        spec_mount(spec, is_in_home ? MOUNT_DATA_RW : MOUNT_DATA_RO, text, config->target);
        /* A directory that shows may have the file under its real name too. */
        if (config->source && spec_shows(spec, config->source))
            spec_mount(spec, MOUNT_DATA_RO, text, config->source);
    }
    return 0;
}

void setup_clear(struct setup *setup)
{
    VEC_EACH (struct config *, config, &setup->configs) {
        free(config->target);
        free(config->source);
        json_decref(config->value);
    }
    vec_free_items(&setup->configs);
    vec_free_items(&setup->shown);
    masker_clear(&setup->masker);
    json_decref(setup->blanks);
}
