#include "config/settings_values.h"

#include "config/auto_mode.h"
#include "config/settings_patterns.h"
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "lib/units.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string.h>
#include <strings.h>
#include <sys/sysinfo.h>

enum {
    PLAUSIBLE_MS = 10000,      /* below this, a bare number was more likely meant as seconds */
    MAX_COMMENT_LENGTH = 1024, /* each setting below a comment keeps a copy */
};

static const struct {
    int (*parse)(const char *text, uint64_t *number);
    const char *expected;
} NUMBERS[] = {
    [KEY_SIZE] = {size_parse, "a size such as 512K, 10M or 1.5G"},
    [KEY_COUNT] = {count_parse, "a whole number such as 100000"},
    [KEY_DURATION] = {duration_parse, "a time such as 90s, 30m or 2h"},
};

static const char *const MODES[] = {"process", "directory", "docker",  "none",
                                    "e2b",     "daytona",   "sprites", "auto"};

struct assignment {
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

static void *field_of(struct settings *settings, const struct setting_key *key)
{
    return (char *)settings + key->field;
}

struct setting *settings_note(struct settings *settings, const struct setting_input *input)
{
    struct setting *setting =
        NEW(struct setting, .section = input->key->section, .key = input->key->name,
            .value = xstrdup(input->value), .origin = xstrdup(input->origin),
            .built_in = input->trust == TRUST_BUILT_IN);

    if (input->comment)
        setting->comment = xstrndup(input->comment, MAX_COMMENT_LENGTH);
    vec_push(&settings->entries, setting);
    return setting;
}

/* Adds the setting and returns it; or warns and returns NULL, if a project may not make it. */
static struct setting *accept_if_trusted(const struct assignment *assignment, bool tightens,
                                         const char *only)
{
    bool may_tighten = assignment->input->key->project_policy == PROJECT_TIGHTEN;

    if (assignment->input->trust != TRUST_PROJECT || (may_tighten && tightens))
        return settings_note(assignment->settings, assignment->input);
    log_warning("%s is skipped, because a project may %s; `gym trust` accepts the file",
                assignment->subject, may_tighten ? only : "not set it");
    return NULL;
}

/* Every switch but hide_ignored allows something, and so is safer when it is off. */
static bool is_safer_when_on(const struct assignment *assignment)
{
    return assignment->field == &assignment->settings->hide_ignored;
}

/* A project that repeats what is in force anyway is not warned. */
static bool accept_choice(const struct assignment *assignment, bool differs, bool tightens)
{
    if (!differs && assignment->input->trust == TRUST_PROJECT)
        return false;
    return accept_if_trusted(assignment, tightens,
                             is_safer_when_on(assignment) ? "only turn it on" : "only turn it off");
}

int settings_parse_number(enum key_kind kind, const char *subject, const char *text,
                          uint64_t *number)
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

/* Gives a share of the machine's memory, in whole mebibytes. */
static int parse_share(const struct assignment *assignment, uint64_t *bytes)
{
    AUTO_FREE char *digits = xstrndup(assignment->value, strlen(assignment->value) - 1);
    struct sysinfo machine = {0};
    uint64_t percent = 0;

    if (count_parse(digits, &percent) < 0 || percent == 0 || percent > 100)
        return fail(-EINVAL,
                    "%s takes a size such as 4G, or a share from 1%% to 100%%, not '%.80s'",
                    assignment->subject, assignment->value);
    sysinfo(&machine);
    *bytes = ((uint64_t)machine.totalram * machine.mem_unit >> 20) * percent / 100 << 20;
    return 0;
}

static int set_number(const struct assignment *assignment)
{
    uint64_t *limit = assignment->field;
    uint64_t number = 0;
    bool is_share = limit == &assignment->settings->max_memory && ends_with(assignment->value, "%");
    int r = is_share ? parse_share(assignment, &number)
                     : settings_parse_number(assignment->input->key->kind, assignment->subject,
                                             assignment->value, &number);

    if (r < 0)
        return r;
    bool tightens = *limit == 0 || (number > 0 && number <= *limit);
    if (accept_if_trusted(assignment, tightens, "only lower it"))
        *limit = number;
    return 0;
}

/* Returns 1 for on, 0 for off. */
static int parse_switch(const struct assignment *assignment)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};

    for (size_t i = 0; i < LENGTH(words); i++) {
        if (strcasecmp(assignment->value, words[i]) == 0)
            return i % 2 == 1;
    }
    return fail(-EINVAL, "%s takes true or false, not '%.80s'", assignment->subject,
                assignment->value);
}

static int set_switch(const struct assignment *assignment)
{
    bool *state = assignment->field;
    int on = parse_switch(assignment);

    if (on < 0)
        return on;
    if (accept_choice(assignment, on != *state, on == is_safer_when_on(assignment)))
        *state = on;
    return 0;
}

static int set_network(const struct assignment *assignment)
{
    enum network_mode *mode = assignment->field;
    int on = parse_switch(assignment);
    enum network_mode wanted = on ? NETWORK_OPEN : NETWORK_LISTED;

    if (on < 0)
        return on;
    if (accept_choice(assignment, wanted != *mode, false))
        *mode = wanted;
    return 0;
}

