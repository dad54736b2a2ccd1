#include "config/settings_keys.h"

#include "config/settings.h"
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/suggest.h"

#include <string.h>
#include <strings.h>

#define FIELD(member) offsetof(struct settings, member)
#define LIMIT(limit) FIELD(limits.max[limit])

const struct setting_key KEYS[] = {
    {"sandbox", "enabled", FIELD(sandbox_enabled), KEY_SWITCH, PROJECT_NOTHING, NULL},
    {"sandbox", "mode", FIELD(mode), KEY_MODE, PROJECT_NOTHING, "--mode"},
    {"sandbox", "persist", FIELD(persist), KEY_SWITCH, PROJECT_NOTHING, "--persist"},
    {"sandbox", "image", FIELD(image), KEY_TEXT, PROJECT_NOTHING, "--image"},
    {"sandbox", "agent", FIELD(agent), KEY_TEXT, PROJECT_NOTHING, NULL},
    {"sandbox", "lend_logins", FIELD(lend_logins), KEY_SWITCH, PROJECT_NOTHING, "--lend-logins"},
    {"sandbox", "bind_ro", FIELD(binds), KEY_BINDS, PROJECT_NOTHING, "--bind-ro"},
    {"sandbox", "bind_rw", FIELD(binds), KEY_BINDS, PROJECT_NOTHING, "--bind-rw"},
    {"sandbox", "path", FIELD(path), KEY_WORDS, PROJECT_NOTHING, NULL},
    {"sandbox", "env", FIELD(env), KEY_VARIABLES, PROJECT_NOTHING, "--env"},
    {"toolchains", "folders", FIELD(toolchains), KEY_LINES, PROJECT_NOTHING, NULL},
    {"toolchains", "cache", FIELD(toolchain_caches), KEY_LINES, PROJECT_NOTHING, NULL},
    {"toolchains", "variables", FIELD(toolchain_variables), KEY_LINES, PROJECT_NOTHING, NULL},
    {"toolchains", "secret", FIELD(toolchain_secrets), KEY_LINES, PROJECT_NOTHING, NULL},
    {"bash", "enabled", FIELD(bash_enabled), KEY_SWITCH, PROJECT_TIGHTEN, NULL},
    {"bash", "timeout", FIELD(bash_timeout_ms), KEY_DURATION, PROJECT_TIGHTEN, NULL},
    {"bash", "max_timeout", FIELD(bash_max_timeout_ms), KEY_DURATION, PROJECT_TIGHTEN, NULL},
    {"bash", "block", FIELD(block), KEY_REGEXES, PROJECT_TIGHTEN, NULL},
    {"bash", "allow", FIELD(allow), KEY_REGEXES, PROJECT_NOTHING, NULL},
    {"write", "enabled", FIELD(write_enabled), KEY_SWITCH, PROJECT_TIGHTEN, NULL},
    {"write", "max_file_size", LIMIT(LIMIT_FILE_SIZE), KEY_SIZE, PROJECT_TIGHTEN,
     "--max-file-size"},
    {"write", "large", FIELD(large), KEY_PATTERNS, PROJECT_NOTHING, NULL},
    {"read", "enabled", FIELD(read_enabled), KEY_SWITCH, PROJECT_TIGHTEN, NULL},
    {"read", "allow_outside_sandbox", FIELD(allow_outside_sandbox), KEY_SWITCH, PROJECT_NOTHING,
     NULL},
    {"read", "hide_ignored", FIELD(hide_ignored), KEY_SWITCH, PROJECT_TIGHTEN, "--hide-ignored"},
    {"read", "hide", FIELD(hide), KEY_PATTERNS, PROJECT_TIGHTEN, "--hide"},
    {"read", "hide_key", FIELD(hide_key), KEY_PATTERNS, PROJECT_TIGHTEN, NULL},
    {"read", "hide_content", FIELD(hide_content), KEY_CONTENT_REGEXES, PROJECT_TIGHTEN, NULL},
    {"read", "show", FIELD(show), KEY_PATTERNS, PROJECT_NOTHING, "--show"},
    {"limits", "max_disk_usage", LIMIT(LIMIT_DISK), KEY_SIZE, PROJECT_TIGHTEN, "--max-disk"},
    {"limits", "max_files", LIMIT(LIMIT_FILES), KEY_COUNT, PROJECT_TIGHTEN, "--max-files"},
    {"limits", "max_history", LIMIT(LIMIT_HISTORY), KEY_SIZE, PROJECT_NOTHING, "--max-history"},
    {"limits", "max_memory", FIELD(max_memory), KEY_SIZE, PROJECT_TIGHTEN, "--max-memory"},
    {"limits", "max_processes", FIELD(max_processes), KEY_COUNT, PROJECT_TIGHTEN,
     "--max-processes"},
    {"limits", "timeout", FIELD(timeout_ms), KEY_DURATION, PROJECT_TIGHTEN, "--timeout"},
    {"limits", "tmp_size", FIELD(tmp_size), KEY_SIZE, PROJECT_TIGHTEN, NULL},
    {"network", "enabled", FIELD(network), KEY_NETWORK, PROJECT_NOTHING, "--network"},
    {"network", "allow", FIELD(allow_hosts), KEY_WORDS, PROJECT_NOTHING, "--allow-host"},
    {"network", "secret", FIELD(secrets), KEY_WORDS, PROJECT_NOTHING, "--secret"},
    {"merge", "sensitive", FIELD(sensitive), KEY_PATTERNS, PROJECT_TIGHTEN, NULL},
    {0},
};

