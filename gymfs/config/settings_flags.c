#include "config/settings_patterns.h"
#include "config/settings_values.h"
#include "lib/alloc.h"

#include <inttypes.h>
#include <string.h>

/* This flag closes more than `enabled = false` does, so no key stands for it. */
#define NO_NETWORK "--no-network"

int settings_flags_set(void *field, const char *flag, char *value)
{
    struct settings_flags *flags = field;
    bool closes = strcmp(flag, NO_NETWORK) == 0;
    const struct setting_key *key = key_of_flag(closes ? "--network" : flag);

    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        if (strcmp(flag, limit_flag(limit)) == 0) {
            int r = settings_parse_number(key->kind, flag, value, &flags->limits.max[limit]);
            flags->limits.chosen |= r == 0 ? 1U << limit : 0;
            return r;
        }
    }
    if (strcmp(flag, "--timeout") == 0) {
        flags->has_timeout = true;
        return settings_parse_number(key->kind, flag, value, &flags->timeout_ms);
    }
    if (strcmp(flag, "--config") == 0) {
        flags->config = value;
        return 0;
    }
    const char *text = value ? value : closes ? "false" : "true";
    vec_push(&flags->others, NEW(struct setting_input, key, text, flag, NULL, TRUST_USER));
    return 0;
}

void settings_flags_clear(struct settings_flags *flags)
{
    vec_free_items(&flags->others);
}

static void take_number(struct settings *settings, const char *prefix, const char *flag,
                        uint64_t number, uint64_t *field)
{
    AUTO_FREE char *origin = xasprintf("%s%s", prefix, flag);
    AUTO_FREE char *text = xasprintf("%" PRIu64, number);

    *field = number;
    settings_note(settings,
                  &(struct setting_input){key_of_flag(flag), text, origin, NULL, TRUST_USER});
}

/* `prefix` goes before each origin. */
static int take_flags(struct settings *settings, const struct settings_flags *flags,
                      const char *prefix)
{
    const struct limits *limits = &flags->limits;

    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        if (limits->chosen & 1U << limit)
            take_number(settings, prefix, limit_flag(limit), limits->max[limit],
                        &settings->limits.max[limit]);
    }
    settings->limits.chosen = limits->chosen;
    if (flags->has_timeout)
        take_number(settings, prefix, "--timeout", flags->timeout_ms, &settings->timeout_ms);
    VEC_EACH (const struct setting_input *, input, &flags->others) {
        AUTO_FREE char *origin = xasprintf("%s%s", prefix, input->origin);
        AUTO_FREE char *pattern = input->key->kind == KEY_PATTERNS
                                      ? pattern_of_flag(input->value, settings->project)
                                      : NULL;
        int r = settings_take(settings, &(struct setting_input){input->key, pattern ?: input->value,
                                                                origin, NULL, TRUST_USER});
        if (r < 0)
            return r;
        if (strcmp(input->origin, NO_NETWORK) == 0)
            settings->network = NETWORK_CLOSED;
        /* Someone who asks for a mode must get it, whatever a file has turned off. */
        if (input->key->kind == KEY_MODE)
            settings_take(settings, &(struct setting_input){key_find("sandbox", "enabled"), "true",
                                                            origin, NULL, TRUST_USER});
    }
    return 0;
}

int settings_take_flags(struct settings *settings, const struct settings_flags *flags)
{
    int r = flags->earlier ? take_flags(settings, flags->earlier, REMEMBERED_ORIGIN) : 0;

    return r < 0 ? r : take_flags(settings, flags, "");
}
