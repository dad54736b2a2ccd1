/*
 * The presets of conf/presets.ini, such as "npm", with the mirrors that the user has set for them.
 */
#pragma once

#include "run/net/mirror_setting.h"

struct preset {
    char *name;
    struct strvec tools;
    struct strvec hosts;  /* the public ones, as --allow-host takes them */
    struct strvec always; /* public hosts that no mirror stands in for */
    struct strvec points; /* variables that lead the preset's tools to its mirror */
    struct mirror_setting_vec settings;
};

DEFINE_VEC(preset_vec, struct preset);

#define AUTO_PRESETS AUTO(presets_clear)

/*
 * Reads the presets, and the user's variables and files. No tool is run, and no file is read that
 * lies in one of `untrusted`, which are the directories that a sandbox can write.
 */
void presets_load(const struct strvec *untrusted, struct preset_vec *presets);
/* The preset of this name, in any letter case; or NULL. */
const struct preset *presets_find(const struct preset_vec *presets, const char *name);
/* The URL that takes the place of the preset's public hosts, or NULL. */
const char *preset_mirror(const struct preset *preset);
/* Whether `host` is among the preset's public hosts. */
bool preset_has_host(const struct preset *preset, const char *host);
/*
 * The path that `word` of conf/presets.ini stands for, where `env` and `home` hold, for the caller
 * to free. NULL if its variable is not set to an absolute path.
 */
char *preset_path(const char *word, const struct strvec *env, const char *home);
void presets_clear(struct preset_vec *presets);
