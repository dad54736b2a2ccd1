#include "config/settings_values.h"

#include "config/settings_patterns.h"
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/str.h"
#include "lib/units.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string.h>
#include <strings.h>

enum {
    PLAUSIBLE_MS = 10000,   /* below this, a bare number was more likely meant as seconds */
    LONGEST_COMMENT = 1024, /* each setting below a comment keeps a copy */
};

static const struct {
    int (*parse)(const char *text, uint64_t *number);
    const char *expected;
} NUMBERS[] = {
    [KEY_SIZE] = {size_parse, "a size such as 512K, 10M or 1.5G"},
    [KEY_COUNT] = {count_parse, "a whole number such as 100000"},
    [KEY_DURATION] = {duration_parse, "a time such as 90s, 30m or 2h"},
};

static const char *const MODES[] = {"process", "directory", "docker", "none"};

struct change {
    struct settings *settings;
    const struct setting_input *input;
    const char *subject; /* "FILE:LINE: key", or a flag */
    const char *value;
    void *field;
};

const char *mode_name(enum mode mode)
{
    return MODES[mode];
}

static void *field_of(struct settings *settings, const struct key *key)
{
    return (char *)settings + key->field;
}

struct setting *settings_note(struct settings *settings, const struct setting_input *input)
{
    struct setting *setting = xzalloc(sizeof *setting);

    *setting = (struct setting){.section = input->key->section,
                                .key = input->key->name,
                                .value = xstrdup(input->value),
                                .origin = xstrdup(input->origin),
                                .built_in = input->trust == TRUST_BUILT_IN};
    if (input->comment)
        setting->comment = xstrndup(input->comment, LONGEST_COMMENT);
    vec_push(&settings->entries, setting);
    return setting;
}

/* The change as a setting that is taken; or NULL, with a warning, if it may not be made. */
static struct setting *admit(const struct change *change, bool tightens, const char *only)
{
    bool may_tighten = change->input->key->project_policy == PROJECT_TIGHTEN;

    if (change->input->trust != TRUST_PROJECT || (may_tighten && tightens))
        return settings_note(change->settings, change->input);
    log_warning("%s is skipped, because a project may %s; to trust the file, name it with --config",
                change->subject, may_tighten ? only : "not set it");
    return NULL;
}

/* Every other switch allows something. */
static bool hides(const struct change *change)
{
    return change->field == &change->settings->hide_ignored;
}

/* A project that repeats what is in force anyway is not warned. */
static bool admit_choice(const struct change *change, bool differs, bool tightens)
{
    if (!differs && change->input->trust == TRUST_PROJECT)
        return false;
    return admit(change, tightens, hides(change) ? "only turn it on" : "only turn it off");
}

static int parse_number(enum key_kind kind, const char *subject, const char *text, uint64_t *number)
{
    int r = NUMBERS[kind].parse(text, number);

    if (r < 0)
        return fail(r, "%s takes %s, or 0 for no limit; '%.80s' is %s", subject,
                    NUMBERS[kind].expected, text, r == -ERANGE ? "out of range" : "not one");
    if (kind == KEY_DURATION && is_whole_number(text) && *number > 0 && *number < PLAUSIBLE_MS)
        log_warning("%s %s means %s milliseconds; for seconds, write %ss", subject, text, text,
                    text);
    return 0;
}

static int set_number(const struct change *change)
{
    uint64_t *limit = change->field;
    uint64_t number = 0;
    int r = parse_number(change->input->key->kind, change->subject, change->value, &number);
    bool tightens = *limit == 0 || (number > 0 && number <= *limit);

    if (r == 0 && admit(change, tightens, "only lower it"))
        *limit = number;
    return r;
}

/* 1 for on, 0 for off. */
static int parse_switch(const struct change *change)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};

    for (size_t i = 0; i < LENGTH(words); i++) {
        if (strcasecmp(change->value, words[i]) == 0)
            return i % 2 == 1;
    }
    return fail(-EINVAL, "%s takes true or false, not '%.80s'", change->subject, change->value);
}

static int set_switch(const struct change *change)
{
    bool *state = change->field;
    int on = parse_switch(change);

    if (on >= 0 && admit_choice(change, on != *state, on == hides(change)))
        *state = on;
    return on < 0 ? on : 0;
}

static int set_network(const struct change *change)
{
    enum network_mode *reach = change->field;
    int on = parse_switch(change);
    enum network_mode wanted = on ? NETWORK_OPEN : NETWORK_LISTED;

    if (on >= 0 && admit_choice(change, wanted != *reach, false))
        *reach = wanted;
    return on < 0 ? on : 0;
}

static int set_mode(const struct change *change)
{
    enum mode *mode = change->field;

    for (enum mode known = 0; known < LENGTH(MODES); known++) {
        if (strcasecmp(change->value, MODES[known]) != 0)
            continue;
        if (admit_choice(change, known != *mode, false))
            *mode = known;
        return 0;
    }
    return fail(-EINVAL, "%s takes process, directory, docker or none, not '%.80s'",
                change->subject, change->value);
}