/* Whether the line is in the project's file, even a trusted one. */
static bool is_projects(const struct assignment *assignment)
{
    const char *project = assignment->settings->project;
    AUTO_FREE char *start = project ? path_join(project, PROJECT_SETTINGS_FILE ":") : NULL;

    return start && starts_with(assignment->input->origin, start);
}

static int set_mode(const struct assignment *assignment)
{
    enum mode *mode = assignment->field;

    for (enum mode known = 0; known < LENGTH(MODES); known++) {
        if (strcasecmp(assignment->value, MODES[known]) != 0)
            continue;
        if (mode_may_upload(known) && is_projects(assignment))
            log_warning(
                "%s is skipped, because a project cannot send itself to a cloud; --mode can",
                assignment->subject);
        else if (accept_choice(assignment, known != *mode, false))
            *mode = known;
        return 0;
    }
    return fail(
        -EINVAL,
        "%s takes process, directory, docker, none, e2b, daytona, sprites or auto, not '%.80s'",
        assignment->subject, assignment->value);
}

static int check_regex(const struct assignment *assignment)
{
    const char *regex = assignment->value;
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
                        assignment->subject, regex);
        return 0;
    }
    pcre2_get_error_message(error, cause, sizeof cause);
    return fail(-EINVAL, "%s takes a PCRE2 regex; '%.80s' has an error at character %zu: %s; %s",
                assignment->subject, regex, offset + (regex[offset] != '\0'), (const char *)cause,
                *regex == '*' ? "write .* for any text"
                              : "to match one of ( ) [ ] { } * + ? \\ itself, put \\ before it");
}

/* The value is not quoted back, because it may be a secret. */
static int check_variable(const struct assignment *assignment)
{
    size_t length = strcspn(assignment->value, "=");

    if (length == 0)
        return fail(-EINVAL, "%s takes NAME or NAME=VALUE, and the name is missing",
                    assignment->subject);
    if (strcspn(assignment->value, " \t,") < length)
        return fail(-EINVAL, "%s takes one NAME or NAME=VALUE; repeat it for each variable",
                    assignment->subject);
    return 0;
}

static int check_text(const struct assignment *assignment)
{
    enum key_kind kind = assignment->input->key->kind;

    if (assignment->input->trust == TRUST_BUILT_IN)
        return 0;
    if (kind == KEY_PATTERNS)
        return pattern_check(assignment->input->key, assignment->subject, assignment->value);
    if (kind != KEY_VARIABLES && strstr(assignment->value, NO_BREAK_SPACE))
        log_warning("%s has a no-break space in '%.80s', which is not taken for a space; type it "
                    "anew if you meant one",
                    assignment->subject, assignment->value);
    if (!*assignment->value)
        return fail(-EINVAL, "%s needs a value; give it one, or remove it", assignment->subject);
    if (kind == KEY_REGEXES || kind == KEY_CONTENT_REGEXES)
        return check_regex(assignment);
    if (assignment->field == &assignment->settings->toolchain_secrets)
        return shell_glob_check(assignment->subject, assignment->value);
    return kind == KEY_VARIABLES ? check_variable(assignment) : 0;
}

static int set_text(const struct assignment *assignment)
{
    enum key_kind kind = assignment->input->key->kind;
    bool tightens = kind != KEY_PATTERNS || *assignment->value != '!';
    int r = check_text(assignment);

    if (r < 0)
        return r;
    struct setting *setting =
        accept_if_trusted(assignment, tightens, "not make exceptions with '!'");
    if (!setting)
        return 0;
    if (kind == KEY_TEXT)
        *(const char **)assignment->field = setting->value;
    else if (kind == KEY_BINDS)
        vec_push((struct bind_vec *)assignment->field,
                 NEW(struct bind, .spec = setting->value,
                     .writable = strcmp(setting->key, "bind_rw") == 0, .origin = setting->origin));
    else if (kind == KEY_LINES || kind == KEY_PATTERNS || kind == KEY_CONTENT_REGEXES)
        vec_push((struct strvec *)assignment->field, setting->value);
    else
        vec_push((struct setting_vec *)assignment->field, setting);
    return 0;
}

int settings_take(struct settings *settings, const struct setting_input *input)
{
    const struct setting_key *key = input->key;
    bool is_flag = key_of_flag(input->origin) == key;
    AUTO_FREE char *subject =
        is_flag ? xstrdup(input->origin) : xasprintf("%s: %s", input->origin, key->name);
    struct assignment assignment = {settings, input, subject, input->value,
                                    field_of(settings, key)};

    switch (key->kind) {
    case KEY_SIZE:
    case KEY_COUNT:
    case KEY_DURATION:
        return set_number(&assignment);
    case KEY_SWITCH:
        return set_switch(&assignment);
    case KEY_MODE:
        return set_mode(&assignment);
    case KEY_NETWORK:
        return set_network(&assignment);
    default:
        return set_text(&assignment);
    }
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
