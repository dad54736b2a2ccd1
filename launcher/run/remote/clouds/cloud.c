#include "run/remote/clouds/cloud.h"

#include "run/remote/clouds/e2b.h"

static const struct cloud *const CLOUDS[] = {&E2B_CLOUD};

const struct cloud *cloud_named(const char *name)
{
    for (size_t i = 0; i < LENGTH(CLOUDS); i++) {
        if (strcmp(CLOUDS[i]->name, name) == 0)
            return CLOUDS[i];
    }
    return NULL;
}