const struct setting_key *key_find(const char *section, const char *name)
{
    EACH_KEY (key) {
        if (strcasecmp(section, key->section) == 0 && strcasecmp(name, key->name) == 0)
            return key;
    }
    return NULL;
}

const struct setting_key *key_of_flag(const char *flag)
{
    EACH_KEY (key) {
        if (key->flag && strcmp(flag, key->flag) == 0)
            return key;
    }
    return NULL;
}

/* The names of the section's keys; or, with NULL, of all sections. */
static char *list_names(const char *section)
{
    AUTO_BUF struct buf list = {0};

    EACH_KEY (key) {
        bool opens_section = key == KEYS || strcmp(key->section, key[-1].section) != 0;
        if (section ? strcasecmp(section, key->section) != 0 : !opens_section)
            continue;
        buf_printf(&list, "%s%s", list.length > 0 ? ", " : "", section ? key->name : key->section);
    }
    return buf_take(&list);
}

/* Of the sections that have a key of this name, the one that is most like what was typed. */
static const char *likely_section(const char *typed, const char *name)
{
    struct suggestion section = {.typed = typed};
    const char *last = NULL;

    EACH_KEY (key) {
        if (strcmp(key->name, name) != 0)
            continue;
        suggestion_offer(&section, key->section);
        last = key->section;
    }
    return section.best ? section.best : last;
}

static char *hint_for(const struct settings_line *line)
{
    struct suggestion name = {.typed = line->key};

    EACH_KEY (key)
        suggestion_offer(&name, key->name);
    if (name.best)
        return xasprintf("did you mean '%s' in [%s]?", name.best,
                         likely_section(line->section, name.best));

    AUTO_FREE char *keys = list_names(line->section);
    AUTO_FREE char *sections = list_names(NULL);
    return *keys ? xasprintf("its keys are %s", keys) : xasprintf("the sections are %s", sections);
}

int key_reject(const struct settings_line *line)
{
    AUTO_FREE char *hint = hint_for(line);

    if (!*line->section)
        return fail(-EINVAL, "%s: '%s' comes before any [section]; %s", line->location, line->key,
                    hint);
    return fail(-EINVAL, "%s: unknown key '%s' in [%s]; %s", line->location, line->key,
                line->section, hint);
}
