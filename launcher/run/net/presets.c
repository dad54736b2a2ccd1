#include "run/net/presets.h"

#include "config/settings_reader.h"
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/path.h"
#include "run/net/endpoint.h"
#include "run/net/preset_text.h"

#include <fnmatch.h>
#include <string.h>

#define NODE_PREFIX "$NODE_PREFIX"

enum {
    MAX_FILE_SIZE = 1 << 20
};

struct preset_reader {
    const struct strvec *untrusted;
    struct preset_vec *presets;
    struct strvec env;
    char *home;
    char *replaces;
    char *keep;
    struct buf kept; /* of the files since the last `to` */
    char *origin;    /* the last of those files */
};

static void preset_reader_clear(struct preset_reader *reader)
{
    vec_clear(&reader->env);
    free(reader->home);
    free(reader->replaces);
    free(reader->keep);
    buf_clear(&reader->kept);
    free(reader->origin);
}

static void split_words(const char *text, struct strvec *words)
{
    AUTO_FREE char *copy = xstrdup(text);

    for (char *rest = copy, *word; (word = strsep(&rest, " "));)
        vec_push(words, xstrdup(word));
}

char *preset_path(const char *word, const struct strvec *env, const char *home)
{
    const char *rest = strchrnul(word, '/');
    const char *start = *word == '~' ? home : NULL;
    size_t length = (size_t)(rest - word) - 1;

    if (*word == '/')
        return xstrdup(word);
    /* npm takes its variables in any letter case. */
    VEC_EACH (const char *, entry, env) {
        if (*word == '$' && strncasecmp(entry, word + 1, length) == 0 && entry[length] == '=')
            start = entry + length + 1;
    }
    return start && *start == '/' ? xasprintf("%s%s", start, rest) : NULL;
}

static char *host_path(const struct preset_reader *reader, const char *word)
{
    if (!path_is_within(word, NODE_PREFIX))
        return preset_path(word, &reader->env, reader->home);
    AUTO_FREE char *spelled = program_find("node");
    AUTO_FREE char *node = spelled && *spelled == '/' ? realpath(spelled, NULL) : NULL;
    AUTO_FREE char *bin = node ? path_dirname(node) : NULL;
    return bin ? xasprintf("%s/..%s", bin, word + strlen(NODE_PREFIX)) : NULL;
}

static bool is_untrusted(const struct preset_reader *reader, const char *path)
{
    VEC_EACH (const char *, dir, reader->untrusted) {
        if (path_leads_through(path, dir))
            return true;
    }
    return false;
}

static void read_first_file(struct preset_reader *reader, const struct strvec *words)
{
    VEC_EACH (const char *, word, words) {
        AUTO_FREE char *path = host_path(reader, word);
        AUTO_BUF struct buf text = {0};
        if (!path || read_path(path, MAX_FILE_SIZE, &text) < 0 || is_untrusted(reader, path))
            continue;
        mirror_keep_parts(reader->keep, &text, &reader->kept);
        free(reader->origin);
        reader->origin = TAKE_PTR(path);
        return;
    }
}

static void add_file(struct preset_reader *reader, struct preset *preset,
                     const struct strvec *places)
{
    AUTO_FREE char *kept = buf_take(&reader->kept);

    if (!*kept)
        return;
    struct mirror_setting *setting = mirror_setting_new(reader->origin, kept, reader->replaces);
    strvec_push_copies(&setting->places, places);
    vec_push(&preset->settings, setting);
}

static void add_variables(const struct preset_reader *reader, struct preset *preset,
                          const char *glob)
{
    VEC_EACH (const char *, entry, &reader->env) {
        AUTO_FREE char *name = xstrndup(entry, strcspn(entry, "="));
        if (fnmatch(glob, name, FNM_CASEFOLD) == 0 && env_get(name))
            vec_push(&preset->settings, mirror_setting_new(name, entry, reader->replaces));
    }
}

static struct preset *preset_of(struct preset_reader *reader, const char *section)
{
    struct preset *preset = vec_scan_by(reader->presets, name, section);

    if (preset)
        return preset;
    preset = NEW(struct preset, .name = xstrdup(section));
    vec_push(reader->presets, preset);
    return preset;
}

static int on_line(const struct settings_line *line, void *context)
{
    struct preset_reader *reader = context;
    struct preset *preset = preset_of(reader, line->section);
    AUTO_FREE char *value = settings_value(line->value, VALUE_TO_LINE_END);
    AUTO_OWNED struct strvec words = {0};

    split_words(value, &words);
    if (strcmp(line->key, "tools") == 0) {
        strvec_push_copies(&preset->tools, &words);
    } else if (strcmp(line->key, "hosts") == 0) {
        strvec_push_copies(&preset->hosts, &words);
    } else if (strcmp(line->key, "always") == 0) {
        strvec_push_copies(&preset->always, &words);
    } else if (strcmp(line->key, "points") == 0) {
        strvec_push_copies(&preset->points, &words);
    } else if (strcmp(line->key, "from") == 0) {
        read_first_file(reader, &words);
    } else if (strcmp(line->key, "to") == 0) {
        add_file(reader, preset, &words);
    } else if (strcmp(line->key, "variables") == 0) {
        VEC_EACH (const char *, glob, &words)
            add_variables(reader, preset, glob);
    } else {
        char **regex = strcmp(line->key, "keep") == 0 ? &reader->keep : &reader->replaces;
        free(*regex);
        *regex = TAKE_PTR(value);
    }
    return 0;
}

void presets_load(const struct strvec *untrusted, struct preset_vec *presets)
{
    AUTO(preset_reader_clear)
    struct preset_reader reader = {.untrusted = untrusted, .presets = presets, .home = user_home()};
    AUTO_BUF struct buf text = {0};

    for (char **entry = environ; *entry; entry++)
        vec_push(&reader.env, *entry);
    buf_add_string(&text, PRESET_TEXT);
    settings_read("conf/presets.ini", &text, on_line, &reader);
}

const struct preset *presets_find(const struct preset_vec *presets, const char *name)
{
    VEC_EACH (const struct preset *, preset, presets) {
        if (strcasecmp(preset->name, name) == 0)
            return preset;
        VEC_EACH (const char *, tool, &preset->tools) {
            if (strcasecmp(tool, name) == 0)
                return preset;
        }
    }
    return NULL;
}

bool preset_has_host(const struct preset *preset, const char *host)
{
    return strvec_lists(&preset->hosts, host) || strvec_lists(&preset->always, host);
}

const char *preset_mirror(const struct preset *preset)
{
    const char *mirror = NULL;
    struct url url;

    VEC_EACH (const struct mirror_setting *, setting, &preset->settings)
        mirror = setting->replacement ?: mirror;
    if (!mirror || !url_parse(mirror, &url) || preset_has_host(preset, url.endpoint.host))
        return NULL;
    return mirror;
}

void presets_clear(struct preset_vec *presets)
{
    VEC_EACH (struct preset *, preset, presets) {
        free(preset->name);
        vec_free_items(&preset->tools);
        vec_free_items(&preset->hosts);
        vec_free_items(&preset->always);
        vec_free_items(&preset->points);
        VEC_EACH (struct mirror_setting *, setting, &preset->settings)
            mirror_setting_clear(setting);
        vec_free_items(&preset->settings);
    }
    vec_free_items(presets);
}
