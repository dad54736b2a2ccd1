#include "run/remote/clouds/cloud.h"

#include "run/remote/clouds/daytona.h"
#include "run/remote/clouds/e2b.h"
#include "run/remote/clouds/sprites.h"

static const struct cloud *const CLOUDS[] = {&DAYTONA_CLOUD, &E2B_CLOUD, &SPRITES_CLOUD};

const struct cloud *cloud_named(const char *name)
{
    for (size_t i = 0; i < LENGTH(CLOUDS); i++) {
        if (strcmp(CLOUDS[i]->name, name) == 0)
            return CLOUDS[i];
    }
    return NULL;
}
