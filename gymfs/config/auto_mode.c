#include "config/auto_mode.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/log.h"

#include <string.h>

#define CHOICE_VARIABLE "SANDBOX_PROVIDER"
#define SPACE " \t\r\n"

/* In the order in which they are tried. */
static const struct {
    const char *variable;
    enum mode mode;
} CLOUD_KEYS[] = {
    {"DAYTONA_API_KEY", MODE_DAYTONA},
    {"E2B_API_KEY", MODE_E2B},
    {"SPRITES_TOKEN", MODE_SPRITES},
    {"SPRITE_TOKEN", MODE_SPRITES},
};

/* The variable's first word, or NULL. One that was read from a file may have its line end. */
static char *word_of(const char *variable)
{
    const char *value = env_get(variable) ?: "";

    value += strspn(value, SPACE "\"'");
    return *value ? xstrndup(value, strcspn(value, SPACE "\"'")) : NULL;
}

static int take_choice(struct settings *settings, const char *choice)
{
    static const enum mode choices[] = {MODE_DAYTONA, MODE_E2B, MODE_SPRITES, MODE_DOCKER};

    for (size_t i = 0; i < LENGTH(choices); i++) {
        if (strcasecmp(choice, mode_name(choices[i])) == 0) {
            settings->mode = choices[i];
            return 0;
        }
    }
    return fail(-EINVAL, CHOICE_VARIABLE " takes daytona, e2b, sprites or docker, not '%.80s'",
                choice);
}

/* Returns the reason. */
static char *take_first_key(struct settings *settings)
{
    for (size_t i = 0; i < LENGTH(CLOUD_KEYS); i++) {
        AUTO_FREE char *key = word_of(CLOUD_KEYS[i].variable);
        if (key) {
            settings->mode = CLOUD_KEYS[i].mode;
            return xasprintf("%s is set", CLOUD_KEYS[i].variable);
        }
    }
    settings->mode = MODE_DOCKER;
    return xstrdup("no cloud's key is set");
}

int settings_resolve_auto(struct settings *settings, bool quiet)
{
    AUTO_FREE char *choice = word_of(CHOICE_VARIABLE);

    if (settings->mode != MODE_AUTO)
        return 0;
    if (choice && take_choice(settings, choice) < 0)
        return -EINVAL;
    AUTO_FREE char *reason =
        choice ? xstrdup(CHOICE_VARIABLE " says so") : take_first_key(settings);
    if (!quiet)
        fprintf(stderr, "The mode is %s, because %s.\n", mode_name(settings->mode), reason);
    return 0;
}

bool mode_may_upload(enum mode mode)
{
    return mode >= MODE_E2B;
}

bool has_cloud_key(const char *text)
{
    for (size_t i = 0; i < LENGTH(CLOUD_KEYS); i++) {
        AUTO_FREE char *key = word_of(CLOUD_KEYS[i].variable);
        if (key && strstr(text, key))
            return true;
    }
    return false;
}
