/* Tells the sandbox's package managers of the user's mirrors, where they look for them anyway. */
#include "lib/alloc.h"
#include "lib/env.h"
#include "run/spec/parts.h"

/* A file that the sandbox shows already stays, unless it was emptied for its secrets. */
static bool can_place(const struct sandbox_spec *spec, const char *path)
{
    const struct mount *holder = spec_mount_holding(spec, path);

    return !holder || starts_empty(holder) || (is_graft(holder) && !holder->source) ||
           (is_text(holder) && !*holder->source);
}

/*
 * The copy of ~/.npmrc lacks the mirrors of npm's global file, which is emptied, and the values of
 * variables. Of two lines with one key, npm takes the later.
 */
static void extend_npmrc(struct sandbox_spec *spec, const char *path, const char *lines)
{
    const char *shown = spec_text_at(spec, path);

    if (!*shown || strstr(shown, lines))
        return;
    AUTO_FREE char *text = xasprintf("%s%s", shown, lines);
    spec_mount(spec, spec_mount_holding(spec, path)->kind, text, path);
}

static void add_file(struct sandbox_spec *spec, const struct mirror_setting *setting)
{
    VEC_EACH (const char *, place, &setting->places) {
        AUTO_FREE char *path = preset_path(place, &spec->env, spec->home);
        if (!path)
            continue;
        if (setting->urls.count > 0 && can_place(spec, path))
            spec_mount(spec, MOUNT_DATA_RW, setting->text, path);
        else if (strcmp(place, "~/.npmrc") == 0)
            extend_npmrc(spec, path, setting->text);
        return;
    }
}

/* Only the mirror is allowed, so a tool of the preset's that has no setting must ask it too. */
static void point_tools(struct sandbox_spec *spec, const struct preset *preset)
{
    const char *mirror = preset_mirror(preset);

    VEC_EACH (const struct mirror_setting *, setting, &preset->settings) {
        if (!mirror || setting->replacement != mirror || !setting->text)
            continue;
        VEC_EACH (const char *, name, &preset->points) {
            if (!env_find(&spec->env, name))
                spec_set_env(spec, name, mirror);
        }
    }
}

void spec_add_mirrors(struct sandbox_spec *spec)
{
    VEC_EACH (const struct preset *, preset, &spec->net.presets) {
        VEC_EACH (const struct mirror_setting *, setting, &preset->settings) {
            if (!setting->text)
                continue;
            if (setting->places.count > 0)
                add_file(spec, setting);
            else if (!env_find(&spec->env, setting->origin))
                spec_put_env(spec, setting->text);
        }
    }
    VEC_EACH (const char *, entry, &spec->net.entries) {
        const struct preset *preset = presets_find(&spec->net.presets, entry);
        if (preset)
            point_tools(spec, preset);
    }
}
