#include "base/settings_keys.h"

#include "base/alloc.h"
#include "base/duration.h"
#include "base/log.h"
#include "base/number.h"
#include "base/pattern.h"
#include "base/size.h"
#include "base/suggest.h"

#include <string.h>
#include <strings.h>

enum kind {
    SIZE,     /* uint64_t */
    COUNT,    /* uint64_t */
    DURATION, /* uint64_t */
    SWITCH,   /* bool */
    PATTERNS, /* struct vec of strings */
};

enum project_may {
    NOTHING,
    TIGHTEN, /* lower a number but not to 0, turn a switch off, add a pattern without "!" */
};

#define FIELD(member) offsetof(struct settings, member)

static const struct key {
    const char *section;
    const char *name;
    size_t field;
    enum kind kind;
    enum project_may project_may;
} KEYS[] = {
    {"sandbox", "persist", FIELD(persist), SWITCH, NOTHING},
    {"write", "max_file_size", FIELD(limits.max[LIMIT_FILE_SIZE]), SIZE, TIGHTEN},
    {"write", "large", FIELD(large), PATTERNS, NOTHING},
    {"limits", "max_disk_usage", FIELD(limits.max[LIMIT_DISK]), SIZE, TIGHTEN},
    {"limits", "max_files", FIELD(limits.max[LIMIT_FILES]), COUNT, TIGHTEN},
    {"limits", "timeout", FIELD(timeout_ms), DURATION, TIGHTEN},
    {"limits", "tmp_size", FIELD(tmp_size), SIZE, TIGHTEN},
    {"merge", "sensitive", FIELD(sensitive), PATTERNS, TIGHTEN},
};

#define EACH_KEY(key) for (const struct key *(key) = KEYS; (key) < KEYS + LENGTH(KEYS); (key)++)

static const struct {
    int (*parse)(const char *text, uint64_t *number);
    const char *expected;
} NUMBERS[] = {
    [SIZE] = {size_parse, "a size such as 512K, 10M or 1.5G"},
    [COUNT] = {count_parse, "a whole number such as 100000"},
    [DURATION] = {duration_parse, "a time such as 90s, 30m or 2h"},
};

/* Below this, a bare number was more likely meant as seconds. */
enum {
    PLAUSIBLE_MS = 10000
};

/* One line on its way into the settings. */
struct change {
    const struct key *key;
    const char *subject; /* "FILE:LINE: key" */
    const char *value;
    enum trust trust;
};

static void *field_of(struct settings *settings, const struct key *key)
{
    return (char *)settings + key->field;
}

static int parse_number(enum kind kind, const char *subject, const char *text, uint64_t *number)
{
    int r = NUMBERS[kind].parse(text, number);

    if (r < 0)
        return fail(r, "%s takes %s, or 0 for no limit; '%.80s' is %s", subject,
                    NUMBERS[kind].expected, text, r == -ERANGE ? "out of range" : "not one");
    if (kind == DURATION && is_whole_number(text) && *number > 0 && *number < PLAUSIBLE_MS)
        log_warning("%s %s means %s milliseconds; for seconds, write %ss", subject, text, text,
                    text);
    return 0;
}

/* Whether the change may be made. Says so if not. */
static bool permitted(const struct change *change, bool tightens, const char *only)
{
    bool may_tighten = change->key->project_may == TIGHTEN;

    if (change->trust == TRUST_USER || (may_tighten && tightens))
        return true;
    log_warning("%s is skipped, because a project may %s; to trust the file, name it with --config",
                change->subject, may_tighten ? only : "not set it");
    return false;
}

static int set_number(const struct change *change, uint64_t *limit)
{
    uint64_t number = 0;
    int r = parse_number(change->key->kind, change->subject, change->value, &number);
    bool tightens = *limit == 0 || (number > 0 && number <= *limit);

    if (r == 0 && permitted(change, tightens, "only lower it"))
        *limit = number;
    return r;
}

static int set_switch(const struct change *change, bool *state)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};

    for (size_t i = 0; i < LENGTH(words); i++) {
        bool on = i % 2 == 1;
        if (strcasecmp(change->value, words[i]) != 0)
            continue;
        if (on != *state && permitted(change, !on, "only turn it off"))
            *state = on;
        return 0;
    }
    return fail(-EINVAL, "%s takes true or false, not '%.80s'", change->subject, change->value);
}

static int add_pattern(const struct change *change, struct vec *list)
{
    const char *pattern = change->value;
    AUTO_PATTERNS struct patterns compiled = {0};

    patterns_add(&compiled, pattern);
    if (compiled.rules.count == 0)
        return fail(-EINVAL,
                    "%s takes a gitignore pattern such as dist/ or *.bin; '%.80s' matches nothing",
                    change->subject, pattern);
    if (strstr(pattern, " #") || strstr(pattern, "\t#") || strstr(pattern, " ;"))
        log_warning("%s takes all of '%.80s' as its pattern; give a comment a line of its own",
                    change->subject, pattern);
    if (permitted(change, *pattern != '!', "not make exceptions with '!'"))
        vec_push(list, xstrdup(pattern));
    return 0;
}

static const struct key *find_key(const char *section, const char *name)
{
    EACH_KEY (key) {
        if ((!section || strcasecmp(section, key->section) == 0) &&
            strcasecmp(name, key->name) == 0)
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
        buf_add_string(&list, list.length > 0 ? ", " : "");
        buf_add_string(&list, section ? key->name : key->section);
    }
    return buf_take(&list);
}

static char *hint_for(const struct settings_line *line)
{
    struct suggestion name = {.typed = line->key};

    EACH_KEY (key)
        suggestion_offer(&name, key->name);
    if (name.best)
        return xasprintf("did you mean '%s' in [%s]?", name.best,
                         find_key(NULL, name.best)->section);

    AUTO_FREE char *keys = list_names(line->section);
    AUTO_FREE char *sections = list_names(NULL);
    return *keys ? xasprintf("its keys are %s", keys) : xasprintf("the sections are %s", sections);
}

static int reject_key(const struct settings_line *line)
{
    AUTO_FREE char *hint = hint_for(line);

    if (!*line->section)
        return fail(-EINVAL, "%s: '%s' comes before any [section]; %s", line->place, line->key,
                    hint);
    return fail(-EINVAL, "%s: unknown key '%s' in [%s]; %s", line->place, line->key, line->section,
                hint);
}

int settings_apply(struct settings *settings, const struct settings_line *line, enum trust trust)
{
    const struct key *key = find_key(line->section, line->key);

    if (!key)
        return reject_key(line);
    enum value_end end = key->kind == PATTERNS ? VALUE_TO_LINE_END : VALUE_TO_COMMENT;
    AUTO_FREE char *value = settings_value(line->value, end);
    AUTO_FREE char *subject = xasprintf("%s: %s", line->place, key->name);
    struct change change = {key, subject, value, trust};

    if (key->kind == PATTERNS)
        return add_pattern(&change, field_of(settings, key));
    if (key->kind == SWITCH)
        return set_switch(&change, field_of(settings, key));
    return set_number(&change, field_of(settings, key));
}

int settings_parse_flag(const char *key_name, const char *flag, const char *value, uint64_t *number)
{
    const struct key *key = find_key(NULL, key_name);

    return key ? parse_number(key->kind, flag, value, number) : -EINVAL;
}

void settings_clear(struct settings *settings)
{
    EACH_KEY (key) {
        if (key->kind == PATTERNS)
            vec_free_items(field_of(settings, key));
    }
    *settings = (struct settings){0};
}
