/* Whether a file was a secret, once its contents can no longer be read. */
#include "lib/hash.h"
#include "overlay/secrets/secrets.h"
#include "overlay/secrets/secrets_internal.h"
#include "overlay/temp_name.h"

bool secrets_may_have_hidden(struct overlay *overlay, struct lower *dir, const char *name,
                             bool is_dir)
{
    const struct secrets *secrets = overlay->secrets;
    struct lower *lower = lower_get(dir, name);
    AUTO_FREE char *path = lower_path(lower);
    bool is_in_git = git_secrets_applies(overlay, lower);

    lower_prune(overlay, lower);
    if (is_in_git || is_temp_name(name) || id_map_find(&secrets->logged, hash_string(path)))
        return true;
    return (patterns_match(&secrets->rules.hide, path, is_dir) ||
            patterns_match(&secrets->rules.hide_key, path, is_dir) ||
            secrets_hides_as_ignored(overlay, path, is_dir)) &&
           !patterns_match(&secrets->rules.show, path, is_dir);
}