static int check_regex(const struct change *change)
{
    const char *regex = change->value;
    PCRE2_UCHAR cause[128];
    PCRE2_SIZE offset = 0;
    int error = 0;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)regex, strlen(regex), 0, &error, &offset, NULL);

    if (code) {
        pcre2_code_free(code);
        /* A regex with a comment after it matches nothing, so it would guard nothing. */
        if (strstr(regex, " # ") || strstr(regex, "\t# ") || strstr(regex, "  ; "))
            return fail(-EINVAL,
                        "%s is ambiguous, because '%.80s' has a comment; give it a line of its "
                        "own, or write [#] or [;] for the character",
                        change->subject, regex);
        return 0;
    }
    pcre2_get_error_message(error, cause, sizeof cause);
    return fail(-EINVAL, "%s takes a PCRE2 regex; '%.80s' has an error at character %zu: %s; %s",
                change->subject, regex, offset + (regex[offset] != '\0'), (const char *)cause,
                *regex == '*' ? "write .* for any text"
                              : "to match one of ( ) [ ] { } * + ? \\ itself, put \\ before it");
}

/* The value is not quoted back, because it may be a secret. */
static int check_variable(const struct change *change)
{
    size_t length = strcspn(change->value, "=");

    if (length == 0)
        return fail(-EINVAL, "%s takes NAME or NAME=VALUE, and the name is missing",
                    change->subject);
    if (strcspn(change->value, " \t,") < length)
        return fail(-EINVAL, "%s takes one NAME or NAME=VALUE; repeat it for each variable",
                    change->subject);
    return 0;
}

static int check_text(const struct change *change)
{
    enum key_kind kind = change->input->key->kind;

    if (change->input->trust == TRUST_BUILT_IN)
        return 0;
    if (kind == KEY_PATTERNS)
        return pattern_check(change->input->key, change->subject, change->value);
    if (kind != KEY_VARIABLES && strstr(change->value, NO_BREAK_SPACE))
        log_warning("%s has a no-break space in '%.80s', which is not taken for a space; type it "
                    "anew if you meant one",
                    change->subject, change->value);
    if (!*change->value)
        return fail(-EINVAL, "%s needs a value; give it one, or remove it", change->subject);
    if (kind == KEY_REGEXES || kind == KEY_SHAPES)
        return check_regex(change);
    if (change->field == &change->settings->toolchain_secrets)
        return shell_glob_check(change->subject, change->value);
    return kind == KEY_VARIABLES ? check_variable(change) : 0;
}

static struct bind *new_bind(const struct setting *setting)
{
    struct bind *bind = xzalloc(sizeof *bind);

    *bind = (struct bind){.spec = setting->value,
                          .writable = strcmp(setting->key, "bind_rw") == 0,
                          .origin = setting->origin};
    return bind;
}

static int set_text(const struct change *change)
{
    enum key_kind kind = change->input->key->kind;
    bool tightens = kind != KEY_PATTERNS || *change->value != '!';
    int r = check_text(change);
    struct setting *setting =
        r < 0 ? NULL : admit(change, tightens, "not make exceptions with '!'");

    if (!setting)
        return r;
    if (kind == KEY_TEXT)
        *(const char **)change->field = setting->value;
    else if (kind == KEY_BINDS)
        vec_push((struct bind_vec *)change->field, new_bind(setting));
    else if (kind == KEY_LINES || kind == KEY_PATTERNS || kind == KEY_SHAPES)
        vec_push((struct strvec *)change->field, setting->value);
    else
        vec_push((struct setting_vec *)change->field, setting);
    return 0;
}

int settings_take(struct settings *settings, const struct setting_input *input)
{
    const struct key *key = input->key;
    bool is_flag = key_of_flag(input->origin) == key;
    AUTO_FREE char *subject =
        is_flag ? xstrdup(input->origin) : xasprintf("%s: %s", input->origin, key->name);
    struct change change = {settings, input, subject, input->value, field_of(settings, key)};

    switch (key->kind) {
    case KEY_SIZE:
    case KEY_COUNT:
    case KEY_DURATION:
        return set_number(&change);
    case KEY_SWITCH:
        return set_switch(&change);
    case KEY_MODE:
        return set_mode(&change);
    case KEY_NETWORK:
        return set_network(&change);
    default:
        return set_text(&change);
    }
}

int settings_parse_flag(const char *flag, const char *value, uint64_t *number)
{
    const struct key *key = key_of_flag(flag);

    return key ? parse_number(key->kind, flag, value, number) : -EINVAL;
}

void settings_clear(struct settings *settings)
{
    vec_free_items(&settings->binds);
    EACH_KEY (key) {
        if (key_is_list(key))
            raw_vec_clear(field_of(settings, key));
    }
    VEC_EACH (struct setting *, setting, &settings->entries) {
        free(setting->value);
        free(setting->origin);
        free(setting->comment);
    }
    vec_free_items(&settings->entries);
    *settings = (struct settings){0};
}
