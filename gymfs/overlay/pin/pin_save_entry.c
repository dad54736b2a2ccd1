/* Saving one entry of the project in a pin, as the view shows it. */
#include "lib/file.h"
#include "overlay/pin/pin_internal.h"
#include "overlay/secrets/secrets.h"

#include <string.h>

enum {
    MAX_TRIES = 5
};

static int open_target(struct overlay *overlay, struct lower *lower)
{
    AUTO_FREE char *target = NULL;

    return lower_read_link(overlay, lower, &target) ?: memory_file(target, strlen(target));
}

/* -ESTALE if the user wrote the file meanwhile. */
static int try_to_save(struct pin *pin, struct lower *lower, struct pin_version *version)
{
    struct overlay *overlay = pin->overlay;
    struct lower_status status;
    struct lower_status after;
    int r = lower_stat(overlay, lower, &status);

    if (r < 0)
        return r;
    mode_t mode = status.st.st_mode;
    *version = pin_version_of(S_ISDIR(mode) ? PIN_DIR : PIN_SAVED, &status.st);
    if (S_ISDIR(mode))
        return 0;
    if ((!S_ISREG(mode) && !S_ISLNK(mode)) || secrets_is_redacted(overlay, lower))
        return -ENOENT;
    AUTO_CLOSE int fd =
        S_ISREG(mode) ? lower_open(overlay, lower, &after) : open_target(overlay, lower);
    r = fd < 0 ? fd : pin_save(pin, fd, version) ?: lower_stat(overlay, lower, &after);
    if (r < 0)
        return r;
    return stat_data_matches(&version->stat, &after.st) ? 0 : -ESTALE;
}

int pin_save_entry(struct pin *pin, struct lower *lower, struct pin_version *version)
{
    int r = -ESTALE;

    for (int tries = 0; r == -ESTALE && tries < MAX_TRIES; tries++)
        r = try_to_save(pin, lower, version);
    if (r == -ENOENT || r == -EACCES) {
        *version = (struct pin_version){.kind = PIN_LIVE};
        return 0;
    }
    /* Of a file that is written all the time, any moment will do. */
    return r == -ESTALE ? 0 : r;
}
